package column

import "github.com/ramjet/ramjet/internal/codec"

// A Fold describes an operation that is not built from others.
// Its empty accumulator is A's zero value.
type Fold[T, A, R any] struct {
	// Name is the trait of that name.
	Name string
	// Add folds items[i] into accs[slots[i]]. All processors share it.
	Add func(accs []A, slots []int32, items []T) error
	// Combine and Deduct are optional, and set the traits of those names.
	Combine, Deduct func(acc, other *A) error
	// Result is called only on an accumulator that has one.
	Result func(acc *A) (R, error)
	// HasResult may be nil if there always is one.
	HasResult func(acc *A) bool
	// Ordered and Grows are the traits of those names.
	Ordered, Grows bool
}

// Leaf returns the operation that fold describes.
func Leaf[T, A, R any](fold Fold[T, A, R]) Op[T, R] {
	traits := Traits{
		Name:     fold.Name,
		Combines: fold.Combine != nil,
		Deducts:  fold.Deduct != nil,
		Ordered:  fold.Ordered,
		Grows:    fold.Grows,
	}
	funcs := &leafFuncs[A, R]{fold.Combine, fold.Deduct, fold.Result, fold.HasResult}
	add := func(to Accumulators, slots []int32, items []T) error {
		return fold.Add(to.(*leaf[A, R]).dense, slots, items)
	}
	return NewOp(traits,
		func() Column[R] { return &leaf[A, R]{funcs: funcs} },
		func() Adder[T] { return add })
}

// leafFuncs are shared by an operation's columns, which keeps each column small.
type leafFuncs[A, R any] struct {
	combine, deduct func(acc, other *A) error
	result          func(acc *A) (R, error)
	hasResult       func(acc *A) bool
}

type leaf[A, R any] struct {
	dense[A]
	funcs *leafFuncs[A, R]
}

func (c *leaf[A, R]) Combine(slots []int32, from Accumulators, fromSlots []int32) error {
	return c.zip(slots, from.(*leaf[A, R]).dense, fromSlots, c.funcs.combine)
}

func (c *leaf[A, R]) Deduct(slots []int32, from Accumulators, fromSlots []int32) error {
	return c.zip(slots, from.(*leaf[A, R]).dense, fromSlots, c.funcs.deduct)
}

func (c *leaf[A, R]) Swap(slots []int32, other Accumulators, otherSlots []int32) {
	c.swap(slots, other.(*leaf[A, R]).dense, otherSlots)
}

func (c *leaf[A, R]) Vectors() []codec.Vector {
	return []codec.Vector{codec.VectorOf((*[]A)(&c.dense))}
}

func (c *leaf[A, R]) Results(slots []int32, out []R) (err error) {
	var none R
	for i, slot := range slots {
		if !c.HasResult(slot) {
			out[i] = none
		} else if out[i], err = c.funcs.result(&c.dense[slot]); err != nil {
			return err
		}
	}
	return nil
}

func (c *leaf[A, R]) HasResult(slot int32) bool {
	return c.funcs.hasResult == nil || c.funcs.hasResult(&c.dense[slot])
}
