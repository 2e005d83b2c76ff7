package aggregate

import (
	"fmt"
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/column"
)

// Quantiles estimates the given quantiles of fn, each from 0 to 1, and gives them
// in the order asked for. It has no result for no items.
//
// Among n sorted values, an estimate is within 1% of a value next to position
// q·(n-1), and is then rounded if N is an integer type. It never lies outside the
// values' range, and quantiles 0 and 1 are exact. Memory is bounded: it follows the
// logarithm of the values' range, at about a kilobyte for each power of ten.
//
// NaN, an infinity or a magnitude above 1e308 fails the job, and a magnitude
// below about 2e-308 counts as zero.
func Quantiles[T any, N Number](fn func(T) N, qs ...float64) Op[T, []N] {
	switch {
	case fn == nil:
		return invalid[T, []N]("Quantiles", "fn is nil")
	case len(qs) == 0:
		return invalid[T, []N]("Quantiles", "no quantile is given")
	}
	for _, q := range qs {
		if math.IsNaN(q) || q < 0 || q > 1 {
			return invalid[T, []N]("Quantiles", "quantile %v is outside [0, 1]", q)
		}
	}
	qs = slices.Clone(qs)
	return leaf("Quantiles", column.Fold[T, distribution[N], []N]{
		Add:     itemByItem(func(d *distribution[N], item T) error { return d.add(fn(item)) }),
		Combine: (*distribution[N]).merge,
		Result: func(d *distribution[N]) (estimates []N, err error) {
			estimates = make([]N, len(qs))
			for i, q := range qs {
				if estimates[i], err = d.quantile(q); err != nil {
					return nil, err
				}
			}
			return estimates, nil
		},
		HasResult: func(d *distribution[N]) bool { return !d.Sketch.empty() },
	})
}

// A distribution is a sketch of some values, with their exact range.
type distribution[N Number] struct {
	Sketch   sketch
	Min, Max N
}

func (d *distribution[N]) add(n N) error {
	value := float64(n)
	if math.IsNaN(value) || math.Abs(value) > sketchLimit {
		return fmt.Errorf("aggregate.Quantiles: the value %v is not a finite number within ±%v", value, sketchLimit)
	}
	d.extendRange(n, n)
	return d.Sketch.writable().Add(value)
}

func (d *distribution[N]) merge(other *distribution[N]) error {
	if other.Sketch.empty() {
		return nil
	}
	d.extendRange(other.Min, other.Max)
	return d.Sketch.writable().MergeWith(other.Sketch.bins)
}

// extendRange must be called before the new values enter the sketch.
func (d *distribution[N]) extendRange(low, high N) {
	if !d.Sketch.empty() {
		low, high = min(low, d.Min), max(high, d.Max)
	}
	d.Min, d.Max = low, high
}

func (d *distribution[N]) quantile(q float64) (N, error) {
	estimate, err := d.Sketch.bins.GetValueAtQuantile(q)
	if err != nil {
		return 0, fmt.Errorf("aggregate.Quantiles: %w", err)
	}
	if !isFloat[N]() {
		estimate = math.Round(estimate)
	}
	// Clamping comes before the conversion, because the estimate may not fit N.
	switch {
	case q == 0:
		return d.Min, nil
	case q == 1, estimate >= float64(d.Max):
		return d.Max, nil
	case estimate <= float64(d.Min):
		return d.Min, nil
	}
	return N(estimate), nil
}
