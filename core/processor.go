package core

import (
	"github.com/ramjet/ramjet/internal/flow"
)

// A Processor is one parallel instance of a vertex. Beyond Open, it may
// implement any of [WatermarkHandler], [SignalHandler], [InputDoneHandler],
// [Waker], [Flusher], [Completer], [Holder], [Snapshotter], [Starter], [Preparer], [Committer] and [io.Closer].
// Close is called exactly once
// if the processor was created, however the execution ends.
type Processor interface {
	// Open binds the processor's inputs and outputs. It must not emit.
	Open(*Ports) error
}

// A WatermarkHandler learns that event time has advanced on all inputs that
// are neither idle nor done. What it emits goes out before the watermark.
type WatermarkHandler interface {
	OnWatermark(watermark int64) error
}

// A SignalHandler takes over the forwarding of signals, as a processor must if
// it holds items back and needs signals to stay behind them. It passes each
// one to [Ports.Forward], in order. It replaces [WatermarkHandler].
type SignalHandler interface {
	OnSignal(input int, s Signal) error
}

// A Signal is a watermark or other news that travels among the items. If its
// IsWatermark method is true, its Time field holds the watermark.
type Signal = flow.Signal

// An InputDoneHandler learns that an input has had all its items.
type InputDoneHandler interface {
	OnInputDone(input int) error
}

// A Waker is called after [Ports.Wake] or [Ports.WakeAfter].
type Waker interface {
	OnWake() error
}

// A Flusher is called after it has received items: as soon as no more are
// ready, at least every 100 ms while they keep coming, and before Complete.
type Flusher interface {
	Flush() error
}

// A Completer is called once, after all inputs are done. It may emit.
type Completer interface {
	Complete() error
}

// A Holder has state that can grow, and so counts towards the memory budget.
type Holder interface {
	// Held returns the slices, maps and pointers that lead to the state. It is called between the processor's
	// other methods, and the engine then reads samples of the state, which no other goroutine may be changing.
	Held() []any
}

// A Batch is lent to a processor for one call. The processor must not change
// or keep its slices; it may keep what the items point to.
type Batch[T any] struct {
	Items []T
	Stamps
}

// Stamps are what the engine knows about a batch's items: Times, their event
// times, if they have any; and where they came from. A processor that emits
// one item for each that it receives passes them on as they are.
//
// The method LateBefore takes the processor's watermark and returns the one by
// which to judge whether the batch's items are late.
type Stamps = flow.Stamps

// hooksOf opens a processor and describes it to the executor.
func hooksOf(processor Processor, ports *Ports) (flow.Hooks, error) {
	if err := processor.Open(ports); err != nil {
		return flow.Hooks{}, err
	}
	hooks := flow.Hooks{Inputs: ports.inputs}
	switch p := processor.(type) {
	case SignalHandler:
		hooks.Signal = func(input int, s Signal) error { return ports.settle(p.OnSignal(input, s)) }
	case WatermarkHandler:
		hooks.Signal = watermarkHook(p, ports)
	}
	if p, ok := processor.(InputDoneHandler); ok {
		hooks.InputDone = func(input int) error { return ports.settle(p.OnInputDone(input)) }
	}
	if p, ok := processor.(Waker); ok {
		hooks.Woken = func() error { return ports.settle(p.OnWake()) }
	}
	if p, ok := processor.(Flusher); ok {
		hooks.Flush = func() error { return ports.settle(p.Flush()) }
	}
	if p, ok := processor.(Completer); ok {
		hooks.Complete = func() error { return ports.settle(p.Complete()) }
	}
	if p, ok := processor.(Holder); ok {
		hooks.Held = p.Held
	}
	addRecoveryHooks(&hooks, processor, ports)
	return hooks, nil
}

func watermarkHook(handler WatermarkHandler, ports *Ports) func(int, Signal) error {
	handled := max(ports.host.Resumed(), flow.PartitionsKnown)
	return func(_ int, s Signal) error {
		if s.IsWatermark() && s.Time > handled {
			handled = s.Time
			if err := handler.OnWatermark(s.Time); err != nil {
				return err
			}
		}
		ports.Forward(s)
		return nil
	}
}
