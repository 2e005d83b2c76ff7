package operator

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// AssignTimes gives each item the event time fn returns; with a nil fn it keeps
// the source's. If maxAhead is not nil, items further in the future are rejected.
func AssignTimes[T any](fn func(T) time.Time, maxAhead *time.Duration) Supplier {
	return supplying(func() core.Processor { return &assigner[T]{fn: fn, maxAhead: maxAhead, horizon: flow.NoWatermark} })
}

type assigner[T any] struct {
	fn       func(T) time.Time
	maxAhead *time.Duration
	ports    *core.Ports
	out      *core.Emitter[T]
	rejecter core.Rejecter
	times    []int64
	horizon  int64
}

func (a *assigner[T]) Open(ports *core.Ports) error {
	a.ports, a.out, a.rejecter = ports, ports.Emitter(core.Output[T](0)), ports.Rejecter()
	ports.Receive(core.Input[T](0), a.receive)
	return nil
}

func (a *assigner[T]) receive(b core.Batch[T]) error {
	if a.fn != nil {
		a.times = flow.Resize(a.times, len(b.Items))
		for i := range b.Items {
			a.times[i] = a.fn(b.Items[i]).UnixMilli()
		}
		b.Times = a.times
	} else if b.Times == nil {
		return errNoTimes
	}
	if a.maxAhead == nil {
		return a.emit(b, 0, len(b.Items))
	}
	start, limit := 0, time.Now().Add(*a.maxAhead).UnixMilli()
	for i, t := range b.Times {
		if t > limit {
			cause := fmt.Errorf("the event time %s is more than %v ahead of the clock (MaxAhead)", instant(t).Format(time.RFC3339Nano), *a.maxAhead)
			if err := errors.Join(a.emit(b, start, i), a.rejecter.Reject(b, i, cause)); err != nil {
				return err
			}
			start = i + 1
		}
	}
	return a.emit(b, start, len(b.Items))
}

func (a *assigner[T]) emit(b core.Batch[T], lo, hi int) error {
	stamps := b.Range(lo, hi)
	if err := flow.CheckTimes(stamps.Times); err != nil || lo == hi {
		return err
	}
	a.horizon = max(a.horizon, slices.Max(stamps.Times))
	a.out.Emit(b.Items[lo:hi], stamps)
	return nil
}

// Prepare hands the greatest event time on to the consumers, whose snapshots then hold it.
func (a *assigner[T]) Prepare() error {
	if a.horizon != flow.NoWatermark {
		a.ports.Forward(core.Signal{Kind: flow.Horizon, Time: a.horizon})
	}
	return nil
}

func instant(millis int64) time.Time { return time.UnixMilli(millis).UTC() }

// IngestionTimes stamps items with the wall clock. On unbounded input the watermark follows the clock too.
func IngestionTimes[T any](unbounded bool) Supplier {
	return supplying(func() core.Processor { return &ingestion[T]{unbounded: unbounded} })
}

type ingestion[T any] struct {
	unbounded bool
	ports     *core.Ports
	now       int64 // never goes back, although the clock may
	times     []int64
	silence   flow.Silence
}

func (g *ingestion[T]) Open(ports *core.Ports) error {
	g.ports = ports
	out := ports.Emitter(core.Output[T](0))
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error {
		g.now = max(g.now, time.Now().UnixMilli())
		g.silence.Break()
		g.times = fill(g.times, len(b.Items), g.now)
		b.Times, b.Behind = g.times, false
		out.Emit(b.Items, b.Stamps)
		return nil
	})
	if g.unbounded {
		ports.Wake()
	}
	return nil
}

func (g *ingestion[T]) OnWake() error {
	g.now = max(g.now, time.Now().UnixMilli())
	g.ports.Forward(core.Signal{Kind: flow.Watermark, Time: g.now})
	g.ports.WakeAfter(g.silence.UntilTick())
	return nil
}

func (g *ingestion[T]) OnSignal(_ int, s core.Signal) error {
	if !s.IsWatermark() && s.Partition == nil {
		g.ports.Forward(s)
	}
	return nil
}

func (g *ingestion[T]) Complete() error {
	g.ports.Forward(core.Signal{Kind: flow.Horizon, Time: time.Now().UnixMilli()})
	return nil
}

func fill[T any](reuse []T, n int, value T) []T {
	filled := flow.Resize(reuse, n)
	for i := range filled {
		filled[i] = value
	}
	return filled
}
