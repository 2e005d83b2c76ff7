package ramjet

import (
	"errors"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/span"
	"github.com/ramjet/ramjet/window"
)

// A WindowedStage is a stage whose items are grouped by window.
type WindowedStage[T any] struct {
	all KeyedWindowedStage[struct{}, T]
}

// A KeyedWindowedStage is a stage whose items are grouped by key and window.
type KeyedWindowedStage[K comparable, T any] struct {
	keyed  KeyedStage[K, T]
	window span.Window
}

// Window groups the items by event time. They must have timestamps.
func (s Stage[T]) Window(def window.Definition) WindowedStage[T] {
	return WindowedStage[T]{s.asOneGroup().Window(def)}
}

// Window groups each key's items by event time. They must have timestamps.
func (s KeyedStage[K, T]) Window(def window.Definition) KeyedWindowedStage[K, T] {
	return KeyedWindowedStage[K, T]{s, span.Window(def)}
}

// LateTo takes the items that come too late for the stage that is added next. They are otherwise dropped, and counted in the log.
func (s KeyedStage[K, T]) LateTo(to core.Sink[T]) KeyedStage[K, T] {
	s.lateTo = to
	return s
}

// LateTo takes the items that come too late for their window. They are otherwise dropped, and counted in the log.
func (s KeyedWindowedStage[K, T]) LateTo(to core.Sink[T]) KeyedWindowedStage[K, T] {
	s.keyed = s.keyed.LateTo(to)
	return s
}

// LateTo takes the items that come too late for their window. They are otherwise dropped, and counted in the log.
func (s WindowedStage[T]) LateTo(to core.Sink[T]) WindowedStage[T] {
	s.all = s.all.LateTo(to)
	return s
}

// Aggregate returns a result for each window that has items, in the order of the windows' ends.
func (s WindowedStage[T]) Aggregate[R any](op aggregate.Op[T, R]) Stage[window.Result[R]] {
	return s.all.keyed.startAggregation("window", &s.all.window, func(to *window.Result[R], w *operator.Bounds, _ struct{}, result R) {
		to.Start, to.End, to.Value, to.Early = w.Start, w.End, result, w.Early
	}).feed(s.all.keyed, column.Op[T, R](op)).stage()
}

// Aggregate returns a result for each key and window that has items. A key's results come in the order of their ends.
func (s KeyedWindowedStage[K, T]) Aggregate[R any](op aggregate.Op[T, R]) Stage[window.Keyed[K, R]] {
	return s.keyed.startAggregation("window", &s.window, keyedResult[K, R]).feed(s.keyed, column.Op[T, R](op)).stage()
}

// CoAggregate is Aggregate for two inputs with a common key. Where one of them has no
// items in a key's window, its result is that of no items, or else the zero value.
func (s KeyedWindowedStage[K, T]) CoAggregate[U, R1, R2 any](op aggregate.Op[T, R1], other KeyedStage[K, U], otherOp aggregate.Op[U, R2]) Stage[window.Keyed[K, aggregate.Pair[R1, R2]]] {
	left, right := coOps(op, otherOp)
	return s.keyed.startAggregation("window", &s.window, keyedResult[K, aggregate.Pair[R1, R2]]).feed(s.keyed, left).feed(other, right).stage()
}

// Distinct returns each key's first item in each window, when the window ends and with that time.
// To have the window's bounds too, aggregate with [aggregate.Any].
func (s KeyedWindowedStage[K, T]) Distinct() Stage[T] {
	a := s.keyed.startAggregation("distinct", &s.window, bareResult[K, T])
	if s.window.Early() > 0 {
		a.mistake(errors.New("early results would repeat the items"))
	}
	return a.feed(s.keyed, column.Op[T, T](aggregate.Reduce(func(first, _ T) T { return first }))).stage()
}

func keyedResult[K comparable, R any](to *window.Keyed[K, R], w *operator.Bounds, key K, result R) {
	to.Start, to.End, to.Key, to.Value, to.Early = w.Start, w.End, key, result, w.Early
}
