package format

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"time"
)

// A nullCheck has the fields for which null would become a zero that looks like data: numbers, bools and times that are not optional.
type nullCheck []member

func newNullCheck[T any]() nullCheck {
	return slices.DeleteFunc(NewCensus[T]().unfilled, func(m member) bool {
		kind := m.goType.Kind()
		isScalar := kind >= reflect.Bool && kind <= reflect.Float64 && !implements[json.Unmarshaler](m.goType) && !implements[json.UnmarshalerFrom](m.goType)
		return !isScalar && m.goType != reflect.TypeFor[time.Time]()
	})
}

// check parses a record again only if it has a null that follows one of the fields' names.
func (c nullCheck) check(record []byte) error {
	for rest := record; len(c) > 0; {
		before, after, found := bytes.Cut(rest, []byte("null"))
		if !found {
			break
		}
		before = bytes.TrimSuffix(bytes.TrimRight(before, ": \t\r\n"), []byte(`"`))
		name := string(before[bytes.LastIndexByte(before, '"')+1:])
		for _, m := range c {
			if m.path[len(m.path)-1].matches(name) && isNull(membersOf(record), m.path) {
				return fmt.Errorf("%q is null; if that is no mistake, make the field %s a pointer, or tag it `json:\",optional\"` to read zero", name, m.goName)
			}
		}
		rest = after
	}
	return nil
}

func isNull(object map[string]jsontext.Value, path []memberName) bool {
	for name, value := range object {
		if path[0].matches(name) && (len(path) == 1 && value.Kind() == 'n' || len(path) > 1 && isNull(membersOf(value), path[1:])) {
			return true
		}
	}
	return false
}
