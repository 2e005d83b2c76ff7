package codec

import "strings"

const partSeparator = " | "

// JoinSchemas returns the schema of a [Vector] that is built from others, as "kind(part | part)".
func JoinSchemas(kind string, parts []Schema) Schema {
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = string(part)
	}
	return Schema(kind + "(" + strings.Join(texts, partSeparator) + ")")
}

// SplitSchema undoes [JoinSchemas]. It returns nil for a schema of another kind.
func SplitSchema(kind string, schema Schema) []Schema {
	text, opened := strings.CutPrefix(string(schema), kind+"(")
	text, closed := strings.CutSuffix(text, ")")
	if !opened || !closed {
		return nil
	}
	var parts []Schema
	start, depth := 0, 0
	for i := range len(text) {
		switch {
		case text[i] == '(':
			depth++
		case text[i] == ')':
			depth--
		case depth == 0 && i >= start && strings.HasPrefix(text[i:], partSeparator):
			parts, start = append(parts, Schema(text[start:i])), i+len(partSeparator)
		}
	}
	return append(parts, Schema(text[start:]))
}
