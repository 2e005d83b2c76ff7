package aggregate

import (
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/column"
)

// ErrOverflow is wrapped by the error of a job in which an integer [Sum] does not fit its type.
var ErrOverflow = errors.New("integer overflow")

// Count counts the items.
func Count[T any]() Op[T, int64] {
	return leaf("Count", column.Fold[T, int64, int64]{
		Add: func(counts []int64, slots []int32, _ []T) error {
			for _, slot := range slots {
				counts[slot]++
			}
			return nil
		},
		Combine: func(count, other *int64) error { *count += *other; return nil },
		Deduct:  func(count, other *int64) error { *count -= *other; return nil },
		Result:  func(count *int64) (int64, error) { return *count, nil },
	})
}

// Sum adds up fn of each item. The sum of no items is 0.
//
// Integers are summed exactly, in 128 bits, so the outcome does not depend on
// their order: the job fails with [ErrOverflow] only if a result does not fit N.
// Floating-point numbers are summed as float64, and their order may affect the rounding.
func Sum[T any, N Number](fn func(T) N) Op[T, N] {
	switch {
	case fn == nil:
		return invalid[T, N]("Sum", "fn is nil")
	case isFloat[N]():
		return floatSum(fn, func(sum *float64) (N, error) { return N(*sum), nil })
	}
	return integerSum(fn, func(sum *int128) (N, error) {
		n, ok := narrow[N](*sum)
		if !ok {
			return 0, fmt.Errorf("aggregate.Sum: %w: %v does not fit %T", ErrOverflow, *sum, n)
		}
		return n, nil
	})
}

// Average gives the arithmetic mean of fn of each item, or NaN for no items.
// It sums as [Sum] does, but the sum need not fit N, so integers never overflow.
func Average[T any, N Number](fn func(T) N) Op[T, float64] {
	var sum Op[T, float64]
	switch {
	case fn == nil:
		return invalid[T, float64]("Average", "fn is nil")
	case isFloat[N]():
		sum = floatSum(fn, func(sum *float64) (float64, error) { return *sum, nil })
	default:
		sum = integerSum(fn, func(sum *int128) (float64, error) { return sum.float(), nil })
	}
	return both(sum, Count[T](), func(sum float64, count int64) float64 { return sum / float64(count) }).named("Average")
}

// The sums call fn in a pass of its own, so that the cache misses of the loop that adds can overlap.

func integerSum[T any, N Number, R any](fn func(T) N, result func(*int128) (R, error)) Op[T, R] {
	return Mapping(fn, leaf("Sum", column.Fold[N, int128, R]{
		Add: func(sums []int128, slots []int32, numbers []N) error {
			for i, n := range numbers {
				sum := &sums[slots[i]]
				*sum = sum.plus(widen(n))
			}
			return nil
		},
		Combine: func(sum, other *int128) error { *sum = sum.plus(*other); return nil },
		Deduct:  func(sum, other *int128) error { *sum = sum.minus(*other); return nil },
		Result:  result,
	}))
}

// floatSum does not deduct, because rounding errors, infinities and NaN would
// outlive the items that caused them.
func floatSum[T any, N Number, R any](fn func(T) N, result func(*float64) (R, error)) Op[T, R] {
	return Mapping(fn, leaf("Sum", column.Fold[N, float64, R]{
		Add: func(sums []float64, slots []int32, numbers []N) error {
			for i, n := range numbers {
				sums[slots[i]] += float64(n)
			}
			return nil
		},
		Combine: func(sum, other *float64) error { *sum += *other; return nil },
		Result:  result,
	}))
}
