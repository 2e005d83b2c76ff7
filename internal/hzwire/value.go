package hzwire

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"math/big"
	"time"
	"unsafe"
)

// Value is a 32-byte view of one serialized value. It may alias the Data that it came from.
// The zero Value is null. An accessor is meaningful only for the kinds that it names.
type Value struct {
	raw  string // a scalar's bytes, any JSON text, or the buffer that a container lies in
	bits uint64 // a number, a decimal's scale, a container's position in raw, or an opaque value's type id
	shape
}

type shape struct {
	kind     Kind
	layout   layout
	declared fieldKind // of an array or a null, where the format declares one
}

// layout says how a container's contents are arranged.
type layout uint8

const (
	layoutPacked   layout = iota // a count, then scalars of one kind
	layoutBits                   // a count, then eight bools to a byte
	layoutObjects                // nested objects
	layoutCompact                // a record, or an array with an offset table
	layoutPortable               // the same
	layoutJSON                   // also said of scalars
)

// ValueOf returns a view of the whole of d.
func ValueOf(d Data) (Value, error) {
	if len(d) == 0 {
		return Value{}, nil
	}
	v, _, err := objectAt(d, typeIDAt)
	return v, err
}

func view(b []byte) string    { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func container(kind Kind, l layout, buf []byte, at int) Value {
	return Value{view(buf), uint64(at), shape{kind: kind, layout: l}}
}

// arrayAt returns an array of one declared kind, which is null if its first number says so.
func arrayAt(l layout, item fieldKind, buf []byte, at int) (Value, error) {
	item.array = true
	if !holds(buf, at, 4) {
		return Value{}, errDamaged
	}
	if int32At(buf, at) == nullLength {
		return nullOf(item), nil
	}
	return Value{view(buf), uint64(at), shape{Array, l, item}}, nil
}

func nullOf(declared fieldKind) Value { return Value{shape: shape{declared: declared}} }

func boolOf(bit byte) Value { return Value{bits: uint64(bit), shape: shape{kind: Bool}} }

// place returns where a container starts.
func (v Value) place() (buf []byte, at int) { return bytesOf(v.raw), int(v.bits) }

// scalarAt returns the scalar of a kind at a position, and where it ends.
func scalarAt(kind Kind, b []byte, at int) (v Value, end int, err error) {
	v.kind, end = kind, at+kinds[kind].width
	if !holds(b, at, end-at) {
		return Value{}, 0, errDamaged
	}
	switch kind {
	case Bool:
		v.bits = uint64(min(b[at], 1))
	case Int8:
		v.bits = uint64(int8(b[at]))
	case Int16:
		v.bits = uint64(int16At(b, at))
	case Char:
		v.bits = uint64(uint16(int16At(b, at)))
	case Int32:
		v.bits = uint64(int32At(b, at))
	case Float32:
		v.bits = math.Float64bits(float64(math.Float32frombits(uint32(int32At(b, at)))))
	case Int64, Float64, Date:
		v.bits = uint64(int64At(b, at))
	case UUID:
		v.raw = view(b[at:end])
	case String, BigInt, Decimal:
		return sizedScalarAt(kind, b, at)
	default:
		v, err = timeOf(kind, b[at:end])
	}
	return v, end, err
}

func sizedScalarAt(kind Kind, b []byte, at int) (Value, int, error) {
	content, end, ok := sizedAt(b, at)
	v := Value{raw: view(content), shape: shape{kind: kind}}
	switch {
	case !ok && kind == String && holds(b, at, 4) && int32At(b, at) == nullLength:
		return nullOf(fieldKind{kind: String}), at + 4, nil
	case !ok, kind != String && len(content) == 0, kind == Decimal && !holds(b, end, 4):
		return Value{}, 0, errDamaged
	case kind == Decimal:
		v.bits, end = uint64(int32At(b, end)), end+4
	}
	return v, end, nil
}

// Kind returns what v holds. A JSON number is an Int64 if it is written as one and fits, else a Float64.
func (v Value) Kind() Kind { return v.kind }

// FromJSON reports whether v is a JSON document or a part of one.
func (v Value) FromJSON() bool { return v.layout == layoutJSON }

// Bool returns a Bool.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns an Int8, Int16, Int32 or Int64, a Char's code unit, or a Date's milliseconds.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns a Float32 or Float64.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Text returns a String, which aliases the Data. Only a JSON string with escapes allocates.
func (v Value) Text() string {
	if v.layout == layoutJSON && v.kind == String {
		return unquote(jsontext.Value(bytesOf(v.raw)))
	}
	return v.raw
}

// Decimal returns a BigInt or Decimal as unscaled × 10^-scale. The scale is not bounded.
func (v Value) Decimal() (unscaled *big.Int, scale int32) {
	return parseTwosComplement(bytesOf(v.raw)), int32(v.bits)
}

// Time returns any of the dates and times. Those with no offset are in UTC, and a LocalTime is on 0000-01-01.
func (v Value) Time() time.Time {
	if v.kind == Date {
		return time.UnixMilli(v.Int()).UTC()
	}
	return parseCivil(v.kind, bytesOf(v.raw)).time()
}

// UUID returns a UUID.
func (v Value) UUID() (id [16]byte) {
	copy(id[:], v.raw)
	return id
}

// String describes v for an error message: by its kind, and a number by its value too.
func (v Value) String() string {
	name := v.kind.String()
	if v.FromJSON() {
		name = "JSON " + name
	}
	switch {
	case v.kind.IsInt():
		return fmt.Sprint(name, " ", v.Int())
	case v.kind.IsFloat():
		return fmt.Sprint(name, " ", v.Float())
	case v.kind == Opaque:
		return describeOpaque(int(v.Int()))
	case v.declared.array && v.kind == Null:
		return "null array of " + v.declared.kind.String()
	case v.declared.array:
		return fmt.Sprint(name, " of ", v.declared.kind)
	case v.declared.kind != Null:
		return fmt.Sprint(name, " ", v.declared.kind)
	}
	return name
}
