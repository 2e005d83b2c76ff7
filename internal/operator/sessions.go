package operator

import (
	"errors"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// sessionWindows aggregates by session.
type sessionWindows[K comparable, R, O any] struct {
	Aggregation[K, R, O]
	ports     *core.Ports
	writer    *resultWriter[K, R, O]
	late      *lateLog
	watermark int64

	finder *keyed.Finder[K]
	keys   keyed.Table[K]
	roots  []int32 // for each key's slot
	forest sessionForest
	accs   column.Column[R]
	// ends has one entry for each session, at or before its end. A session that
	// has grown is filed again when its entry comes up, so growing costs nothing.
	ends keyed.Agenda[int32]

	sieve          lateSieve
	keyPicker      picker[K]
	timePicker     picker[int64]
	pair           [2]int32
	ended, dropped []int32
	bounds         Bounds
}

func (w *sessionWindows[K, R, O]) Open(ports *core.Ports) (err error) {
	w.ports, w.writer, w.late, w.watermark = ports, w.newWriter(ports), openLateLog(ports.Context), flow.NoWatermark
	w.accs, w.forest.timeout = w.Feeds[0].newColumn(), w.Window.Timeout()
	for i, feed := range w.Feeds {
		feed.open(ports, i, w.receive)
	}
	if every := w.Window.Early(); every > 0 {
		ports.WakeAfter(every)
	}
	w.finder, err = keyed.NewFinder[K]()
	return err
}

func (w *sessionWindows[K, R, O]) receive(b fedBatch[K]) error {
	stamps := b.stamps()
	if stamps.Times == nil {
		return errNoTimes
	}
	sel := w.sieve.onTime(b, stamps.Times, stamps.LateBefore(w.watermark), w.late)
	times := w.timePicker.pick(stamps.Times, sel)
	slots := w.finder.Insert(&w.keys, w.keyPicker.pick(b.keys(), sel))
	w.roots = flow.Extend(w.roots, w.keys.Slots())

	// Each key's slot is replaced by its session. Items are added in runs, which end where two sessions join.
	added := 0
	addUpTo := func(end int) error {
		run := flow.Selection{Indexes: sel.Indexes, Lo: added, Hi: end}
		added = end
		w.accs.Grow(len(w.forest.sessions))
		return b.add(w.accs, slots[run.Lo:run.Hi], run)
	}
	for i, key := range slots {
		id, swallowed, created := w.forest.place(w.roots[key], key, times[i])
		w.roots[key], slots[i] = id, id
		if created {
			w.ends.Add(times[i]+w.forest.timeout, id)
		} else if swallowed != noSession {
			w.pair = [2]int32{id, swallowed}
			if err := errors.Join(addUpTo(i), w.accs.Combine(w.pair[:1], w.accs, w.pair[1:])); err != nil {
				return err
			}
		}
	}
	return addUpTo(len(slots))
}

func (w *sessionWindows[K, R, O]) OnWatermark(watermark int64) error {
	w.watermark = watermark
	for more := true; more; {
		more = w.collectEnded()
		if err := w.write(w.ended, false); err != nil {
			return err
		}
		for _, id := range w.ended {
			key := w.forest.sessions[id].key
			if w.roots[key] = w.forest.removeFirst(w.roots[key], id); w.roots[key] == noSession {
				w.finder.Delete(&w.keys, key)
			}
		}
		w.dropped = append(w.dropped, w.ended...)
		w.accs.Reset(w.dropped)
		w.forest.free = append(w.forest.free, w.dropped...)
	}
	return nil
}

// collectEnded lists up to a batch of the sessions that have ended, and reports whether there may be more.
func (w *sessionWindows[K, R, O]) collectEnded() (more bool) {
	w.ended, w.dropped = w.ended[:0], w.dropped[:0]
	for len(w.ended) < w.writer.limit {
		due, ok := w.ends.Take(w.watermark)
		if !ok {
			return false
		}
		switch s := &w.forest.sessions[due.Value]; {
		case s.key == absorbed:
			w.dropped = append(w.dropped, due.Value)
		case s.last+w.forest.timeout > due.Time:
			w.ends.Add(s.last+w.forest.timeout, due.Value)
		default:
			w.ended = append(w.ended, due.Value)
		}
	}
	return true
}

func (w *sessionWindows[K, R, O]) write(ids []int32, early bool) error {
	w.bounds.Early = early
	return w.writer.write(w.accs, ids, func(id int32) (K, *Bounds, int64) {
		s := &w.forest.sessions[id]
		end := s.last + w.forest.timeout
		w.bounds.Start, w.bounds.End = instant(s.first), instant(end)
		return w.keys.Keys()[s.key], &w.bounds, end
	})
}

func (w *sessionWindows[K, R, O]) Complete() error { return w.OnWatermark(endOfTime) }

// OnWake gives early results.
func (w *sessionWindows[K, R, O]) OnWake() error {
	defer w.ports.WakeAfter(w.Window.Early())
	return w.write(w.forest.open(), true)
}
