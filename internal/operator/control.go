package operator

import (
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Control is what a user's function can do for the key that it is called for.
type Control[R any] struct {
	out    *core.Emitter[R]
	limit  int
	timed  bool
	items  []R
	times  []int64
	stamps core.Stamps

	timers   timers
	slot     int32
	now      int64 // the item's or the timer's time
	stamp    int64 // now, unless event time had passed that
	draining bool
	cleared  bool
}

// Emit emits an item.
func (c *Control[R]) Emit(item R) {
	if c.items = append(c.items, item); c.timed {
		c.times = append(c.times, c.stamp)
	}
	if len(c.items) >= c.limit {
		c.flush()
	}
}

func (c *Control[R]) flush() {
	items, stamps := c.items, c.stamps
	if c.timed {
		stamps.Times = c.times
	}
	c.items, c.times = c.items[:0], c.times[:0]
	c.out.Emit(items, stamps)
}

// Time returns the item's or the timer's time, or the zero time if items have none.
func (c *Control[R]) Time() time.Time {
	if !c.timed {
		return time.Time{}
	}
	return instant(c.now)
}

// SetTimer sets a timer, except while draining: a timer that sets the next would never let the job end.
func (c *Control[R]) SetTimer(at time.Time) {
	if !c.draining {
		c.timers.set(c.slot, clampTime(at))
	}
}

// CancelTimer cancels a timer, if there is one.
func (c *Control[R]) CancelTimer(at time.Time) { c.timers.cancel(c.slot, clampTime(at)) }

func clampTime(at time.Time) int64 { return min(max(at.UnixMilli(), -flow.MaxTime), flow.MaxTime) }

// Clear cancels all the key's timers, and has the key forgotten if it is left with none and with no state.
func (c *Control[R]) Clear() {
	c.timers.cancelAll(c.slot)
	c.cleared = true
}

// Draining reports whether a timer has fired only because the input has ended.
func (c *Control[R]) Draining() bool { return c.draining }
