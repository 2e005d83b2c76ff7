package hzwire

import (
	"bytes"
	"encoding"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"time"
	"unicode/utf16"
	"unsafe"
	"uuid"
)

// setNull leaves a pointer nil, and a string or a collection empty if that is what the null stands for.
func (t *Type) setNull(v Value, p unsafe.Pointer) error {
	declared := v.declaredKind()
	switch t.class {
	case classPointer:
		return nil
	case classString, classJSON:
		if v.FromJSON() && t.class == classJSON {
			return t.setScalar(v, p)
		}
		if declared == Null || declared == String {
			return nil
		}
	case classSlice, classMap:
		if declared == Null || declared == Array || declared == Record { // a wrapper is a record
			return nil
		}
	}
	return errMismatch(v, t.goType)
}

// setScalar converts v if nothing is lost.
func (t *Type) setScalar(v Value, p unsafe.Pointer) error {
	ok := false
	switch t.class {
	case classBool:
		*(*bool)(p), ok = v.Bool(), v.kind == Bool
	case classInt, classUint, classByte, classFloat, classBigInt:
		ok = t.setNumber(v, p)
	case classString:
		if ok = v.kind == String; ok {
			*(*string)(p) = strings.Clone(v.raw)
		} else if ok = v.kind == Char && !utf16.IsSurrogate(rune(v.bits)); ok {
			*(*string)(p) = string(rune(v.bits))
		}
	case classTime:
		if ok = v.kind.IsTime(); ok {
			*(*time.Time)(p) = v.Time()
		}
	case classJSON:
		text := jsontext.Value(bytesOf(v.raw))
		if ok = v.FromJSON() || v.kind == String && text.IsValid(lenientJSON); ok {
			*(*jsontext.Value)(p) = bytes.Clone(text)
		}
	case classUUID, classArray, classText:
		if ok = v.kind == UUID && isUUID(t.goType); ok {
			*(*[16]byte)(p) = v.UUID()
		} else if t.class != classArray {
			return t.setText(v, p)
		}
	}
	if !ok {
		return errMismatch(v, t.goType)
	}
	return nil
}

func (t *Type) setNumber(v Value, p unsafe.Pointer) bool {
	unused := 64 - 8*t.size
	switch {
	case t.class == classInt, t.class == classByte && v.kind == Int8:
		n, ok := v.exactInt()
		storeUint(p, t.size, uint64(n))
		return ok && n<<unused>>unused == n
	case t.class == classBigInt:
		n := v.exactBigInt()
		return n != nil && (*big.Int)(p).Set(n) != nil
	case t.kind == Float32:
		f, ok := v.exactFloat()
		*(*float32)(p) = float32(f)
		return ok && (float64(float32(f)) == f || math.IsNaN(f))
	case t.kind == Float64:
		f, ok := v.exactFloat()
		*(*float64)(p) = f
		return ok
	}
	n, ok := v.exactUint()
	storeUint(p, t.size, n)
	return ok && n<<unused>>unused == n
}

// setText gives a TextUnmarshaler a string, or the text of a UUID or a decimal.
func (t *Type) setText(v Value, p unsafe.Pointer) error {
	target, ok := reflect.TypeAssert[encoding.TextUnmarshaler](t.pointer(p))
	var text string
	switch v.kind {
	case String:
		text = v.raw
	case UUID:
		text = uuid.UUID(v.UUID()).String()
	case BigInt, Decimal:
		if number := v.rational(); number != nil && len(v.raw) <= maxDigits {
			text = number.FloatString(max(int(v.Int()), 0))
			break
		}
		fallthrough
	default:
		ok = false
	}
	if !ok {
		return errMismatch(v, t.goType)
	}
	if err := target.UnmarshalText([]byte(text)); err != nil {
		return fmt.Errorf("%w: %w", errMismatch(v, t.goType), err)
	}
	return nil
}

func storeUint(p unsafe.Pointer, size uintptr, n uint64) {
	switch size {
	case 1:
		*(*uint8)(p) = uint8(n)
	case 2:
		*(*uint16)(p) = uint16(n)
	case 4:
		*(*uint32)(p) = uint32(n)
	default:
		*(*uint64)(p) = n
	}
}
