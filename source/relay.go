package source

import (
	"context"
	"iter"
	"sync"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/wake"
)

// A relay carries items from a goroutine that may block to a processor's Fill.
// Unlike a channel, it hands over all that has gathered in one step.
type relay[T any] struct {
	capacity        int
	filled, emptied chan struct{} // each holds at most one notice
	taken           []T           // lent by take, and then reused

	mu      sync.Mutex
	waiting []T
	ended   bool
}

// startRelay runs seq on a goroutine of the processor's, pausing it while capacity items wait.
func startRelay[T any](processor core.Context, seq iter.Seq[T], capacity int) *relay[T] {
	r := &relay[T]{capacity: capacity, filled: make(chan struct{}, 1), emptied: make(chan struct{}, 1)}
	processor.Go(func(ctx context.Context) error {
		for item := range seq {
			if err := r.put(ctx, item); err != nil {
				return err
			}
		}
		r.end()
		return nil
	})
	return r
}

func (r *relay[T]) put(ctx context.Context, item T) error {
	r.mu.Lock()
	r.waiting = append(r.waiting, item)
	n := len(r.waiting)
	r.mu.Unlock()
	if n == 1 {
		wake.Ring(r.filled)
	}
	if n == r.capacity {
		return await(ctx, r.emptied)
	}
	return ctx.Err()
}

func (r *relay[T]) end() {
	r.mu.Lock()
	r.ended = true
	r.mu.Unlock()
	wake.Ring(r.filled)
}

// take waits for items or the end. The slice is valid until the next call.
func (r *relay[T]) take(ctx context.Context) (items []T, ended bool, err error) {
	if err := await(ctx, r.filled); err != nil {
		return nil, false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken, r.waiting = r.waiting, r.taken[:0]
	if len(r.taken) == r.capacity {
		wake.Ring(r.emptied)
	}
	return r.taken, r.ended, nil
}

// await receives from ch, unless ctx is done first.
func await[T any](ctx context.Context, ch <-chan T) error {
	select {
	case <-ch:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
