package operator

import (
	"iter"
	"maps"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
)

// frameWindows aggregates by tumbling or sliding window, or by none.
type frameWindows[K comparable, R, O any] struct {
	Aggregation[K, R, O]
	ports     *core.Ports
	frames    *frameSet[K, R]
	slider    *slider[K, R] // nil unless windows overlap
	writer    *resultWriter[K, R, O]
	late      *lateLog
	watermark int64
}

func (w *frameWindows[K, R, O]) Open(ports *core.Ports) (err error) {
	w.ports, w.writer, w.late, w.watermark = ports, w.newWriter(ports), openLateLog(ports.Context), flow.NoWatermark
	for i, feed := range w.Feeds {
		feed.open(ports, i, w.receive)
		ports.Receive(core.Input[Partial[K]](PartialsPort(i)), w.receivePartials)
	}
	if w.frames, err = newFrameSet[K](w.Window, w.Feeds[0].newColumn); err == nil && w.Window.Slides() {
		w.slider = newSlider(w.frames, w.Feeds[0].traits)
	}
	if every := w.Window.Early(); every > 0 {
		ports.WakeAfter(every)
	}
	return err
}

func (w *frameWindows[K, R, O]) receive(b fedBatch[K]) error {
	return w.frames.fold(b, w.watermark, w.late)
}

func (w *frameWindows[K, R, O]) receivePartials(b core.Batch[Partial[K]]) error {
	for _, p := range b.Items {
		if p.end <= w.watermark {
			w.late.dropped(p.items)
		} else if err := w.frames.combine(p.end, p.keys, p.accs); err != nil {
			return err
		}
	}
	return nil
}

func (w *frameWindows[K, R, O]) OnWatermark(watermark int64) error {
	if w.Window.IsZero() {
		return nil
	}
	w.watermark = watermark
	return w.emit(w.frames, w.slider, watermark, false)
}

func (w *frameWindows[K, R, O]) Complete() error {
	if w.EvenIfEmpty {
		w.frames.insert(endOfTime, make([]K, 1))
	}
	return w.emit(w.frames, w.slider, endOfTime, false)
}

// emit closes the windows that have ended by the watermark.
func (w *frameWindows[K, R, O]) emit(frames *frameSet[K, R], slider *slider[K, R], watermark int64, early bool) error {
	if slider != nil {
		return slider.slideTo(watermark, func(end int64, keys []K, accs column.Column[R], slots []int32) error {
			return w.writer.writeWindow(end-w.Window.Size(), end, early, keys, accs, slots)
		})
	}
	for f := frames.close(watermark); f != nil; f = frames.close(watermark) {
		if err := w.writer.writeWindow(f.end-w.Window.Size(), f.end, early, f.keys.Keys(), f.accs, frames.counter.span(0, f.keys.Len())); err != nil {
			return err
		}
		frames.recycle(f)
	}
	return nil
}

// OnWake gives early results, by running a copy of the state to the end of time.
func (w *frameWindows[K, R, O]) OnWake() error {
	defer w.ports.WakeAfter(w.Window.Early())
	frames, err := newFrameSet[K](w.Window, w.Feeds[0].newColumn)
	if err != nil {
		return err
	}
	for end, held := range w.heldFrames() {
		if err := frames.combine(end, held.keys, held.accs); err != nil {
			return err
		}
	}
	var slider *slider[K, R]
	if w.slider != nil {
		slider = newSlider(frames, w.Feeds[0].traits)
		if err := slider.skipTo(w.watermark); err != nil {
			return err
		}
	}
	return w.emit(frames, slider, endOfTime, true)
}

// A heldFrame has an accumulator for each key, in the same order.
type heldFrame[K comparable] struct {
	keys []K
	accs column.Accumulators
}

// heldFrames yields, by their ends, the frames that are part of a window still to come.
func (w *frameWindows[K, R, O]) heldFrames() iter.Seq2[int64, heldFrame[K]] {
	return func(yield func(int64, heldFrame[K]) bool) {
		if w.slider != nil {
			for _, f := range w.slider.frames {
				if !yield(f.end, heldFrame[K]{flow.Append(nil, w.slider.keys.Keys(), flow.At(f.slots)), f.accs}) {
					return
				}
			}
		}
		for _, end := range slices.Sorted(maps.Keys(w.frames.open)) {
			if f := w.frames.open[end]; !yield(end, heldFrame[K]{f.keys.Keys(), f.accs}) {
				return
			}
		}
	}
}
