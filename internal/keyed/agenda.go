package keyed

import (
	"iter"
	"math"
	"math/bits"
)

// An Agenda holds values until their time is due, and gives them back in order
// of time, and of insertion within one instant. The zero value is empty.
//
// It is a radix heap in base 64, which is a hierarchy of timing wheels: wheel w has the times whose highest
// digit that differs from the last time taken is digit w, each in that digit's bucket. A value only ever moves
// to a lower wheel, in sequential passes, so one that waits for up to four seconds moves about once.
type Agenda[V any] struct {
	wheels [wheels]*wheel[V]
	filled uint16 // bit w is set if wheel w has a value
	taken  int    // how many of the first bucket have been taken; that is then one of wheel 0
	last   uint64 // the last time taken, as its key
	len    int
}

const (
	digitBits = 6
	wheels    = (64 + digitBits - 1) / digitBits
)

type wheel[V any] struct {
	buckets [1 << digitBits][]Due[V]
	least   [1 << digitBits]int64 // each bucket's earliest time
	filled  uint64                // bit b is set if bucket b is not empty
	spare   [][]Due[V]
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
	bucket := a.bucketFor(time)
	*bucket = append(*bucket, Due[V]{time, value})
}

// bucketFor returns the bucket to which the caller must add a value of that time.
func (a *Agenda[V]) bucketFor(time int64) *[]Due[V] {
	key := max(agendaKey(time), a.last)
	level := uint(bits.Len64((key^a.last)|1)-1) / digitBits
	w, b := a.wheels[level], key>>(level*digitBits)%(1<<digitBits)
	if w == nil || w.filled&(1<<b) == 0 {
		w = a.openBucket(level, b)
	}
	w.least[b] = min(w.least[b], time)
	return &w.buckets[b]
}

func (a *Agenda[V]) openBucket(level uint, b uint64) *wheel[V] {
	if a.wheels[level] == nil {
		a.wheels[level] = &wheel[V]{}
	}
	w := a.wheels[level]
	if last := len(w.spare) - 1; last >= 0 {
		w.buckets[b], w.spare[last], w.spare = w.spare[last], nil, w.spare[:last]
	}
	a.filled, w.filled, w.least[b] = a.filled|1<<level, w.filled|1<<b, math.MaxInt64
	return w
}

// closeBucket empties a wheel's first bucket, whose values must have been cleared.
// Only the lowest wheel keeps more than a few for reuse, and none that is large, or each wheel would keep its peak size.
func (a *Agenda[V]) closeBucket(level int) {
	const largest, few = 1 << 16, 2
	w := a.wheels[level]
	b := bits.TrailingZeros64(w.filled)
	if cap(w.buckets[b]) <= largest && (level == 0 || len(w.spare) < few) {
		w.spare = append(w.spare, w.buckets[b][:0])
	}
	if w.buckets[b], w.filled = nil, w.filled&(w.filled-1); w.filled == 0 {
		a.filled &^= 1 << level
	}
}

// Next returns the time of the next value, or math.MaxInt64 if there is none.
func (a *Agenda[V]) Next() int64 {
	if a.filled == 0 {
		return math.MaxInt64
	}
	w := a.wheels[bits.TrailingZeros16(a.filled)]
	b := bits.TrailingZeros64(w.filled)
	if a.filled&1 != 0 {
		return w.buckets[b][a.taken].Time
	}
	return w.least[b]
}

// Take removes the next value if its time is at or before limit.
func (a *Agenda[V]) Take(limit int64) (due Due[V], ok bool) {
	if a.len == 0 || a.Next() > limit {
		return due, false
	}
	if a.filled&1 == 0 {
		a.refill()
	}
	bucket := a.wheels[0].buckets[bits.TrailingZeros64(a.wheels[0].filled)]
	due, bucket[a.taken] = bucket[a.taken], due
	a.len, a.last = a.len-1, max(a.last, agendaKey(due.Time))
	if a.taken++; a.taken == len(bucket) {
		a.closeBucket(0)
		a.taken = 0
	}
	return due, true
}

// refill spreads the earliest bucket over the wheels below it.
func (a *Agenda[V]) refill() {
	level := bits.TrailingZeros16(a.filled)
	w := a.wheels[level]
	b := bits.TrailingZeros64(w.filled)
	a.last = agendaKey(w.least[b])
	for i := range w.buckets[b] {
		bucket := a.bucketFor(w.buckets[b][i].Time)
		*bucket = append(*bucket, w.buckets[b][i])
	}
	clear(w.buckets[b])
	a.closeBucket(level)
}

// All yields the values. Those of one instant come in their order.
func (a *Agenda[V]) All() iter.Seq[Due[V]] {
	return func(yield func(Due[V]) bool) {
		taken := a.taken
		for _, w := range a.wheels {
			if w == nil {
				continue
			}
			for filled := w.filled; filled != 0; filled, taken = filled&(filled-1), 0 {
				for _, due := range w.buckets[bits.TrailingZeros64(filled)][taken:] {
					if !yield(due) {
						return
					}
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
			bucket := kept.bucketFor(due.Time)
			*bucket = append(*bucket, due)
		}
	}
	*a = kept
}
