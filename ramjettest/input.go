package ramjettest

import (
	"context"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/source"
)

// Input is unbounded and timestamped. Only AdvanceTo moves its watermark.
func (d *Driver) Input[T any](at func(T) time.Time) (stage ramjet.Stage[T], send func(...T)) {
	d.t.Helper()
	d.mustNotHaveStarted()
	f := d.newFeed[T]()
	return d.pipeline.ReadFrom(f.source("input")).WithNativeTimestamps(0, ramjet.IdleAfter(0)), func(items ...T) {
		d.t.Helper()
		f.send(items, flow.Map(nil, items, func(item T) int64 { return at(item).UnixMilli() }))
	}
}

func (d *Driver) newFeed[T any]() *feed[T] {
	f := &feed[T]{driver: d, orders: make(chan order[T])}
	d.inputs = append(d.inputs, f)
	return f
}

func (f *feed[T]) source(name string) core.Source[T] {
	return source.StreamFromProcessorWithWatermarks(name, func(core.EventTimePolicy) core.Supplier[core.SourceProcessor[T]] {
		return core.PerProcessor(func(core.Context) (core.SourceProcessor[T], error) { return &feedReader[T]{orders: f.orders}, nil })
	})
}

func (f *feed[T]) send(items []T, times []int64) {
	f.driver.t.Helper()
	b := core.Batch[T]{Items: items, Stamps: core.Stamps{Times: times}}
	f.driver.step(func() { f.give(order[T]{batch: b, watermark: f.driver.watermark}) })
}

// An input is a feed with its type hidden.
type input interface {
	advance(watermark time.Time)
	end()
}

type feed[T any] struct {
	driver *Driver
	orders chan order[T]
}

// An order is what one call of Fill is to do.
type order[T any] struct {
	batch     core.Batch[T]
	watermark time.Time
	ends      bool
	emitted   chan struct{} // closed when the next call begins
}

func (f *feed[T]) advance(watermark time.Time) { f.give(order[T]{watermark: watermark}) }
func (f *feed[T]) end()                        { f.give(order[T]{watermark: f.driver.watermark, ends: true}) }

// give returns once the source has emitted the order, so that a barrier comes after it.
func (f *feed[T]) give(o order[T]) {
	stopped := f.driver.x.Stopped()
	o.emitted = make(chan struct{})
	select {
	case f.orders <- o:
	case <-stopped:
	}
	if !o.ends {
		select {
		case <-o.emitted:
		case <-stopped:
		}
	}
}

type feedReader[T any] struct {
	orders <-chan order[T]
	last   order[T]
}

func (r *feedReader[T]) Close() error { return nil }

func (r *feedReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if r.last.emitted != nil {
		close(r.last.emitted)
	}
	select {
	case r.last = <-r.orders:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if r.last.watermark.IsZero() {
		out.Watermark("", time.UnixMilli(-flow.MaxTime))
	} else {
		out.Watermark("", r.last.watermark)
	}
	out.AddBatch("", r.last.batch)
	return r.last.ends, nil
}
