package query

import "github.com/ramjet/ramjet/internal/predicate"

// Projection chooses what to take from each entry, as an R. It is immutable, and the zero Projection is [Identity].
type Projection[R any] predicate.Projection[R]

// String returns the names of the projected attributes, or "identity".
func (p Projection[R]) String() string { return predicate.Projection[R](p).String() }

// Identity takes the whole entry, so R is the source's own item type.
func Identity[R any]() Projection[R] { return Projection[R]{} }

// Attribute takes one attribute. An entry where it is null is dropped.
func Attribute[R any](name string) Projection[R] { return Projection[R](predicate.Attribute[R](name)) }

// Attributes takes one attribute for each field of the struct R, in order. No entry is dropped:
// a null needs a field that can be nil, such as a pointer, and is otherwise an error.
func Attributes[R any](names ...string) Projection[R] {
	return Projection[R](predicate.Attributes[R](names...))
}
