package core

import (
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// An Outbox takes what one call of a source processor's Fill has read, and is
// the helper that gives a source correct watermarks. It is not safe for
// concurrent use.
//
// A source's input has one or more partitions, each with an order and a
// watermark of its own. Event time is the least watermark of the partitions
// that are open and not idle. A processor that reads several should Open them
// all before it adds items of any. The partition "" is for those that read one.
//
// A partition's watermark trails its greatest event time by the allowed lag,
// unless the processor states it with Watermark.
type Outbox[T any] struct {
	// Add and AddAt each fill a buffer; cut moves what is new in them to entries.
	plain, stamped       []T
	times                []int64
	plainCut, stampedCut int
	stampedIn            *sourcePartition

	openings []Signal // sent before entries, so that no partition is overtaken within a call
	entries  []outboxEntry[T]

	partitions   map[string]*sourcePartition
	last         *sourcePartition
	unnamed      *flow.Partition
	unnamedUsed  bool
	takesRejects bool
	behind       bool

	_ flow.Gap
}

type sourcePartition struct {
	*flow.Partition
	explicit bool // the processor states the watermark
}

// An outboxEntry is a batch, a signal or a rejected record.
type outboxEntry[T any] struct {
	batch    Batch[T]
	signal   Signal
	rejected *rejection
}

type rejection struct {
	batch Batch[string]
	cause error
}

func (o *Outbox[T]) init(takesRejects bool) {
	o.unnamed = flow.NewPartition("")
	o.partitions = map[string]*sourcePartition{"": {Partition: o.unnamed}}
	o.takesRejects = takesRejects
}

// Add adds an item with no event time to the partition "".
func (o *Outbox[T]) Add(item T) { o.plain = append(o.plain, item) }

// AddAt adds an item with its event time. It is fastest when a partition's items are added together.
func (o *Outbox[T]) AddAt(partition string, item T, at time.Time) {
	if o.stampedIn == nil || o.stampedIn.Name != partition {
		o.cut()
		o.stampedIn = o.partition(partition)
	}
	o.stamped = append(o.stamped, item)
	o.times = append(o.times, at.UnixMilli())
}

// AddBatch adds items without copying them, with the batch's Times and Positions if it has any.
// The processor may reuse the slices in its next call of Fill.
func (o *Outbox[T]) AddBatch(partition string, b Batch[T]) {
	if len(b.Items) > 0 {
		o.cut()
		b.Stamps = Stamps{Times: b.Times, Positions: b.Positions, Partition: o.partition(partition).Partition}
		o.entries = append(o.entries, outboxEntry[T]{batch: b})
	}
}

// Reject makes a dead letter of a record that cannot be read. If the stage
// does not take dead letters it returns cause, which Fill should return.
func (o *Outbox[T]) Reject(partition string, position int64, record string, cause error) error {
	if !o.takesRejects {
		return cause
	}
	o.cut()
	stamps := Stamps{Partition: o.partition(partition).Partition, Positions: []int64{position}}
	o.entries = append(o.entries, outboxEntry[T]{rejected: &rejection{Batch[string]{[]string{record}, stamps}, cause}})
	return nil
}

// Open has partitions hold event time back from now on; adding to one opens it too.
// With no arguments it says that the processor has nothing to read at present.
func (o *Outbox[T]) Open(partitions ...string) {
	for _, name := range partitions {
		o.partition(name)
	}
	o.closeUnusedUnnamed()
}

// Watermark says that the partition has no more items before at. From the
// first such call on, the partition's watermark moves only in this way.
func (o *Outbox[T]) Watermark(partition string, at time.Time) {
	if p := o.partition(partition); !p.explicit {
		p.explicit = true
		o.openings = append(o.openings, Signal{Kind: flow.PartitionWatermark, Partition: p.Partition, Time: flow.NoWatermark})
	}
	o.addSignal(flow.PartitionWatermark, partition, at.UnixMilli())
}

// CaughtUp says that the partition has nothing to read at present. A partition
// becomes idle only on this evidence, or when a call of Fill adds nothing at all; but see Behind.
func (o *Outbox[T]) CaughtUp(partition string) { o.addSignal(flow.PartitionCaughtUp, partition, 0) }

// Behind says that there may be input which has not reached the processor yet, so that
// this call of Fill makes no partition idle but those that it has said are caught up.
func (o *Outbox[T]) Behind() { o.behind = true }

// Level says that the partition has had all that was written before the items that the processor has
// added so far. It then holds none of the processor's others back, as it takes on their greatest watermark.
func (o *Outbox[T]) Level(partition string) { o.addSignal(flow.PartitionLevel, partition, 0) }

// Close says that the partition has ended.
func (o *Outbox[T]) Close(partition string) {
	o.addSignal(flow.PartitionClosed, partition, 0)
	delete(o.partitions, partition)
	o.last, o.stampedIn = nil, nil
}

// Progress returns the watermark that the partition has reached, in Unix
// milliseconds, or math.MinInt64. Reading the partition with the least
// progress first keeps the fewest windows open. It stays math.MinInt64 if the timestamps
// are set on another member, as they may be behind a keyed stage.
func (o *Outbox[T]) Progress(partition string) int64 { return o.partition(partition).Watermark() }

func (o *Outbox[T]) addSignal(kind flow.SignalKind, partition string, at int64) {
	o.cut()
	o.entries = append(o.entries, outboxEntry[T]{signal: Signal{Kind: kind, Partition: o.partition(partition).Partition, Time: at}})
}

// partition returns the named partition, which it opens if need be.
func (o *Outbox[T]) partition(name string) *sourcePartition {
	if o.last != nil && o.last.Name == name {
		return o.last
	}
	p, open := o.partitions[name]
	if !open {
		p = &sourcePartition{Partition: flow.NewPartition(name)}
		o.partitions[name] = p
		o.openings = append(o.openings, Signal{Kind: flow.PartitionOpened, Partition: p.Partition})
	}
	if name == "" {
		o.unnamedUsed = true
	} else if !open {
		o.closeUnusedUnnamed()
	}
	o.last = p
	return p
}

func (o *Outbox[T]) closeUnusedUnnamed() {
	if !o.unnamedUsed && len(o.plain) == 0 {
		o.Close("")
	}
}

func (o *Outbox[T]) cut() {
	if items := o.plain[o.plainCut:]; len(items) > 0 {
		o.plainCut = len(o.plain)
		o.entries = append(o.entries, outboxEntry[T]{batch: Batch[T]{items, Stamps{Partition: o.partition("").Partition}}})
	}
	if items := o.stamped[o.stampedCut:]; len(items) > 0 {
		stamps := Stamps{Times: o.times[o.stampedCut:], Partition: o.stampedIn.Partition}
		o.stampedCut = len(o.stamped)
		o.entries = append(o.entries, outboxEntry[T]{batch: Batch[T]{items, stamps}})
	}
}

func (o *Outbox[T]) reset() {
	clear(o.entries)
	o.openings, o.entries = o.openings[:0], o.entries[:0]
	o.plain, o.stamped, o.times = o.plain[:0], o.stamped[:0], o.times[:0]
	o.plainCut, o.stampedCut, o.behind = 0, 0, false
}
