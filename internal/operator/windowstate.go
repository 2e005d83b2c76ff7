package operator

import (
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// An aggregator saves its frames, each as a table whose tag is the frame's end. They are restored as
// open frames, and the first watermark closes them again without emitting what was emitted before.

func (a *aggregator[K, R, O]) definition() string {
	return a.Feeds[0].traits.Name + " over " + a.Window.String()
}

func (a *aggregator[K, R, O]) Save(to *core.StateWriter) error {
	if a.watermark == endOfTime {
		return nil
	}
	w := saveHeader(to, a.definition(), a.watermark)
	a.saveFrame(w, frameContents[K]{accs: a.Feeds[0].newColumn()}) // has the types checked even when there are no frames
	for _, f := range a.held() {
		if f.saved == nil {
			a.saveFrame(w, f.contents())
		} else {
			w.Lasting(f.saved, func() *flow.Part { return a.saveFrame(w, f.contents()) })
		}
	}
	return nil
}

func (a *aggregator[K, R, O]) saveFrame(w *state.Writer, c frameContents[K]) *flow.Part {
	vectors := flow.Map(nil, c.accs.Vectors(), func(v codec.Vector) codec.Vector { return v.Copy(flow.At(c.slots)) })
	return w.GiveTable("accumulator", c.end, c.keys, a.withExtents(vectors, &c)...)
}

func (a *aggregator[K, R, O]) withExtents(vectors []codec.Vector, c *frameContents[K]) []codec.Vector {
	if a.Window.IsSession() {
		return append(slices.Clip(vectors), codec.VectorOf(&c.extents))
	}
	return vectors
}

func (a *aggregator[K, R, O]) Restore(from *core.StateReader) error {
	r, err := restoreHeader(from, a.definition())
	if err != nil {
		return err
	}
	a.watermark, a.windowState = r.greatest, a.newState(r.greatest)
	byWatermark := map[int64]windowState[K, R]{r.greatest: a.windowState}
	return r.Tables("accumulator", func(t *state.Table[K]) error {
		c := frameContents[K]{end: t.Tag, keys: t.Keys, accs: a.Feeds[0].newColumn(), slots: a.frames.counter.span(0, len(t.Keys))}
		if err := t.Append(a.withExtents(c.accs.Vectors(), &c)...); err != nil || len(c.keys) == 0 {
			return err
		}
		watermark := r.watermarks[t.Share]
		into, known := byWatermark[watermark]
		if !known {
			into = a.newState(watermark)
			byWatermark[watermark], a.behind = into, append(a.behind, into)
			a.ports.Wake() // which is served before any input
		}
		into.frames.take(c)
		return nil
	})
}

// catchUp brings the state that is behind to the watermark, and joins it to the rest.
func (a *aggregator[K, R, O]) catchUp() error {
	for _, behind := range a.behind {
		if err := behind.windows.closeUpTo(a.watermark, false); err != nil {
			return err
		}
		for _, f := range behind.held() {
			a.frames.take(f.contents())
		}
	}
	a.behind = nil
	return nil
}
