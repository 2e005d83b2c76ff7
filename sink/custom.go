package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
)

// New starts the definition of a sink. create runs once for each processor and
// execution, and returns the state that the sink's other functions get. They
// may block, and are never called at the same time with the same state.
func New[C any](name string, create func(core.Context) (C, error)) Builder[C] {
	return Builder[C]{name, create}
}

// A Builder is a sink with state C that still needs its receive function.
type Builder[C any] struct {
	name   string
	create func(core.Context) (C, error)
}

// Receive sets the function that takes each item. An error fails the job.
func (b Builder[C]) Receive[T any](receive func(context.Context, C, T) error) Custom[C, T] {
	c := Custom[C, T]{name: b.name, create: b.create, receive: receive, localParallelism: 1}
	return c.require("create", b.create != nil).require("receive", receive != nil)
}

// A Custom is a sink of T that is made of functions on a state C.
type Custom[C, T any] struct {
	name             string
	permissions      []access.Permission
	create           func(core.Context) (C, error)
	receive          func(context.Context, C, T) error
	flush            func(context.Context, C) error
	destroy          func(C) error
	localParallelism int
	err              error
}

// Flush sets the function that writes out what receive has buffered. It is
// called after items have been received: as soon as no more are ready, at least
// every 100 ms while they keep coming, and at the end of the input.
func (c Custom[C, T]) Flush(flush func(context.Context, C) error) Custom[C, T] {
	c.flush = flush
	return c.require("flush", flush != nil)
}

// Destroy sets the function that releases a processor's state. It runs exactly
// once if create succeeded, however the execution ends. An error fails the job.
func (c Custom[C, T]) Destroy(destroy func(C) error) Custom[C, T] {
	c.destroy = destroy
	return c.require("destroy", destroy != nil)
}

// LocalParallelism sets the number of processors on each member. The default is 1.
func (c Custom[C, T]) LocalParallelism(n int) Custom[C, T] {
	c.localParallelism, c.err = n, errors.Join(c.err, checkParallelism(n))
	return c
}

// Permission names what a job's submitter needs in order to use the sink. Each call adds one; see package access.
func (c Custom[C, T]) Permission(permission string) Custom[C, T] {
	c.permissions = append(slices.Clip(c.permissions), access.Permission(permission))
	return c
}

func checkParallelism(n int) error {
	if n < 1 {
		return fmt.Errorf("the local parallelism is %d; it must be at least 1", n)
	}
	return nil
}

// SinkVertex implements [core.Sink].
func (c Custom[C, T]) SinkVertex() core.SinkVertex[T] {
	return core.SinkVertex[T]{
		Name: c.name, Permissions: c.permissions, Supplier: core.PerProcessor(c.newProcessor),
		LocalParallelism: c.localParallelism, Buffered: c.flush != nil, Err: c.err,
	}
}

func (c Custom[C, T]) require(function string, given bool) Custom[C, T] {
	if !given {
		c.err = errors.Join(c.err, fmt.Errorf("the %s function is nil", function))
	}
	return c
}

func (c Custom[C, T]) newProcessor(ctx core.Context) (core.Processor, error) {
	state, err := c.create(ctx)
	if err != nil {
		return nil, err
	}
	if c.destroy != nil {
		ctx.Defer(func() error { return c.destroy(state) })
	}
	receive := receiver[T](func(items []T) error { return receiveEach(ctx.Context, state, items, c.receive) })
	if c.flush == nil {
		return receive, nil
	}
	return flusher[T]{receive, func() error { return c.flush(ctx.Context, state) }}, nil
}

func receiveEach[C, T any](ctx context.Context, state C, items []T, receive func(context.Context, C, T) error) error {
	for _, item := range items {
		if err := receive(ctx, state, item); err != nil {
			return err
		}
	}
	return nil
}
