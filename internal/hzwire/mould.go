package hzwire

import (
	"encoding/json/jsontext"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Mould turns JSON into values of one stored type, for a caller that has no Go type. It is learnt from stored
// values, since a Compact schema or a Portable does not say what types the records within it have.
type Mould struct {
	// header is what comes before the contents, and tells types apart: a type id if it is a nested object, and
	// then a schema's id, a Portable's class and version, or a comparator.
	header string
	shape
	schema *Schema
	// offsets are those of the Compact record with the fewest nulls. A writer's order of fields is part of a key's bytes.
	offsets []uint32
	// slots are a record's fields, a collection's items, or a map's keys and values.
	slots  []slot
	hasRaw bool // a Portable has bytes after its fields, whose meaning only its class knows
}

// A slot is a place for a value, and what has been seen there.
type slot struct {
	name      string
	fieldKind        // as a record declares it
	class     string // the factory and class ids of a nested Portable
	// moulds are those of the records or nested objects, and sawNullItem is set, also if the slot is an array of them.
	moulds               []*Mould
	sawNull, sawNullItem bool
}

func (s slot) fieldName() string { return s.name }

// Moulds has a mould for each type of the values that it has been shown.
type Moulds struct {
	Schemas *Schemas
	root    slot
}

// All returns the moulds, in the order in which their types came.
func (m *Moulds) All() []*Mould { return m.root.moulds }

// Learn takes in a stored value.
func (m *Moulds) Learn(d Data) error {
	if len(d) == 0 {
		return nil
	}
	l := learner{m.Schemas, budgetFor(len(d))}
	return l.object(&m.root, d, typeIDAt, 0)
}

// itemsLearnt is how many of a collection's items are looked at.
const itemsLearnt = 32

type learner struct {
	schemas *Schemas
	budget
}

// object learns the nested object at a position.
func (l *learner) object(s *slot, buf []byte, at, depth int) error {
	v, _, err := objectAt(buf, at)
	switch {
	case err != nil:
		return err
	case v.kind == Null && !v.FromJSON():
		s.sawNull = true
		return nil
	case v.FromJSON():
		s.mould(buf[at:at+4], shape{kind: Record, layout: layoutJSON})
		return nil
	case v.kind < Array || v.kind == Opaque:
		s.mould(buf[at:at+4], v.shape)
		return nil
	}
	_, start := v.place()
	if start > len(buf) {
		return errDamaged
	}
	return l.container(s, v, buf[at:start], depth)
}

func (s *slot) mould(header []byte, of shape) *Mould {
	if i := slices.IndexFunc(s.moulds, func(m *Mould) bool { return m.header == string(header) }); i >= 0 {
		return s.moulds[i]
	}
	s.moulds = append(s.moulds, &Mould{header: string(header), shape: of})
	return s.moulds[len(s.moulds)-1]
}

func (l *learner) container(s *slot, v Value, prefix []byte, depth int) error {
	switch {
	case depth >= maxDepth:
		return errTooDeep
	case l.spend(1) != nil:
		return errDamaged
	case v.layout == layoutCompact || v.layout == layoutPortable:
		return l.record(s, v, prefix, depth)
	}
	m := s.mould(prefix, v.shape)
	if v.layout != layoutObjects {
		return nil
	}
	if m.slots == nil {
		if m.slots = make([]slot, 2); v.kind == Array {
			m.slots = m.slots[:1]
		}
	}
	items, err := v.open(l.schemas, depth+1)
	for err == nil && items.more() && items.index < itemsLearnt {
		if err = l.object(&m.slots[items.index%len(m.slots)], items.buf, items.at, depth+1); err == nil {
			_, err = items.next()
		}
	}
	return err
}

func (l *learner) record(s *slot, v Value, prefix []byte, depth int) error {
	members, err := v.members(l.schemas, nil)
	if err != nil {
		return err
	}
	buf, at := v.place()
	var m *Mould
	if v.layout == layoutCompact {
		m = s.mould(slices.Concat(prefix, buf[at:at+8]), v.shape)
		err = m.learnCompact(buf, at, l.schemas)
	} else {
		m = s.mould(slices.Concat(prefix, buf[at:at+4]), v.shape)
		err = m.learnPortable(buf, at, members)
	}
	for i := 0; err == nil && i < len(members); i++ {
		err = l.field(&m.slots[i], members[i].value, depth)
	}
	return err
}

func (l *learner) field(s *slot, v Value, depth int) error {
	switch {
	case v.kind == Null:
		s.sawNull = true
	case v.kind == Record:
		return l.container(s, v, nil, depth+1)
	case v.kind == Array && !s.item().isFixed():
		items, err := v.open(l.schemas, depth+1)
		for err == nil && items.more() && items.index < itemsLearnt {
			if v, err = items.next(); err == nil && v.kind == Record {
				err = l.container(s, v, nil, depth+1)
			}
			s.sawNullItem = s.sawNullItem || v.kind == Null
		}
		return err
	}
	return nil
}

// IsJSON reports whether the mould is that of JSON documents.
func (m *Mould) IsJSON() bool { return m.layout == layoutJSON }

// String names the type: a built-in one as [BuiltInMould] does, and a Compact one by its schema.
func (m *Mould) String() string {
	switch header := bytesOf(m.header); {
	case m.IsJSON():
		return "json"
	case m.schema != nil:
		return m.schema.name
	case m.layout == layoutPortable && len(header) > 4+portableClassSize:
		return fmt.Sprintf("portable %d/%d", int32At(header, 4), int32At(header, 8))
	case m.kind == Opaque:
		return describeOpaque(int32At(header, 0))
	case m.declared == fieldKind{kind: Int8, array: true}:
		return "bytes"
	case m.declared.array:
		return "[]" + m.declared.kind.String()
	case m.kind == OffsetDateTime:
		return "time"
	}
	return strings.ToLower(m.kind.String())
}

// BuiltInMould returns the mould of a scalar, an array of primitives or strings, or JSON, by its name; or else nil.
func BuiltInMould(name string) *Mould {
	if name == "json" {
		return &Mould{header: string(appendInt32(nil, IDJSON)), shape: shape{kind: Record, layout: layoutJSON}}
	}
	for id, k := range objectKinds {
		m := &Mould{header: string(appendInt32(nil, -id)), shape: shape{kind: k.kind}}
		if k.array {
			m.shape = shape{Array, layoutPacked, k}
		}
		if k.kind != Null && m.String() == name {
			return m
		}
	}
	return nil
}

// NaturalMould returns the mould that loses nothing of some JSON: that of its scalar, or else of documents.
func NaturalMould(text jsontext.Value) *Mould {
	v := jsonValue(text)
	if v.kind == Null || v.kind >= Array || v.kind == Float64 && !strings.ContainsAny(v.raw, ".eE") {
		return BuiltInMould("json")
	}
	return BuiltInMould(strings.ToLower(v.kind.String()))
}

// Example returns a value of the type for [Moulds.Learn], or none if its zero value cannot be stored.
func (t *Type) Example() Data {
	switch t.class {
	case classPointer:
		return t.elem.Example()
	case classJSON:
		return appendSized(appendInt32(appendInt32(nil, 0), IDJSON), "{}")
	}
	d, _ := t.appendData(nil, reflect.New(t.goType).UnsafePointer())
	return d
}
