package ramjet

import (
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/internal/span"
	"github.com/ramjet/ramjet/join"
)

// Join pairs items with equal keys. Unbounded input needs Within, and Within needs timestamps.
//
// A pair is emitted as soon as both its items have come, and is stamped with the later one's time.
// An unmatched item is emitted once, when no match can come any more, and is stamped with the end
// of its interval, or its own time if that is later. An item that is before the watermark is late.
// Without Within, both inputs are kept in memory to their end, and the results have no timestamps.
func (s KeyedStage[K, T]) Join[U, R any](other KeyedStage[K, U], how join.Kind, fn func(K, join.Side[T], join.Side[U]) R) Stage[R] {
	def := operator.Join[K, T, U, R]{How: span.Join(how), LeftKey: s.key, RightKey: other.key, Fn: fn}
	node := &plan.Node{
		Stage: s.newStage("join", fn != nil && other.hasKey()), Layout: plan.ByKey, Holds: true,
		Inputs: []plan.Input{s.flow.ByKey(0, s.key).InOrder(true), other.flow.ByKey(1, other.key).InOrder(true)},
		Time:   plan.DropsTime, Check: needsBounded("the join would keep it for ever; add Within"),
		Build: running(def.Supplier()),
	}
	if def.How.Timed() {
		node.Time, node.Check = plan.SetsTime, needsTime
	}
	s.pipeline.graph().Mistake(node.Stage, def.How.Err())
	s.writeLate(node, 0)
	other.writeLate(node, 1)
	return s.pipeline.add[R](node)
}
