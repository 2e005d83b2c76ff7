package kafka

import (
	"context"
	"time"
)

// A position moves with the records that the client delivers, and the client is silent about the offsets that have
// none: those that were compacted away or aborted. If no record follows them, a bounded source would never end, and a
// partition never count as caught up. So a partition that is behind and gets nothing is probed for such offsets.

const (
	// The waits before the first probe. In an unbounded source, the usual cause is another's open transaction.
	boundedPatience   = time.Second
	unboundedPatience = 30 * time.Second
	longestPatience   = time.Minute
)

// A stall is a time in which a partition is behind, and no records come. Its zero value is none.
type stall struct {
	patience time.Duration
	probeAt  time.Time
	outcome  chan int64 // nil unless a probe is under way
}

// passHoles moves pos past offsets that are known to have nothing to read. It never waits.
func (r *reader) passHoles(s *stall, pos *position) {
	switch {
	case s.patience == 0:
		if s.patience = unboundedPatience; r.untilEnd {
			s.patience = boundedPatience
		}
		s.probeAt = time.Now().Add(s.patience)
	case s.outcome == nil && time.Now().After(s.probeAt):
		s.outcome = r.startProbe(pos.At, pos.Offset)
	case len(s.outcome) > 0:
		if next := min(<-s.outcome, pos.End); next > pos.Offset {
			pos.Offset, pos.LeaderEpoch = next, -1
			r.drop(pos.At) // to be assigned again, as the client may hold records from before a compaction
			return
		}
		patience := min(2*s.patience, longestPatience)
		*s = stall{patience: patience, probeAt: time.Now().Add(patience)}
	}
}

func (r *reader) startProbe(at place, offset int64) chan int64 {
	outcome := make(chan int64, 1)
	r.spawn(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		outcome <- endOfHole(offset, !r.uncommitted, func(committed bool) (peeked, error) {
			return r.survey.cluster.peek(ctx, at, offset, committed)
		})
		return nil
	})
	return outcome
}

// endOfHole returns the offset before which there is nothing to read, from the one that peek fetches at. It goes only by
// the batches that it is shown, so after an error or an empty answer that is the same offset. The client reports errors.
func endOfHole(offset int64, committed bool, peek func(committed bool) (peeked, error)) int64 {
	got, err := peek(committed)
	if err != nil {
		return offset
	}
	if end := got.firstRecordOrEnd(); end > offset || !committed || got.LastStableOffset <= offset {
		return end
	}
	all, err := peek(false) // the next batch may be one that an open transaction hides
	if err != nil {
		return offset
	}
	return min(all.firstRecordOrEnd(), got.LastStableOffset)
}
