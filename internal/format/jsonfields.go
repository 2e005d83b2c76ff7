package format

import (
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
)

// jsonFields returns the fields that a JSON object fills. A type has none unless it is a struct that the library decodes.
func jsonFields(t reflect.Type) []Field {
	if !isRecord(t) || decodesItself(t) {
		return nil
	}
	return appendFields(nil, t, "json", Field{})
}

func decodesItself(t reflect.Type) bool {
	return implements[json.Unmarshaler](t) || implements[json.UnmarshalerFrom](t)
}

// mayLack reports whether a field is optional in JSON.
func mayLack(f Field) bool {
	return f.Optional || f.Type.Kind() == reflect.Interface || slices.ContainsFunc(f.Options, func(option string) bool {
		return option == "omitempty" || option == "omitzero" || option == "embed"
	})
}

// A memberName is a field's name in JSON.
type memberName struct {
	name  string
	exact bool
}

func memberNameOf(f Field) memberName {
	return memberName{f.Name, slices.Contains(f.Options, "case:strict")}
}

// matches has the rule of [json.MatchCaseInsensitiveNames].
func (m memberName) matches(name string) bool {
	bare := func(s string) string { return strings.ReplaceAll(strings.ReplaceAll(s, "_", ""), "-", "") }
	return name == m.name || !m.exact && strings.EqualFold(bare(name), bare(m.name))
}
