package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"time"
)

// A resultWriter turns accumulators into output items.
type resultWriter[K comparable, R, O any] struct {
	out     *core.Emitter[O]
	shape   Shape[K, R, O]
	partial bool // some accumulators may have no result
	timed   bool
	limit   int

	bounds   Bounds
	instants instantCache
	slots    []int32
	results  []R
	items    []O
	times    []int64
}

func (a Aggregation[K, R, O]) newWriter(ports *core.Ports) *resultWriter[K, R, O] {
	return &resultWriter[K, R, O]{
		out: ports.Emitter(core.Output[O](0)), shape: a.Shape, limit: ports.BatchSize(),
		partial: a.Feeds[0].traits.Partial || a.EvenIfEmpty, timed: !a.Window.IsZero(),
	}
}

// writeAll is write for the slot of each of the keys.
func (w *resultWriter[K, R, O]) writeAll(keys []K, accs column.Column[R], early bool, boundsOf func(slot int32) (start, end int64)) (err error) {
	for lo := 0; lo < len(keys) && err == nil; lo += w.limit {
		w.slots = flow.Resize(w.slots, min(w.limit, len(keys)-lo))
		for i := range w.slots {
			w.slots[i] = int32(lo + i)
		}
		err = w.write(keys, accs, w.slots, early, boundsOf)
	}
	return err
}

// write emits the results in slots. keys has each slot's key, and boundsOf gives its window.
func (w *resultWriter[K, R, O]) write(keys []K, accs column.Column[R], slots []int32, early bool, boundsOf func(slot int32) (start, end int64)) error {
	w.bounds.Early = early
	lastStart, lastEnd := int64(0), int64(0) // no window is empty
	for len(slots) > 0 {
		chunk := slots[:min(len(slots), w.limit)]
		slots = slots[len(chunk):]
		w.results, w.items, w.times = flow.Resize(w.results, len(chunk)), flow.Resize(w.items, len(chunk)), flow.Resize(w.times, len(chunk))
		if err := accs.Results(chunk, w.results); err != nil {
			return err
		}
		n := 0
		for i, slot := range chunk {
			if w.partial && !accs.HasResult(slot) {
				continue
			}
			if start, end := boundsOf(slot); start != lastStart || end != lastEnd {
				lastStart, lastEnd = start, end
				w.bounds.Start = w.instants.of(start)
				w.bounds.End = w.instants.of(end)
			}
			w.shape(&w.items[n], &w.bounds, keys[slot], w.results[i])
			w.times[n] = lastEnd - 1
			n++
		}
		var stamps core.Stamps
		if w.timed {
			stamps.Times = w.times[:n]
		}
		w.out.Emit(w.items[:n], stamps)
	}
	return nil
}

// An instantCache serves sessions, each of which has its own bounds, from a few milliseconds.
type instantCache [128]struct {
	known  bool
	millis int64
	time   time.Time
}

func (c *instantCache) of(millis int64) time.Time {
	e := &c[uint64(millis)%uint64(len(c))]
	if !e.known || e.millis != millis {
		e.known, e.millis, e.time = true, millis, instant(millis)
	}
	return e.time
}
