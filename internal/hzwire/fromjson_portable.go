package hzwire

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// learnPortable takes in the fields of the record at a position, which have been read as members.
func (m *Mould) learnPortable(buf []byte, at int, members []member) error {
	positions := at + portableHeaderSize
	if !holds(buf, positions, 4*len(members)+4) {
		return errDamaged
	}
	m.hasRaw = m.hasRaw || int32At(buf, positions+4*len(members)) != 0
	slots := make([]slot, len(members))
	for i, field := range members {
		typeAt := int32At(buf, positions+4*i) + 2 + len(field.name)
		s := slot{name: strings.Clone(field.name), fieldKind: portableKinds[buf[typeAt]]}
		if s.kind == Record { // its class follows the flag for null, or the count
			classAt := typeAt + 2
			if s.array {
				classAt = typeAt + 5
			}
			if !holds(buf, classAt, portableClassSize) {
				return errDamaged
			}
			s.class = string(buf[classAt : classAt+portableClassSize])
		}
		slots[i] = s
	}
	if m.slots == nil {
		m.slots = slots
	}
	if !slices.EqualFunc(m.slots, slots, func(a, b slot) bool { return a.name == b.name && a.fieldKind == b.fieldKind }) {
		return errors.New("two Portable records of one class and version have different fields")
	}
	return nil
}

// mark stores the present position, at an earlier one.
func (c *caster) mark(at int) { binary.BigEndian.PutUint32(c.out[at:], uint32(len(c.out))) }

func (c *caster) portable(m *Mould, v Value) error {
	if m.hasRaw {
		return errors.New("a Portable with raw data cannot be made from JSON")
	}
	values, err := bindJSON(m.slots, v)
	if err != nil {
		return err
	}
	start := len(c.out)
	c.out = append(appendInt32(appendInt32(c.out, 0), len(values)), make([]byte, 4*len(values)+4)...)
	for i := range m.slots {
		s := &m.slots[i]
		c.mark(start + 8 + 4*i)
		c.out = append(append(appendUint(c.out, 2, uint64(len(s.name))), s.name...), byte(slices.Index(portableKinds, s.fieldKind)))
		if err := c.portableField(s, values[i]); err != nil {
			return inField(s.name, err)
		}
	}
	c.mark(start)
	return nil
}

func (c *caster) portableField(s *slot, v Value) error {
	plain := s.kind.isPrimitive() || s.kind == Char || s.kind == String
	switch {
	case v.kind == Null && s.takesNull():
		c.out = append(appendInt32(c.out, nullLength), s.class...)
		return nil
	case plain && s.array:
		return c.packed(s.kind, v, false)
	case plain:
		return c.scalar(s.kind, v)
	case v.kind == Null && !s.sawNull:
		return errUnseenNull
	case v.kind == Null:
		c.out = append(append(c.out, 1), s.class...)
		return nil
	case !s.array:
		c.out = append(append(c.out, 0), s.class...)
		return c.portableItem(s, v)
	}
	items, err := parts(v, Array)
	if err != nil {
		return err
	}
	c.out = append(appendInt32(c.out, len(items)), s.class...)
	positions := len(c.out)
	c.out = append(c.out, make([]byte, 4*len(items))...)
	for i, item := range items {
		c.mark(positions + 4*i)
		if err := c.portableItem(s, item.value); err != nil {
			return inItem(i, err)
		}
	}
	return nil
}

func (c *caster) portableItem(s *slot, v Value) error {
	start := len(c.out)
	if err := c.declared(s, v); err != nil || !s.kind.IsTime() || s.kind == LocalTime {
		return err
	}
	c.out = slices.Delete(c.out, start, start+2) // its year is an int16, which holds the four digits that JSON has
	return nil
}
