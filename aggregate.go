package ramjet

import (
	"errors"
	"strings"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/internal/span"
)

// Aggregate folds all of a bounded input into one result. With no items there
// is still a result, such as a count of 0, unless the operation has none, like a maximum.
func (s Stage[T]) Aggregate[R any](op aggregate.Op[T, R]) Stage[R] {
	a := s.asOneGroup().startAggregation("aggregate", nil, bareResult[struct{}, R])
	a.def.EvenIfEmpty = true
	return a.feed(s.asOneGroup(), column.Op[T, R](op)).stage()
}

// Aggregate folds a bounded input into one result for each key.
func (s KeyedStage[K, T]) Aggregate[R any](op aggregate.Op[T, R]) Stage[grid.Entry[K, R]] {
	return s.startAggregation("aggregate", nil, func(to *grid.Entry[K, R], _ *operator.Bounds, key K, result R) {
		to.Key, to.Value = key, result
	}).feed(s, column.Op[T, R](op)).stage()
}

// CoAggregate folds two bounded inputs by their common key, and returns fn of each key's two results.
// Where one input lacks the key, its result is that of no items, or else the zero value.
func (s KeyedStage[K, T]) CoAggregate[U, R1, R2, R any](op aggregate.Op[T, R1], other KeyedStage[K, U], otherOp aggregate.Op[U, R2], fn func(K, R1, R2) R) Stage[R] {
	a := s.startAggregation("co-aggregate", nil, func(to *R, _ *operator.Bounds, key K, both aggregate.Pair[R1, R2]) {
		*to = fn(key, both.First, both.Second)
	})
	if fn == nil {
		a.mistake(errNilFunction)
	}
	left, right := coOps(op, otherOp)
	return a.feed(s, left).feed(other, right).stage()
}

func bareResult[K comparable, R any](to *R, _ *operator.Bounds, _ K, result R) { *to = result }

func coOps[T, U, A, B any](left aggregate.Op[T, A], right aggregate.Op[U, B]) (column.Op[T, aggregate.Pair[A, B]], column.Op[U, aggregate.Pair[A, B]]) {
	return column.Co(column.Op[T, A](left), column.Op[U, B](right), func(a A, b B) aggregate.Pair[A, B] {
		return aggregate.Pair[A, B]{First: a, Second: b}
	})
}

// An aggregation is a stage under construction that folds one or more inputs into results R, and emits them as O.
type aggregation[K comparable, R, O any] struct {
	pipeline *Pipeline
	node     *plan.Node
	def      operator.Aggregation[K, R, O]
}

// startAggregation begins an aggregation over the given windows, or with nil over all of the input.
func (s KeyedStage[K, T]) startAggregation[R, O any](name string, window *span.Window, shape operator.Shape[K, R, O]) *aggregation[K, R, O] {
	a := &aggregation[K, R, O]{pipeline: s.pipeline, def: operator.Aggregation[K, R, O]{Shape: shape}}
	a.node = &plan.Node{
		Stage: plan.NewStage(name), Layout: s.layout(), Sparse: s.unkeyed, Holds: true,
		Time: plan.DropsTime, Check: needsBounded("its aggregate would never be complete; use Window or RollingAggregate"),
		Build: runningFor(func(plan.Facts) operator.Supplier { return a.def.Supplier() }),
	}
	if window != nil {
		a.def.Window, a.node.Time, a.node.Check = *window, plan.SetsTime, needsTime
		a.mistake(window.Err())
	}
	return a
}

func (a *aggregation[K, R, O]) mistake(err error) { a.pipeline.graph().Mistake(a.node.Stage, err) }

// feed adds an input. Where the operation allows, its items are folded before they are sent to their keys' owners.
func (a *aggregation[K, R, O]) feed[T any](from KeyedStage[K, T], op column.Op[T, R]) *aggregation[K, R, O] {
	window, port, feed := a.def.Window, len(a.def.Feeds), operator.NewFeed(from.key, op)
	a.def.Feeds = append(a.def.Feeds, feed)
	a.mistake(op.Err())
	if !from.hasKey() {
		a.mistake(errNilFunction)
	}
	if op.Err() == nil && !op.Traits().Combines && (window.Slides() || window.IsSession()) {
		a.mistake(errors.New("sliding and session windows need an operation with Combine"))
	}

	items := from.flow
	if feed.Folds(window) && from.lateTo == nil { // a late item that had been folded could not be handed back
		fold := a.pipeline.graph().Add(&plan.Node{
			Stage: a.node.Stage, Part: "fold" + strings.Repeat("-other", port), Layout: plan.Spread,
			Inputs: []plan.Input{items.To(0).InOrder(false)}, Build: running(operator.Fold(window, feed)),
		})
		items = plan.Flow[T]{Node: fold, Output: operator.FoldedItemsPort}
		partials := plan.Flow[*operator.Partial[K]]{Node: fold}
		a.node.Inputs = append(a.node.Inputs, partials.ByOwner(operator.PartialsPort(port), (*operator.Partial[K]).Owner, feed.NewCarrier).InOrder(false))
	}
	a.node.Inputs = append(a.node.Inputs, items.ByKey(port, from.key).InOrder(op.Traits().Ordered || !op.Traits().Combines))
	from.writeLate(a.node, port)
	return a
}

func (a *aggregation[K, R, O]) stage() Stage[O] { return a.pipeline.add[O](a.node) }

// writeLate connects the late items of one of a node's inputs to their sink, if they have one.
func (s KeyedStage[K, T]) writeLate(node *plan.Node, input int) {
	if s.lateTo != nil {
		s.pipeline.write(plan.Flow[T]{Node: node, Output: operator.LatePort(input)}, s.lateTo)
	}
}
