package aggregate

import "github.com/ramjet/ramjet/internal/column"

// Funcs describe a custom operation whose empty accumulator is A's zero value.
//
// Accumulators travel between members and into snapshots, so A should have only
// exported fields, or implement [encoding.BinaryMarshaler] and [encoding.BinaryUnmarshaler].
type Funcs[T, A, R any] struct {
	// Add folds an item into acc.
	Add func(acc *A, item T)
	// Combine folds other, which has the later items, into acc. Either may be empty.
	// It must leave other unchanged and share no slice or map with it.
	// It is optional, and allows two-stage, sliding and session aggregation.
	Combine func(acc, other *A)
	// Deduct undoes an earlier Combine of other. It is optional, and makes sliding windows cheaper.
	Deduct func(acc, other *A)
	// Result gives the result for acc, which may be empty. It must leave acc
	// usable, and return nothing that later changes to acc would alter.
	Result func(acc *A) R
	// Ordered says that the result depends on the order of the items,
	// so they must not be folded in two stages.
	Ordered bool
}

// New returns the custom operation that funcs describe.
func New[T, A, R any](funcs Funcs[T, A, R]) Op[T, R] {
	switch {
	case funcs.Add == nil:
		return invalid[T, R]("New", "Add is nil")
	case funcs.Result == nil:
		return invalid[T, R]("New", "Result is nil")
	case funcs.Deduct != nil && funcs.Combine == nil:
		return invalid[T, R]("New", "Deduct is set without Combine")
	}
	add, result := funcs.Add, funcs.Result
	return leaf("Custom", column.Fold[T, A, R]{
		Add: func(accs []A, slots []int32, items []T) error {
			for i, slot := range slots {
				add(&accs[slot], items[i])
			}
			return nil
		},
		Combine: infallible(funcs.Combine),
		Deduct:  infallible(funcs.Deduct),
		Result:  func(acc *A) (R, error) { return result(acc), nil },
		Ordered: funcs.Ordered,
	})
}

// infallible gives fn an error result. A nil fn stays nil.
func infallible[A any](fn func(acc, other *A)) func(acc, other *A) error {
	if fn == nil {
		return nil
	}
	return func(acc, other *A) error { fn(acc, other); return nil }
}
