package hzwire

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

// Codec serializes values of type T. It is safe for concurrent use.
//
// A struct is a Compact record with the Go type's name, or the one that a method CompactName() string gives.
// The tag `hz:"name"` renames a field, `hz:"-"` skips it, and `hz:",optional"` lets stored values lack it.
type Codec[T any] compilation

// CodecFor returns the codec of T, or an error that names the field that cannot be carried.
func CodecFor[T any]() (*Codec[T], error) {
	c, err := compile(reflect.TypeFor[T](), false)
	return (*Codec[T])(c), err
}

// KeyCodecFor returns a codec that gives equal bytes exactly for equal keys. The two zeros are one key,
// as are all NaNs, and all times of one instant.
func KeyCodecFor[K comparable]() (*Codec[K], error) {
	c, err := compile(reflect.TypeFor[K](), true)
	return (*Codec[K])(c), err
}

// Append appends *v as Data. A nil pointer is null, and so appends nothing. An error leaves dst as it was.
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) {
	if c.root.isInt64() {
		return appendInt64(appendInt64(dst, idInt64&math.MaxUint32), *(*int64)(unsafe.Pointer(v))), nil
	}
	return c.root.appendData(dst, unsafe.Pointer(v))
}

func (t *Type) isInt64() bool { return t.class == classInt && t.size == 8 }

func (t *Type) appendData(dst []byte, p unsafe.Pointer) ([]byte, error) {
	if t.class == classPointer && t.isNull(p) {
		return dst, nil
	}
	out, err := t.appendRoot(appendInt32(dst, 0), p)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendRoot appends the outermost nested object. There a nil slice or map is an empty one.
func (t *Type) appendRoot(dst []byte, p unsafe.Pointer) (out []byte, err error) {
	switch {
	case t.class == classStruct:
		out, err = t.appendRecord(appendInt32(dst, IDCompact), p, 0)
	case t.class == classPointer && t.isNull(p):
		out = appendInt32(dst, idNull)
	default:
		out, err = t.appendPayload(appendInt32(dst, t.typeID()), p, 0)
	}
	if err == nil && len(out)-len(dst) > math.MaxInt32-typeIDAt {
		err = errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serialize %v: %w", t, err)
	}
	return out, nil
}

// Schemas returns every schema that Append may write. The caller must not change the slice.
func (c *Codec[T]) Schemas() []*Schema { return c.schemas }

// Type describes T as it is stored.
func (c *Codec[T]) Type() *Type { return c.root }

// Decoder returns a decoder that looks up Compact schemas, its own too, in schemas.
func (c *Codec[T]) Decoder(schemas *Schemas) *Decoder[T] {
	return &Decoder[T]{newTypeDecoder((*compilation)(c), schemas)}
}

// Decoder reads stored values as T. It is safe for concurrent use.
type Decoder[T any] struct{ untyped *TypeDecoder }

// DecoderOf is short for [CodecFor] and [Codec.Decoder].
func DecoderOf[T any](schemas *Schemas) (*Decoder[T], error) {
	c, err := CodecFor[T]()
	if err != nil {
		return nil, err
	}
	return c.Decoder(schemas), nil
}

// Decode overwrites all of *into, with a result that aliases neither d nor the old contents.
// After an error *into holds nothing of use.
func (dec *Decoder[T]) Decode(d Data, into *T) error {
	if len(d) == headerSize+8 && int32At(d, typeIDAt) == idInt64 && dec.untyped.root.isInt64() {
		*(*int64)(unsafe.Pointer(into)) = int64At(d, headerSize)
		return nil
	}
	*into = *new(T)
	return dec.untyped.decodeData(d, unsafe.Pointer(into))
}

// DecodeValue is Decode for an attribute.
func (dec *Decoder[T]) DecodeValue(v Value, into *T) error {
	*into = *new(T)
	return dec.untyped.decodeValue(v, unsafe.Pointer(into))
}
