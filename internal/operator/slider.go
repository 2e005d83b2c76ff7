package operator

import (
	"errors"
	"slices"

	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// A slider makes overlapping windows from closed frames. A step costs in
// proportion to the frames that enter and leave and the results that come out,
// whatever the number of frames in a window.
type slider[K comparable, R any] struct {
	source *frameSet[K, R]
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
}

// A frameSum is a way to keep, for each key's slot, the combination of a queue of frames.
type frameSum[R any] interface {
	push(f *slidFrame[R], slots int) error
	// pop removes the first of the frames.
	pop(frames []*slidFrame[R]) error
	// total returns the column that holds the combinations in the live slots.
	total(frames []*slidFrame[R], live []int32) (column.Column[R], error)
	// release empties slots whose keys are in no frame.
	release(slots []int32)
}

func newSlider[K comparable, R any](source *frameSet[K, R], traits column.Traits) *slider[K, R] {
	s := &slider[K, R]{source: source}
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

// slideTo calls emit, if that is not nil, for each window that is not empty and has ended by the watermark.
func (s *slider[K, R]) slideTo(watermark int64, emit func(end int64, keys []K, accs column.Column[R], slots []int32) error) error {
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
		if emit != nil {
			accs, err := s.sum.total(s.frames, s.live)
			if err == nil {
				err = emit(s.next, s.keys.Keys(), accs, s.live)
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

// skipTo passes over the windows that have ended by the watermark.
func (s *slider[K, R]) skipTo(watermark int64) error { return s.slideTo(watermark, nil) }

func (s *slider[K, R]) enter(closed *frame[K, R]) error {
	if closed == nil {
		return nil
	}
	f := s.spare
	if s.spare = nil; f == nil {
		f = &slidFrame[R]{accs: s.source.newColumn()}
	}
	f.end, f.own = closed.end, s.source.counter.span(0, closed.keys.Len())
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

func (s *slider[K, R]) leave() error {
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

// deducting keeps a running total.
type deducting[R any] struct{ running column.Column[R] }

func (d *deducting[R]) push(f *slidFrame[R], slots int) error {
	d.running.Grow(slots)
	return d.running.Combine(f.slots, f.accs, f.own)
}

func (d *deducting[R]) pop(frames []*slidFrame[R]) error {
	return d.running.Deduct(frames[0].slots, frames[0].accs, frames[0].own)
}

func (d *deducting[R]) total([]*slidFrame[R], []int32) (column.Column[R], error) {
	return d.running, nil
}
func (d *deducting[R]) release(slots []int32) { d.running.Reset(slots) }

// recombining combines the frames anew for each window. That suits accumulators which hold
// their items: a result is as large as its frames, and partial totals would multiply the memory.
type recombining[R any] struct{ scratch column.Column[R] }

func (r *recombining[R]) push(_ *slidFrame[R], slots int) error {
	r.scratch.Grow(slots)
	return nil
}

func (r *recombining[R]) pop([]*slidFrame[R]) error { return nil }
func (r *recombining[R]) release(slots []int32)     { r.scratch.Reset(slots) }

func (r *recombining[R]) total(frames []*slidFrame[R], live []int32) (column.Column[R], error) {
	r.scratch.Reset(live)
	for _, f := range frames {
		if err := r.scratch.Combine(f.slots, f.accs, f.own); err != nil {
			return nil, err
		}
	}
	return r.scratch, nil
}

// twoStacks needs no Deduct. The older frames are the front, the newer the back, and each has a total.
// A front frame also holds the total of the front frames after it, which replaces the front's when it leaves.
// When the front is empty the back becomes the front, so each frame is combined three times in all.
type twoStacks[R any] struct {
	newColumn         func() column.Column[R]
	front, back, both column.Column[R]
	inFront           int
}

func (t *twoStacks[R]) push(f *slidFrame[R], slots int) error {
	t.front.Grow(slots)
	t.back.Grow(slots)
	t.both.Grow(slots)
	return t.back.Combine(f.slots, f.accs, f.own)
}

func (t *twoStacks[R]) pop(frames []*slidFrame[R]) error {
	if t.inFront == 0 {
		if err := t.flip(frames); err != nil {
			return err
		}
	}
	t.inFront--
	t.front.Swap(frames[0].slots, frames[0].later, frames[0].own)
	frames[0].later.Clear()
	return nil
}

func (t *twoStacks[R]) flip(frames []*slidFrame[R]) error {
	t.inFront = len(frames)
	for _, f := range slices.Backward(frames) {
		if f.later == nil {
			f.later = t.newColumn()
		}
		f.later.Grow(len(f.slots))
		f.later.Swap(f.own, t.front, f.slots)
		t.back.Reset(f.slots)
		if err := errors.Join(t.front.Combine(f.slots, f.accs, f.own), t.front.Combine(f.slots, f.later, f.own)); err != nil {
			return err
		}
	}
	return nil
}

func (t *twoStacks[R]) total(_ []*slidFrame[R], live []int32) (column.Column[R], error) {
	if t.inFront == 0 {
		return t.back, nil
	}
	t.both.Reset(live)
	return t.both, errors.Join(t.both.Combine(live, t.front, live), t.both.Combine(live, t.back, live))
}

func (t *twoStacks[R]) release(slots []int32) { t.both.Reset(slots) }
