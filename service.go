package ramjet

import (
	"context"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/service"
)

// MapUsingService is [Stage.TryMap] with a service, and a context that ends with the job.
func (s Stage[T]) MapUsingService[S, R any](f service.Factory[S], fn func(context.Context, S, T) (R, error), opts ...service.CallOption) Stage[R] {
	return Stage[R]{pipeline: s.pipeline, flow: callEach(s.pipeline, s.flow, s.pipeline.newStage("map-using-service", fn != nil), f, fn, opts)}
}

// FilterUsingService is MapUsingService for a function that says whether to keep the item.
func (s Stage[T]) FilterUsingService[S any](f service.Factory[S], fn func(context.Context, S, T) (bool, error), opts ...service.CallOption) Stage[T] {
	type verdict struct {
		item T
		keep bool
	}
	verdicts := callEach(s.pipeline, s.flow, s.pipeline.newStage("filter-using-service", fn != nil), f,
		func(ctx context.Context, svc S, item T) (verdict, error) {
			keep, err := fn(ctx, svc, item)
			return verdict{item, keep}, err
		}, opts)
	return unpack(s.pipeline, verdicts, func(v verdict, emit func(T)) {
		if v.keep {
			emit(v.item)
		}
	})
}

// FlatMapUsingService is MapUsingService for a function that emits any number of results. If it fails, none of them counts.
func (s Stage[T]) FlatMapUsingService[S, R any](f service.Factory[S], fn func(ctx context.Context, svc S, item T, emit func(R)) error, opts ...service.CallOption) Stage[R] {
	groups := callEach(s.pipeline, s.flow, s.pipeline.newStage("flat-map-using-service", fn != nil), f,
		func(ctx context.Context, svc S, item T) (results []R, err error) {
			err = fn(ctx, svc, item, func(result R) { results = append(results, result) })
			return results, err
		}, opts)
	return unpack(s.pipeline, groups, func(results []R, emit func(R)) {
		for _, result := range results {
			emit(result)
		}
	})
}

// MapUsingServiceBatched is MapUsingService for a function that takes up to maxBatch items and returns a result for each.
// A call takes the items that are waiting; none waits for more. If it fails, it has failed on all of them.
func (s Stage[T]) MapUsingServiceBatched[S, R any](f service.Factory[S], maxBatch int, fn func(context.Context, S, []T) ([]R, error), opts ...service.CallOption) Stage[R] {
	stage := s.pipeline.newStage("map-using-service-batched", fn != nil)
	calls, err := f.Calls(opts...)
	s.pipeline.graph().Mistake(stage, err)
	if maxBatch < 1 {
		s.pipeline.graph().Mistake(stage, fmt.Errorf("the largest batch is %d; it must be at least 1", maxBatch))
	}
	return Stage[R]{pipeline: s.pipeline, flow: callAsync(s.pipeline, s.flow, stage, f, calls, maxBatch, func(ctx context.Context, svc S, items []T) ([]R, error) {
		results, err := fn(ctx, svc, items)
		return slices.Clone(results), err // they may wait while fn is called again, and reuses its slice
	})}
}

func callEach[T, S, R any](p *Pipeline, from plan.Flow[T], stage *plan.Stage, f service.Factory[S], fn func(context.Context, S, T) (R, error), opts []service.CallOption) plan.Flow[R] {
	calls, err := f.Calls(opts...)
	p.graph().Mistake(stage, err)
	if calls.Concurrency > 1 {
		return callAsync(p, from, stage, f, calls, 1, func(ctx context.Context, svc S, items []T) ([]R, error) {
			result, err := fn(ctx, svc, items[0])
			return []R{result}, err
		})
	}
	stage.Fallible = p.graph().Add(&plan.Node{
		Stage: stage, Layout: plan.Spread, Inputs: []plan.Input{from.To(0)}, AfterJob: f.Ending(),
		Build: needing(running(operator.CallEach(operator.Call[S, T, R]{Open: f.Open, Fn: fn, Timeout: calls.Timeout})), f.Permissions()...),
	})
	return plan.Flow[R]{Node: stage.Fallible}
}

// callAsync adds a node whose calls run beside it. It is not fused, so that it can emit results while its producer is blocked.
func callAsync[T, S, R any](p *Pipeline, from plan.Flow[T], stage *plan.Stage, f service.Factory[S], calls service.Calls, group int, fn func(context.Context, S, []T) ([]R, error)) plan.Flow[R] {
	stage.Fallible = p.graph().Add(&plan.Node{
		Stage: stage, Layout: plan.Spread, Inputs: []plan.Input{from.To(0)}, Unfused: true, Shuffles: calls.Unordered, AfterJob: f.Ending(),
		Build: needing(runningFor(func(facts plan.Facts) operator.Supplier {
			return operator.CallAsync(operator.Call[S, []T, []R]{Open: f.Open, Fn: fn, Timeout: calls.Timeout},
				operator.Overlap{Concurrency: calls.Concurrency, GroupSize: group, Unordered: calls.Unordered && !facts.KeepPartitions()})
		}), f.Permissions()...),
	})
	return plan.Flow[R]{Node: stage.Fallible}
}

// unpack ends a stage with a node that turns each result into any number of items.
func unpack[P, R any](p *Pipeline, packed plan.Flow[P], fn func(P, func(R))) Stage[R] {
	return p.add[R](&plan.Node{
		Stage: packed.Node.Stage, Part: "unpack", Layout: plan.Follow, Inputs: []plan.Input{packed.To(0)},
		Build: running(operator.FlatMap(fn)),
	})
}
