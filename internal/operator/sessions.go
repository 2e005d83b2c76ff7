package operator

import (
	"math"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// An extent is the first and last event time of one key's items in a frame.
type extent struct{ First, Last int64 }

var noExtent = extent{math.MaxInt64, math.MinInt64}

func (e *extent) include(other extent) {
	e.First, e.Last = min(e.First, other.First), max(e.Last, other.Last)
}

// A sessioner makes sessions from frames that are one timeout long. A key's
// items in such a frame all belong to one session, so disorder costs nothing.
// When a frame closes, each of its entries either joins its key's entry in the
// next frame, or ends its session before that frame closes in turn.
type sessioner[K comparable, R, O any] struct {
	source *frameSet[K, R]
	writer *resultWriter[K, R, O]

	closed  *frame[K, R]        // the last frame to close, while it has entries left
	pending keyed.Agenda[int32] // their slots, by the end of their sessions

	continued int // how many of its entries have joined the next frame

	due, joining, joined []int32
	keys                 []K
}

func (s *sessioner[K, R, O]) closeUpTo(watermark int64, early bool) error {
	for timeout := s.source.window.Timeout(); ; {
		if s.closed != nil {
			if err := s.endSessions(watermark, early); err != nil || s.pending.Len() > 0 {
				return err
			}
			s.source.recycle(s.closed)
		}
		if s.closed = s.source.close(watermark); s.closed == nil {
			return nil
		}
		s.due = append(s.due[:0], s.source.counter.span(0, s.closed.keys.Len())...)
		// Joining now spares the agenda the entries that go on, at the price of a second look for the others.
		manyGoOn := 3*s.continued >= len(s.due)
		if s.continued = 0; manyGoOn {
			if err := s.joinNext(); err != nil {
				return err
			}
		}
		for _, slot := range s.due {
			s.pending.Add(s.closed.extents[slot].Last+timeout, slot)
		}
	}
}

// endSessions emits the pending entries whose sessions have ended by the watermark, unless an item has come to extend them.
func (s *sessioner[K, R, O]) endSessions(watermark int64, early bool) error {
	s.due = s.due[:0]
	for due, ok := s.pending.Take(watermark); ok; due, ok = s.pending.Take(watermark) {
		s.due = append(s.due, due.Value)
	}
	if err := s.joinNext(); err != nil {
		return err
	}
	f := s.closed
	return s.writer.write(f.keys.Keys(), f.accs, s.due, early, func(slot int32) (start, end int64) {
		return f.extents[slot].First, f.extents[slot].Last + s.source.window.Timeout()
	})
}

// joinNext moves the due entries whose sessions go on into the next frame, and leaves the others due.
func (s *sessioner[K, R, O]) joinNext() error {
	timeout := s.source.window.Timeout()
	f, next := s.closed, s.source.open[s.closed.end+timeout]
	if next == nil || len(s.due) == 0 {
		return nil
	}
	s.keys = flow.Append(s.keys[:0], f.keys.Keys(), flow.At(s.due))
	s.joining, s.joined = s.joining[:0], s.joined[:0]
	left := s.due[:0]
	for i, there := range s.source.finder.Lookup(&next.keys, s.keys) {
		if slot := s.due[i]; there >= 0 && next.extents[there].First < f.extents[slot].Last+timeout {
			next.extents[there].First = f.extents[slot].First
			s.joining, s.joined = append(s.joining, slot), append(s.joined, there)
		} else {
			left = append(left, slot)
		}
	}
	s.due, s.continued = left, s.continued+len(s.joining)
	// Combining into the earlier one keeps the order, and does not copy a long session's items.
	err := f.accs.Combine(s.joining, next.accs, s.joined)
	next.accs.Swap(s.joined, f.accs, s.joining)
	return err
}

func (s *sessioner[K, R, O]) held() []heldFrame[K] {
	if s.closed == nil {
		return nil
	}
	var slots []int32
	for due := range s.pending.All() {
		slots = append(slots, due.Value)
	}
	return []heldFrame[K]{s.closed.held(slots)}
}
