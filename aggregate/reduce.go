package aggregate

import (
	"cmp"

	"github.com/ramjet/ramjet/internal/column"
)

// Reduce folds the items in order with fn, starting from the first. It has no
// result for no items. fn must be associative, and must not change what its
// arguments point to, since windows may share them.
func Reduce[T any](fn func(earlier, later T) T) Op[T, T] {
	if fn == nil {
		return invalid[T, T]("Reduce", "fn is nil")
	}
	fold := reduction(fn)
	fold.Ordered = true
	return leaf("Reduce", fold)
}

// Min gives the least value of fn, which is NaN if any value is. It has no result for no items.
func Min[T any, V cmp.Ordered](fn func(T) V) Op[T, V] {
	if fn == nil {
		return invalid[T, V]("Min", "fn is nil")
	}
	return Mapping(fn, leaf("Min", reduction(func(a, b V) V { return min(a, b) })))
}

// Max gives the greatest value of fn, which is NaN if any value is. It has no result for no items.
func Max[T any, V cmp.Ordered](fn func(T) V) Op[T, V] {
	if fn == nil {
		return invalid[T, V]("Max", "fn is nil")
	}
	return Mapping(fn, leaf("Max", reduction(func(a, b V) V { return max(a, b) })))
}

// MinBy gives the least item by cmp, or any one of several that tie. It has no result for no items.
func MinBy[T any](cmp func(a, b T) int) Op[T, T] {
	if cmp == nil {
		return invalid[T, T]("MinBy", "cmp is nil")
	}
	return MaxBy(reversed(cmp)).named("MinBy")
}

// MaxBy gives the greatest item by cmp, or any one of several that tie. It has no result for no items.
func MaxBy[T any](cmp func(a, b T) int) Op[T, T] {
	if cmp == nil {
		return invalid[T, T]("MaxBy", "cmp is nil")
	}
	return leaf("MaxBy", reduction(func(best, item T) T {
		if cmp(item, best) > 0 {
			return item
		}
		return best
	}))
}

// Any gives one of the items, with no promise of which. It has no result for no items.
func Any[T any]() Op[T, T] {
	return leaf("Any", reduction(func(kept, _ T) T { return kept }))
}

func reversed[T any](cmp func(a, b T) int) func(a, b T) int {
	return func(a, b T) int { return cmp(b, a) }
}

// reduced is what a reduction has made of its items, if it had any.
type reduced[T any] struct {
	Value   T
	Present bool
}

func (r *reduced[T]) add(item T, fn func(T, T) T) {
	if r.Present {
		item = fn(r.Value, item)
	}
	r.Value, r.Present = item, true
}

func reduction[T any](fn func(earlier, later T) T) column.Fold[T, reduced[T], T] {
	return column.Fold[T, reduced[T], T]{
		Add: func(accs []reduced[T], slots []int32, items []T) error {
			for i, slot := range slots {
				accs[slot].add(items[i], fn)
			}
			return nil
		},
		Combine: func(acc, other *reduced[T]) error {
			if other.Present {
				acc.add(other.Value, fn)
			}
			return nil
		},
		Result:    func(acc *reduced[T]) (T, error) { return acc.Value, nil },
		HasResult: func(acc *reduced[T]) bool { return acc.Present },
	}
}
