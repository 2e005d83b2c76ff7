package flow

import (
	"sync/atomic"
	"time"
)

// A Counter is a figure in a job's info.
type Counter uint8

// The counters.
const (
	LateItems Counter = iota
	DeadLetters
	Counters // their number
)

// Counts has a value for each counter.
type Counts [Counters]int64

// Plus returns the sums.
func (c Counts) Plus(other Counts) Counts {
	for i := range c {
		c[i] += other[i]
	}
	return c
}

// Progress says how much of a bounded source's input has been read. It is safe for concurrent use.
type Progress struct{ done, total atomic.Int64 }

// Expect adds to the size of the input, in a unit of the source's choice.
func (p *Progress) Expect(n int64) { p.total.Add(n) }

// Advance adds to what has been read.
func (p *Progress) Advance(n int64) { p.done.Add(n) }

// Read returns both sums.
func (p *Progress) Read() (done, total int64) { return p.done.Load(), p.total.Load() }

// A Holdback is the partition that a processor's watermark is waiting for. Partition is nil if there is none.
type Holdback struct {
	Partition *Partition
	// Lead is the greatest watermark of the processor's partitions.
	Watermark, Lead int64
	// Moved is when Watermark last rose, by the host's clock.
	Moved time.Duration
}

// The event times that JSON can express, without the zero time.
var firstShown, lastShown = time.Time{}.UnixMilli() + 1, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli() - 1

// ShownTime returns an event time for people to see: within the years 1 to 9999, and zero for a watermark that has not begun.
func ShownTime(at int64) time.Time {
	if at <= -MaxTime {
		return time.Time{}
	}
	return time.UnixMilli(min(max(at, firstShown), lastShown)).UTC()
}
