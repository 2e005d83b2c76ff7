package codec

import (
	"bytes"
	"encoding"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"strings"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// A keyLayout is a key type flattened to its scalar parts.
type keyLayout struct {
	parts []keyPart
	class KeyClass
	loose bool // some keys are equal although == says otherwise
}

type keyPart struct {
	kind   partKind
	offset uintptr
	typ    reflect.Type
	size   uintptr
}

type partKind uint8

const (
	wordPart partKind = iota
	bytesPart
	stringPart
	floatPart // from here on, == is too strict
	timePart
	binaryPart
)

var (
	timeType      = reflect.TypeFor[time.Time]()
	marshalerType = reflect.TypeFor[encoding.BinaryMarshaler]()
)

func compileKey(t reflect.Type) (*keyLayout, error) {
	l := &keyLayout{}
	if err := l.add(t, 0, "it"); err != nil {
		return nil, err
	}
	for _, part := range l.parts {
		l.loose = l.loose || part.kind >= floatPart
	}
	switch {
	case len(l.parts) == 0:
		l.class = Empty
	case len(l.parts) > 1 || l.parts[0].size != t.Size():
	case l.parts[0].kind == wordPart:
		l.class = Word
	case l.parts[0].kind == stringPart:
		l.class = String
	}
	return l, nil
}

// add appends the parts of a value of type t, which errors call path.
func (l *keyLayout) add(t reflect.Type, offset uintptr, path string) error {
	before := len(l.parts)
	err := l.addFields(t, offset, path)
	if err != nil && reflect.PointerTo(t).Implements(marshalerType) && !embedsMarshaler(t) {
		l.parts = append(l.parts[:before], keyPart{binaryPart, offset, t, t.Size()})
		return nil
	}
	return err
}

func (l *keyLayout) addFields(t reflect.Type, offset uintptr, path string) error {
	switch kind := t.Kind(); {
	case isTime(t):
		l.parts = append(l.parts, keyPart{timePart, offset, t, t.Size()})
	case kind >= reflect.Bool && kind <= reflect.Uintptr:
		l.parts = append(l.parts, keyPart{wordPart, offset, t, t.Size()})
	case kind == reflect.String:
		l.parts = append(l.parts, keyPart{stringPart, offset, t, t.Size()})
	case kind == reflect.Float32 || kind == reflect.Float64:
		l.parts = append(l.parts, keyPart{floatPart, offset, t, t.Size()})
	case kind == reflect.Complex64 || kind == reflect.Complex128:
		half := t.Size() / 2
		l.parts = append(l.parts, keyPart{floatPart, offset, t, half}, keyPart{floatPart, offset + half, t, half})
	case kind == reflect.Array:
		return l.addElements(t, offset, path)
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if field.Name == "_" {
				continue
			}
			if err := l.add(field.Type, offset+field.Offset, fieldPath(path, field.Name)); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("%s is of type %v, whose equality can depend on an address; use the value itself", path, t)
	}
	return nil
}

// addElements takes an array of bytes, such as a UUID, as one part.
func (l *keyLayout) addElements(t reflect.Type, offset uintptr, path string) error {
	if t.Elem().Kind() == reflect.Uint8 {
		l.parts = append(l.parts, keyPart{bytesPart, offset, t, t.Size()})
		return nil
	}
	for i := range t.Len() {
		if err := l.add(t.Elem(), offset+uintptr(i)*t.Elem().Size(), path); err != nil {
			return err
		}
	}
	return nil
}

func fieldPath(path, name string) string {
	if path == "it" {
		return "field " + name
	}
	return path + "." + name
}

func (l *keyLayout) hash(key unsafe.Pointer, hash uint64) uint64 {
	for i := range l.parts {
		part := &l.parts[i]
		switch p := unsafe.Add(key, part.offset); part.kind {
		case wordPart:
			hash = hashWord(part.word(p), hash)
		case stringPart:
			hash = xxh3.HashStringSeed(*(*string)(p), hash)
		case floatPart:
			hash = hashWord(part.floatBits(p), hash)
		case timePart:
			t := (*time.Time)(p)
			hash = hashWord(uint64(t.Nanosecond()), hashWord(uint64(t.Unix()), hash))
		case bytesPart, binaryPart:
			hash = xxh3.HashSeed(part.bytes(p), hash)
		}
	}
	return hash
}

func (l *keyLayout) equal(a, b unsafe.Pointer) bool {
	for i := range l.parts {
		part := &l.parts[i]
		if !part.equal(unsafe.Add(a, part.offset), unsafe.Add(b, part.offset)) {
			return false
		}
	}
	return true
}

func (l *keyLayout) detach(key unsafe.Pointer) {
	for i := range l.parts {
		if part := &l.parts[i]; part.kind == stringPart {
			s := (*string)(unsafe.Add(key, part.offset))
			*s = strings.Clone(*s)
		}
	}
}

func (part *keyPart) equal(a, b unsafe.Pointer) bool {
	switch part.kind {
	case wordPart:
		return loadWord(a, part.size) == loadWord(b, part.size)
	case stringPart:
		return *(*string)(a) == *(*string)(b)
	case floatPart:
		return part.floatBits(a) == part.floatBits(b)
	case timePart:
		return (*time.Time)(a).Round(0).Equal(*(*time.Time)(b))
	}
	return bytes.Equal(part.bytes(a), part.bytes(b))
}

// narrowInt reports whether the part is an int on a 32-bit platform, which must hash as it does on others.
func (part *keyPart) narrowInt() bool { return bits.UintSize == 32 && part.typ.Kind() == reflect.Int }

func (part *keyPart) word(p unsafe.Pointer) uint64 {
	if part.narrowInt() {
		return uint64(*(*int)(p))
	}
	return loadWord(p, part.size)
}

// floatBits gives both zeros one pattern, and all NaNs another.
func (part *keyPart) floatBits(p unsafe.Pointer) uint64 {
	var f float64
	if part.size == 4 {
		f = float64(*(*float32)(p))
	} else {
		f = *(*float64)(p)
	}
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.MaxUint64
	}
	return math.Float64bits(f)
}

func (part *keyPart) bytes(p unsafe.Pointer) []byte {
	if part.kind == bytesPart {
		return unsafe.Slice((*byte)(p), part.size)
	}
	data, err := reflect.NewAt(part.typ, p).Interface().(encoding.BinaryMarshaler).MarshalBinary()
	if err != nil {
		panic(fmt.Errorf("hashing a key of type %v: %w", part.typ, err))
	}
	return data
}
