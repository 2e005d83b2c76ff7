package source

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/shard"
)

// bridge moves a lane to the start of a run that does not follow on, if it may. Hazelcast reports no gap itself.
func (r *remoteJournalReader[T]) bridge(ctx context.Context, l *remoteLane, run hzclient.Events) error {
	switch cutBack := run.First < run.Asked.Sequence; {
	case cutBack && !r.spec.skipLost:
		return r.cutBack(l.Partition)
	case cutBack:
		r.ctx.Logger.Warn("the remote journal has been cut back, so events may have been lost", "partition", l.Partition)
	case run.First <= l.Next:
		return nil
	case l.loose:
	case r.spec.skipLost:
		r.skipped += uint64(run.First - l.Next)
	default:
		var positions []remotePosition
		for _, other := range r.lanes {
			if !other.loose {
				positions = append(positions, other.remotePosition)
			}
		}
		return r.checkNotLost(ctx, positions, run.First-l.Next)
	}
	l.Next = run.First
	return nil
}

// reportSkipped logs the sum for all lanes, unless it has done so within an interval.
func (r *remoteJournalReader[T]) reportSkipped(interval time.Duration) {
	if r.skipped > 0 && time.Since(r.reported) >= interval {
		logSkipped(r.ctx, r.skipped)
		r.skipped, r.reported = 0, time.Now()
	}
}

// checkNotLost returns an error unless the journal has all events from the positions on, and none is known to be lost.
func (r *remoteJournalReader[T]) checkNotLost(ctx context.Context, positions []remotePosition, known int64) error {
	ranges, err := r.journal.Ranges(ctx, flow.Map(nil, positions, func(p remotePosition) int { return p.Partition })...)
	if err != nil {
		return err
	}
	var lost int64
	for i, p := range positions {
		if p.Next > ranges[i].Newest+1 {
			return r.cutBack(p.Partition)
		}
		lost += max(ranges[i].Oldest-p.Next, 0)
	}
	if lost = max(lost, known); lost == 0 {
		return nil
	}
	return &core.MismatchError{Err: r.collection.Errorf("%w (in Hazelcast, the event journal's capacity, which its %d partitions share)",
		&shard.LostError{Events: uint64(lost)}, r.collection.Partitions())}
}

func (r *remoteJournalReader[T]) cutBack(partition int) error {
	return &core.MismatchError{Err: r.collection.Errorf("the journal of partition %d no longer reaches the events that have been read, "+
		"so an unknown number are lost; it has been cleared or destroyed, or has lost all its copies", partition)}
}
