package crashtest

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
)

// A turnstile counts a source's items. While a fixture is written, it stops the source once there are enough.
type turnstile struct {
	read   atomic.Int64
	enough int64
}

func (t *turnstile) isShut() bool { return t.read.Load() >= t.enough }

func (v *visit) areHalfway() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, source := range v.sources {
		if !source.isShut() {
			return false
		}
	}
	return true
}

// read reads a source through a turnstile.
func (v *visit) read[T any](p *ramjet.Pipeline, name string, from core.Source[T], enough int64) ramjet.Stage[T] {
	gate, vertex := &turnstile{enough: enough}, from.SourceVertex()
	v.mu.Lock()
	defer v.mu.Unlock()
	if earlier, built := v.sources[name]; built {
		gate = earlier
	}
	v.sources[name] = gate
	if supplier := vertex.Supplier; v.halts {
		vertex.Supplier = func(plan core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
			return wrapping(supplier(plan), func(s core.SourceProcessor[T]) core.SourceProcessor[T] {
				return haltingSource[T]{s, neverCommitting{s.(core.Snapshotter)}, gate}
			})
		}
	}
	return p.ReadFrom(vertex).Named(name).Peek(func(T) { gate.read.Add(1) })
}

type haltingSource[T any] struct {
	core.SourceProcessor[T]
	neverCommitting
	gate *turnstile
}

func (s haltingSource[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	time.Sleep(time.Millisecond) // the items of quick fills would reach the turnstile together
	if s.gate.isShut() {
		return false, nil
	}
	return s.SourceProcessor.Fill(ctx, out)
}

// leftPrepared returns a sink whose transactions, in a fixture, are as a crash just after the snapshot leaves them.
func (v *visit) leftPrepared[T any](sink core.Sink[T]) core.Sink[T] {
	vertex := sink.SinkVertex()
	if v.halts {
		vertex.Supplier = wrapping(vertex.Supplier, func(p core.Processor) core.Processor {
			return preparingSink{p, neverCommitting{p.(core.Snapshotter)}}
		})
	}
	return vertex
}

type preparingSink struct {
	core.Processor
	neverCommitting
}

// neverCommitting has all of a processor's methods of recovery but Commit.
type neverCommitting struct{ core.Snapshotter }

func (n neverCommitting) Start() error {
	if starter, ok := n.Snapshotter.(core.Starter); ok {
		return starter.Start()
	}
	return nil
}

func (n neverCommitting) Prepare() error {
	if preparer, ok := n.Snapshotter.(core.Preparer); ok {
		return preparer.Prepare()
	}
	return nil
}

func wrapping[P any](supplier core.Supplier[P], wrap func(P) P) core.Supplier[P] {
	return func(member core.Context) (func(core.Context) (P, error), error) {
		create, err := supplier(member)
		return func(ctx core.Context) (P, error) {
			processor, err := create(ctx)
			if err != nil {
				return processor, err
			}
			return wrap(processor), nil
		}, err
	}
}
