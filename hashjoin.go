package ramjet

import (
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
)

// HashJoin returns fn of each item and each row of table that has its key. Items with no row are dropped.
// The table must be bounded and fit in memory; it is read in full first.
func (s Stage[T]) HashJoin[U any, K comparable, R any](table Stage[U], key func(T) K, tableKey func(U) K, fn func(T, U) R) Stage[R] {
	stage := s.pipeline.newStage("hash-join", key != nil && tableKey != nil && fn != nil)
	return s.hashJoin(stage, table, tableKey, operator.Probe[T, K, U, R]{Key: key, Matched: fn})
}

// LeftHashJoin is HashJoin that keeps the items with no row. For those, found is false and row is the zero value.
func (s Stage[T]) LeftHashJoin[U any, K comparable, R any](table Stage[U], key func(T) K, tableKey func(U) K, fn func(item T, row U, found bool) R) Stage[R] {
	stage := s.pipeline.newStage("left-hash-join", key != nil && tableKey != nil && fn != nil)
	return s.hashJoin(stage, table, tableKey, operator.Probe[T, K, U, R]{
		Key:       key,
		Matched:   func(item T, row U) R { return fn(item, row, true) },
		Unmatched: func(item T) R { return fn(item, *new(U), false) },
	})
}

func (s Stage[T]) hashJoin[U any, K comparable, R any](stage *plan.Stage, table Stage[U], tableKey func(U) K, probe operator.Probe[T, K, U, R]) Stage[R] {
	_, err := codec.KeyOf[K]()
	s.pipeline.graph().Mistake(stage, err)
	built := plan.Flow[*operator.JoinTable[K, U]]{Node: s.pipeline.graph().Add(&plan.Node{
		Stage: stage, Part: "table", Layout: plan.Replica, Inputs: []plan.Input{table.flow.To(0).InOrder(true)},
		Check: needsBounded("it cannot be a hash join's table"), Build: running(operator.BuildTable(tableKey)),
	})}
	return s.pipeline.add[R](&plan.Node{
		Stage: stage, Layout: plan.Spread, Inputs: []plan.Input{s.flow.To(0), built.To(1).AsTable()},
		Build: running(operator.ProbeTable(probe)),
	})
}
