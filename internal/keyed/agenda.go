package keyed

import (
	"iter"
	"math"
	"math/bits"
)

// An Agenda holds values until their time is due, and gives them back in order
// of time, and of insertion within one instant. The zero value is empty.
//
// It is a radix heap: bucket b holds the times whose highest bit that differs
// from the last time taken is bit b-1. A value only ever moves to a lower
// bucket, so it moves at most 64 times and in practice a few, in sequential passes.
type Agenda[V any] struct {
	buckets [65][]Due[V]
	least   [65]int64 // each bucket's earliest time
	filled  uint64    // bit b-1 is set if bucket b is not empty
	taken   int       // how many of bucket 0 have been taken
	last    uint64    // the last time taken, as its key
	len     int
}

// A Due is a value with its time.
type Due[V any] struct {
	Time  int64
	Value V
}

// agendaKey orders times as unsigned numbers.
func agendaKey(time int64) uint64 { return uint64(time) ^ 1<<63 }

// Len returns the number of values.
func (a *Agenda[V]) Len() int { return a.len }

// Add adds a value. One that is earlier than the last time taken goes behind the
// values of that time, unless the agenda has been empty since.
func (a *Agenda[V]) Add(time int64, value V) {
	if a.len == 0 {
		a.last = 0
	}
	a.len++
	a.file(Due[V]{time, value})
}

func (a *Agenda[V]) file(due Due[V]) {
	b := bits.Len64(max(agendaKey(due.Time), a.last) ^ a.last)
	if b > 0 {
		if bit := uint64(1) << (b - 1); a.filled&bit == 0 {
			a.filled |= bit
			a.least[b] = due.Time
		} else {
			a.least[b] = min(a.least[b], due.Time)
		}
	}
	a.buckets[b] = append(a.buckets[b], due)
}

// Next returns the time of the next value, or math.MaxInt64 if there is none.
func (a *Agenda[V]) Next() int64 {
	switch {
	case a.taken < len(a.buckets[0]):
		return a.buckets[0][a.taken].Time
	case a.filled == 0:
		return math.MaxInt64
	}
	return a.least[bits.TrailingZeros64(a.filled)+1]
}

// Take removes the next value if its time is at or before limit.
func (a *Agenda[V]) Take(limit int64) (due Due[V], ok bool) {
	if a.len == 0 || a.Next() > limit {
		return due, false
	}
	if a.taken == len(a.buckets[0]) {
		a.refill()
	}
	due, a.buckets[0][a.taken] = a.buckets[0][a.taken], due
	a.len--
	if a.taken++; a.taken == len(a.buckets[0]) {
		a.buckets[0], a.taken = recycle(a.buckets[0]), 0
	}
	return due, true
}

// All yields the values. Those of one instant come in their order.
func (a *Agenda[V]) All() iter.Seq[Due[V]] {
	return func(yield func(Due[V]) bool) {
		for b, bucket := range &a.buckets {
			if b == 0 {
				bucket = bucket[a.taken:]
			}
			for _, due := range bucket {
				if !yield(due) {
					return
				}
			}
		}
	}
}

// DeleteFunc removes the values for which stale is true.
func (a *Agenda[V]) DeleteFunc(stale func(Due[V]) bool) {
	kept := Agenda[V]{last: a.last}
	for due := range a.All() {
		if !stale(due) {
			kept.len++
			kept.file(due)
		}
	}
	*a = kept
}

// refill spreads the earliest bucket over those below it.
func (a *Agenda[V]) refill() {
	b := bits.TrailingZeros64(a.filled) + 1
	a.filled &= a.filled - 1
	a.last = agendaKey(a.least[b])
	for _, due := range a.buckets[b] {
		a.file(due)
	}
	clear(a.buckets[b])
	a.buckets[b] = recycle(a.buckets[b])
}

// recycle empties a bucket. A large one is let go, or each bucket would keep its peak size.
func recycle[V any](bucket []Due[V]) []Due[V] {
	const kept = 1 << 16
	if cap(bucket) > kept {
		return nil
	}
	return bucket[:0]
}
