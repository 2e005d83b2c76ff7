package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
	"github.com/ramjet/ramjet/internal/span"
	"github.com/ramjet/ramjet/join"
)

// A Join describes a keyed join of inputs 0 and 1. A pair is emitted as soon as
// its second item comes. An item is kept until the watermark passes its expiry.
type Join[K comparable, T, U, R any] struct {
	How      span.Join
	LeftKey  func(T) K
	RightKey func(U) K
	Fn       func(K, join.Side[T], join.Side[U]) R
}

// Supplier returns the join's processors. Input i's late items leave by LatePort(i).
func (j Join[K, T, U, R]) Supplier() Supplier {
	return supplying(func() core.Processor { return &joiner[K, T, U, R]{Join: j, watermark: flow.NoWatermark} })
}

type joiner[K comparable, T, U, R any] struct {
	Join[K, T, U, R]
	out       *core.Emitter[R]
	watermark int64
	space     *keyspace[K]
	left      joinSide[T]
	right     joinSide[U]
	matches   []int32
}

type joinSide[T any] struct {
	span.JoinSide
	input *timedInput[T]
	done  bool
	items timelines[T]
	// expiries has an entry with its slot for each item. As all are kept equally long, an entry stands for its slot's earliest.
	expiries keyed.Agenda[int32]
}

func (s *joinSide[T]) keep(slot int32, time int64, item T, matched bool) {
	s.items.add(slot, time, item, matched)
	s.expiries.Add(s.Expiry(time), slot)
}

func (j *joiner[K, T, U, R]) Open(ports *core.Ports) (err error) {
	j.out = ports.Emitter(core.Output[R](0))
	j.left.JoinSide, j.right.JoinSide = j.How.Sides()
	log := openLateLog(ports)
	j.left.input, j.right.input = openTimedInput[T](ports, 0, log), openTimedInput[U](ports, 1, log)
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error {
		return j.receive(b, j.LeftKey, &j.left, &j.right, j.Fn)
	})
	ports.Receive(core.Input[U](1), func(b core.Batch[U]) error {
		return j.receive(b, j.RightKey, &j.right, &j.left, j.flipped)
	})
	j.space, err = newKeyspace[K]()
	return err
}

func (j *joiner[K, T, U, R]) flipped(key K, right join.Side[U], left join.Side[T]) R {
	return j.Fn(key, left, right)
}

func (j *joiner[K, T, U, R]) receive[A, B any](b core.Batch[A], key func(A) K, own *joinSide[A], other *joinSide[B], fn func(K, join.Side[A], join.Side[B]) R) error {
	items, times := b.Items, []int64(nil)
	if j.How.Timed() {
		if b.Times == nil {
			return errNoTimes
		}
		items, times = own.input.onTime(b, j.watermark)
	}
	if other.done && !j.How.Timed() {
		j.probe(items, key, own.KeepUnmatched, other, fn)
		return nil
	}
	slots := j.space.slotsOf(items, key)
	j.grow()
	flow.Prefetch(own.items.roots, slots)
	flow.Prefetch(other.items.roots, slots)
	for i, slot := range slots {
		var t int64 // without bounds in time, all items are at one instant
		if times != nil {
			t = times[i]
		}
		j.matches = other.items.appendBetween(j.matches[:0], other.items.roots[slot], t+own.From, t+own.To)
		j.emitMatches(j.space.keys[i], items[i], t, other, fn)
		own.keep(slot, t, items[i], len(j.matches) > 0)
	}
	return nil
}

// probe handles items that need not be kept, as the other input has ended.
func (j *joiner[K, T, U, R]) probe[A, B any](items []A, key func(A) K, keepUnmatched bool, other *joinSide[B], fn func(K, join.Side[A], join.Side[B]) R) {
	j.space.keys = keysOf(j.space.keys, items, key)
	for i, slot := range j.space.Lookup(&j.space.table, j.space.keys) {
		if j.matches = j.matches[:0]; slot >= 0 {
			j.matches = other.items.appendBetween(j.matches, other.items.roots[slot], 0, 0)
		}
		if j.emitMatches(j.space.keys[i], items[i], 0, other, fn); keepUnmatched && len(j.matches) == 0 {
			j.emit(fn(j.space.keys[i], join.Side[A]{Value: items[i], OK: true}, join.Side[B]{}), 0)
		}
	}
}

func (j *joiner[K, T, U, R]) emitMatches[A, B any](key K, item A, t int64, other *joinSide[B], fn func(K, join.Side[A], join.Side[B]) R) {
	for _, id := range j.matches {
		match := &other.items.nodes[id]
		match.matched = true
		j.emit(fn(key, join.Side[A]{Value: item, OK: true}, join.Side[B]{Value: match.item, OK: true}), max(t, match.time))
	}
}

func (j *joiner[K, T, U, R]) OnInputDone(input int) error {
	j.left.done, j.right.done = j.left.done || input == 0, j.right.done || input == 1
	return nil
}

func (j *joiner[K, T, U, R]) grow() {
	j.left.items.grow(j.space.table.Slots())
	j.right.items.grow(j.space.table.Slots())
}

func (j *joiner[K, T, U, R]) emit(result R, time int64) {
	if j.How.Timed() {
		j.out.AddAt(result, time)
	} else {
		j.out.Add(result)
	}
}

func (j *joiner[K, T, U, R]) OnWatermark(watermark int64) error {
	j.watermark = max(j.watermark, watermark)
	for min(j.left.expiries.Next(), j.right.expiries.Next()) < j.watermark {
		if j.left.expiries.Next() <= j.right.expiries.Next() {
			j.expireNext(&j.left, j.Fn)
		} else {
			j.expireNext(&j.right, j.flipped)
		}
	}
	return nil
}

func (j *joiner[K, T, U, R]) expireNext[A, B any](side *joinSide[A], fn func(K, join.Side[A], join.Side[B]) R) {
	due, _ := side.expiries.Take(j.watermark)
	slot := due.Value
	if first := side.items.takeFirst(slot); !first.matched && side.KeepUnmatched {
		j.emit(fn(j.space.table.Keys()[slot], join.Side[A]{Value: first.item, OK: true}, join.Side[B]{}), due.Time)
	}
	if j.left.items.empty(slot) && j.right.items.empty(slot) {
		j.space.Delete(&j.space.table, slot)
	}
}

// Complete expires only the items that may still give a result.
func (j *joiner[K, T, U, R]) Complete() error {
	if !j.left.KeepUnmatched {
		j.left.expiries = keyed.Agenda[int32]{}
	}
	if !j.right.KeepUnmatched {
		j.right.expiries = keyed.Agenda[int32]{}
	}
	return j.OnWatermark(endOfTime)
}
