package hzwire

import (
	"encoding"
	"encoding/json/jsontext"
	"math/big"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// Type is a Go type as it is stored.
type Type struct {
	goType   reflect.Type
	size     uintptr
	class    class
	kind     Kind
	inRecord bool // it lies within a Compact record, which has fewer kinds than nested objects do
	inKey    bool // equal values must give equal bytes

	elem         *Type // of a pointer, slice, array or wrapper
	keys, values *Type // of a map, as slices

	// Of a struct or wrapper:
	index                  int // among those of one compilation
	schema                 *Schema
	fields                 []field // in the schema's order
	numbers, bools, others []field // the same, in the order of their bytes
}

// class is how Go holds a value.
type class uint8

const (
	classBool class = iota
	classInt
	classUint
	classByte // an item of a byte array, whose bits Java takes as signed
	classFloat
	classString
	classBigInt
	classTime
	classUUID
	classJSON
	classText   // an encoding.TextMarshaler
	classBinary // an encoding.BinaryMarshaler
	classPointer
	classSlice
	classArray
	classMap
	classStruct
	classWrapper // a record around an array or map, where Compact allows neither
)

// The names of a wrapper's schema and field.
const (
	wrapperName  = "ramjet.Nested"
	wrapperField = "items"
)

// A map in a record is two arrays, whose names end like this.
const (
	keysSuffix   = "!keys"
	valuesSuffix = "!values"
)

// field is a field of a Compact record, and where Go keeps it.
type field struct {
	*Type
	name     string // as it is stored
	goName   string
	offset   uintptr
	optional bool
	slot     int  // in the fixed area or the offset table
	verbatim bool // an 8-byte number whose bits are stored as they are

	// A map's keys stand for the whole map, and its values for nothing.
	wholeMap    *Type
	valuesName  string
	valuesSlot  int
	isMapValues bool
}

func (f field) fieldName() string { return f.name }

// String returns the Go type's name.
func (t *Type) String() string { return t.goType.String() }

type (
	textCodec interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}
	binaryCodec interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
)

// specialClass returns the class of a type that is not stored by its structure.
func specialClass(t reflect.Type, inRecord bool) (_ class, _ Kind, ok bool) {
	switch {
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return classTime, OffsetDateTime, true
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[big.Int]()):
		return classBigInt, bigKind(inRecord), true
	case t == reflect.TypeFor[jsontext.Value]():
		return classJSON, String, true
	case isUUID(t) && !inRecord:
		return classUUID, UUID, true
	case marshalsWhole[textCodec](t):
		return classText, String, true
	case marshalsWhole[binaryCodec](t):
		return classBinary, Array, true
	}
	return 0, Null, false
}

func isUUID(t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.ConvertibleTo(reflect.TypeFor[[16]byte]())
}

func bigKind(inRecord bool) Kind {
	if inRecord {
		return Decimal
	}
	return BigInt
}

// marshalsWhole reports whether *t has I's methods, unless they may come from an embedded field:
// those would drop the fields beside it.
func marshalsWhole[I any](t reflect.Type) bool {
	has := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[I]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
	}
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface || !has(t) {
		return false
	}
	return t.Kind() != reflect.Struct || !slices.ContainsFunc(slices.Collect(t.Fields()),
		func(f reflect.StructField) bool { return f.Anonymous && has(f.Type) })
}

// fieldKind returns how a Compact record declares t.
func (t *Type) fieldKind() fieldKind {
	if t.kind != Array {
		return fieldKind{kind: t.kind, nullable: t.class == classPointer && t.kind.isPrimitive()}
	}
	if t.class == classPointer {
		t = t.elem
	}
	k := t.elem.fieldKind()
	k.array = true
	return k
}

// sliceHeader is the layout of any slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// items returns the contents of the slice or array at p.
func (t *Type) items(p unsafe.Pointer) (first unsafe.Pointer, count int) {
	if t.class == classArray {
		return p, t.goType.Len()
	}
	return (*sliceHeader)(p).data, (*sliceHeader)(p).len
}

// item returns the address of an item in an array of t.
func (t *Type) item(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*t.size)
}

// pointer returns p as a pointer to t.
func (t *Type) pointer(p unsafe.Pointer) reflect.Value { return reflect.NewAt(t.goType, p) }
