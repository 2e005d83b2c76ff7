package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
	"github.com/ramjet/ramjet/internal/span"
)

// Folds reports whether a feed can be folded before the exchange, by [Fold].
func (f Feed[K, R]) Folds(window span.Window) bool {
	return f.traits.Combines && !f.traits.Ordered && !window.IsSession() && window.Early() == 0
}

// FoldedItemsPort is the output by which [Fold] passes on the items that it does not fold.
var FoldedItemsPort = LatePort(0)

// Fold is the first stage of an aggregation. It folds items where they are, and emits a [Partial]
// for each owner when a frame ends. Late items, and all items while folding does not pay, go on unfolded.
func Fold[K comparable, R any](window span.Window, feed Feed[K, R]) Supplier {
	return supplying(func() core.Processor { return &folder[K, R]{window: window, feed: feed, watermark: flow.NoWatermark} })
}

const (
	// foldKeys keeps a folder in the cache; beyond that, sending the items is quicker. A frame counts as frameWeight keys.
	foldKeys    = 1 << 16
	frameWeight = 32
	// Folding pays if it leaves at most one accumulator for two items, over a trial of this many accumulators.
	foldTrial = 1 << 12
	// After a failed trial, this many times its items go unfolded.
	bypassFactor = 64
	// shipKeys is how many keys are split between the owners at a time.
	shipKeys = 1 << 13
)

type folder[K comparable, R any] struct {
	window span.Window
	feed   Feed[K, R]
	ports  *core.Ports
	out    *core.Emitter[*Partial[K]]
	frames *frameSet[K, R]

	watermark             int64
	trialItems, trialKeys int
	bypass                int // items to pass on unfolded

	partitions []uint16
	scatter    flow.Scatter
	slots      []int32
}

func (f *folder[K, R]) Open(ports *core.Ports) error {
	f.ports, f.out = ports, ports.Emitter(core.Output[*Partial[K]](0))
	f.feed.open(ports, 0, f.receive)
	finder, err := keyed.NewFinder[K]()
	f.frames = newFrameSet(f.window, f.feed.newColumn, finder)
	f.frames.tallies = ports.Context.Restored // the owners' watermarks may be ahead of this one's
	return err
}

func (f *folder[K, R]) receive(b fedBatch[K]) error {
	if f.bypass > 0 {
		f.bypass -= b.len()
		b.setAside(flow.Selection{Hi: b.len()})
		return nil
	}
	err := f.frames.fold(b, f.watermark, nil)
	if f.frames.keys+frameWeight*len(f.frames.open) > foldKeys {
		f.ship(endOfTime)
	}
	return err
}

func (f *folder[K, R]) OnSignal(_ int, s core.Signal) error {
	switch s.Kind {
	case flow.Watermark:
		f.watermark = s.Time
		f.ship(s.Time)
	case flow.Idle:
		// The owners stop waiting for this processor. So it holds nothing back, and what it
		// folds from now on may reach them late, when they will have to say how many items that was.
		f.watermark = s.Time
		f.ship(endOfTime)
		f.frames.tallies = true
	case flow.Horizon:
	default:
		return nil
	}
	f.ports.Forward(s)
	return nil
}

// Prepare leaves the folder with no state, at each barrier and at the end.
func (f *folder[K, R]) Prepare() error {
	f.ship(endOfTime)
	return nil
}

// ship emits the frames that have ended by the watermark.
func (f *folder[K, R]) ship(watermark int64) {
	for frame := f.frames.close(watermark); frame != nil; frame = f.frames.close(watermark) {
		for lo, n := 0, frame.keys.Len(); lo < n; lo += shipKeys {
			f.shipRange(frame, lo, min(n, lo+shipKeys))
		}
		f.trialItems, f.trialKeys = f.trialItems+frame.items, f.trialKeys+frame.keys.Len()
		f.frames.recycle(frame)
	}
	if f.trialKeys >= foldTrial {
		if f.trialItems < 2*f.trialKeys {
			f.bypass = bypassFactor * f.trialItems
		}
		f.trialItems, f.trialKeys = 0, 0
	}
}

func (f *folder[K, R]) shipRange(frame *frame[K, R], lo, hi int) {
	keys := frame.keys.Keys()[lo:hi]
	f.partitions = flow.Resize(f.partitions, len(keys))
	f.frames.finder.Key().Partitions(keys, f.partitions)
	for owner, indexes := range f.scatter.ByOwner(f.partitions, f.out.Consumers()) {
		if len(indexes) == 0 {
			continue
		}
		p := f.feed.newPartial()
		p.owner, p.end, p.keys = owner, frame.end, flow.Append(p.keys, keys, flow.At(indexes))
		p.slots = f.frames.counter.span(0, len(indexes))
		f.slots = f.slots[:0]
		for _, i := range indexes {
			f.slots = append(f.slots, int32(lo)+i)
			if f.frames.tallies {
				p.items += frame.tally[lo+int(i)]
			}
		}
		p.accs.Grow(len(indexes))
		p.accs.Swap(p.slots, frame.accs, f.slots)
		f.out.Add(p)
	}
}
