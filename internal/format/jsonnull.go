package format

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A NullCheck finds the nulls within a JSON record that decoding turns into a zero that looks like data:
// those for numbers, bools and times, and for structs that have one, unless they are optional. It is safe for concurrent use.
type NullCheck struct {
	root reflect.Type
	// within has the fields of each struct that root leads to, outer ones first, and nothing for other such types.
	within map[reflect.Type][]Field

	refusing      []memberName // the fields that take no null
	refusingItems bool         // some slice, array or map takes none either
}

// NewNullCheck returns the check for records that are decoded into a T.
func NewNullCheck[T any]() *NullCheck {
	c := &NullCheck{root: reflect.TypeFor[T](), within: map[reflect.Type][]Field{}}
	c.learn(c.root)
	return c
}

func (c *NullCheck) learn(t reflect.Type) {
	if _, known := c.within[t]; known {
		return
	}
	fields := jsonFields(t)
	slices.SortStableFunc(fields, func(a, b Field) int { return len(a.Index) - len(b.Index) })
	c.within[t] = fields
	for _, f := range fields {
		if c.learn(f.Type); fieldRefusesNull(f) {
			c.refusing = append(c.refusing, memberNameOf(f))
		}
	}
	switch {
	case t.Kind() == reflect.Pointer:
		c.learn(t.Elem())
	case hasItems(t):
		c.learn(t.Elem())
		c.refusingItems = c.refusingItems || refusesNull(t.Elem())
	}
}

func hasItems(t reflect.Type) bool {
	isList := (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() != reflect.Uint8
	return (isList || t.Kind() == reflect.Map) && !decodesItself(t)
}

func refusesNull(t reflect.Type) bool {
	isScalar := t.Kind() >= reflect.Bool && t.Kind() <= reflect.Float64 && !decodesItself(t)
	return isScalar || t == reflect.TypeFor[time.Time]() || slices.ContainsFunc(jsonFields(t), fieldRefusesNull)
}

func fieldRefusesNull(f Field) bool { return !mayLack(f) && refusesNull(f.Type) }

// Check returns an error for the first such null in a record that has been decoded. The record itself may be null.
func (c *NullCheck) Check(record []byte) error {
	if !c.suspects(record) {
		return nil
	}
	in := jsontext.NewDecoder(bytes.NewBuffer(record), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for token, err := in.ReadToken(); err == nil; token, err = in.ReadToken() {
		if token.Kind() == 'n' {
			if err := c.judge(in.StackPointer()); err != nil {
				return err
			}
		}
	}
	return nil
}

// suspects spares most records a second parse. It looks only at the name before each null.
func (c *NullCheck) suspects(record []byte) bool {
	for len(c.refusing) > 0 || c.refusingItems {
		before, after, found := bytes.Cut(record, []byte("null"))
		if !found {
			break
		}
		before = bytes.TrimSuffix(bytes.TrimRight(before, ": \t\r\n"), []byte(`"`))
		name := string(before[bytes.LastIndexByte(before, '"')+1:])
		// A name may be escaped, or have "null" in it.
		unsure := strings.Contains(name, `\`) || len(after) > 0 && !strings.ContainsRune(",}] \t\r\n", rune(after[0]))
		if c.refusingItems || unsure || slices.ContainsFunc(c.refusing, func(m memberName) bool { return m.matches(name) }) {
			return true
		}
		record = after
	}
	return false
}

// judge follows the path of a null through the types.
func (c *NullCheck) judge(at jsontext.Pointer) error {
	t, field := c.root, (*Field)(nil)
	var goNames []string
	for name := range at.Tokens() {
		for t.Kind() == reflect.Pointer && t.Name() == "" {
			t = t.Elem()
		}
		switch field = fieldFor(c.within[t], name); {
		case field != nil:
			t, goNames = field.Type, append(goNames, field.GoName)
		case hasItems(t):
			t = t.Elem()
		default:
			return nil
		}
	}
	switch {
	case field != nil && fieldRefusesNull(*field):
		return fmt.Errorf("%q is null; if that is no mistake, make the field %s a pointer, or tag it `json:\",optional\"` to read zero",
			at.LastToken(), strings.Join(goNames, "."))
	case field == nil && at != "" && refusesNull(t):
		return fmt.Errorf("the item%s is null; if that is no mistake, read it into a *%v", within(at), t)
	}
	return nil
}

// fieldFor prefers a field that has exactly the name. It returns nil if none matches.
func fieldFor(fields []Field, name string) *Field {
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
	if i < 0 {
		i = slices.IndexFunc(fields, func(f Field) bool { return memberNameOf(f).matches(name) })
	}
	if i < 0 {
		return nil
	}
	return &fields[i]
}
