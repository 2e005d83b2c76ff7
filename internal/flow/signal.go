package flow

import (
	"fmt"
	"time"
)

// A Signal travels among the items of a flow and keeps its place in their order.
type Signal struct {
	Kind SignalKind
	// Partition is the subject of the kinds that are named Partition.
	Partition *Partition
	// Time is the value of a watermark.
	Time int64
	// Clock is when a partition was found to be caught up, by the source's clock.
	Clock time.Duration
}

// SignalKind says what a signal means.
type SignalKind uint8

const (
	// Watermark says that event time has reached Time.
	Watermark SignalKind = iota + 1
	// Idle is a Watermark whose sender holds nobody back until its next Watermark.
	Idle
	// Horizon reaches a processor as its input ends. Time is the greatest event time that the input had.
	Horizon
	// TurnEnd follows all that came of one dealt batch.
	TurnEnd
	// PartitionOpened comes before a partition's items.
	PartitionOpened
	// PartitionWatermark is a source's own statement of a partition's watermark.
	PartitionWatermark
	// PartitionCaughtUp says that a partition had nothing to read.
	PartitionCaughtUp
	// PartitionLevel says that a partition has had all that was written before the items of the others so far.
	PartitionLevel
	// PartitionClosed comes after a partition's items.
	PartitionClosed
)

// PartitionsKnown is the watermark with which a source says that it has opened its first partitions.
// A stage that has received it from all its inputs knows every partition that can hold time back.
const PartitionsKnown = NoWatermark + 1

// IsWatermark reports whether the signal is a Watermark or an Idle.
func (s Signal) IsWatermark() bool { return s.Kind == Watermark || s.Kind == Idle }

// CheckTimes returns an error if an event time is out of range.
func CheckTimes(times []int64) error {
	for _, t := range times {
		if t < -MaxTime || t > MaxTime {
			return fmt.Errorf("an event time is %d ms from 1970, beyond the limit of ±2^61", t)
		}
	}
	return nil
}
