package ramjet

import (
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
)

// A Stage is a bounded or unbounded flow of T. Using one twice forks the flow.
type Stage[T any] struct {
	pipeline *Pipeline
	flow     plan.Flow[T]
	// filtered is set by Map. It supplies that map and a filter as one operator.
	filtered func(keep func(T) bool, blameMap func(error) error) operator.Supplier
}

// Named sets the stage's name, which must be unique in the pipeline.
func (s Stage[T]) Named(name string) Stage[T] {
	if stage := s.flow.Node.Stage; name == "" {
		s.pipeline.graph().Mistake(stage, errors.New("the name is empty"))
	} else {
		stage.Name, stage.Named = name, true
	}
	return s
}

// LocalParallelism sets the number of processors that run the stage, on each of its members. Stateless
// stages that follow it have the same number. Order is kept.
func (s Stage[T]) LocalParallelism(n int) Stage[T] {
	if stage := s.flow.Node.Stage; n < 1 {
		s.pipeline.graph().Mistake(stage, fmt.Errorf("the local parallelism is %d; it must be at least 1", n))
	} else {
		stage.Parallelism = n
	}
	return s
}

// Rebalance gives up the items' order, so that each may go to whichever processor of the
// next stage has room, on any member. It has no effect before timestamps are set on unbounded input.
func (s Stage[T]) Rebalance() Stage[T] {
	s.flow.Rebalanced = true
	return s
}

// Merge returns the items of this stage and the others.
func (s Stage[T]) Merge(others ...Stage[T]) Stage[T] {
	merged := s.pipeline.merging[T]("merge")
	for _, other := range append([]Stage[T]{s}, others...) {
		merged.take(other.flow)
	}
	return merged
}

func (p *Pipeline) merging[T any](name string) Stage[T] {
	node := &plan.Node{Stage: plan.NewStage(name), Layout: plan.Whole}
	node.Build = runningFor(func(facts plan.Facts) operator.Supplier {
		return operator.Merge[T](len(node.Inputs), facts.KeepPartitions())
	})
	return p.add[T](node)
}

// take adds an input to a stage that merges.
func (s Stage[T]) take(flow plan.Flow[T]) {
	s.flow.Node.Inputs = append(s.flow.Node.Inputs, flow.To(len(s.flow.Node.Inputs)))
}

// Map returns fn of each item.
func (s Stage[T]) Map[R any](fn func(T) R) Stage[R] {
	mapped := s.then[R](s.pipeline.newStage("map", fn != nil), plan.Spread, operator.Map(fn))
	mapped.filtered = func(keep func(R) bool, blameMap func(error) error) operator.Supplier {
		return operator.MapFilter(fn, keep, blameMap)
	}
	return mapped
}

// TryMap is Map for a function that can fail. An error fails the job, unless the stage has [Stage.DeadLetters].
func (s Stage[T]) TryMap[R any](fn func(T) (R, error)) Stage[R] {
	return s.then[R](s.pipeline.newStage("try-map", fn != nil), plan.Spread, operator.CallEach(operator.Call[struct{}, T, R]{
		Open: func(core.Context) (none struct{}, _ error) { return none, nil },
		Fn:   func(_ context.Context, _ struct{}, item T) (R, error) { return fn(item) },
	})).fallible()
}

// Filter returns the items for which fn is true.
func (s Stage[T]) Filter(fn func(T) bool) Stage[T] {
	kept := s.then[T](s.pipeline.newStage("filter", fn != nil), plan.Spread, operator.Filter(fn))
	if s.filtered != nil {
		kept.flow.Node.BuildWithProducer = func(dag *core.DAG, blame func(error) error) core.Vertex {
			return dag.AddVertex("", s.filtered(fn, blame)).Paced()
		}
	}
	return kept
}

// FlatMap returns what fn emits for each item. emit may be called only until fn returns, and on its goroutine.
func (s Stage[T]) FlatMap[R any](fn func(item T, emit func(R))) Stage[R] {
	return s.then[R](s.pipeline.newStage("flat-map", fn != nil), plan.Spread, operator.FlatMap(fn))
}

// Peek shows each item to fn as it passes.
func (s Stage[T]) Peek(fn func(T)) Stage[T] {
	return s.then[T](s.pipeline.newStage("peek", fn != nil), plan.Follow, operator.Peek(fn))
}

// Transform runs processors of the Core API as a stage. They receive on Input[T](0) and emit on Output[R](0).
// All items of a source partition reach the same one, in order.
func (s Stage[T]) Transform[R any](name string, supplier core.Supplier[core.Processor]) Stage[R] {
	return s.pipeline.add[R](&plan.Node{
		Stage: plan.NewStage(name), Layout: plan.Whole, Inputs: []plan.Input{s.flow.To(0).InOrder(true)}, Holds: true,
		Build: func(dag *core.DAG, _ plan.Facts) core.Vertex { return dag.AddVertex("", supplier) },
	}).fallible()
}

// Sort returns bounded input in cmp's order. Equal items keep their order.
func (s Stage[T]) Sort(cmp func(a, b T) int) Stage[T] {
	return s.pipeline.add[T](&plan.Node{
		Stage: s.pipeline.newStage("sort", cmp != nil), Layout: plan.Single, Inputs: []plan.Input{s.flow.To(0).InOrder(true)},
		Holds: true, Time: plan.DropsTime, Check: needsBounded("it can never be sorted"), Build: running(operator.Sort(cmp)),
	})
}

func needsBounded(otherwise string) func(plan.Facts) error {
	return func(facts plan.Facts) error {
		if facts.Unbounded {
			return errors.New("the input is unbounded, so " + otherwise)
		}
		return nil
	}
}

// DeadLetters takes the items that this stage failed on, which would otherwise fail the job. A panic still does.
func (s Stage[T]) DeadLetters(to core.Sink[core.DeadLetter]) Stage[T] {
	if stage := s.flow.Node.Stage; stage.Fallible == nil {
		s.pipeline.graph().Mistake(stage, errors.New("it cannot fail on an item, so it has no dead letters; put DeadLetters right after the stage that can"))
	} else {
		s.pipeline.write(plan.Flow[core.DeadLetter]{Node: stage.Fallible, Output: int(core.DeadLetters)}, to)
	}
	return s
}

// then adds a stateless node behind s.
func (s Stage[T]) then[R any](stage *plan.Stage, layout plan.Layout, supplier operator.Supplier) Stage[R] {
	return s.pipeline.add[R](&plan.Node{Stage: stage, Layout: layout, Inputs: []plan.Input{s.flow.To(0)}, Build: running(supplier)})
}

// fallible marks the stage's last node as the one that has dead letters.
func (s Stage[T]) fallible() Stage[T] {
	s.flow.Node.Stage.Fallible = s.flow.Node
	return s
}
