package operator

import (
	"slices"

	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// A slider makes overlapping windows from closed frames. A step costs in
// proportion to the frames that enter and leave and the results that come out,
// whatever the number of frames in a window.
type slider[K comparable, R, O any] struct {
	source *frameSet[K, R]
	writer *resultWriter[K, R, O]
	skip   int64 // windows that end by this time have been emitted before
	sum    frameSum[R]
	next   int64 // the end of the next window, if there are frames

	frames []*slidFrame[R] // those of the last window that the next one has too, oldest first
	spare  *slidFrame[R]
	keys   keyed.Table[K]
	uses   []int32 // for each slot, the frames that have its key
	live   []int32 // the slots in use
}

// A slidFrame's accumulator i is that of the key in slots[i]. Its accumulators do not change.
type slidFrame[R any] struct {
	end   int64
	slots []int32
	accs  column.Column[R]
	own   []int32          // 0 to len(slots)-1
	later column.Column[R] // for twoStacks
	saved *flow.Part
}

func newSlider[K comparable, R, O any](source *frameSet[K, R], writer *resultWriter[K, R, O], traits column.Traits, skip int64) *slider[K, R, O] {
	s := &slider[K, R, O]{source: source, writer: writer, skip: skip}
	switch {
	case traits.Deducts:
		s.sum = &deducting[R]{source.newColumn()}
	case traits.Grows:
		s.sum = &recombining[R]{source.newColumn()}
	default:
		s.sum = &twoStacks[R]{newColumn: source.newColumn, front: source.newColumn(), back: source.newColumn(), both: source.newColumn()}
	}
	return s
}

func (s *slider[K, R, O]) closeUpTo(watermark int64, early bool) error {
	for window := s.source.window; ; s.next += window.Step() {
		if len(s.frames) == 0 {
			if s.next = s.source.due.Next(); s.source.due.Len() == 0 {
				return nil
			}
		}
		if s.next > watermark {
			return nil
		}
		if err := s.enter(s.source.close(s.next)); err != nil {
			return err
		}
		if s.next > s.skip {
			accs, err := s.sum.total(s.frames, s.live)
			if err == nil {
				err = s.writer.write(s.keys.Keys(), accs, s.live, early, func(int32) (start, end int64) { return s.next - window.Size(), s.next })
			}
			if err != nil {
				return err
			}
		}
		if s.frames[0].end == s.next+window.Step()-window.Size() {
			if err := s.leave(); err != nil {
				return err
			}
		}
	}
}

func (s *slider[K, R, O]) held() (held []heldFrame[K]) {
	for _, f := range s.frames {
		held = append(held, heldFrame[K]{saved: &f.saved, contents: func() frameContents[K] {
			return frameContents[K]{end: f.end, keys: flow.Append(nil, s.keys.Keys(), flow.At(f.slots)), accs: f.accs, slots: f.own}
		}})
	}
	return held
}

func (s *slider[K, R, O]) enter(closed *frame[K, R]) error {
	if closed == nil {
		return nil
	}
	f := s.spare
	if s.spare = nil; f == nil {
		f = &slidFrame[R]{accs: s.source.newColumn()}
	}
	f.end, f.own, f.saved = closed.end, s.source.counter.span(0, closed.keys.Len()), nil
	f.slots = append(f.slots[:0], s.source.finder.Insert(&s.keys, closed.keys.Keys())...)
	f.accs, closed.accs = closed.accs, f.accs
	s.source.recycle(closed)

	s.uses = flow.Extend(s.uses, s.keys.Slots())
	for _, slot := range f.slots {
		if s.uses[slot]++; s.uses[slot] == 1 {
			s.live = append(s.live, slot)
		}
	}
	s.frames = append(s.frames, f)
	return s.sum.push(f, s.keys.Slots())
}

func (s *slider[K, R, O]) leave() error {
	f := s.frames[0]
	if err := s.sum.pop(s.frames); err != nil {
		return err
	}
	s.frames[0], s.frames, s.spare = nil, s.frames[1:], f
	unused := f.slots[:0]
	for _, slot := range f.slots {
		if s.uses[slot]--; s.uses[slot] == 0 {
			s.source.finder.Delete(&s.keys, slot)
			unused = append(unused, slot)
		}
	}
	if len(unused) > 0 {
		s.sum.release(unused)
		s.live = slices.DeleteFunc(s.live, func(slot int32) bool { return s.uses[slot] == 0 })
	}
	return nil
}
