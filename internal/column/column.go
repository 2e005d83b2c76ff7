// Package column is the form in which the engine runs aggregate operations:
// accumulators lie unboxed in a column, indexed by slot, and every call works
// on a batch of slots. Slots may repeat within a call and are handled in order.
package column

import (
	"errors"

	"github.com/ramjet/ramjet/internal/codec"
)

// Accumulators is a column whose accumulator type is hidden. The other column
// that a method takes is always one made by the same [Op].
type Accumulators interface {
	// Grow makes slots 0 to n-1 usable. New slots are empty.
	Grow(n int)
	// Reset empties the given slots.
	Reset(slots []int32)
	// Clear drops every slot and keeps the memory.
	Clear()
	// Combine folds from's slot fromSlots[i] into slots[i], as the later of the two.
	// It leaves fromSlots[i] unchanged and shares no memory with it. from may be the receiver.
	Combine(slots []int32, from Accumulators, fromSlots []int32) error
	// Deduct undoes an earlier Combine.
	Deduct(slots []int32, from Accumulators, fromSlots []int32) error
	// Swap exchanges slots[i] with other's otherSlots[i].
	Swap(slots []int32, other Accumulators, otherSlots []int32)
	// Vectors returns the column's storage, indexed by slot. Decoding n rows into
	// every vector appends n slots. The vectors stay valid as the column changes.
	Vectors() []codec.Vector
}

// A Column is a column of accumulators that give an R.
type Column[R any] interface {
	Accumulators
	// Results writes the result of slots[i] to out[i]. The accumulators stay
	// usable, and later changes to them do not show in out.
	Results(slots []int32, out []R) error
	// HasResult is false where the operation is undefined, as for the maximum of
	// no items. Results gives R's zero value there.
	HasResult(slot int32) bool
}

// An Adder folds items[i] into slots[i]. It may own scratch memory, so each processor has its own.
type Adder[T any] func(to Accumulators, slots []int32, items []T) error

// Traits tell the engine which ways of running an operation are right.
type Traits struct {
	// Name identifies the operation in snapshots, as in "Both(Count, TopN(10))", so it must never change.
	// It holds the parameters that change what an accumulator means, but not those that only change the result.
	Name string
	// Combines and Deducts say that the methods of those names may be called.
	Combines, Deducts bool
	// Ordered means that the result depends on the order of the items.
	Ordered bool
	// Grows means that an accumulator's size follows the number of its items.
	Grows bool
	// Partial means that HasResult can be false although items were added.
	Partial bool
}

// An Op folds items of T into an R.
type Op[T, R any] struct {
	newColumn func() Column[R]
	newAdder  func() Adder[T]
	traits    Traits
	err       error
}

// NewOp assembles an operation.
func NewOp[T, R any](traits Traits, newColumn func() Column[R], newAdder func() Adder[T]) Op[T, R] {
	return Op[T, R]{newColumn: newColumn, newAdder: newAdder, traits: traits}
}

// Invalid returns an operation that no pipeline accepts, for the given reason.
func Invalid[T, R any](reason error) Op[T, R] { return Op[T, R]{err: reason} }

// NewColumn returns a column with no slots.
func (o Op[T, R]) NewColumn() Column[R] { return o.newColumn() }

// NewAdder returns an adder that works on any of the operation's columns.
func (o Op[T, R]) NewAdder() Adder[T] { return o.newAdder() }

// Traits returns the operation's traits.
func (o Op[T, R]) Traits() Traits { return o.traits }

// Err says why the operation cannot be used. No other method may be called unless it is nil.
func (o Op[T, R]) Err() error {
	if o.err == nil && o.newColumn == nil {
		return errZeroOp
	}
	return o.err
}

var errZeroOp = errors.New("the aggregate operation is a zero value; make one with package aggregate")
