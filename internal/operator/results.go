package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
)

// A resultWriter turns accumulators into output items.
type resultWriter[K comparable, R, O any] struct {
	out     *core.Emitter[O]
	shape   func(Bounds, K, R) O
	partial bool // some accumulators may have no result
	timed   bool
	limit   int

	slots   []int32
	results []R
	items   []O
	times   []int64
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
	bounds := Bounds{Early: early}
	lastStart, lastEnd := int64(0), int64(0) // no window is empty
	for len(slots) > 0 {
		chunk := slots[:min(len(slots), w.limit)]
		slots = slots[len(chunk):]
		w.results, w.items, w.times = flow.Resize(w.results, len(chunk)), w.items[:0], w.times[:0]
		if err := accs.Results(chunk, w.results); err != nil {
			return err
		}
		for i, slot := range chunk {
			if w.partial && !accs.HasResult(slot) {
				continue
			}
			if start, end := boundsOf(slot); start != lastStart || end != lastEnd {
				lastStart, lastEnd, bounds.Start, bounds.End = start, end, instant(start), instant(end)
			}
			w.items, w.times = append(w.items, w.shape(bounds, keys[slot], w.results[i])), append(w.times, lastEnd-1)
		}
		var stamps core.Stamps
		if w.timed {
			stamps.Times = w.times
		}
		w.out.Emit(w.items, stamps)
	}
	return nil
}
