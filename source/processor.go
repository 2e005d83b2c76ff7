package source

import (
	"context"
	"fmt"

	"github.com/ramjet/ramjet/core"
)

// BatchFromProcessor returns a bounded source that runs processors of the Core
// API. By default there is one on each member; they must divide the input among themselves.
func BatchFromProcessor[T any](name string, s core.Supplier[core.SourceProcessor[T]]) core.Source[T] {
	v := distributed(name, forAnyPlan(s), s != nil)
	v.Bounded = true
	return v
}

// StreamFromProcessor is [BatchFromProcessor] for an unbounded source with no event times of its own.
func StreamFromProcessor[T any](name string, s core.Supplier[core.SourceProcessor[T]]) core.Source[T] {
	return distributed(name, forAnyPlan(s), s != nil)
}

// StreamFromProcessorWithWatermarks is [BatchFromProcessor] for an unbounded
// source that gives every item an event time. s gets the policy by which the
// engine makes the watermarks, which is zero if the pipeline asks for none.
func StreamFromProcessorWithWatermarks[T any](name string, s func(core.EventTimePolicy) core.Supplier[core.SourceProcessor[T]]) core.Source[T] {
	v := distributed(name, func(plan core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
		if plan.EventTime == nil {
			return s(core.EventTimePolicy{})
		}
		return s(*plan.EventTime)
	}, s != nil)
	v.Timestamped = true
	return v
}

func distributed[T any](name string, supplier func(core.SourcePlan) core.Supplier[core.SourceProcessor[T]], given bool) core.SourceVertex[T] {
	v := core.SourceVertex[T]{Name: name, Supplier: supplier, Distributed: true, LocalParallelism: 1}
	if !given {
		v.Err = nilFunction("supplier")
	}
	return v
}

func forAnyPlan[T any](s core.Supplier[core.SourceProcessor[T]]) func(core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
	return func(core.SourcePlan) core.Supplier[core.SourceProcessor[T]] { return s }
}

// A fillFunc is a [core.SourceProcessor] that has nothing to close.
type fillFunc[T any] func(context.Context, *core.Outbox[T]) (done bool, err error)

func (f fillFunc[T]) Fill(ctx context.Context, out *core.Outbox[T]) (bool, error) { return f(ctx, out) }
func (f fillFunc[T]) Close() error                                                { return nil }

func nilFunction(role string) error { return fmt.Errorf("the %s function is nil", role) }
