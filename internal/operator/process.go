package operator

import (
	"reflect"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// A Process describes the general keyed operator.
type Process[K comparable, T, S, R any] struct {
	Key func(T) K
	// Bind returns one processor's functions, which act through control. onTimer may be nil.
	Bind func(control *Control[R]) (onItem func(K, *S, T), onTimer func(K, *S))
	// TTL is in milliseconds; 0 means none.
	TTL          int64
	Timed        bool
	ArrivalOrder bool
}

// Supplier returns the operator's processors. Late items leave by LatePort(0).
func (p Process[K, T, S, R]) Supplier() Supplier {
	return supplying(func() core.Processor { return &processor[K, T, S, R]{Process: p} })
}

type processor[K comparable, T, S, R any] struct {
	Process[K, T, S, R]
	Control[R]
	ports   *core.Ports
	onItem  func(K, *S, T)
	onTimer func(K, *S)
	input   *timedInput[T]

	watermark, horizon int64
	waiting            keyed.Agenda[T]

	space    *keyspace[K]
	states   []S
	lastSeen []int64 // with a TTL, the greatest time of each slot's items
	// A key is deleted only between batches, as later items may have been given its slot.
	forgotten   []int32
	isForgotten []bool

	due      []T
	dueTimes []int64
}

func (p *processor[K, T, S, R]) Open(ports *core.Ports) (err error) {
	p.Control = Control[R]{out: ports.Emitter(core.Output[R](0)), limit: ports.BatchSize(), timed: p.Timed, stamp: flow.NoWatermark}
	p.ports, p.watermark, p.horizon = ports, flow.NoWatermark, flow.NoWatermark
	p.onItem, p.onTimer = p.Bind(&p.Control)
	p.input = openTimedInput[T](ports, 0, openLateLog(ports))
	ports.Receive(core.Input[T](0), p.receive)
	p.space, err = newKeyspace[K]()
	return err
}

func (p *processor[K, T, S, R]) receive(b core.Batch[T]) error {
	switch {
	case !p.Timed:
		p.stamps = core.Stamps{Partition: b.Partition}
		p.handle(b.Items, nil)
	case b.Times == nil:
		return errNoTimes
	case p.ArrivalOrder:
		items, times := b.Items, b.Times
		if p.input.setAsideIsRead() {
			items, times = p.input.onTime(b, p.watermark)
		}
		p.stamps = core.Stamps{Behind: b.Behind, Watermark: b.Watermark}
		p.handle(items, times)
		p.stamps, p.stamp = core.Stamps{}, flow.NoWatermark
	default:
		items, times := p.input.onTime(b, p.watermark)
		for i, t := range times {
			p.waiting.Add(t, items[i])
		}
		p.advance(p.watermark) // an item at the watermark need not wait for the next
	}
	return nil
}

// handle gives items to their keys. Unless they come in arrival order, it fires the timers between them.
func (p *processor[K, T, S, R]) handle(items []T, times []int64) {
	slots := p.space.slotsOf(items, p.Key)
	p.grow()
	if flow.Prefetch(p.states, slots); p.timers.live > 0 {
		flow.Prefetch(p.timers.slots, slots)
	}
	for i, slot := range slots {
		if times != nil {
			if !p.ArrivalOrder {
				p.fireBefore(times[i])
			}
			p.now, p.stamp = times[i], times[i]
		}
		p.slot, p.isForgotten[slot] = slot, false
		if p.TTL > 0 {
			p.touch(slot)
		}
		if p.onItem(p.space.keys[i], &p.states[slot], items[i]); p.cleared {
			p.settleClear(slot)
		}
	}
	p.endBatch()
}

func (p *processor[K, T, S, R]) grow() {
	n := p.space.table.Slots()
	p.states, p.isForgotten = flow.Cover(p.states, n), flow.Cover(p.isForgotten, n)
	if p.timers.grow(n); p.TTL > 0 {
		p.lastSeen = flow.Cover(p.lastSeen, n)
	}
}

// touch notes an item. The expiry stays where it is, and is moved when it comes up.
func (p *processor[K, T, S, R]) touch(slot int32) {
	if p.timers.hasExpiry(slot) {
		p.lastSeen[slot] = max(p.lastSeen[slot], p.now)
	} else {
		p.lastSeen[slot] = p.now
		p.timers.setExpiry(slot, p.now+p.TTL)
	}
}

func (p *processor[K, T, S, R]) fireBefore(limit int64) {
	for {
		slot, at, isExpiry, ok := p.timers.takeBefore(limit)
		if !ok {
			return
		}
		if isExpiry && p.lastSeen[slot]+p.TTL > at {
			p.timers.setExpiry(slot, p.lastSeen[slot]+p.TTL)
			continue
		}
		if !isExpiry && p.onTimer != nil {
			p.slot, p.now, p.stamp = slot, at, max(p.stamp, at, p.watermark)
			p.draining = limit == endOfTime && at >= p.horizon
			if p.onTimer(p.space.table.Keys()[slot], &p.states[slot]); p.cleared {
				p.settleClear(slot)
			}
		}
		if p.TTL > 0 && !p.timers.hasExpiry(slot) && !p.timers.any(slot) {
			p.forget(slot)
		}
	}
}

func (p *processor[K, T, S, R]) settleClear(slot int32) {
	if p.cleared = false; !p.timers.any(slot) && reflect.ValueOf(&p.states[slot]).Elem().IsZero() {
		p.forget(slot)
	}
}

func (p *processor[K, T, S, R]) forget(slot int32) {
	var zero S
	p.timers.cancelExpiry(slot)
	p.states[slot], p.isForgotten[slot], p.forgotten = zero, true, append(p.forgotten, slot)
}

func (p *processor[K, T, S, R]) endBatch() {
	for _, slot := range p.forgotten {
		if p.isForgotten[slot] {
			p.isForgotten[slot] = false
			p.space.Delete(&p.space.table, slot)
		}
	}
	p.forgotten = p.forgotten[:0]
	p.flush()
}

// advance handles the items up to the watermark and the timers before it. More items may come at the watermark itself.
func (p *processor[K, T, S, R]) advance(watermark int64) {
	for p.waiting.Len() > 0 && p.waiting.Next() <= watermark {
		p.due, p.dueTimes = p.due[:0], p.dueTimes[:0]
		for len(p.due) < p.limit {
			due, ok := p.waiting.Take(watermark)
			if !ok {
				break
			}
			p.due, p.dueTimes = append(p.due, due.Value), append(p.dueTimes, due.Time)
		}
		p.handle(p.due, p.dueTimes)
	}
	p.fireBefore(watermark)
	p.endBatch()
	p.watermark = watermark
}

func (p *processor[K, T, S, R]) OnSignal(_ int, s core.Signal) error {
	switch {
	case s.IsWatermark() && p.Timed && s.Time > p.watermark:
		p.advance(s.Time)
	case s.Kind == flow.Horizon:
		p.horizon = s.Time
	}
	p.ports.Forward(s)
	return nil
}

func (p *processor[K, T, S, R]) Complete() error {
	p.advance(endOfTime)
	return nil
}
