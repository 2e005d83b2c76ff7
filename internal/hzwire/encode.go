package hzwire

import (
	"encoding"
	"encoding/json/jsontext"
	"errors"
	"math"
	"math/big"
	"time"
	"unsafe"
)

var errTooLarge = errors.New("the value takes more than 2 GiB")

// typeID returns the type id of t as a nested object.
func (t *Type) typeID() int {
	switch {
	case t.class == classPointer:
		return t.elem.typeID()
	case t.class == classJSON:
		return IDJSON
	case t.kind == Array && t.isPacked():
		return kinds[t.elem.kind].arrayID
	}
	return kinds[t.kind].id
}

// isNull reports whether the value at p is stored as a null within another value.
func (t *Type) isNull(p unsafe.Pointer) bool {
	switch t.class {
	case classPointer, classMap, classSlice:
		return *(*unsafe.Pointer)(p) == nil
	case classJSON:
		return len(*(*jsontext.Value)(p)) == 0
	case classWrapper:
		return t.elem.isNull(p)
	}
	return false
}

// appendPayload appends the value at p, which is not a nil pointer, without its type.
func (t *Type) appendPayload(dst []byte, p unsafe.Pointer, depth int) ([]byte, error) {
	switch t.class {
	case classString:
		return appendSized(dst, *(*string)(p)), nil
	case classBigInt:
		return t.appendScale(appendBigInt(dst, (*big.Int)(p))), nil
	case classTime:
		if t.inKey {
			return appendTime(dst, (*time.Time)(p).UTC())
		}
		return appendTime(dst, *(*time.Time)(p))
	case classUUID:
		return append(dst, (*[16]byte)(p)[:]...), nil
	case classJSON:
		if !(*jsontext.Value)(p).IsValid(lenientJSON) {
			return nil, errInvalidJSON
		}
		return appendSized(dst, *(*[]byte)(p)), nil
	case classText, classBinary:
		return t.appendMarshaled(dst, p)
	case classPointer:
		return t.elem.appendPayload(dst, *(*unsafe.Pointer)(p), depth)
	case classSlice, classArray:
		return t.appendArray(dst, p, depth)
	case classMap:
		return t.appendHashMap(dst, p, depth)
	case classStruct, classWrapper:
		return t.appendRecord(dst, p, depth)
	}
	if !t.kind.isPrimitive() {
		return t.appendScale(appendBigUint(dst, loadUint(p, t.size))), nil
	}
	return t.appendPrimitive(dst, p), nil
}

// appendScale makes a decimal of the big integer before it, where one is called for.
func (t *Type) appendScale(dst []byte) []byte {
	if t.kind == Decimal {
		return appendInt32(dst, 0)
	}
	return dst
}

func (t *Type) appendPrimitive(dst []byte, p unsafe.Pointer) []byte {
	n := loadUint(p, t.size)
	switch {
	case t.class == classFloat && t.inKey:
		n = canonicalFloat(n, t.kind)
	case t.class == classInt && t.size == 4:
		n = uint64(int32(n)) // a 32-bit int is stored in 64
	}
	return appendUint(dst, kinds[t.kind].width, n)
}

// canonicalFloat turns -0 into 0, and every NaN into Java's.
func canonicalFloat(bits uint64, kind Kind) uint64 {
	f, nan := math.Float64frombits(bits), uint64(0x7ff8<<48)
	if kind == Float32 {
		f, nan = float64(math.Float32frombits(uint32(bits))), 0x7fc0<<16
	}
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return nan
	}
	return bits
}

func (t *Type) appendMarshaled(dst []byte, p unsafe.Pointer) (_ []byte, err error) {
	value := t.pointer(p).Interface()
	var content []byte
	if t.class == classBinary {
		content, err = value.(encoding.BinaryMarshaler).MarshalBinary()
	} else {
		content, err = value.(encoding.TextMarshaler).MarshalText()
	}
	return appendSized(dst, content), err
}

func loadUint(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 1:
		return uint64(*(*uint8)(p))
	case 2:
		return uint64(*(*uint16)(p))
	case 4:
		return uint64(*(*uint32)(p))
	}
	return *(*uint64)(p)
}
