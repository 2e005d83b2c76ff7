package source

import (
	"context"
	"reflect"

	"github.com/ramjet/ramjet/core"
)

// A customReader is the processor of a [Custom] source. It saves nothing, so snapshots need not wait for its fills.
type customReader[C, T any] struct {
	ctx    core.Context
	state  C
	start  func(context.Context, C) error
	fill   fillFunc[T]
	closed bool
}

func (r *customReader[C, T]) Start() error {
	if r.start == nil {
		return nil
	}
	return r.start(r.ctx, r.state)
}

func (r *customReader[C, T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !r.closed {
		r.closed, err = r.fill(ctx, out)
	}
	return r.closed, err
}

func (r *customReader[C, T]) Close() error { return nil }

// A resumableCustomReader is the processor of a source with [Custom.Snapshot].
type resumableCustomReader[C, T, S any] struct {
	*customReader[C, T]
	save    func(C) S
	restore func(C, []S) error
}

// savedCustom is what each processor of a custom source stores in a snapshot.
type savedCustom[S any] struct {
	State  []S // empty if the state was nil
	Closed bool
}

const customStateName = "custom source"

func (r *resumableCustomReader[C, T, S]) Save(w *core.StateWriter) error {
	saved := savedCustom[S]{Closed: r.closed}
	if state := r.save(r.state); !isNil(state) {
		saved.State = []S{state}
	}
	w.Put(customStateName, saved)
	return nil
}

func (r *resumableCustomReader[C, T, S]) Restore(reader *core.StateReader) error {
	all, err := reader.All[savedCustom[S]](customStateName)
	if err != nil {
		return err
	}
	r.closed = len(all) == r.ctx.TotalParallelism && all[r.ctx.GlobalIndex].Closed
	var states []S
	for _, saved := range all {
		states = append(states, saved.State...)
	}
	if len(states) == 0 {
		return nil
	}
	return r.restore(r.state, states)
}

func isNil[S any](state S) bool {
	switch v := reflect.ValueOf(state); v.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		return v.IsNil()
	default:
		return false
	}
}
