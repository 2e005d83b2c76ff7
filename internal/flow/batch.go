// Package flow is the contract between the typed Core API and the executor,
// which knows no item types: batches, signals, the graph and a processor's host.
package flow

import (
	"math"
	"reflect"
	"strconv"
	"sync/atomic"
)

// Event times are Unix milliseconds within ±MaxTime, which leaves room to add
// any duration to one without overflow.
const (
	MaxTime     = 1 << 61
	NoWatermark = math.MinInt64
)

// A Partition is an ordered part of a source's input, such as a file or a topic's partition.
// Its address is its identity.
type Partition struct {
	Name string
	// Way tells apart partitions of one name that have been merged.
	Way       string
	serial    uint64
	watermark *atomic.Int64
}

var partitionSerials atomic.Uint64

// NewPartition returns a partition that has no watermark yet.
func NewPartition(name string) *Partition {
	p := &Partition{Name: name, serial: partitionSerials.Add(1), watermark: new(atomic.Int64)}
	p.watermark.Store(NoWatermark)
	return p
}

// Alias returns a second identity for the same part of the input, as it leaves a merge that it entered by the given input.
func (p *Partition) Alias(input int) *Partition {
	return &Partition{p.Name, strconv.Itoa(input) + ":" + p.Way, partitionSerials.Add(1), p.watermark}
}

// Serial stands for the partition's identity on its way to another process. It is never 0.
func (p *Partition) Serial() uint64 { return p.serial }

// Watermark tells the partition's source how far event time has got in it.
func (p *Partition) Watermark() int64 { return p.watermark.Load() }

// SetWatermark is called by the stage that assigns timestamps.
func (p *Partition) SetWatermark(at int64) { p.watermark.Store(at) }

// Stamps are what the engine knows about a batch's items. Each slice is nil or has one value per item.
type Stamps struct {
	// Times are event times in Unix milliseconds.
	Times []int64
	// Positions are the items' places in Partition, such as byte offsets.
	Positions []int64
	// Partition is where the items came from, or nil.
	Partition *Partition
	// Behind is set if some items were older than their partition's watermark
	// when they were read. Watermark then holds that watermark.
	Behind    bool
	Watermark int64
}

// LateBefore returns the watermark by which to judge the items, given the processor's own.
// Judging by the partition's makes lateness independent of batching and thread timing.
func (s Stamps) LateBefore(watermark int64) int64 {
	if s.Behind {
		return max(watermark, s.Watermark)
	}
	return watermark
}

// Range returns the stamps of items lo to hi-1. It shares their memory.
func (s Stamps) Range(lo, hi int) Stamps {
	if s.Times != nil {
		s.Times = s.Times[lo:hi]
	}
	if s.Positions != nil {
		s.Positions = s.Positions[lo:hi]
	}
	return s
}

// A StampBuffer collects copies of stamps in memory that it reuses.
type StampBuffer struct {
	Stamps
	times, positions []int64
}

// Restart empties the buffer, to collect stamps like the given ones.
func (b *StampBuffer) Restart(like Stamps) {
	b.Stamps = like
	b.Times, b.Positions = nil, nil
	b.times, b.positions = b.times[:0], b.positions[:0]
}

// Accepts reports whether s can be appended to the buffer, which must not be empty.
func (b *StampBuffer) Accepts(s Stamps) bool {
	return b.Partition == s.Partition && b.Behind == s.Behind && b.Watermark == s.Watermark &&
		(b.Times == nil) == (s.Times == nil) && (b.Positions == nil) == (s.Positions == nil)
}

// Append adds the stamps of the selected items.
func (b *StampBuffer) Append(s Stamps, sel Selection) {
	if s.Times != nil {
		b.times = Append(b.times, s.Times, sel)
		b.Times = b.times
	}
	if s.Positions != nil {
		b.positions = Append(b.positions, s.Positions, sel)
		b.Positions = b.positions
	}
}

// Pick returns the stamps of the items at the given indexes. They are valid until the next call.
func (b *StampBuffer) Pick(s Stamps, indexes []int32) Stamps {
	b.Restart(s)
	b.Append(s, At(indexes))
	return b.Stamps
}

// Items is a slice whose element type is hidden. Its one implementation is [*Slice].
type Items interface {
	Len() int
	// Type returns the type of an item.
	Type() reflect.Type
	// New returns an empty slice of the same type.
	New() Items
	// Append copies the selected items of from.
	Append(from Items, sel Selection)
	// Reset empties the slice, lets go of what its items point to and keeps its memory.
	Reset()
}

// A Slice is the typed form of [Items].
type Slice[T any] struct{ Items []T }

// Len implements [Items].
func (s *Slice[T]) Len() int { return len(s.Items) }

// Type implements [Items].
func (s *Slice[T]) Type() reflect.Type { return reflect.TypeFor[T]() }

// Item returns one item, for showing it.
func (s *Slice[T]) Item(i int) any { return s.Items[i] }

// New implements [Items].
func (s *Slice[T]) New() Items { return &Slice[T]{} }

// Append implements [Items].
func (s *Slice[T]) Append(from Items, sel Selection) {
	s.Items = Append(s.Items, from.(*Slice[T]).Items, sel)
}

// Reset implements [Items].
func (s *Slice[T]) Reset() {
	clear(s.Items)
	s.Items = s.Items[:0]
}
