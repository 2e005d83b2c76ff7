package ramjet

import (
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
)

// A KeyedStage is a stage whose items are grouped by key. All items of a key go to one processor.
type KeyedStage[K comparable, T any] struct {
	pipeline *Pipeline
	flow     plan.Flow[T]
	key      func(T) K
	unkeyed  bool // K is struct{}, and key is nil
	lateTo   core.Sink[T]
}

// GroupBy groups the items by key. key may be called more than once for an item.
//
// Keys are equal as Go has it, except that times are equal if they are the same
// instant, and NaN equals NaN. A key may not hold a pointer, channel or interface,
// except within a type that is an [encoding.BinaryMarshaler], such as netip.Addr.
func (s Stage[T]) GroupBy[K comparable](key func(T) K) KeyedStage[K, T] {
	return KeyedStage[K, T]{pipeline: s.pipeline, flow: s.flow, key: key}
}

// asOneGroup gives all items the same key.
func (s Stage[T]) asOneGroup() KeyedStage[struct{}, T] {
	return KeyedStage[struct{}, T]{pipeline: s.pipeline, flow: s.flow, unkeyed: true}
}

// Distinct returns the first item of each key. It remembers every key.
func (s KeyedStage[K, T]) Distinct() Stage[T] {
	return s.stateful[T](s.newStage("distinct", true), operator.Distinct(s.key))
}

// MapStateful returns fn of each item and its key's state, which starts as S's zero value and is kept for ever.
// The pointer is valid only during the call.
func (s KeyedStage[K, T]) MapStateful[S, R any](fn func(state *S, key K, item T) R) Stage[R] {
	return s.stateful[R](s.newStage("map-stateful", fn != nil), operator.MapStateful(s.key, fn))
}

// RollingAggregate returns, for each item, its key's result so far.
func (s KeyedStage[K, T]) RollingAggregate[R any](op aggregate.Op[T, R]) Stage[grid.Entry[K, R]] {
	return s.rolling(op, func(key K, result R) grid.Entry[K, R] { return grid.Entry[K, R]{Key: key, Value: result} })
}

// MapStateful returns fn of each item and of one state for the whole stage, which starts as S's zero value.
// One processor runs it. The pointer is valid only during the call.
func (s Stage[T]) MapStateful[S, R any](fn func(state *S, item T) R) Stage[R] {
	all := s.asOneGroup()
	return all.stateful[R](all.newStage("map-stateful", fn != nil),
		operator.MapStateful(all.key, func(state *S, _ struct{}, item T) R { return fn(state, item) }))
}

// RollingAggregate returns, for each item, the result of all items so far. One processor runs it.
func (s Stage[T]) RollingAggregate[R any](op aggregate.Op[T, R]) Stage[R] {
	return s.asOneGroup().rolling(op, func(_ struct{}, result R) R { return result })
}

func (s KeyedStage[K, T]) rolling[R, O any](op aggregate.Op[T, R], shape func(K, R) O) Stage[O] {
	stage := s.newStage("rolling-aggregate", true)
	s.pipeline.graph().Mistake(stage, column.Op[T, R](op).Err())
	return s.stateful[O](stage, operator.Rolling(s.key, column.Op[T, R](op), shape))
}

func (s KeyedStage[K, T]) newStage(name string, hasFunctions bool) *plan.Stage {
	return s.pipeline.newStage(name, hasFunctions && s.hasKey())
}

func (s KeyedStage[K, T]) hasKey() bool { return s.key != nil || s.unkeyed }

func (s KeyedStage[K, T]) layout() plan.Layout {
	if s.unkeyed {
		return plan.Single
	}
	return plan.ByKey
}

// stateful adds a node that gets each key's items in order.
func (s KeyedStage[K, T]) stateful[R any](stage *plan.Stage, supplier operator.Supplier) Stage[R] {
	return s.pipeline.add[R](&plan.Node{
		Stage: stage, Layout: s.layout(), Inputs: []plan.Input{s.flow.ByKey(0, s.key).InOrder(true)}, Build: running(supplier),
	})
}
