package predicate

import (
	"fmt"
	"slices"
	"strings"
)

// String returns the tree as text that is like SQL, or its error.
func (t Tree) String() string {
	if t.err != nil {
		return fmt.Sprintf("invalid predicate (%v)", t.err)
	}
	return t.node().String()
}

func (n *node) String() string {
	not := ""
	if n.negated {
		not = "NOT "
	}
	switch n.op {
	case opAnd:
		return n.joinChildren(" AND ", "true")
	case opOr:
		return n.joinChildren(" OR ", "false")
	case opEqual, opCompare:
		return fmt.Sprintf("%s %s %v", n.attributeText(), n.operator(), n.literals[0])
	case opIn:
		values := make([]string, len(n.literals))
		for i, value := range n.literals {
			values[i] = value.String()
		}
		return fmt.Sprintf("%s %sIN (%s)", n.attributeText(), not, strings.Join(values, ", "))
	case opBetween:
		return fmt.Sprintf("%s %sBETWEEN %v AND %v", n.attributeText(), not, n.literals[0], n.literals[1])
	case opInstanceOf:
		return fmt.Sprintf("this %sINSTANCEOF %s", not, n.class)
	case opPartition:
		return fmt.Sprintf("__key IN PARTITIONS %v", n.partitions)
	}
	return fmt.Sprintf("%s %s%s %s", n.attributeText(), not, n.operator(), quote(n.pattern.source))
}

func (n *node) joinChildren(separator, empty string) string {
	if len(n.children) == 0 {
		return empty
	}
	texts := make([]string, len(n.children))
	for i, child := range n.children {
		if texts[i] = child.String(); len(child.children) > 0 {
			texts[i] = "(" + texts[i] + ")"
		}
	}
	return strings.Join(texts, separator)
}

func (n *node) operator() string {
	if n.op == opEqual && n.negated {
		return "!="
	}
	operator := [...]string{opEqual: "=", opCompare: ">", opLike: "LIKE", opILike: "ILIKE", opRegex: "REGEX"}[n.op]
	if n.less {
		operator = "<"
	}
	if n.orEqual {
		operator += "="
	}
	return operator
}

func (n *node) attributeText() string {
	if strings.ContainsAny(n.attribute, sqlSpace+sqlPunctuation+"'") || slices.Contains(keywords, strings.ToUpper(n.attribute)) {
		return quote(n.attribute)
	}
	return n.attribute
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
