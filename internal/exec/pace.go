package exec

import (
	"sync/atomic"
	"time"
)

// paceTarget is how long a batch should keep a task busy.
const paceTarget = time.Millisecond

// A pace is the size of batch that one inlet gets. A paced inlet starts with a
// single item and follows the time that its batches take, so that slow work is
// shared between processors, queues hold little of it, and a cancellation is seen soon.
type pace struct {
	items   atomic.Int32 // read by the producer
	most    int
	adapts  bool
	untimed int // batches to go until the next timing
	skipped int // how many there were after the last
}

func (p *pace) start(adapts bool, most int) {
	p.adapts, p.most = adapts, most
	if adapts {
		most = 1
	}
	p.items.Store(int32(most))
}

func (p *pace) size() int { return int(p.items.Load()) }

// wantsTiming spares quick batches most readings of the clock, which would be a large part of their cost.
func (p *pace) wantsTiming() bool {
	p.untimed--
	return p.untimed < 0
}

func (p *pace) record(items int, took time.Duration) {
	const growth, mostUntimed = 4, 7
	size, took := p.size(), max(took, 1)
	affordable := int(min(int64(items)*int64(paceTarget)/int64(took), int64(p.most)))
	if next := max(1, min(affordable, growth*size)); p.adapts && (next > size || next < size && took > paceTarget) {
		p.items.Store(int32(next))
		p.untimed = 0
	} else {
		p.untimed = int(min(yieldEvery/2/took, mostUntimed))
	}
	p.skipped = p.untimed
}
