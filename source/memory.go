package source

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/ramjet/ramjet/core"
)

// itemsPerFill bounds what the sources in this file hand over at a time.
const itemsPerFill = 1024

// Items returns a bounded source of the given items, in order.
// It does not copy the slice, which must not change while a job reads it.
// After a restart it goes on where it was.
func Items[T any](items ...T) core.Source[T] {
	create := func(c core.Context) (core.SourceProcessor[T], error) {
		c.Progress().Expect(int64(len(items)))
		return &itemReader[T]{items: items, progress: c.Progress()}, nil
	}
	return core.SourceVertex[T]{Name: "items", Supplier: forAnyPlan(core.PerProcessor(create)), Bounded: true, Resumes: true}
}

type itemReader[T any] struct {
	items    []T
	next     int
	progress core.Progress
}

func (r *itemReader[T]) Fill(_ context.Context, out *core.Outbox[T]) (done bool, err error) {
	end := min(r.next+itemsPerFill, len(r.items))
	out.AddBatch("", core.Batch[T]{Items: r.items[r.next:end]})
	r.progress.Advance(int64(end - r.next))
	r.next = end
	return end == len(r.items), nil
}

func (r *itemReader[T]) Save(w *core.StateWriter) error {
	w.Put("next item", r.next)
	return nil
}

func (r *itemReader[T]) Restore(saved *core.StateReader) error {
	all, err := saved.All[int]("next item")
	for _, next := range all {
		r.next = next
	}
	if r.progress.Advance(int64(r.next)); r.next > len(r.items) {
		return &core.MismatchError{Err: fmt.Errorf("it had read %d items, but now has only %d", r.next, len(r.items))}
	}
	return err
}

func (r *itemReader[T]) Close() error { return nil }

// Seq returns a bounded source of a sequence's items, in order. Each execution
// runs the sequence anew, on a goroutine of its own and at most a few thousand
// items ahead of the job. What it has yielded moves on even while it blocks.
// When the job ends early, its next yield returns false.
func Seq[T any](seq iter.Seq[T]) core.Source[T] {
	v := single("seq", func(processor core.Context) fillFunc[T] {
		var r *relay[T]
		return func(ctx context.Context, out *core.Outbox[T]) (bool, error) {
			if r == nil { // not before, so that a job that cannot start consumes nothing
				r = startRelay(processor, seq, itemsPerFill)
			}
			items, ended, err := r.take(ctx)
			out.AddBatch("", core.Batch[T]{Items: items})
			return ended, err
		}
	})
	v.Bounded = true
	if seq == nil {
		v.Err = errors.New("the sequence is nil")
	}
	return v
}

// Channel returns an unbounded source of what is sent on ch. It ends when ch is closed.
// In a cluster only one member reads its channel, and which one may change with each execution.
func Channel[T any](ch <-chan T) core.Source[T] {
	v := single("channel", func(core.Context) fillFunc[T] {
		return func(ctx context.Context, out *core.Outbox[T]) (bool, error) { return drain(ctx, ch, out) }
	})
	if ch == nil {
		v.Err = errors.New("the channel is nil")
	}
	return v
}

// drain waits for one item, and then takes only those that are ready.
func drain[T any](ctx context.Context, ch <-chan T, out *core.Outbox[T]) (closed bool, err error) {
	var item T
	var open bool
	select {
	case item, open = <-ch:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	for n := 1; open; n++ {
		if out.Add(item); n == itemsPerFill {
			return false, nil
		}
		select {
		case item, open = <-ch:
		default:
			return false, nil
		}
	}
	return true, nil
}

// single describes a source with one processor in all, which start makes.
func single[T any](name string, start func(core.Context) fillFunc[T]) core.SourceVertex[T] {
	create := func(ctx core.Context) (core.SourceProcessor[T], error) { return start(ctx), nil }
	return core.SourceVertex[T]{Name: name, Supplier: forAnyPlan(core.PerProcessor(create))}
}
