package operator

import (
	"errors"
	"slices"

	"github.com/ramjet/ramjet/internal/column"
)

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
