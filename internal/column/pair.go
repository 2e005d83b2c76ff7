package column

import (
	"cmp"
	"errors"

	"github.com/ramjet/ramjet/internal/codec"
)

// Co returns two operations that aggregate two inputs into one result. They make
// interchangeable columns, each a pair of left's and right's: the first operation
// adds only to the left half, and the second only to the right. There is always
// a result, and both receives the zero value for a half that has none.
func Co[T, U, A, B, R any](left Op[T, A], right Op[U, B], both func(A, B) R) (Op[T, R], Op[U, R]) {
	err := cmp.Or(left.Err(), right.Err())
	if err == nil && both == nil {
		err = errors.New("the function that joins the two results is nil")
	}
	if err != nil {
		return Invalid[T, R](err), Invalid[U, R](err)
	}
	l, r := left.Traits(), right.Traits()
	traits := Traits{
		Name:     "Both(" + l.Name + ", " + r.Name + ")",
		Combines: l.Combines && r.Combines,
		Deducts:  l.Deducts && r.Deducts,
		Ordered:  l.Ordered || r.Ordered,
		Grows:    l.Grows || r.Grows,
	}
	joiner := &joiner[A, B, R]{both: both}
	newColumn := func() Column[R] {
		return &pair[A, B, R]{left.NewColumn(), right.NewColumn(), joiner}
	}
	addLeft := addToPart(left, func(c *pair[A, B, R]) Accumulators { return c.left })
	addRight := addToPart(right, func(c *pair[A, B, R]) Accumulators { return c.right })
	return NewOp(traits, newColumn, addLeft), NewOp(traits, newColumn, addRight)
}

// addToPart makes adders that feed inner's column, which is a part of a C.
func addToPart[T, R any, C Accumulators](inner Op[T, R], part func(C) Accumulators) func() Adder[T] {
	return func() Adder[T] {
		add := inner.NewAdder()
		return func(to Accumulators, slots []int32, items []T) error {
			return add(part(to.(C)), slots, items)
		}
	}
}

// A joiner is what the pair columns of one operation share.
type joiner[A, B, R any] struct {
	both   func(A, B) R
	lefts  scratch[A]
	rights scratch[B]
}

type pair[A, B, R any] struct {
	left  Column[A]
	right Column[B]
	*joiner[A, B, R]
}

func (c *pair[A, B, R]) Grow(n int) {
	c.left.Grow(n)
	c.right.Grow(n)
}

func (c *pair[A, B, R]) Reset(slots []int32) {
	c.left.Reset(slots)
	c.right.Reset(slots)
}

func (c *pair[A, B, R]) Clear() {
	c.left.Clear()
	c.right.Clear()
}

func (c *pair[A, B, R]) Combine(slots []int32, from Accumulators, fromSlots []int32) error {
	source := from.(*pair[A, B, R])
	if err := c.left.Combine(slots, source.left, fromSlots); err != nil {
		return err
	}
	return c.right.Combine(slots, source.right, fromSlots)
}

func (c *pair[A, B, R]) Deduct(slots []int32, from Accumulators, fromSlots []int32) error {
	source := from.(*pair[A, B, R])
	if err := c.left.Deduct(slots, source.left, fromSlots); err != nil {
		return err
	}
	return c.right.Deduct(slots, source.right, fromSlots)
}

func (c *pair[A, B, R]) Swap(slots []int32, other Accumulators, otherSlots []int32) {
	peer := other.(*pair[A, B, R])
	c.left.Swap(slots, peer.left, otherSlots)
	c.right.Swap(slots, peer.right, otherSlots)
}

func (c *pair[A, B, R]) Vectors() []codec.Vector {
	return append(c.left.Vectors(), c.right.Vectors()...)
}

func (c *pair[A, B, R]) Results(slots []int32, out []R) error {
	lefts, rights := c.lefts.borrow(len(slots)), c.rights.borrow(len(slots))
	defer c.lefts.release(lefts)
	defer c.rights.release(rights)
	if err := c.left.Results(slots, *lefts); err != nil {
		return err
	}
	if err := c.right.Results(slots, *rights); err != nil {
		return err
	}
	for i := range slots {
		out[i] = c.both((*lefts)[i], (*rights)[i])
	}
	return nil
}

func (c *pair[A, B, R]) HasResult(int32) bool { return true }
