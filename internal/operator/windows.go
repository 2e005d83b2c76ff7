package operator

import (
	"maps"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// An aggregator folds items into frames, and has a windower make windows of those that close.
type aggregator[K comparable, R, O any] struct {
	Aggregation[K, R, O]
	ports     *core.Ports
	writer    *resultWriter[K, R, O]
	late      *lateLog
	finder    *keyed.Finder[K]
	watermark int64
	windowState[K, R]
	// behind is restored state whose processors had not reached the watermark.
	behind []windowState[K, R]
}

// A windower closes the frames of a frameSet and emits their windows.
type windower[K comparable] interface {
	// closeUpTo emits the windows that have ended by the watermark, in the order of their ends.
	closeUpTo(watermark int64, early bool) error
	// held returns what it keeps of closed frames, for windows that are still to come.
	held() []heldFrame[K]
}

// windowState is the frames of an aggregator, open and closed.
type windowState[K comparable, R any] struct {
	frames  *frameSet[K, R]
	windows windower[K]
}

func (s windowState[K, R]) held() []heldFrame[K] { return append(s.windows.held(), s.frames.held()...) }

func (a *aggregator[K, R, O]) Open(ports *core.Ports) (err error) {
	a.ports, a.writer, a.late, a.watermark = ports, a.newWriter(ports), openLateLog(ports), flow.NoWatermark
	for i, feed := range a.Feeds {
		feed.open(ports, i, func(b fedBatch[K]) error { return a.frames.fold(b, a.watermark, a.late) })
		ports.Receive(core.Input[*Partial[K]](PartialsPort(i)), a.receivePartials)
	}
	if every := a.Window.Early(); every > 0 {
		ports.WakeAfter(every)
	}
	if a.finder, err = keyed.NewFinder[K](); err == nil {
		a.windowState = a.newState(a.watermark)
	}
	return err
}

// newState has no frames. It will not emit the windows that end by the watermark.
func (a *aggregator[K, R, O]) newState(watermark int64) windowState[K, R] {
	frames := newFrameSet(a.Window, a.Feeds[0].newColumn, a.finder)
	switch {
	case a.Window.IsSession():
		return windowState[K, R]{frames, &sessioner[K, R, O]{source: frames, writer: a.writer}}
	case a.Window.Slides():
		return windowState[K, R]{frames, newSlider(frames, a.writer, a.Feeds[0].traits, watermark)}
	}
	return windowState[K, R]{frames, tumbler[K, R, O]{frames, a.writer}}
}

func (a *aggregator[K, R, O]) receivePartials(b core.Batch[*Partial[K]]) error {
	for _, p := range b.Items {
		if p.end <= a.watermark {
			a.late.dropped(p.items)
		} else if err := a.frames.combine(p.frameContents); err != nil {
			return err
		}
		p.release()
	}
	return nil
}

func (a *aggregator[K, R, O]) OnWatermark(watermark int64) error {
	a.watermark = max(a.watermark, watermark)
	return a.windows.closeUpTo(a.watermark, false)
}

func (a *aggregator[K, R, O]) Complete() error {
	if a.EvenIfEmpty {
		a.frames.insert(endOfTime, make([]K, 1))
	}
	a.watermark = endOfTime
	return a.windows.closeUpTo(endOfTime, false)
}

func (a *aggregator[K, R, O]) OnWake() error {
	if every := a.Window.Early(); every > 0 {
		defer a.ports.WakeAfter(every)
	}
	if a.behind != nil {
		return a.catchUp()
	}
	return a.emitEarly()
}

// emitEarly runs a copy of the state to the end of time.
func (a *aggregator[K, R, O]) emitEarly() error {
	if t, tumbles := a.windows.(tumbler[K, R, O]); tumbles { // whose operation may have no Combine to copy with
		for _, end := range slices.Sorted(maps.Keys(a.frames.open)) {
			if err := t.write(a.frames.open[end], true); err != nil {
				return err
			}
		}
		return nil
	}
	copied := a.newState(a.watermark)
	for _, f := range a.held() {
		if err := copied.frames.combine(f.contents()); err != nil {
			return err
		}
	}
	return copied.windows.closeUpTo(endOfTime, true)
}

// A tumbler emits each frame as a window.
type tumbler[K comparable, R, O any] struct {
	source *frameSet[K, R]
	writer *resultWriter[K, R, O]
}

func (t tumbler[K, R, O]) closeUpTo(watermark int64, early bool) error {
	for f := t.source.close(watermark); f != nil; f = t.source.close(watermark) {
		if err := t.write(f, early); err != nil {
			return err
		}
		t.source.recycle(f)
	}
	return nil
}

func (t tumbler[K, R, O]) write(f *frame[K, R], early bool) error {
	bounds := func(int32) (start, end int64) { return f.end - t.source.window.Size(), f.end }
	return t.writer.writeAll(f.keys.Keys(), f.accs, early, bounds)
}

func (tumbler[K, R, O]) held() []heldFrame[K] { return nil }
