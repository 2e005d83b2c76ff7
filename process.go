package ramjet

import (
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
)

// A Cell is one key's state, timers and output. It is valid only during the call.
type Cell[K comparable, S, R any] struct {
	Key K
	// State starts as S's zero value.
	State S

	control *operator.Control[R]

	_ flow.Gap
}

// Emit emits an item, stamped with Time.
func (c *Cell[K, S, R]) Emit(item R) { c.control.Emit(item) }

// Time returns the item's or the timer's event time, in UTC. It is the zero time if items have no timestamps.
func (c *Cell[K, S, R]) Time() time.Time { return c.control.Time() }

// SetTimer has onTimer called once the watermark has passed at. A key has one timer per millisecond.
// A timer in the past fires next, and what it emits is stamped with the present. While Draining, SetTimer does nothing.
func (c *Cell[K, S, R]) SetTimer(at time.Time) { c.control.SetTimer(at) }

// CancelTimer cancels the key's timer at that time, if it has one.
func (c *Cell[K, S, R]) CancelTimer(at time.Time) { c.control.CancelTimer(at) }

// Clear drops the key's state and timers, and frees their memory.
func (c *Cell[K, S, R]) Clear() {
	c.State = *new(S)
	c.control.Clear()
}

// Draining reports whether the timer fired only because the input ended: no item, of any key, came after its time.
func (c *Cell[K, S, R]) Draining() bool { return c.control.Draining() }

// A StateOption changes how [KeyedStage.Process] keeps state.
type StateOption struct{ apply func(*stateConfig) }

type stateConfig struct {
	ttl          *time.Duration
	arrivalOrder bool
}

// TTL drops a key's state once more than d of event time has passed since its last item, and its timers have fired.
func TTL(d time.Duration) StateOption { return StateOption{func(c *stateConfig) { c.ttl = &d }} }

// ArrivalOrder hands items over as they come, without waiting for the watermark. Late items
// are handed over too, unless there is a LateTo. Timers still fire by the watermark.
func ArrivalOrder() StateOption { return StateOption{func(c *stateConfig) { c.arrivalOrder = true }} }

// Process is the general keyed operator; onTimer may be nil. Timestamped items and timers reach a key
// in event-time order, on bounded and unbounded input alike. At one instant, items come before timers.
// An item waits in memory until the watermark reaches it, which on bounded input is at the end.
// An item that is before the watermark is late.
func (s KeyedStage[K, T]) Process[S, R any](onItem func(*Cell[K, S, R], T), onTimer func(*Cell[K, S, R]), opts ...StateOption) Stage[R] {
	var config stateConfig
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&config)
		}
	}
	def := operator.Process[K, T, S, R]{Key: s.key, Bind: bindCell(onItem, onTimer), ArrivalOrder: config.arrivalOrder}
	node := &plan.Node{
		Stage: s.newStage("process", onItem != nil), Layout: s.layout(), Inputs: []plan.Input{s.flow.ByKey(0, s.key).InOrder(true)}, Holds: true,
		Time: plan.ForgetsNativeTime,
		Check: func(facts plan.Facts) error {
			if !facts.Timed && (facts.PartlyTimed || onTimer != nil || config.ttl != nil) {
				return needsTime(facts)
			}
			return nil
		},
		Build: runningFor(func(facts plan.Facts) operator.Supplier {
			def := def
			def.Timed = facts.Timed
			return def.Supplier()
		}),
	}
	if config.ttl != nil {
		if def.TTL = config.ttl.Milliseconds(); def.TTL < 1 {
			s.pipeline.graph().Mistake(node.Stage, fmt.Errorf("the TTL is %v; it must be at least a millisecond", *config.ttl))
		}
	}
	s.writeLate(node, 0)
	return s.pipeline.add[R](node)
}

// bindCell adapts a user's functions to the operator. Each processor has one cell, which stands for one key after another.
func bindCell[K comparable, T, S, R any](onItem func(*Cell[K, S, R], T), onTimer func(*Cell[K, S, R])) func(*operator.Control[R]) (func(K, *S, T), func(K, *S)) {
	return func(control *operator.Control[R]) (item func(K, *S, T), timer func(K, *S)) {
		cell := &Cell[K, S, R]{control: control}
		item = func(key K, state *S, item T) {
			cell.Key, cell.State = key, *state
			onItem(cell, item)
			*state = cell.State
		}
		if onTimer != nil {
			timer = func(key K, state *S) {
				cell.Key, cell.State = key, *state
				onTimer(cell)
				*state = cell.State
			}
		}
		return item, timer
	}
}
