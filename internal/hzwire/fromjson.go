package hzwire

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
)

// FromJSON returns some JSON as a value of the mould's type, with the schemas that it has. It is the inverse of [ToJSON].
//
// It refuses what a reader of the values that were learnt might be unable to read: a field that is missing or unknown,
// a number that would be rounded, and a null or a record in a place where none has been seen. A number may be given
// as a string. A key's zeros and times are made canonical, as by [KeyCodecFor].
func (m *Mould) FromJSON(text jsontext.Value, isKey bool) (Data, []*Schema, error) {
	if !text.IsValid() {
		return nil, nil, errInvalidJSON
	}
	v, _, err := jsonAt(appendSized(nil, []byte(text)), 0)
	if err != nil {
		return nil, nil, err
	}
	if m.kind == String && (v.kind == Bool || v.kind.IsNumber()) { // as people type them
		v = jsonString(v.raw)
	}
	c := caster{out: appendInt32(nil, 0), isKey: isKey}
	if err := c.cast(m, v); err != nil {
		return nil, nil, err
	}
	return c.out, c.schemas, nil
}

// A caster is one call of FromJSON. Its depth is bounded by that of the moulds.
type caster struct {
	out     []byte
	isKey   bool
	schemas []*Schema
}

var (
	errUnseen     = errors.New("no stored value shows what type belongs here")
	errUnseenNull = errors.New("no stored value has a null here, so readers may be unable to take one")
)

func errUnfit(v Value, want any) error { return fmt.Errorf("%.80s does not fit %v", v.raw, want) }

func jsonString(text string) Value {
	quoted, _ := jsontext.AppendQuote(nil, text)
	return jsonValue(quoted)
}

func (c *caster) cast(m *Mould, v Value) error {
	c.out = append(c.out, m.header...)
	switch {
	case m.IsJSON():
		c.out = appendSized(c.out, v.raw)
		return nil
	case m.kind < Array:
		return c.scalar(m.kind, v)
	case m.layout == layoutCompact:
		return c.compact(m, v)
	case m.layout == layoutPortable:
		return c.portable(m, v)
	case m.kind == Array && m.layout == layoutPacked:
		return c.packed(m.declared.kind, v, false)
	case m.kind == Array || m.kind == Map:
		return c.collection(m, v)
	}
	return fmt.Errorf("a %v cannot be made from JSON", m)
}

// either writes v with the first of some moulds that takes it.
func (c *caster) either(moulds []*Mould, v Value) error {
	err := errUnseen
	for _, m := range moulds {
		start := len(c.out)
		if err = c.cast(m, v); err == nil {
			break
		}
		c.out = c.out[:start]
	}
	return err
}

// parts returns the items of a JSON array, or the members of an object.
func parts(v Value, kind Kind) ([]member, error) {
	if v.kind != kind {
		return nil, errUnfit(v, map[Kind]string{Array: "an array", Record: "an object"}[kind])
	}
	return v.jsonMembers(nil)
}

// keyOf returns the key that an object's name stands for.
func keyOf(name string, s *slot) Value {
	text := jsontext.Value(name)
	if kind := text.Kind(); s.kind != String && (kind == '{' || kind == '[') && text.IsValid() &&
		slices.ContainsFunc(s.moulds, func(m *Mould) bool { return m.kind >= Array }) {
		return jsonValue(text)
	}
	return jsonString(name)
}

func (c *caster) collection(m *Mould, v Value) error {
	form := map[Kind]Kind{Array: Array, Map: Record}[m.kind]
	items, err := parts(v, form)
	if err != nil {
		return err
	}
	c.out = appendInt32(c.out, len(items))
	for i, item := range items {
		if m.kind == Map {
			err = c.object(&m.slots[0], keyOf(item.name, &m.slots[0]))
		}
		if err == nil {
			err = c.object(&m.slots[len(m.slots)-1], item.value)
		}
		if err != nil {
			return inItem(i, err)
		}
	}
	return nil
}

func (c *caster) object(s *slot, v Value) error {
	switch {
	case v.kind != Null:
		return c.either(s.moulds, v)
	case !s.sawNull:
		return errUnseenNull
	}
	c.out = appendInt32(c.out, idNull)
	return nil
}

// packed writes a count and then the items, and bools as bits if it is asked to.
func (c *caster) packed(kind Kind, v Value, bits bool) error {
	if kind == Int8 && v.kind == String {
		content, err := base64.StdEncoding.DecodeString(v.Text())
		if err != nil {
			return errUnfit(v, "bytes, which are in base64")
		}
		c.out = appendSized(c.out, content)
		return nil
	}
	items, err := parts(v, Array)
	if err != nil {
		return err
	}
	return c.packedItems(kind, items, bits)
}

func (c *caster) packedItems(kind Kind, items []member, bits bool) error {
	c.out = appendInt32(c.out, len(items))
	for i, item := range items {
		if kind == String && item.value.kind == Null {
			c.out = appendInt32(c.out, nullLength)
		} else if err := c.scalar(kind, item.value); err != nil {
			return inItem(i, err)
		}
		if last := len(c.out) - 1; bits && kind == Bool && i%8 != 0 {
			c.out[last-1] |= c.out[last] << (i % 8)
			c.out = c.out[:last]
		}
	}
	return nil
}

// bindJSON returns the member of an object for each of a record's fields.
func bindJSON[F named](fields []F, v Value) ([]Value, error) {
	members, err := parts(v, Record)
	if err != nil {
		return nil, err
	}
	values := make([]Value, len(fields))
	listed := func() string { return listNames(slices.Sorted(slices.Values(namesOf(fields)))) }
	for _, m := range members {
		switch i, err := lookUp(fields, m.name); {
		case err != nil:
			return nil, err
		case i == missing:
			return nil, fmt.Errorf("there is no field %.80q; the fields are %s", m.name, listed())
		case values[i].FromJSON():
			return nil, fmt.Errorf("the field %s is given twice", fields[i].fieldName())
		default:
			values[i] = m.value
		}
	}
	if i := slices.IndexFunc(values, func(v Value) bool { return !v.FromJSON() }); i >= 0 {
		return nil, fmt.Errorf("the field %s is missing; the fields are %s", fields[i].fieldName(), listed())
	}
	return values, nil
}

// takesNull reports whether every reader of a field of that kind can take a null.
func (k fieldKind) takesNull() bool { return k.array || k.nullable || k.kind == String }
