package aggregate

import (
	"strings"

	"github.com/ramjet/ramjet/internal/column"
)

// A Pair holds two values, such as the results of [Both].
type Pair[A, B any] struct {
	First  A
	Second B
}

// Both runs two operations on the same items. It always has a result, which
// holds the zero value for an operation that has none.
func Both[T, A, B any](a Op[T, A], b Op[T, B]) Op[T, Pair[A, B]] {
	return both(a, b, func(first A, second B) Pair[A, B] { return Pair[A, B]{first, second} })
}

// AllOf runs any number of operations on the same items, and gives their results
// in order. It always has a result, which holds the zero value for an operation that has none.
func AllOf[T, R any](ops ...Op[T, R]) Op[T, []R] {
	// The chain of pairs starts with an operation that only makes room for the results.
	n := len(ops)
	nothing := func(_, _ *struct{}) error { return nil }
	all := leaf("", column.Fold[T, struct{}, []R]{
		Add:     func([]struct{}, []int32, []T) error { return nil },
		Combine: nothing,
		Deduct:  nothing,
		Result:  func(*struct{}) ([]R, error) { return make([]R, 0, n), nil },
	})
	names := make([]string, n)
	for i, op := range ops {
		names[i] = op.unwrap().Traits().Name
		all = both(all, op, func(results []R, next R) []R { return append(results, next) })
	}
	return all.named("AllOf(" + strings.Join(names, ", ") + ")")
}

// both is a co-aggregation whose two inputs are the same.
func both[T, A, B, R any](a Op[T, A], b Op[T, B], join func(A, B) R) Op[T, R] {
	left, right := column.Co(a.unwrap(), b.unwrap(), join)
	if err := left.Err(); err != nil {
		return failed[T, R](err)
	}
	return Op[T, R](column.NewOp(left.Traits(), left.NewColumn, func() column.Adder[T] {
		addLeft, addRight := left.NewAdder(), right.NewAdder()
		return func(to column.Accumulators, slots []int32, items []T) error {
			if err := addLeft(to, slots, items); err != nil {
				return err
			}
			return addRight(to, slots, items)
		}
	}))
}

// GroupingBy runs op on the items of each key apart, and gives a map of the
// results, which is never nil. A key for which op has no result is left out.
func GroupingBy[T any, K comparable, R any](key func(T) K, op Op[T, R]) Op[T, map[K]R] {
	if key == nil {
		return invalid[T, map[K]R]("GroupingBy", "key is nil")
	}
	if err := op.unwrap().Err(); err != nil {
		return failed[T, map[K]R](err)
	}
	return Op[T, map[K]R](column.GroupBy(key, op.unwrap()))
}

// MapResult applies fn to op's result. Where op has no result, neither does MapResult.
func MapResult[T, A, R any](op Op[T, A], fn func(A) R) Op[T, R] {
	if fn == nil {
		return invalid[T, R]("MapResult", "fn is nil")
	}
	if err := op.unwrap().Err(); err != nil {
		return failed[T, R](err)
	}
	return Op[T, R](column.MapResult(op.unwrap(), fn))
}
