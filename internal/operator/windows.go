package operator

import (
	"maps"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// An aggregator folds items into frames, and has a windower make windows of those that close.
type aggregator[K comparable, R, O any] struct {
	Aggregation[K, R, O]
	ports     *core.Ports
	writer    *resultWriter[K, R, O]
	late      *lateLog
	frames    *frameSet[K, R]
	windows   windower[K]
	watermark int64
}

// A windower closes the frames of a frameSet and emits their windows.
type windower[K comparable] interface {
	// closeUpTo emits the windows that have ended by the watermark, in the order of their ends.
	closeUpTo(watermark int64, early bool) error
	// held returns what it keeps of closed frames, for windows that are still to come.
	held() []frameContents[K]
}

func (a *aggregator[K, R, O]) Open(ports *core.Ports) (err error) {
	a.ports, a.writer, a.late, a.watermark = ports, a.newWriter(ports), openLateLog(ports), flow.NoWatermark
	for i, feed := range a.Feeds {
		feed.open(ports, i, func(b fedBatch[K]) error { return a.frames.fold(b, a.watermark, a.late) })
		ports.Receive(core.Input[Partial[K]](PartialsPort(i)), a.receivePartials)
	}
	if every := a.Window.Early(); every > 0 {
		ports.WakeAfter(every)
	}
	a.frames, a.windows, err = a.newState()
	return err
}

// newState returns no frames, and a windower that will skip what has ended by the present watermark.
func (a *aggregator[K, R, O]) newState() (*frameSet[K, R], windower[K], error) {
	frames, err := newFrameSet[K](a.Window, a.Feeds[0].newColumn)
	switch {
	case a.Window.IsSession():
		return frames, &sessioner[K, R, O]{source: frames, writer: a.writer}, err
	case a.Window.Slides():
		return frames, newSlider(frames, a.writer, a.Feeds[0].traits, a.watermark), err
	}
	return frames, tumbler[K, R, O]{frames, a.writer}, err
}

func (a *aggregator[K, R, O]) receivePartials(b core.Batch[Partial[K]]) error {
	for _, p := range b.Items {
		if p.end <= a.watermark {
			a.late.dropped(p.items)
		} else if err := a.frames.combine(p.frameContents); err != nil {
			return err
		}
	}
	return nil
}

func (a *aggregator[K, R, O]) OnWatermark(watermark int64) error {
	a.watermark = watermark
	return a.windows.closeUpTo(watermark, false)
}

func (a *aggregator[K, R, O]) Complete() error {
	if a.EvenIfEmpty {
		a.frames.insert(endOfTime, make([]K, 1))
	}
	return a.windows.closeUpTo(endOfTime, false)
}

// OnWake gives early results, by running a copy of the state to the end of time.
func (a *aggregator[K, R, O]) OnWake() error {
	defer a.ports.WakeAfter(a.Window.Early())
	if t, tumbles := a.windows.(tumbler[K, R, O]); tumbles { // whose operation may have no Combine to copy with
		for _, end := range slices.Sorted(maps.Keys(a.frames.open)) {
			if err := t.write(a.frames.open[end], true); err != nil {
				return err
			}
		}
		return nil
	}
	frames, windows, err := a.newState()
	if err != nil {
		return err
	}
	for _, contents := range a.contents() {
		if err := frames.combine(contents); err != nil {
			return err
		}
	}
	return windows.closeUpTo(endOfTime, true)
}

// contents returns all that is part of a window still to come.
func (a *aggregator[K, R, O]) contents() []frameContents[K] {
	contents := a.windows.held()
	for _, end := range slices.Sorted(maps.Keys(a.frames.open)) {
		f := a.frames.open[end]
		contents = append(contents, f.contents(a.frames.counter.span(0, f.keys.Len())))
	}
	return contents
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
	return t.writer.write(f.keys.Keys(), f.accs, t.source.counter.span(0, f.keys.Len()), early, bounds)
}

func (tumbler[K, R, O]) held() []frameContents[K] { return nil }
