package codec

import (
	"unsafe"

	"github.com/ramjet/ramjet/internal/flow"
)

// A Schema describes the encoding of a type, completely and as one line of readable text.
// It is stored beside the data, so that a later build can read that by field name.
type Schema string

// A Vector is a slice of values whose type is hidden, with the means to encode them.
type Vector interface {
	Len() int
	// Schema fails, naming the field, if the type cannot be carried whole. Encode and Decoder then fail too.
	Schema() (Schema, error)
	// Flat reports whether the values hold only numbers, strings and times, so that a copy shares nothing that can change.
	Flat() bool
	// Copy returns the selected values in a vector of their own. The copy is shallow.
	Copy(sel flow.Selection) Vector
	// Encode appends the selected values to dst.
	Encode(dst []byte, sel flow.Selection) ([]byte, error)
	// Decoder returns a function that appends n values to the vector, from data that was encoded under the
	// saved schema. It fails, naming the field, if that would lose or misread anything.
	Decoder(saved Schema) (decode func(src []byte, n int) (rest []byte, err error), err error)
}

// VectorOf returns the vector that is *values.
//
// It carries booleans, numbers, strings, times, types whose pointer has MarshalBinary and UnmarshalBinary
// or GobEncode and GobDecode, and arrays, slices, maps, pointers and structs of these. A struct that
// embeds a marshaler is taken field by field, since the promoted methods would lose its other fields.
//
// Values that share a pointer come back as copies, and a cycle is an error. A time loses its monotonic
// reading, and is == to the original only in UTC or Local, which matters in the key of a map.
//
// Decoding matches fields by name and leaves new ones zero. What it gives shares no memory with
// its input, and if it fails, the vector's values are as they were.
func VectorOf[T any](values *[]T) Vector { return &vector[T]{values, valueTypeOf[T]()} }

// Decode appends n values to a vector, from data that this executable encoded, and returns the rest of the data.
func Decode(into Vector, src []byte, n int) (rest []byte, err error) {
	schema, _ := into.Schema() // Decoder fails too
	decode, err := into.Decoder(schema)
	if err != nil {
		return nil, err
	}
	return decode(src, n)
}

type vector[T any] struct {
	values *[]T
	*valueType
}

func (v *vector[T]) Len() int                { return len(*v.values) }
func (v *vector[T]) Schema() (Schema, error) { return v.schema, v.err }
func (v *vector[T]) Flat() bool              { return v.err == nil && v.shape.flat }

func (v *vector[T]) Copy(sel flow.Selection) Vector {
	return &vector[T]{new(flow.Append(nil, *v.values, sel)), v.valueType}
}

func (v *vector[T]) Encode(dst []byte, sel flow.Selection) ([]byte, error) {
	if v.err != nil {
		return nil, v.err
	}
	values, e := *v.values, encoder{dst: flow.Reserve(dst, sel.Len()*v.shape.width)}
	switch {
	case sel.Indexes == nil:
		e.run(v.shape, unsafe.Pointer(unsafe.SliceData(values[sel.Lo:sel.Hi])), sel.Len())
	case v.shape.raw:
		e.dst = appendRaw(e.dst, values, sel.Indexes[sel.Lo:sel.Hi])
	default:
		for _, at := range sel.Indexes[sel.Lo:sel.Hi] {
			e.value(v.shape, unsafe.Pointer(&values[at]))
		}
	}
	if e.err != nil {
		return nil, e.err
	}
	return e.dst, nil
}

// appendRaw appends the memory of the values at indexes to dst, which has room for them.
func appendRaw[T any](dst []byte, values []T, indexes []int32) []byte {
	size := int(unsafe.Sizeof(values[0])) // a constant to the compiler, so the copy is a move
	out := dst[len(dst):][:len(indexes)*size]
	for i, at := range indexes {
		copy(out[i*size:][:size], memory(unsafe.Pointer(&values[at]), size))
	}
	return dst[:len(dst)+len(out)]
}

func (v *vector[T]) Decoder(saved Schema) (func(src []byte, n int) ([]byte, error), error) {
	s, err := v.savedShape(saved)
	if err != nil {
		return nil, err
	}
	return func(src []byte, n int) ([]byte, error) {
		d := decoder{src: src, unclaimed: len(src)}
		if !d.claim(uint64(n), s.width) {
			return nil, d.err
		}
		old := len(*v.values)
		values := flow.Extend(*v.values, old+n)
		if d.run(s, unsafe.Pointer(unsafe.SliceData(values[old:])), n); d.err != nil {
			clear(values[old:]) // some owners rely on their spare capacity being zero
			return nil, d.err
		}
		*v.values = values
		return d.src, nil
	}, nil
}
