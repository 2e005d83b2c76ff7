package hzwire

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf16"
)

// Schema is the type name and the fields of a Compact record. It never changes.
type Schema struct {
	id        int64
	name      string
	fields    []schemaField // by name
	fixedSize int
	variables int // how many fields the offset table lists
}

// schemaField is a field and its place in a record.
type schemaField struct {
	name string
	fieldKind
	at  int   // a fixed field's offset, or a variable field's slot in the offset table
	bit uint8 // of a fixed bool
}

// fieldKind is the type of a Compact or Portable field.
type fieldKind struct {
	kind     Kind // of the items, if it is an array
	array    bool
	nullable bool // said only of primitives
}

// compactKinds lists Compact's field kinds by number. The next number is the kind's array.
var compactKinds = map[int]fieldKind{
	1: {kind: Bool}, 3: {kind: Int8}, 7: {kind: Int16}, 9: {kind: Int32}, 11: {kind: Int64},
	13: {kind: Float32}, 15: {kind: Float64}, 17: {kind: String}, 19: {kind: Decimal},
	21: {kind: LocalTime}, 23: {kind: LocalDate}, 25: {kind: LocalDateTime}, 27: {kind: OffsetDateTime},
	29: {kind: Record},
	33: {kind: Bool, nullable: true}, 35: {kind: Int8, nullable: true}, 37: {kind: Int16, nullable: true},
	39: {kind: Int32, nullable: true}, 41: {kind: Int64, nullable: true},
	43: {kind: Float32, nullable: true}, 45: {kind: Float64, nullable: true},
}

func compactKindOf(number int) (k fieldKind, ok bool) {
	k, ok = compactKinds[(number-1)|1]
	k.array = number%2 == 0
	return k, ok
}

func (k fieldKind) compactNumber() int {
	if k.array {
		return k.item().compactNumber() + 1
	}
	for number, listed := range compactKinds {
		if listed == k {
			return number
		}
	}
	panic("hzwire: Compact has no field kind for " + k.kind.String())
}

func (k fieldKind) item() fieldKind { k.array = false; return k }

func (k fieldKind) isFixed() bool { return k.kind.isPrimitive() && !k.array && !k.nullable }

// newSchema lays out fields, which it keeps.
func newSchema(name string, fields []schemaField) (*Schema, error) {
	// Java orders strings by their UTF-16 code units.
	slices.SortFunc(fields, func(a, b schemaField) int {
		return cmp.Or(slices.Compare(utf16.Encode([]rune(a.name)), utf16.Encode([]rune(b.name))), cmp.Compare(a.name, b.name))
	})
	s := &Schema{name: name, fields: fields}
	id := fingerprint(rabinPolynomial).addString(name).addInt(len(fields))
	for i, f := range fields {
		if i > 0 && f.name == fields[i-1].name {
			return nil, fmt.Errorf("%s has two fields named %s", name, f.name)
		}
		id = id.addString(f.name).addInt(f.compactNumber())
		if !f.isFixed() {
			fields[i].at = s.variables
			s.variables++
		}
	}
	s.id = int64(id)
	s.placeFixedFields()
	return s, nil
}

// placeFixedFields puts the numbers first, widest first, and then the bools, eight to a byte.
func (s *Schema) placeFixedFields() {
	for width := 8; width > 0; width /= 2 {
		for i, f := range s.fields {
			if f.isFixed() && f.kind != Bool && kinds[f.kind].width == width {
				s.fields[i].at = s.fixedSize
				s.fixedSize += width
			}
		}
	}
	bools := 0
	for i, f := range s.fields {
		if f.isFixed() && f.kind == Bool {
			s.fields[i].at, s.fields[i].bit = s.fixedSize+bools/8, uint8(bools%8)
			bools++
		}
	}
	s.fixedSize += (bools + 7) / 8
}

// ID returns the fingerprint by which records refer to the schema.
func (s *Schema) ID() int64 { return s.id }

// MarshalBinary returns the schema as Hazelcast writes it: the name, the field count, and each name and kind.
func (s *Schema) MarshalBinary() ([]byte, error) {
	b := appendInt32(appendSized(nil, s.name), len(s.fields))
	for _, f := range s.fields {
		b = appendInt32(appendSized(b, f.name), f.compactNumber())
	}
	return b, nil
}

var errDamagedSchema = errors.New("the Compact schema is damaged")

// ParseSchema is the inverse of [Schema.MarshalBinary]. The result does not alias b.
func ParseSchema(b []byte) (*Schema, error) {
	at := 0
	next := func() (name string, number int, ok bool) {
		text, end, ok := sizedAt(b, at)
		if !ok || !holds(b, end, 4) {
			return "", 0, false
		}
		at = end + 4
		return string(text), int32At(b, end), true
	}
	typeName, count, ok := next()
	if !ok || count < 0 {
		return nil, errDamagedSchema
	}
	var fields []schemaField
	for range count {
		name, number, ok := next()
		if !ok {
			return nil, errDamagedSchema
		}
		kind, ok := compactKindOf(number)
		if !ok {
			return nil, fmt.Errorf("field %s of the Compact schema %s has the unknown kind %d", name, typeName, number)
		}
		fields = append(fields, schemaField{name: name, fieldKind: kind})
	}
	if at != len(b) {
		return nil, errDamagedSchema
	}
	return newSchema(typeName, fields)
}

// fingerprint is a running 64-bit Rabin fingerprint, which starts as the polynomial.
type fingerprint uint64

const rabinPolynomial = 0xc15d213aa4d7a795

func (f fingerprint) addByte(b byte) fingerprint {
	f ^= fingerprint(b)
	for range 8 {
		f = f>>1 ^ rabinPolynomial&-(f&1)
	}
	return f
}

func (f fingerprint) addInt(n int) fingerprint {
	return f.addByte(byte(n)).addByte(byte(n >> 8)).addByte(byte(n >> 16)).addByte(byte(n >> 24))
}

func (f fingerprint) addString(s string) fingerprint {
	f = f.addInt(len(s))
	for i := range len(s) {
		f = f.addByte(s[i])
	}
	return f
}
