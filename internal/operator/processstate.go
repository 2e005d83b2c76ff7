package operator

import (
	"errors"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/state"
)

// A TTL may change between runs, but keys that were saved without one have no time to count it from.
func (p *processor[K, T, S, R]) definition() string {
	definition := "Process"
	if p.TTL > 0 {
		definition += " with a TTL"
	}
	if p.inEventTimeOrder() {
		definition += " in event-time order"
	}
	return definition
}

func (p *processor[K, T, S, R]) inEventTimeOrder() bool { return p.Timed && !p.ArrivalOrder }

func (p *processor[K, T, S, R]) columns() []codec.Vector {
	if p.TTL > 0 {
		return []codec.Vector{codec.VectorOf(&p.states), codec.VectorOf(&p.lastSeen)}
	}
	return []codec.Vector{codec.VectorOf(&p.states)}
}

func (p *processor[K, T, S, R]) Save(to *core.StateWriter) error {
	if p.watermark == endOfTime {
		return nil
	}
	w, keys := saveHeader(to, p.definition(), p.watermark), p.space.table.Keys()
	w.PutTable("state", 0, keys, p.space.table.Used(), p.columns()...)

	var timerKeys []K
	var timerTimes []int64
	for slot, at := range p.timers.all() {
		timerKeys, timerTimes = append(timerKeys, keys[slot]), append(timerTimes, at)
	}
	w.GiveTable("timers", 0, timerKeys, codec.VectorOf(&timerTimes))

	if p.inEventTimeOrder() {
		times, items := make([]int64, 0, p.waiting.Len()), make([]T, 0, p.waiting.Len())
		for due := range p.waiting.All() {
			times, items = append(times, due.Time), append(items, due.Value)
		}
		w.GiveTable("waiting items", 0, keysOf(nil, items, p.Key), codec.VectorOf(&times), codec.VectorOf(&items))
	}
	return nil
}

func (p *processor[K, T, S, R]) Restore(from *core.StateReader) error {
	r, err := restoreHeader(from, p.definition())
	if err != nil {
		return err
	}
	p.watermark = r.greatest
	if err := r.Tables("state", func(t *state.Table[K]) error {
		p.space.restoreKeys(t.Keys)
		return t.Append(p.columns()...)
	}); err != nil {
		return err
	}
	p.grow()
	for slot, seen := range p.lastSeen {
		p.timers.setExpiry(int32(slot), seen+p.TTL)
	}
	return errors.Join(r.Tables("timers", p.restoreTimers), r.Tables("waiting items", p.restoreWaiting))
}

func (p *processor[K, T, S, R]) restoreTimers(t *state.Table[K]) error {
	var times []int64
	if err := t.Append(codec.VectorOf(&times)); err != nil {
		return err
	}
	for i, slot := range p.space.Lookup(&p.space.table, t.Keys) {
		p.timers.set(slot, times[i])
	}
	return nil
}

func (p *processor[K, T, S, R]) restoreWaiting(t *state.Table[K]) error {
	var times []int64
	var items []T
	if err := t.Append(codec.VectorOf(&times), codec.VectorOf(&items)); err != nil {
		return err
	}
	for i, item := range items {
		p.waiting.Add(times[i], item)
	}
	return nil
}
