package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
)

// Batch starts the definition of a bounded source. create runs once for each
// processor and execution, and returns the state that the source's other
// functions get. They are never called at the same time with the same state.
func Batch[C any](name string, create func(core.Context) (C, error)) Builder[C] {
	return Builder[C]{definition[C]{name: name, create: create, bounded: true}}
}

// Stream is [Batch] for an unbounded source.
func Stream[C any](name string, create func(core.Context) (C, error)) Builder[C] {
	return Builder[C]{definition[C]{name: name, create: create}}
}

// TimestampedStream is [Batch] for an unbounded source whose items have event times of their own.
func TimestampedStream[C any](name string, create func(core.Context) (C, error)) TimestampedBuilder[C] {
	return TimestampedBuilder[C]{definition[C]{name: name, create: create, timestamped: true}}
}

// A Builder is a source with state C that still needs its fill function.
type Builder[C any] struct{ def definition[C] }

// FillBuffer sets the function that reads the input. It is called again and
// again until it closes the buffer. Its items move on when it returns, so it
// should add what is ready, best a few hundred items, and not wait for more.
// With nothing ready it may block until its context is done, or add nothing:
// the engine then pauses for a time that doubles from 25 µs to 5 ms, and grows
// to 50 ms in a long silence. A source with [Custom.Snapshot] should not block for long.
func (b Builder[C]) FillBuffer[T any](fill func(context.Context, C, *Buffer[T]) error) Custom[C, T] {
	return Custom[C, T]{def: b.def.require("fill", fill != nil), bind: func(state C) fillFunc[T] {
		var buf Buffer[T]
		return func(ctx context.Context, out *core.Outbox[T]) (bool, error) {
			buf.reset()
			if err := fill(ctx, state, &buf); err != nil {
				return false, err
			}
			return buf.handOver(out, "", core.Stamps{})
		}
	}}
}

// A TimestampedBuilder is a source with state C and event times that still needs its fill function.
type TimestampedBuilder[C any] struct{ def definition[C] }

// FillBuffer is [Builder.FillBuffer] for items with event times. All items of a
// processor share one watermark; for more, see [TimestampedBuilder.Partitions].
func (b TimestampedBuilder[C]) FillBuffer[T any](fill func(context.Context, C, *TimestampedBuffer[T]) error) Custom[C, T] {
	return Custom[C, T]{def: b.def.require("fill", fill != nil), bind: func(state C) fillFunc[T] {
		var buf TimestampedBuffer[T]
		return func(ctx context.Context, out *core.Outbox[T]) (bool, error) {
			buf.reset()
			if err := fill(ctx, state, &buf); err != nil {
				return false, err
			}
			return buf.handOver(out, "")
		}
	}}
}

// A Custom is a source of T that is made of functions on a state C.
type Custom[C, T any] struct {
	def       definition[C]
	bind      func(C) fillFunc[T]
	start     func(context.Context, C) error                    // may be nil
	resumable func(*customReader[C, T]) core.SourceProcessor[T] // nil without Snapshot
}

// Start sets a function that runs in every execution, after any restore and before the first
// snapshot and fill. A position that it looks up, such as the end of a log, is in that snapshot.
func (c Custom[C, T]) Start(start func(context.Context, C) error) Custom[C, T] {
	c.def, c.start = c.def.require("start", start != nil), start
	return c
}

// Snapshot makes the source fault-tolerant; without it, a restart begins afresh.
//
// save returns the state from which reading goes on after all that has been added. It is called
// between fills, so a fill that blocks holds snapshots up. [core.StateWriter] says what S may hold.
//
// restore is called after create, with the states that all processors saved. There may now be more or
// fewer processors, so a state must say which part of the input it is for. Nil pointers, maps and
// slices are left out, and if no state remains, restore is not called.
//
// A processor that had closed its buffer is not filled again, unless the parallelism has changed.
func (c Custom[C, T]) Snapshot[S any](save func(C) S, restore func(C, []S) error) Custom[C, T] {
	c.def = c.def.require("save", save != nil).require("restore", restore != nil)
	c.resumable = func(r *customReader[C, T]) core.SourceProcessor[T] {
		return &resumableCustomReader[C, T, S]{r, save, restore}
	}
	return c
}

// Destroy sets the function that releases a processor's state. It runs exactly
// once if create succeeded, however the execution ends. An error fails the job.
func (c Custom[C, T]) Destroy(destroy func(C) error) Custom[C, T] {
	c.def = c.def.withDestroy(destroy)
	return c
}

// Distributed runs localParallelism processors on each member, in place of one
// in all. They must divide the input among themselves: create is called once
// with each GlobalIndex from 0 to TotalParallelism-1.
func (c Custom[C, T]) Distributed(localParallelism int) Custom[C, T] {
	c.def = c.def.distribute(localParallelism)
	return c
}

// Permission names what a job's submitter needs in order to use the source. Each call adds one; see package access.
func (c Custom[C, T]) Permission(permission string) Custom[C, T] {
	c.def.permissions = append(slices.Clip(c.def.permissions), access.Permission(permission))
	return c
}

// SourceVertex implements [core.Source].
func (c Custom[C, T]) SourceVertex() core.SourceVertex[T] {
	v := c.def.vertex(func(core.Context) binder[C, T] { return c.newProcessor })
	v.Resumes = c.resumable != nil
	return v
}

func (c Custom[C, T]) newProcessor(ctx core.Context, state C) core.SourceProcessor[T] {
	r := &customReader[C, T]{ctx: ctx, state: state, start: c.start, fill: c.bind(state)}
	if c.resumable == nil {
		return r
	}
	return c.resumable(r)
}

// A definition is what all custom sources with state C have in common.
type definition[C any] struct {
	name                 string
	permissions          []access.Permission
	create               func(core.Context) (C, error)
	destroy              func(C) error
	bounded, timestamped bool
	localParallelism     int // 0 unless distributed
	err                  error
}

// A binder makes a processor out of its state.
type binder[C, T any] func(core.Context, C) core.SourceProcessor[T]

func (d definition[C]) require(function string, given bool) definition[C] {
	if !given {
		d.err = errors.Join(d.err, nilFunction(function))
	}
	return d
}

func (d definition[C]) withDestroy(destroy func(C) error) definition[C] {
	d.destroy = destroy
	return d.require("destroy", destroy != nil)
}

func (d definition[C]) distribute(localParallelism int) definition[C] {
	d.localParallelism = localParallelism
	if localParallelism < 1 {
		d.err = errors.Join(d.err, fmt.Errorf("Distributed(%d): the local parallelism must be at least 1", localParallelism))
	}
	return d
}

// vertex describes the source. prepare runs once per member and execution.
func (d definition[C]) vertex[T any](prepare func(member core.Context) binder[C, T]) core.SourceVertex[T] {
	supplier := func(member core.Context) (func(core.Context) (core.SourceProcessor[T], error), error) {
		bind := prepare(member)
		return func(ctx core.Context) (core.SourceProcessor[T], error) {
			state, err := d.create(ctx)
			if err != nil {
				return nil, err
			}
			if d.destroy != nil {
				ctx.Defer(func() error { return d.destroy(state) })
			}
			return bind(ctx, state), nil
		}, nil
	}
	return core.SourceVertex[T]{
		Name: d.name, Permissions: d.permissions, Supplier: forAnyPlan(supplier),
		Bounded: d.bounded, Timestamped: d.timestamped, Rejects: true,
		LocalParallelism: d.localParallelism, Distributed: d.localParallelism > 0,
		Err: d.require("create", d.create != nil).err,
	}
}
