//go:build interop && linux

package connectors

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
)

var errTripped = errors.New("tripped")

type twoPhase interface {
	core.Processor
	core.Flusher
	core.Snapshotter
	core.Starter
	core.Preparer
	core.Committer
	Close() error
}

type tripping struct {
	twoPhase
	trip *atomic.Bool
}

func (p tripping) Commit() error {
	if p.trip.Load() {
		return errTripped
	}
	return p.twoPhase.Commit()
}

// failingToCommit has a transactional sink fail between a snapshot and its commit, while trip is set.
func failingToCommit[T any](v core.SinkVertex[T], trip *atomic.Bool) core.Sink[T] {
	supplier := v.Supplier
	v.Supplier = func(member core.Context) (func(core.Context) (core.Processor, error), error) {
		create, err := supplier(member)
		return func(ctx core.Context) (core.Processor, error) {
			p, err := create(ctx)
			if err != nil {
				return nil, err
			}
			return tripping{p.(twoPhase), trip}, nil
		}, err
	}
	return v
}

// onCommit is a sink that calls fn when the job's sinks commit.
func onCommit[T any](fn func() error) core.Sink[T] {
	return sink.Transactional("tripwire", func(core.Context) (tripwire[T], error) { return fn, nil })
}

type tripwire[T any] func() error

func (tripwire[T]) Begin(context.Context, string) error                         { return nil }
func (tripwire[T]) Write(context.Context, []T) error                            { return nil }
func (tripwire[T]) Prepare(context.Context) (int, error)                        { return 0, nil }
func (w tripwire[T]) Commit(context.Context, int) error                         { return w() }
func (tripwire[T]) AbortStale(context.Context, string, func(string) bool) error { return nil }
func (tripwire[T]) Close() error                                                { return nil }
