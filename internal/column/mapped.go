package column

import "github.com/ramjet/ramjet/internal/codec"

// MapResult returns inner with fn applied to each result that it has.
// inner must be valid.
func MapResult[T, A, R any](inner Op[T, A], fn func(A) R) Op[T, R] {
	mapper := &mapper[A, R]{fn: fn}
	return NewOp(inner.Traits(),
		func() Column[R] { return &mapped[A, R]{inner.NewColumn(), mapper} },
		addToPart(inner, func(c *mapped[A, R]) Accumulators { return c.inner }))
}

// A mapper is what the mapped columns of one operation share.
type mapper[A, R any] struct {
	fn       func(A) R
	unmapped scratch[A]
}

type mapped[A, R any] struct {
	inner Column[A]
	*mapper[A, R]
}

func (c *mapped[A, R]) Grow(n int)                { c.inner.Grow(n) }
func (c *mapped[A, R]) Reset(slots []int32)       { c.inner.Reset(slots) }
func (c *mapped[A, R]) Clear()                    { c.inner.Clear() }
func (c *mapped[A, R]) Vectors() []codec.Vector   { return c.inner.Vectors() }
func (c *mapped[A, R]) HasResult(slot int32) bool { return c.inner.HasResult(slot) }

func (c *mapped[A, R]) Combine(slots []int32, from Accumulators, fromSlots []int32) error {
	return c.inner.Combine(slots, from.(*mapped[A, R]).inner, fromSlots)
}

func (c *mapped[A, R]) Deduct(slots []int32, from Accumulators, fromSlots []int32) error {
	return c.inner.Deduct(slots, from.(*mapped[A, R]).inner, fromSlots)
}

func (c *mapped[A, R]) Swap(slots []int32, other Accumulators, otherSlots []int32) {
	c.inner.Swap(slots, other.(*mapped[A, R]).inner, otherSlots)
}

func (c *mapped[A, R]) Results(slots []int32, out []R) error {
	unmapped := c.unmapped.borrow(len(slots))
	defer c.unmapped.release(unmapped)
	if err := c.inner.Results(slots, *unmapped); err != nil {
		return err
	}
	var none R
	for i, slot := range slots {
		if c.inner.HasResult(slot) {
			out[i] = c.fn((*unmapped)[i])
		} else {
			out[i] = none
		}
	}
	return nil
}
