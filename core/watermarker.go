package core

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A watermarker keeps a watermark per partition and emits the least of them.
type watermarker[T any] struct {
	policy EventTimePolicy
	lag    int64
	ports  *Ports
	out    *Emitter[T]

	lanes     map[*flow.Partition]*lane
	restored  map[string]int64 // the watermarks that partitions start from
	reopened  bool             // the source has had items since the restore, so it has opened what it had
	completed bool
	known     bool   // every source has opened its first partitions
	slowest   *lane  // the lane that set the last watermark
	highest   int64  // the greatest watermark of any lane so far
	horizon   int64  // the greatest event time so far, or explicit watermark
	sent      Signal // the last watermark

	// While all lanes are idle, event time runs on from idleFrom, where it stood at quietSince.
	idleFrom   int64
	silence    flow.Silence
	quietSince time.Duration
}

type lane struct {
	partition  *flow.Partition
	watermark  int64
	shown      int64         // watermark, as of risen
	risen      time.Duration // by the host's clock
	explicit   bool
	idle       bool
	quiet      bool // found caught up since its last item, first at quietSince
	quietSince time.Duration
}

func (w *watermarker[T]) Open(ports *Ports) error {
	w.ports, w.out = ports, ports.Emitter(Output[T](0))
	ports.Receive(Input[T](0), w.receive)
	return nil
}

func (w *watermarker[T]) receive(b Batch[T]) error {
	if b.Times == nil {
		return errors.New("the source added items with no event time")
	}
	l := w.lanes[b.Partition]
	if l == nil {
		if !w.known { // bounded input, which has no late items
			w.horizon = max(w.horizon, slices.Max(b.Times))
			w.out.Emit(b.Items, b.Stamps)
			return flow.CheckTimes(b.Times)
		}
		l = w.open(b.Partition)
	}
	w.reopened = true
	w.stir(l)
	if err := w.emit(b, l); err != nil {
		return err
	}
	w.moved(b.Partition, l)
	return nil
}

// emit passes a batch on and advances the lane item by item. It cuts the batch
// wherever an item is behind the lane's watermark, so that the piece can say so.
func (w *watermarker[T]) emit(b Batch[T], l *lane) error {
	lag := w.lag
	if l.explicit {
		lag, w.horizon = 2*flow.MaxTime, max(w.horizon, slices.Max(b.Times))
	}
	piece, start := b.Stamps, 0
	piece.Behind, piece.Watermark = false, 0
	for i := 0; ; i++ {
		var passed int
		passed, l.watermark = advance(b.Times[i:], l.watermark, lag)
		if i += passed; i == len(b.Times) {
			break
		}
		if err := flow.CheckTimes(b.Times[i : i+1]); err != nil {
			return err
		}
		if !piece.Behind || piece.Watermark != l.watermark {
			w.out.Emit(b.Items[start:i], piece.Range(start, i))
			start, piece.Behind, piece.Watermark = i, true, l.watermark
		}
	}
	w.out.Emit(b.Items[start:], piece.Range(start, len(b.Times)))
	return nil
}

// advance moves a watermark over times, up to the first that is behind it or out of range.
func advance(times []int64, watermark, lag int64) (passed int, _ int64) {
	for i, t := range times {
		if t < watermark || t > flow.MaxTime {
			return i, watermark
		}
		watermark = max(watermark, t-lag)
	}
	return len(times), watermark
}

// laneStart is the watermark of a lane that has had no item.
const laneStart = -flow.MaxTime

func (w *watermarker[T]) open(partition *flow.Partition) *lane {
	l := &lane{watermark: laneStart}
	if at, saved := w.restored[nameOf(partition)]; saved {
		l.watermark, w.highest = at, max(w.highest, at)
	}
	l.partition, l.shown, l.risen = partition, l.watermark, w.ports.host.Clock()
	w.lanes[partition] = l
	if w.slowest == nil || w.slowest.watermark > l.watermark {
		w.publish()
	}
	return l
}

// stir notes that a lane is not silent. Consumers learn that before they get its items.
func (w *watermarker[T]) stir(l *lane) {
	l.quiet = false
	if l.idle {
		l.idle = false
		w.publish()
	}
}

func (w *watermarker[T]) moved(partition *flow.Partition, l *lane) {
	if l.watermark == laneStart {
		return
	}
	if partition != nil {
		partition.SetWatermark(l.watermark)
	}
	w.highest, w.horizon = max(w.highest, l.watermark), max(w.horizon, l.watermark)
	if !l.explicit {
		w.horizon = max(w.horizon, l.watermark+w.lag)
	}
	if l.watermark > l.shown {
		l.shown, l.risen = l.watermark, w.ports.host.Clock()
	}
	if l == w.slowest {
		w.publish()
	} else {
		w.showHoldback()
	}
}

func (w *watermarker[T]) showHoldback() {
	h := flow.Holdback{Lead: w.highest}
	if l := w.slowest; l != nil {
		h.Partition, h.Watermark, h.Moved = l.partition, l.watermark, l.risen
	}
	w.ports.host.ShowHoldback(h)
}

func (w *watermarker[T]) OnSignal(_ int, s Signal) error {
	l := w.lanes[s.Partition]
	switch {
	case s.IsWatermark():
		w.known = true
		w.publish()
	case s.Kind == flow.PartitionOpened:
		w.open(s.Partition)
	case s.Kind == flow.PartitionClosed:
		delete(w.lanes, s.Partition)
		delete(w.restored, nameOf(s.Partition))
		w.publish()
	case s.Kind == flow.PartitionWatermark && l != nil:
		l.explicit = true
		if at := min(s.Time, flow.MaxTime); at > l.watermark {
			w.stir(l)
			l.watermark = at
			w.moved(s.Partition, l)
		}
	case s.Kind == flow.PartitionLevel && l != nil:
		l.watermark = max(l.watermark, w.highest)
		w.moved(s.Partition, l)
	case s.Kind == flow.PartitionCaughtUp && l != nil:
		w.caughtUp(l, s.Clock)
	case s.Partition == nil:
		w.ports.Forward(s)
	}
	return nil
}

func (w *watermarker[T]) caughtUp(l *lane, at time.Duration) {
	switch {
	case !l.quiet:
		l.quiet, l.quietSince = true, at
	case !l.idle && w.policy.IdleAfter > 0 && at-l.quietSince >= w.policy.IdleAfter:
		l.idle = true
		w.quietSince = l.quietSince
		w.publish()
	}
}

// publish sends the least watermark of the active lanes or, with none, the greatest of all.
func (w *watermarker[T]) publish() {
	if !w.known {
		return
	}
	w.slowest = nil
	for _, l := range w.lanes {
		if !l.idle && (w.slowest == nil || l.watermark < w.slowest.watermark) {
			w.slowest = l
		}
	}
	w.showHoldback()
	switch {
	case w.slowest == nil && w.sent.Kind != flow.Idle:
		w.send(flow.Idle, w.highest)
		if w.policy.AdvanceWhenIdle && len(w.lanes) > 0 && w.highest > laneStart {
			w.idleFrom = w.sent.Time
			w.silence.Break()
			w.ports.Wake()
		}
	case w.slowest == nil:
	case w.slowest.watermark == laneStart:
		w.send(flow.Watermark, flow.PartitionsKnown)
	default:
		w.send(flow.Watermark, w.slowest.watermark)
	}
}

// Prepare hands the greatest event time on to the consumers, whose snapshots then hold it.
func (w *watermarker[T]) Prepare() error {
	if w.horizon != flow.NoWatermark {
		w.ports.Forward(Signal{Kind: flow.Horizon, Time: w.horizon})
	}
	return nil
}

func (w *watermarker[T]) OnWake() error {
	if w.sent.Kind == flow.Idle {
		w.send(flow.Idle, w.idleFrom+(w.ports.host.Clock()-w.quietSince).Milliseconds())
		w.ports.WakeAfter(w.silence.UntilTick())
	}
	return nil
}

func (w *watermarker[T]) send(kind flow.SignalKind, at int64) {
	if next := (Signal{Kind: kind, Time: max(at, w.sent.Time)}); next != w.sent {
		w.sent = next
		w.ports.Forward(next)
	}
}

func nameOf(partition *flow.Partition) string {
	if partition == nil {
		return ""
	}
	return partition.Way + "/" + partition.Name
}

// savedWatermarks are a processor's watermarks by partition.
type savedWatermarks struct {
	Open map[string]int64
	// Unopened were restored and not opened since. Most belong to other processors, but a source may not have got to some.
	Unopened map[string]int64
}

// Save keeps each partition's watermark, so that the same items are late after a restart.
func (w *watermarker[T]) Save(to *StateWriter) error {
	saved := savedWatermarks{Open: map[string]int64{}}
	for partition, l := range w.lanes {
		keepLeast(saved.Open, nameOf(partition), l.watermark)
	}
	if !w.reopened {
		saved.Unopened = w.restored
	}
	if !w.completed {
		to.Put("watermarks", saved)
	}
	return nil
}

// Restore goes by the partitions' names. Where processors have partitions of one name, such
// as "", each takes its own; but after a change of parallelism, all take the least.
func (w *watermarker[T]) Restore(from *StateReader) error {
	r := (*state.Reader)(from)
	all, err := r.All[savedWatermarks]("watermarks")
	unopened, open, own := map[string]int64{}, map[string]int64{}, map[string]int64(nil)
	for _, saved := range all {
		for name, at := range saved.Value.Unopened {
			keepLeast(unopened, name, at)
		}
		for name, at := range saved.Value.Open {
			keepLeast(open, name, at)
		}
		if r.SameParallelism() && saved.Share == w.ports.Context.GlobalIndex {
			own = saved.Value.Open
		}
	}
	w.restored = unopened
	maps.Copy(w.restored, open)
	maps.Copy(w.restored, own)
	return err
}

func keepLeast(watermarks map[string]int64, name string, at int64) {
	if least, seen := watermarks[name]; !seen || at < least {
		watermarks[name] = at
	}
}

func (w *watermarker[T]) Complete() error {
	w.completed = true
	return nil
}
