package hzwire

import (
	"cmp"
	"math"
	"slices"
)

// learnCompact takes in the record at a position.
func (m *Mould) learnCompact(buf []byte, at int, schemas *Schemas) error {
	var record compactRecord
	if err := record.find(buf, at, schemas); err != nil {
		return err
	}
	offsets := make([]uint32, len(record.schema.fields))
	for i, f := range record.schema.fields {
		if m.schema == nil {
			m.slots = append(m.slots, slot{name: f.name, fieldKind: f.fieldKind})
		}
		if !f.isFixed() {
			offsets[i] = uint32(record.offset(f.at))
		}
	}
	if m.schema == nil || nulls(offsets) < nulls(m.offsets) {
		m.schema, m.offsets = record.schema, offsets
	}
	return nil
}

func nulls(offsets []uint32) (n int) {
	for _, offset := range offsets {
		if offset == math.MaxUint32 {
			n++
		}
	}
	return n
}

func (c *caster) compact(m *Mould, v Value) (err error) {
	if !slices.Contains(c.schemas, m.schema) {
		c.schemas = append(c.schemas, m.schema)
	}
	fields, values := fieldsOf(m.slots), []Value{v}
	slices.SortStableFunc(fields, func(a, b jsonField) int { return cmp.Compare(m.offsets[a.stored], m.offsets[b.stored]) })
	if m.schema.name != wrapperName || len(fields) != 1 {
		if values, err = bindJSON(fields, v); err != nil {
			return err
		}
	}
	if m.schema.variables > 0 {
		c.out = appendInt32(c.out, 0)
	}
	r := compactCaster{c, m.schema, m.slots, len(c.out), make([]int32, m.schema.variables)}
	c.out = append(c.out, make([]byte, m.schema.fixedSize)...)
	for i, f := range fields {
		if err := r.field(f, values[i]); err != nil {
			return inField(f.name, err)
		}
	}
	if m.schema.variables > 0 {
		c.out = appendOffsets(c.out, r.start-4, r.start, r.offsets)
	}
	return nil
}

// A compactCaster fills in one record, whose fixed area begins at start.
type compactCaster struct {
	*caster
	schema  *Schema
	slots   []slot
	start   int
	offsets []int32
}

func (r *compactCaster) field(f jsonField, v Value) error {
	declared, s := &r.schema.fields[f.stored], &r.slots[f.stored]
	switch {
	case f.storedValues != missing && s.array && r.slots[f.storedValues].array:
		return r.mapArrays(f, v)
	case declared.isFixed():
		end := len(r.out)
		if err := r.scalar(s.kind, v); err != nil {
			return err
		}
		for i, b := range r.out[end:] {
			r.out[r.start+declared.at+i] |= b << declared.bit
		}
		r.out = r.out[:end]
		return nil
	case v.kind == Null && !s.takesNull() && !s.sawNull:
		return errUnseenNull
	case v.kind == Null:
		r.offsets[declared.at] = nullLength
		return nil
	}
	r.offsets[declared.at] = int32(len(r.out) - r.start)
	switch {
	case !s.array:
		return r.declared(s, v)
	case s.item().isFixed():
		return r.packed(s.kind, v, true)
	}
	items, err := parts(v, Array)
	if err != nil {
		return err
	}
	return r.items(s, items)
}

// declared writes one value of the kind that a record declares.
func (c *caster) declared(s *slot, v Value) error {
	if s.kind == Record {
		return c.either(s.moulds, v)
	}
	return c.scalar(s.kind, v)
}

func (r *compactCaster) mapArrays(f jsonField, v Value) error {
	keysAt, valuesAt := r.schema.fields[f.stored].at, r.schema.fields[f.storedValues].at
	if v.kind == Null {
		r.offsets[keysAt], r.offsets[valuesAt] = nullLength, nullLength
		return nil
	}
	entries, err := parts(v, Record)
	if err != nil {
		return err
	}
	keys := make([]member, len(entries))
	for i, e := range entries {
		keys[i].value = keyOf(e.name, &r.slots[f.stored])
	}
	r.offsets[keysAt] = int32(len(r.out) - r.start)
	if err := r.items(&r.slots[f.stored], keys); err != nil {
		return err
	}
	r.offsets[valuesAt] = int32(len(r.out) - r.start)
	return r.items(&r.slots[f.storedValues], entries)
}

func (r *compactCaster) items(s *slot, items []member) error {
	if s.item().isFixed() {
		return r.packedItems(s.kind, items, true)
	}
	r.out = appendInt32(appendInt32(r.out, 0), len(items))
	start, offsets := len(r.out), make([]int32, len(items))
	for i, item := range items {
		var err error
		switch offsets[i] = int32(len(r.out) - start); {
		case item.value.kind != Null:
			err = r.declared(s, item.value)
		case s.item().takesNull() || s.sawNullItem:
			offsets[i] = nullLength
		default:
			err = errUnseenNull
		}
		if err != nil {
			return inItem(i, err)
		}
	}
	r.out = appendOffsets(r.out, start-8, start, offsets)
	return nil
}
