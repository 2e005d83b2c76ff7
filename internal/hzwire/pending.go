package hzwire

import (
	"errors"
	"math/big"
	"reflect"
	"time"
	"unsafe"
)

var errPending = errors.ErrUnsupported

// Value is a 32-byte view of one serialized value. It may alias the Data that it came from.
// The zero Value is null. An accessor is meaningful only for the kinds that it names.
type Value struct{ kind Kind }

// ValueOf returns a view of the whole of d.
func ValueOf(d Data) (Value, error) { return Value{}, errPending }

// Kind returns what v holds. A JSON number is an Int64 if it is written as one and fits, else a Float64.
func (v Value) Kind() Kind { return v.kind }

// FromJSON reports whether v is a JSON document or a part of one.
func (v Value) FromJSON() bool { return false }

// Bool returns a Bool.
func (v Value) Bool() bool { return false }

// Int returns an Int8, Int16, Int32 or Int64, a Char's code unit, or a Date's milliseconds.
func (v Value) Int() int64 { return 0 }

// Float returns a Float32 or Float64.
func (v Value) Float() float64 { return 0 }

// Text returns a String, which aliases the Data. Only a JSON string with escapes allocates.
func (v Value) Text() string { return "" }

// Decimal returns a BigInt or Decimal as unscaled × 10^-scale. The scale is not bounded.
func (v Value) Decimal() (unscaled *big.Int, scale int32) { return nil, 0 }

// Time returns any of the dates and times. Those with no offset are in UTC, and a LocalTime is on 0000-01-01.
func (v Value) Time() time.Time { return time.Time{} }

// UUID returns a UUID.
func (v Value) UUID() [16]byte { return [16]byte{} }

// Items appends the items of an Array, or the keys and values of a Map in turn.
func (v Value) Items(schemas *Schemas, dst []Value) ([]Value, error) { return nil, errPending }

// String describes v for an error message.
func (v Value) String() string { return "" }

// AppendObject appends a Go value as a nested object: a type id and a payload. A nil literal is null.
func AppendObject(dst []byte, literal any) ([]byte, error) { return nil, errPending }

// ReadObject returns the nested object at a position in buf, and the position after it. Only Compact
// records need schemas. An object whose length cannot be known, such as a nested predicate, is an error.
func ReadObject(buf []byte, at int, schemas *Schemas) (v Value, end int, err error) {
	return Value{}, 0, errPending
}

// Path reads one attribute from stored entries. It is for one goroutine at a time.
type Path struct{}

// NewPath parses an attribute: a.b, a[0], a[any], this, this.a, __key or __key.a. Schemas may be nil.
func NewPath(attribute string, schemas *Schemas) (*Path, error) { return nil, errPending }

// String returns the attribute as it was given.
func (p *Path) String() string { return "" }

// OnKey reports whether the path reads the key, not the value.
func (p *Path) OnKey() bool { return false }

// Many reports whether the path has an [any], without which Read appends exactly one Value.
func (p *Path) Many() bool { return false }

// Read appends the attribute's value, or its values for [any]. What is missing is null, and so is [any] of
// an empty array outside JSON. An exact name wins, and otherwise case is ignored. Looking inside an opaque value is an error.
func (p *Path) Read(key, value Data, dst []Value) ([]Value, error) { return nil, errPending }

// Presence tells whether an attribute exists.
type Presence uint8

// The presences.
const (
	Unknowable Presence = iota // in JSON, below a null in a sample, or with no type given
	Absent
	Present
)

// Attribute is what a Go type or a stored sample tells about a path.
type Attribute struct {
	Presence Presence
	Kind     Kind     // if Present: the declared kind, even where the sample holds a null
	Others   []string // if Absent: the attributes that do exist where the path went astray
}

// KindIn looks the path up in the Go types of a map's keys and values. Either may be nil.
func (p *Path) KindIn(key, value *Type) (Attribute, error) { return Attribute{}, errPending }

// KindInData looks the path up in one stored entry.
func (p *Path) KindInData(key, value Data) (Attribute, error) { return Attribute{}, errPending }

// Type is a Go type as it is stored.
type Type struct{}

// String returns the Go type's name.
func (t *Type) String() string { return "" }

// Codec serializes values of type T. It is safe for concurrent use.
type Codec[T any] struct{}

// CodecFor returns the codec of T, or an error that names the field that cannot be carried.
func CodecFor[T any]() (*Codec[T], error) { return nil, errPending }

// KeyCodecFor returns a codec that gives equal bytes exactly for equal keys.
func KeyCodecFor[K comparable]() (*Codec[K], error) { return nil, errPending }

// Append appends *v as Data. A nil pointer is null, and so appends nothing.
func (c *Codec[T]) Append(dst []byte, v *T) ([]byte, error) { return nil, errPending }

// Schemas returns every schema that Append may write. The caller must not change the slice.
func (c *Codec[T]) Schemas() []*Schema { return nil }

// Type describes T as it is stored.
func (c *Codec[T]) Type() *Type { return nil }

// Decoder returns a decoder that looks up Compact schemas, its own too, in schemas.
func (c *Codec[T]) Decoder(schemas *Schemas) *Decoder[T] { return nil }

// Decoder reads stored values as T. It is safe for concurrent use.
type Decoder[T any] struct{}

// DecoderOf is short for [CodecFor] and [Codec.Decoder].
func DecoderOf[T any](schemas *Schemas) (*Decoder[T], error) { return nil, errPending }

// Decode overwrites all of *into, with a result that aliases neither d nor the old contents.
func (dec *Decoder[T]) Decode(d Data, into *T) error { return errPending }

// DecodeValue is Decode for an attribute.
func (dec *Decoder[T]) DecodeValue(v Value, into *T) error { return errPending }

// TypeDecoder is a [Decoder] for a type that is known only at run time.
type TypeDecoder struct{}

// NewTypeDecoder returns a decoder of values into t.
func NewTypeDecoder(t reflect.Type, schemas *Schemas) (*TypeDecoder, error) { return nil, errPending }

// DecodeValue overwrites the variable at into, which must be of the decoder's type.
func (dec *TypeDecoder) DecodeValue(v Value, into unsafe.Pointer) error { return errPending }
