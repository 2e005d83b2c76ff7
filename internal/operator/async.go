package operator

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ramjet/ramjet/core"
)

// Overlap says how calls run beside their processor.
type Overlap struct {
	Concurrency int // calls in flight
	GroupSize   int // the most items in one call
	Unordered   bool
}

// CallAsync makes calls on goroutines of their own. Each takes whatever items
// are waiting, up to the group size, and returns a result for each.
func CallAsync[S, T, R any](call Call[S, []T, []R], overlap Overlap) Supplier {
	return core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
		service, err := call.Open(ctx)
		fn := call.bounded()
		return &asyncCaller[T, R]{
			Overlap:  overlap,
			fn:       func(ctx context.Context, items []T) ([]R, error) { return fn(ctx, service, items) },
			work:     make(chan *asyncCall[T, R], overlap.Concurrency),
			returned: make(chan *asyncCall[T, R], overlap.Concurrency),
		}, err
	})
}

// backlogPerCall bounds the results that may wait behind a slow call, as a multiple of the concurrency.
const backlogPerCall = 8

type asyncCaller[T, R any] struct {
	Overlap
	fn       func(context.Context, []T) ([]R, error)
	ports    *core.Ports
	out      *core.Emitter[R]
	rejecter core.Rejecter

	calls             []*asyncCall[T, R] // those not yet emitted, oldest first
	gathering         *asyncCall[T, R]   // the last of them, if it has not started
	work, returned    chan *asyncCall[T, R]
	inFlight, workers int
	spare             []*asyncCall[T, R]
	awaiting          atomic.Bool // the processor will look at returned without being woken
}

type asyncCall[T, R any] struct {
	items  []T
	pieces []asyncPiece
	done   bool

	// Written by the worker.
	results []R
	err     error
}

// An asyncPiece is a run of a call's items that came in one batch, or a signal that came after them.
type asyncPiece struct {
	items  int
	stamps core.Stamps
	signal core.Signal
}

func (a *asyncCaller[T, R]) Open(ports *core.Ports) error {
	a.ports, a.out, a.rejecter = ports, ports.Emitter(core.Output[R](0)), ports.Rejecter()
	ports.Receive(core.Input[T](0), a.receive)
	return nil
}

func (a *asyncCaller[T, R]) receive(b core.Batch[T]) error {
	a.awaiting.Store(true)
	defer func() {
		if a.awaiting.Store(false); len(a.returned) > 0 {
			a.ports.Wake()
		}
	}()
	for lo := 0; lo < len(b.Items); {
		for a.gathering != nil && len(a.gathering.items) == a.GroupSize {
			if err := a.awaitOne(); err != nil {
				return err
			}
		}
		if a.gathering == nil {
			a.gathering = a.newCall()
			a.calls = append(a.calls, a.gathering)
		}
		call := a.gathering
		hi := min(len(b.Items), lo+a.GroupSize-len(call.items))
		stamps := b.Range(lo, hi)
		stamps.Times, stamps.Positions = slices.Clone(stamps.Times), slices.Clone(stamps.Positions)
		call.items = append(call.items, b.Items[lo:hi]...)
		call.pieces = append(call.pieces, asyncPiece{items: hi - lo, stamps: stamps})
		lo = hi
		a.startIfAble()
	}
	return nil
}

func (a *asyncCaller[T, R]) newCall() (call *asyncCall[T, R]) {
	last := len(a.spare) - 1
	if last < 0 {
		return &asyncCall[T, R]{}
	}
	call, a.spare = a.spare[last], a.spare[:last]
	return call
}

// recycle does not reuse a group's items, which the user's function has seen and may have kept.
func (a *asyncCaller[T, R]) recycle(call *asyncCall[T, R]) {
	if clear(call.pieces); a.GroupSize > 1 {
		call.items = nil
	}
	clear(call.items)
	*call = asyncCall[T, R]{items: call.items[:0], pieces: call.pieces[:0]}
	a.spare = append(a.spare, call)
}

func (a *asyncCaller[T, R]) startIfAble() {
	if a.gathering == nil || a.inFlight == a.Concurrency || len(a.calls) > backlogPerCall*a.Concurrency {
		return
	}
	if a.inFlight++; a.inFlight > a.workers {
		a.workers++
		a.ports.Context.Go(a.serve)
	}
	a.work <- a.gathering
	a.gathering = nil
}

func (a *asyncCaller[T, R]) serve(ctx context.Context) error {
	for call := receiveUnless(ctx, a.work); call != nil; call = receiveUnless(ctx, a.work) {
		call.results, call.err = a.fn(ctx, call.items)
		if call.err == nil && len(call.results) != len(call.items) {
			return fmt.Errorf("the call returned %d results for %d items", len(call.results), len(call.items))
		}
		if a.returned <- call; !a.awaiting.Load() {
			a.ports.Wake()
		}
	}
	return nil
}

// receiveUnless returns nil once ctx is done. It spares a value that is ready the cost of a select on both.
func receiveUnless[T any](ctx context.Context, from <-chan *T) (value *T) {
	if ctx.Err() != nil {
		return nil
	}
	select {
	case value = <-from:
	default:
		select {
		case value = <-from:
		case <-ctx.Done():
		}
	}
	return value
}

func (a *asyncCaller[T, R]) OnSignal(_ int, s core.Signal) error {
	if len(a.calls) == 0 {
		a.ports.Forward(s)
	} else {
		a.calls[len(a.calls)-1].follow(s)
	}
	return nil
}

func (c *asyncCall[T, R]) follow(s core.Signal) {
	if last := &c.pieces[len(c.pieces)-1]; s.IsWatermark() && last.signal.IsWatermark() {
		last.signal = s
	} else {
		c.pieces = append(c.pieces, asyncPiece{signal: s})
	}
}

func (a *asyncCaller[T, R]) OnWake() error {
	for len(a.returned) > 0 {
		if err := a.awaitOne(); err != nil {
			return err
		}
	}
	return nil
}

// Prepare finishes all calls, at each barrier and at the end.
func (a *asyncCaller[T, R]) Prepare() error {
	for len(a.calls) > 0 {
		if err := a.awaitOne(); err != nil {
			return err
		}
	}
	return nil
}

// awaitOne waits for a call to return, and emits what can then be emitted.
func (a *asyncCaller[T, R]) awaitOne() error {
	call := receiveUnless(a.ports.Context.Context, a.returned)
	if call == nil {
		return a.ports.Context.Err()
	}
	call.done = true
	a.inFlight--
	a.startIfAble()
	defer a.startIfAble()
	if a.Unordered && call != a.calls[0] {
		at := slices.Index(a.calls, call)
		a.calls = slices.Delete(a.calls, at, at+1)
		return a.emit(call, a.calls[at-1].follow)
	}
	for len(a.calls) > 0 && a.calls[0].done {
		call, a.calls[0], a.calls = a.calls[0], nil, a.calls[1:]
		if err := a.emit(call, a.ports.Forward); err != nil {
			return err
		}
	}
	return nil
}

func (a *asyncCaller[T, R]) emit(call *asyncCall[T, R], forward func(core.Signal)) error {
	lo := 0
	for _, piece := range call.pieces {
		hi := lo + piece.items
		switch {
		case piece.items == 0:
			forward(piece.signal)
		case call.err == nil:
			a.out.Emit(call.results[lo:hi], piece.stamps)
		default:
			for i := range piece.items {
				if err := a.rejecter.Reject(core.Batch[T]{Items: call.items[lo:hi], Stamps: piece.stamps}, i, call.err); err != nil {
					return err
				}
			}
		}
		lo = hi
	}
	a.recycle(call)
	return nil
}
