package format

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A Field is the part of a struct that belongs to one column or member.
type Field struct {
	GoName string
	Name   string // the tag's, if it has one
	Type   reflect.Type
	Index  []int
	offset uintptr
	// Options are those in its tag, after the name.
	Options []string
	// Optional says that it is a pointer or is tagged optional, and so may be left as it is.
	Optional bool
}

// Of returns the field of a struct.
func (f *Field) Of(item reflect.Value) reflect.Value {
	for _, i := range f.Index {
		item = item.Field(i)
	}
	return item
}

// Fields returns the exported fields of a struct, with those of the structs that it embeds, as the tags under key describe them.
func Fields(t reflect.Type, key string) ([]Field, error) {
	if !isRecord(t) {
		return nil, fmt.Errorf("%v is not a struct with a field for each column", t)
	}
	fields := appendFields(nil, t, key, Field{})
	if len(fields) == 0 {
		return nil, fmt.Errorf("%v has no exported fields", t)
	}
	for i, f := range fields {
		if j := slices.IndexFunc(fields[:i], func(g Field) bool { return g.Name == f.Name }); j >= 0 {
			return nil, fmt.Errorf("the fields %s and %s of %v both belong to the column %q", fields[j].GoName, f.GoName, t, f.Name)
		}
	}
	return fields, nil
}

// isRecord reports whether a type has fields, and is not itself a value as a time is.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !implements[encoding.TextUnmarshaler](t) && !implements[encoding.TextMarshaler](t)
}

func implements[I any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func appendFields(fields []Field, t reflect.Type, key string, outer Field) []Field {
	for declared := range t.Fields() {
		tag := strings.Split(declared.Tag.Get(key), ",")
		f := Field{
			GoName: outer.GoName + declared.Name, Name: cmp.Or(tag[0], declared.Name),
			Type: declared.Type, Index: slices.Concat(outer.Index, declared.Index), offset: outer.offset + declared.Offset, Options: tag[1:],
			Optional: outer.Optional || declared.Type.Kind() == reflect.Pointer || slices.Contains(tag[1:], "optional"),
		}
		switch {
		case tag[0] == "-" && len(tag) == 1:
		case declared.Anonymous && tag[0] == "" && isRecord(declared.Type):
			f.GoName += "."
			fields = appendFields(fields, declared.Type, key, f)
		case declared.IsExported():
			fields = append(fields, f)
		}
	}
	return fields
}

// Bind returns the index of each field's column, or -1. A column that has exactly a field's name is
// preferred to one that differs in letter case, spaces, dots, hyphens and underscores. Two equally good ones are an error.
func Bind(fields []Field, columns []string) (bound []int, err error) {
	bound = slices.Repeat([]int{-1}, len(fields))
	for _, spell := range []func(string) string{strings.TrimSpace, fold} {
		spelled := make([]string, len(columns))
		for i, column := range columns {
			if !slices.Contains(bound, i) {
				spelled[i] = spell(column)
			}
		}
		for i, f := range fields {
			name := spell(f.Name)
			first := slices.Index(spelled, name)
			if bound[i] >= 0 || first < 0 || name == "" {
				continue
			}
			bound[i], spelled[first] = first, ""
			if second := slices.Index(spelled, name); second >= 0 {
				err = fmt.Errorf("field %s fits both column %d, %q, and column %d, %q; rename one, or give its exact name in a tag",
					f.GoName, first+1, columns[first], second+1, columns[second])
			}
		}
	}
	return bound, err
}

// Unbound returns an error that names the fields that need a column and have none, if there are any.
func Unbound(fields []Field, bound []int, columns []string, key string) error {
	var names []string
	noneBound := slices.Max(bound) < 0
	for i, f := range fields {
		if bound[i] < 0 && !f.Optional {
			names = append(names, f.GoName)
		}
	}
	switch {
	case len(names) > 0:
		return fmt.Errorf("no column among %.40q is for the field %s; name one with a tag such as `%s:\"total\"`, or make the field a pointer or tag it `%[3]s:\",optional\"`",
			columns[:min(len(columns), 50)], strings.Join(names, " or "), key)
	case noneBound:
		return fmt.Errorf("no column among %.40q is for any field", columns[:min(len(columns), 50)])
	}
	return nil
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
