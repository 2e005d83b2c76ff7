// Package aggregate holds the aggregate operations, which fold the items of a
// stage, a key or a window into one result.
//
// Operations nest. This one counts each user's errors and finds the slowest:
//
//	aggregate.GroupingBy(Request.User,
//		aggregate.Filtering(Request.Failed,
//			aggregate.Both(aggregate.Count[Request](), aggregate.Max(Request.Duration))))
//
// Some operations, such as [Max], have no result for no items, and a stage then
// emits nothing.
//
// Building an operation never panics. A bad argument, such as a nil function,
// gives an operation that a pipeline refuses with the reason before it starts.
// The functions given to an operation may be called from many goroutines at once.
package aggregate

import (
	"fmt"

	"github.com/ramjet/ramjet/internal/column"
)

// An Op folds items of T into an R. It hides its accumulator type, and keeps
// accumulators unboxed in a column that the engine feeds a batch at a time.
// It holds no state itself, so any number of stages and jobs may share one.
type Op[T, R any] column.Op[T, R]

func (o Op[T, R]) unwrap() column.Op[T, R] { return column.Op[T, R](o) }

// leaf returns the operation that fold describes. Snapshots know it by its name.
func leaf[T, A, R any](name string, fold column.Fold[T, A, R]) Op[T, R] {
	fold.Name = name
	return Op[T, R](column.Leaf(fold))
}

// named gives an operation that is built from others a name of its own.
func (o Op[T, R]) named(name string) Op[T, R] {
	inner := o.unwrap()
	if inner.Err() != nil {
		return o
	}
	traits := inner.Traits()
	traits.Name = name
	return Op[T, R](column.NewOp(traits, inner.NewColumn, inner.NewAdder))
}

// itemByItem turns a function that adds one item into one that adds a batch.
// The cheapest operations write their own loop instead, to save the call.
func itemByItem[T, A any](add func(acc *A, item T) error) func([]A, []int32, []T) error {
	return func(accs []A, slots []int32, items []T) error {
		for i, slot := range slots {
			if err := add(&accs[slot], items[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// invalid returns the operation that the named constructor gives for a bad argument.
func invalid[T, R any](constructor, format string, args ...any) Op[T, R] {
	return failed[T, R](fmt.Errorf("aggregate.%s: %s", constructor, fmt.Sprintf(format, args...)))
}

// failed returns an operation that cannot be used because of err.
func failed[T, R any](err error) Op[T, R] { return Op[T, R](column.Invalid[T, R](err)) }
