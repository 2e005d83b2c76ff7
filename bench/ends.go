package main

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// This file holds the two ends of every pipeline: the generating sources and the checksum sink.

const (
	itemsPerFill = 1000
	allowedLag   = 100 * time.Millisecond
)

var cores = runtime.GOMAXPROCS(0)

// padding keeps one processor's state off the cache lines of another's. Lines are fetched in pairs.
type padding [128]byte

// A cursor walks one source processor's share of the input: processor p of P emits events p, p+P and so on.
type cursor struct {
	_          padding
	next, step int64
	_          padding
}

func newCursor(c core.Context) (*cursor, error) {
	return &cursor{next: int64(c.GlobalIndex), step: int64(c.TotalParallelism)}, nil
}

// advance claims the events of one fill, which are every c.step'th in [from, to), out of the given number.
func (c *cursor) advance(items int64) (from, to int64) {
	from = c.next
	c.next += itemsPerFill * c.step
	return from, min(c.next, items)
}

func (c *cursor) save() int64 { return c.next }

// restore finds its own position among all the processors'. Their number must not have changed.
func (c *cursor) restore(positions []int64) error {
	own := slices.IndexFunc(positions, func(next int64) bool { return next%c.step == c.next%c.step })
	if own < 0 {
		return errors.New("the snapshot has no position for this processor")
	}
	c.next = positions[own]
	return nil
}

func readBids(p *ramjet.Pipeline, in input, processors int) ramjet.Stage[bid] {
	return p.ReadFrom(source.Batch("bids", newCursor).
		FillBuffer(func(_ context.Context, c *cursor, buf *source.Buffer[bid]) error {
			from, to := c.advance(in.items)
			for i := from; i < to; i += c.step {
				buf.Add(newBid(in.keys, i, draw(in.seed, i)))
			}
			if to == in.items {
				buf.Close()
			}
			return nil
		}).
		Snapshot((*cursor).save, (*cursor).restore).
		Distributed(processors))
}

// streamBids reads the input as a stream, so that windows close by watermark and not at its end.
func streamBids(p *ramjet.Pipeline, in input) ramjet.Stage[bid] {
	return p.ReadFrom(source.TimestampedStream("bids", newCursor).
		FillBuffer(func(_ context.Context, c *cursor, buf *source.TimestampedBuffer[bid]) error {
			from, to := c.advance(in.items)
			for i := from; i < to; i += c.step {
				b := newBid(in.keys, i, draw(in.seed, i))
				buf.AddUnixMilli(b, b.Time)
			}
			if to == in.items {
				buf.Close()
			}
			return nil
		}).
		Distributed(cores)).
		WithNativeTimestamps(allowedLag)
}

// A subtotal is what one sink processor has received.
type subtotal struct {
	_ padding
	checksum.Tally
	flushed int64 // results
	_       padding
}

// results adds up the subtotals of one job's sink processors as they are destroyed.
type results struct {
	count, sum, processors atomic.Int64

	// arrived is called once, when a sink that has [results.flush] has received the expected number of results.
	arrived  func()
	expected int64
	flushed  atomic.Int64
}

func (r *results) sink[T any](receive func(context.Context, *subtotal, T) error) sink.Custom[*subtotal, T] {
	return sink.New("checksum", func(core.Context) (*subtotal, error) { return &subtotal{}, nil }).
		Receive(receive).
		Destroy(func(s *subtotal) error {
			r.count.Add(s.Results)
			r.sum.Add(s.Sum)
			r.processors.Add(1)
			return nil
		}).
		LocalParallelism(cores)
}

func (r *results) flush(_ context.Context, s *subtotal) error {
	added := s.Results - s.flushed
	s.flushed = s.Results
	if total := r.flushed.Add(added); total >= r.expected && total-added < r.expected {
		r.arrived()
	}
	return nil
}

func (r *results) tally() checksum.Tally {
	return checksum.Tally{Results: r.count.Load(), Sum: r.sum.Load()}
}

// A share is what one member's sink processors have received.
type share struct {
	checksum.Tally
	Processors int64
}

// take makes r ready for another job.
func (r *results) take() share {
	return share{checksum.Tally{Results: r.count.Swap(0), Sum: r.sum.Swap(0)}, r.processors.Swap(0)}
}
