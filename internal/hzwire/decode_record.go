package hzwire

import (
	"fmt"
	"slices"
	"unsafe"
)

// binding ties a Go field to a stored one, by index. A map has two.
type binding struct {
	*field
	stored, storedValues int
}

// bind finds t's fields among those of a stored record, and leaves out the optional ones that it lacks.
func bind[F named](t *Type, storedName string, stored []F, dst []binding) ([]binding, error) {
	find := func(f *field, name string) (int, error) {
		i, err := lookUp(stored, name)
		if i != missing && stored[i].fieldName() != name &&
			slices.ContainsFunc(t.fields, func(other field) bool { return other.name == stored[i].fieldName() }) {
			i = missing // it is another field's exact name
		}
		if i == missing && err == nil && !f.optional {
			err = fmt.Errorf("the stored %s has no field %s for Go's %v (it has %s); "+
				"if it may be missing, make it a pointer or tag it `hz:\",optional\"`",
				storedName, name, f.declaredType(), listNames(namesOf(stored)))
		}
		return i, err
	}
	for i := range t.fields {
		b := binding{field: &t.fields[i]}
		if b.isMapValues {
			continue
		}
		var err error
		if b.stored, err = find(b.field, b.name); err == nil && b.wholeMap != nil {
			b.storedValues, err = find(b.field, b.valuesName)
		}
		if err != nil {
			return nil, inField(b.goName, err)
		}
		if b.stored != missing && b.storedValues != missing {
			dst = append(dst, b)
		}
	}
	return dst, nil
}

func (f *field) declaredType() *Type {
	if f.wholeMap != nil {
		return f.wholeMap
	}
	return f.Type
}

// set fills a field of the struct at p. Only a map has mapValues.
func (r *reading) set(f *field, v, mapValues Value, p unsafe.Pointer, depth int) error {
	p = unsafe.Add(p, f.offset)
	switch {
	case f.wholeMap != nil:
		return r.mapArrays(f.wholeMap, v, mapValues, p, depth+1)
	case f.optional && v.kind == Null:
		return nil
	}
	return r.decode(f.Type, v, p, depth+1)
}

func (r *reading) record(t *Type, v Value, p unsafe.Pointer, depth int) error {
	if v.layout == layoutCompact {
		buf, at := v.place()
		return r.compactRecord(t, buf, at, p, depth)
	}
	members, err := v.members(r.schemas, make([]member, 0, 16))
	if err != nil {
		return err
	}
	if err := r.spend(1 + len(members)); err != nil {
		return err
	}
	bindings, err := bind(t, "record", members, make([]binding, 0, 16))
	if err != nil {
		return err
	}
	for _, b := range bindings {
		if err := r.set(b.field, members[b.stored].value, members[b.storedValues].value, p, depth); err != nil {
			return inField(b.goName, err)
		}
	}
	return nil
}

// plan fills a struct from records of one schema.
type plan struct {
	schema  *Schema
	words   []move // 8-byte numbers that need no conversion, from offsets in the fixed area
	strings []move // from slots in the offset table
	others  []binding
}

type move struct {
	from int
	to   uintptr
}

type planKey struct {
	t        *Type
	schemaID int64
}

func (dec *TypeDecoder) planFor(t *Type, id int64) (*plan, error) {
	key := planKey{t, id}
	if cached, ok := dec.plans.Load(key); ok {
		return cached.(*plan), nil
	}
	schema, err := dec.schemas.Find(id)
	if err != nil {
		return nil, err
	}
	bindings, err := bind(t, schema.name, schema.fields, nil)
	if err != nil {
		return nil, err
	}
	p := &plan{schema: schema}
	for _, b := range bindings {
		stored := schema.fields[b.stored]
		same := stored.fieldKind == fieldKind{kind: b.kind}
		switch {
		case same && b.verbatim:
			p.words = append(p.words, move{stored.at, b.offset})
		case same && b.class == classString:
			p.strings = append(p.strings, move{stored.at, b.offset})
		default:
			p.others = append(p.others, b)
		}
	}
	dec.plans.Store(key, p)
	return p, nil
}

func (r *reading) compactRecord(t *Type, buf []byte, at int, p unsafe.Pointer, depth int) error {
	id, err := schemaIDAt(buf, at)
	if err != nil {
		return err
	}
	plan := r.recent[t.index].Load()
	if plan == nil || plan.schema.id != id {
		if plan, err = r.planFor(t, id); err != nil {
			return err
		}
		r.recent[t.index].Store(plan)
	}
	var record compactRecord
	if record.open(buf, at, plan.schema) != nil || r.spend(1) != nil {
		return errDamaged
	}
	for _, m := range plan.words {
		*(*int64)(unsafe.Add(p, m.to)) = int64At(record.data, m.from)
	}
	for _, m := range plan.strings {
		if at := record.offset(m.from); at != nullLength {
			text, _, ok := sizedAt(record.data, at)
			if !ok || r.spend(len(text)) != nil {
				return errDamaged
			}
			*(*string)(unsafe.Add(p, m.to)) = string(text)
		}
	}
	for _, b := range plan.others {
		if err := r.convert(&record, b, p, depth); err != nil {
			return inField(b.goName, err)
		}
	}
	return nil
}

func (r *reading) convert(record *compactRecord, b binding, p unsafe.Pointer, depth int) error {
	var mapValues Value
	v, err := record.field(&record.schema.fields[b.stored])
	if err == nil && b.wholeMap != nil {
		mapValues, err = record.field(&record.schema.fields[b.storedValues])
	}
	if err != nil {
		return err
	}
	return r.set(b.field, v, mapValues, p, depth)
}
