package aggregate

import "github.com/ramjet/ramjet/internal/column"

// LinearTrend gives the slope of the least-squares line through the points
// (x, y), or NaN unless there are two different values of x. It keeps its
// precision for values that are large and close together, such as timestamps.
func LinearTrend[T any, X, Y Number](x func(T) X, y func(T) Y) Op[T, float64] {
	switch {
	case x == nil:
		return invalid[T, float64]("LinearTrend", "x is nil")
	case y == nil:
		return invalid[T, float64]("LinearTrend", "y is nil")
	}
	return leaf("LinearTrend", column.Fold[T, trend[X, Y], float64]{
		Add: itemByItem(func(acc *trend[X, Y], item T) error {
			acc.merge(&trend[X, Y]{Count: 1, OriginX: x(item), OriginY: y(item)})
			return nil
		}),
		Combine: func(acc, other *trend[X, Y]) error { acc.merge(other); return nil },
		Result:  func(acc *trend[X, Y]) (float64, error) { return acc.SumXY / acc.SumXX, nil },
	})
}

// A trend holds the central moments of a set of points.
type trend[X, Y Number] struct {
	Count int64
	// The origin is one of the points. The means are relative to it, which keeps them small.
	OriginX      X
	OriginY      Y
	MeanX, MeanY float64
	// SumXX and SumXY are sums of products of deviations from the means.
	SumXX, SumXY float64
}

// merge is the pairwise update of Chan, Golub and LeVeque.
func (t *trend[X, Y]) merge(other *trend[X, Y]) {
	if other.Count == 0 {
		return
	}
	if t.Count == 0 {
		*t = *other
		return
	}
	dx := difference(other.OriginX, t.OriginX) + other.MeanX - t.MeanX
	dy := difference(other.OriginY, t.OriginY) + other.MeanY - t.MeanY
	share := float64(other.Count) / float64(t.Count+other.Count)
	weight := float64(t.Count) * share
	t.Count += other.Count
	t.MeanX += dx * share
	t.MeanY += dy * share
	t.SumXX += other.SumXX + dx*dx*weight
	t.SumXY += other.SumXY + dx*dy*weight
}

// difference returns a-b. Integers are subtracted before they are rounded, and cannot wrap.
func difference[N Number](a, b N) float64 {
	if isFloat[N]() {
		return float64(a) - float64(b)
	}
	return widen(a).minus(widen(b)).float()
}
