package codec

import (
	"errors"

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
func VectorOf[T any](values *[]T) Vector { panic(errors.ErrUnsupported) }
