package operator

import (
	"fmt"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// AssignTimes gives each item the event time fn returns; with a nil fn it keeps
// the source's. If maxAhead is not nil, items further in the future are rejected.
func AssignTimes[T any](fn func(T) time.Time, maxAhead *time.Duration) Supplier {
	return transforming(func(ports *core.Ports, out *core.Emitter[T]) (func(core.Batch[T]) error, error) {
		rejecter := ports.Rejecter()
		var times []int64
		return func(b core.Batch[T]) error {
			if fn != nil {
				times = flow.Resize(times, len(b.Items))
				for i := range b.Items {
					times[i] = fn(b.Items[i]).UnixMilli()
				}
				b.Times = times
			}
			start := 0
			if maxAhead != nil {
				limit := time.Now().Add(*maxAhead).UnixMilli()
				for i, t := range b.Times {
					if t <= limit {
						continue
					}
					out.Emit(b.Items[start:i], b.Range(start, i))
					start = i + 1
					cause := fmt.Errorf("the event time %s is more than %v ahead of the clock (MaxAhead)", instant(t).Format(time.RFC3339Nano), *maxAhead)
					if err := rejecter.Reject(b, i, cause); err != nil {
						return err
					}
				}
			}
			rest := b.Range(start, len(b.Items))
			if err := flow.CheckTimes(rest.Times); err != nil {
				return err
			}
			out.Emit(b.Items[start:], rest)
			return nil
		}, nil
	})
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
}

func (g *ingestion[T]) Open(ports *core.Ports) error {
	g.ports = ports
	out := ports.Emitter(core.Output[T](0))
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error {
		g.now = max(g.now, time.Now().UnixMilli())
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
	g.ports.WakeAfter(core.ClockTick)
	return nil
}

func (g *ingestion[T]) OnSignal(_ int, s core.Signal) error {
	if !s.IsWatermark() && s.Partition == nil {
		g.ports.Forward(s)
	}
	return nil
}

func fill[T any](reuse []T, n int, value T) []T {
	filled := flow.Resize(reuse, n)
	for i := range filled {
		filled[i] = value
	}
	return filled
}
