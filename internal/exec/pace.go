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
	untimed int
}

func (p *pace) start(adapts bool, most int) {
	p.adapts, p.most = adapts, most
	if adapts {
		most = 1
	}
	p.items.Store(int32(most))
}

func (p *pace) size() int { return int(p.items.Load()) }

// wantsTiming spares tiny batches most readings of the clock, which would cost more than they do.
func (p *pace) wantsTiming(items int) bool {
	const itemsPerTiming = 64
	if p.untimed += items; p.untimed < min(itemsPerTiming, p.size()) {
		return false
	}
	p.untimed = 0
	return true
}

func (p *pace) record(items int, took time.Duration) {
	const growth = 4
	size := p.size()
	affordable := int(min(int64(items)*int64(paceTarget)/int64(max(took, 1)), int64(p.most)))
	if next := max(1, min(affordable, growth*size)); p.adapts && next != size && (next > size || took > paceTarget) {
		p.items.Store(int32(next))
	}
}
