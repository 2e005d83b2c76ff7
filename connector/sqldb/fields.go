package sqldb

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A field is the part of an item that belongs to one column.
type field struct {
	goName, name string // name is the tag's, if it has one
	index        []int  // empty if the item is itself the value
	optional     bool
	goType       reflect.Type
	adapt        adapter // nil unless a sink has found that its column needs one
}

func (f field) of(item reflect.Value) reflect.Value {
	for _, i := range f.index {
		item = item.Field(i)
	}
	return item
}

// isValue reports whether a type fits one column, and is not a row of them.
func isValue(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return t.Kind() != reflect.Struct || t == reflect.TypeFor[time.Time]() ||
		pointer.Implements(reflect.TypeFor[sql.Scanner]()) || pointer.Implements(reflect.TypeFor[driver.Valuer]())
}

// fieldsOf returns the fields of a struct that stands for a row.
func fieldsOf(t reflect.Type) ([]field, error) {
	if isValue(t) {
		return nil, fmt.Errorf("%v is not a struct with a field for each column", t)
	}
	fields, err := appendFields(nil, t, field{})
	if err == nil && len(fields) == 0 {
		err = errors.New("it has no exported fields")
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", t, err)
	}
	return fields, nil
}

func appendFields(fields []field, t reflect.Type, outer field) (_ []field, err error) {
	for declared := range t.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("db"), ",")
		f := field{
			goName: outer.goName + declared.Name, name: cmp.Or(name, declared.Name), goType: declared.Type,
			index: slices.Concat(outer.index, declared.Index), optional: outer.optional || option == "optional",
		}
		switch embedded := declared.Anonymous && name == ""; {
		case name == "-":
		case option != "" && option != "optional":
			err = fmt.Errorf("field %s has the option %q; the only one is \"optional\"", f.goName, option)
		case embedded && !isValue(declared.Type):
			f.goName += "."
			fields, err = appendFields(fields, declared.Type, f)
		case embedded && isRowPointer(declared.Type):
			err = fmt.Errorf("field %s is an embedded pointer; embed the struct itself", f.goName)
		case !declared.IsExported():
		default:
			fields, err = append(fields, f), checkValue("field "+f.goName, declared.Type)
		}
		if err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// isFloat reports whether a driver gets floating-point numbers for a type.
func isFloat(t reflect.Type) bool {
	switch kind := t.Kind(); {
	case t.Implements(reflect.TypeFor[driver.Valuer]()):
		return t == reflect.TypeFor[sql.NullFloat64]() || t == reflect.TypeFor[sql.Null[float64]]() || t == reflect.TypeFor[sql.Null[float32]]()
	case (kind == reflect.Pointer || kind == reflect.Slice) && t.Elem() != t:
		return isFloat(t.Elem())
	default:
		return kind == reflect.Float32 || kind == reflect.Float64
	}
}

func isRowPointer(t reflect.Type) bool { return t.Kind() == reflect.Pointer && !isValue(t.Elem()) }

func checkValue(what string, t reflect.Type) error {
	switch {
	case t == reflect.TypeFor[sql.RawBytes]():
		return fmt.Errorf("%s is an sql.RawBytes, which the next row overwrites; use []byte", what)
	case t.Kind() == reflect.Func || t.Kind() == reflect.Chan:
		return fmt.Errorf("%s is a %v, which no column can hold", what, t)
	}
	return nil
}

// A binding is a field with the index of its column.
type binding struct {
	field
	column int
}

// bind finds each field's column, but leaves out optional fields that have none.
func bind(fields []field, columns []string) (bound []binding, err error) {
	for _, f := range fields {
		column, findErr := findColumn(columns, f.name)
		rival := slices.IndexFunc(bound, func(b binding) bool { return b.column == column })
		switch {
		case findErr != nil:
			err = errors.Join(err, fmt.Errorf("field %s: %w", f.goName, findErr))
		case column < 0 && !f.optional:
			err = errors.Join(err, fmt.Errorf("field %s has no column among %q; name one with a tag such as `db:\"total\"`, or tag it `db:\",optional\"`", f.goName, columns))
		case rival >= 0:
			err = errors.Join(err, fmt.Errorf("the fields %s and %s both belong to column %q", bound[rival].goName, f.goName, columns[column]))
		case column >= 0:
			bound = append(bound, binding{f, column})
		}
	}
	if err == nil && len(bound) == 0 {
		err = fmt.Errorf("no field has a column among %q", columns)
	}
	return bound, err
}

// findColumn returns the index of the column that has exactly that name, or else much that name, or else -1.
func findColumn(columns []string, name string) (int, error) {
	for _, spell := range []func(string) string{strings.Clone, fold} {
		matches := func(column string) bool { return spell(column) == spell(name) }
		first := slices.IndexFunc(columns, matches)
		if first < 0 {
			continue
		}
		if rest := columns[first+1:]; slices.ContainsFunc(rest, matches) {
			return -1, fmt.Errorf("%q fits both the columns %q and %q", name, columns[first], rest[slices.IndexFunc(rest, matches)])
		}
		return first, nil
	}
	return -1, nil
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}
