package operator

import (
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
	"github.com/ramjet/ramjet/internal/span"
)

// endOfTime is the watermark at the end of input, and the end of the one frame of an aggregation with no window.
const endOfTime = math.MaxInt64

// A frame holds an accumulator for each key that has items in one step of time.
type frame[K comparable, R any] struct {
	end     int64
	keys    keyed.Table[K]
	accs    column.Column[R]
	items   int
	tally   []int64  // items per slot, if the owner counts them
	extents []extent // per slot, for sessions
}

// frameContents are some of a frame's entries. Key i has the accumulator slots[i], and for sessions extents[i].
type frameContents[K comparable] struct {
	end     int64
	keys    []K
	accs    column.Accumulators
	slots   []int32
	extents []extent
}

// A heldFrame is a frame, or what is left of one, that is part of a window still to come.
type heldFrame[K comparable] struct {
	contents func() frameContents[K]
	// saved is where a frame that no longer changes keeps its part of a snapshot. It is nil for others.
	saved **flow.Part
}

// held returns the entries in slots. Their contents share its accumulators.
func (f *frame[K, R]) held(slots []int32) heldFrame[K] {
	return heldFrame[K]{contents: func() frameContents[K] {
		c := frameContents[K]{end: f.end, keys: flow.Append(nil, f.keys.Keys(), flow.At(slots)), accs: f.accs, slots: slots}
		if len(f.extents) > 0 {
			c.extents = flow.Append(nil, f.extents, flow.At(slots))
		}
		return c
	}}
}

// A frameSet holds the frames that are still taking items.
type frameSet[K comparable, R any] struct {
	window    span.Window
	newColumn func() column.Column[R]
	finder    *keyed.Finder[K]
	tallies   bool

	open  map[int64]*frame[K, R]
	due   keyed.Agenda[*frame[K, R]]
	spare []*frame[K, R]
	keys  int // in all open frames

	splitter splitter
	sieve    lateSieve
	picker   picker[K]
	times    picker[int64]
	counter  counter
}

func newFrameSet[K comparable, R any](window span.Window, newColumn func() column.Column[R], finder *keyed.Finder[K]) *frameSet[K, R] {
	return &frameSet[K, R]{window: window, newColumn: newColumn, finder: finder, open: map[int64]*frame[K, R]{}}
}

// fold adds a batch to its frames. It has the log discard the items that are late by the watermark.
func (s *frameSet[K, R]) fold(b fedBatch[K], watermark int64, late *lateLog) error {
	keys, stamps := b.keys(), b.stamps()
	if s.window.IsZero() {
		return s.foldFrame(endOfTime, b, keys, flow.Selection{Hi: len(keys)})
	}
	if stamps.Times == nil {
		return errNoTimes
	}
	watermark = stamps.LateBefore(watermark)
	for _, part := range s.splitter.byFrame(s.window, stamps.Times) {
		if part.end <= watermark {
			late.discard(b, part.items)
			continue
		}
		if s.window.IsSession() && part.end-s.window.Step() < watermark {
			if part.items = s.sieve.onTime(b, part.items, stamps.Times, watermark, late); part.items.Len() == 0 {
				continue
			}
		}
		if err := s.foldFrame(part.end, b, s.picker.pick(keys, part.items), part.items); err != nil {
			return err
		}
	}
	return nil
}

var errNoTimes = errors.New("the items have no event times")

func (s *frameSet[K, R]) foldFrame(end int64, b fedBatch[K], keys []K, sel flow.Selection) error {
	f, slots := s.insert(end, keys)
	f.items += len(slots)
	if s.tallies {
		f.tally = flow.Extend(f.tally, f.keys.Slots())
		for _, slot := range slots {
			f.tally[slot]++
		}
	}
	if s.window.IsSession() {
		for i, t := range s.times.pick(b.stamps().Times, sel) {
			f.extents[slots[i]].include(extent{t, t})
		}
	}
	return b.add(f.accs, slots, sel)
}

// combine adds entries to their frame.
func (s *frameSet[K, R]) combine(c frameContents[K]) error {
	f, slots := s.place(c)
	return f.accs.Combine(slots, c.accs, c.slots)
}

// take moves entries whose keys are new to their frame. It needs no Combine.
func (s *frameSet[K, R]) take(c frameContents[K]) {
	f, slots := s.place(c)
	f.accs.Swap(slots, c.accs, c.slots)
}

func (s *frameSet[K, R]) place(c frameContents[K]) (*frame[K, R], []int32) {
	f, slots := s.insert(c.end, c.keys)
	for i, e := range c.extents {
		f.extents[slots[i]].include(e)
	}
	return f, slots
}

// held returns the open frames, in the order of their ends.
func (s *frameSet[K, R]) held() (held []heldFrame[K]) {
	for _, end := range slices.Sorted(maps.Keys(s.open)) {
		held = append(held, s.open[end].held(s.counter.span(0, s.open[end].keys.Len())))
	}
	return held
}

func (s *frameSet[K, R]) insert(end int64, keys []K) (*frame[K, R], []int32) {
	f := s.open[end]
	if f == nil {
		if last := len(s.spare) - 1; last >= 0 {
			f, s.spare = s.spare[last], s.spare[:last]
		} else {
			f = &frame[K, R]{accs: s.newColumn()}
		}
		f.end, s.open[end] = end, f
		s.due.Add(end, f)
	}
	slots := s.finder.Insert(&f.keys, keys)
	s.keys += len(s.finder.Added())
	f.accs.Grow(f.keys.Slots())
	for s.window.IsSession() && len(f.extents) < f.keys.Slots() {
		f.extents = append(f.extents, noExtent)
	}
	return f, slots
}

// close removes the earliest frame if it has ended by the watermark. The caller gives it back to recycle.
func (s *frameSet[K, R]) close(watermark int64) *frame[K, R] {
	due, ok := s.due.Take(watermark)
	if !ok {
		return nil
	}
	delete(s.open, due.Time)
	s.keys -= due.Value.keys.Len()
	return due.Value
}

func (s *frameSet[K, R]) recycle(f *frame[K, R]) {
	const mostSpare = 4
	if len(s.spare) < mostSpare {
		f.keys.Clear()
		f.accs.Clear()
		f.items, f.tally, f.extents = 0, f.tally[:0], f.extents[:0]
		s.spare = append(s.spare, f)
	}
}
