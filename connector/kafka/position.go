package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// A place is a partition of a topic.
type place struct {
	Topic     string
	Partition int32
}

func (p place) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Partition) }

// A position says where reading goes on in a partition. It is stored in snapshots.
type position struct {
	At place
	// TopicID tells the topic from an earlier one of its name.
	TopicID [16]byte
	// Offset is the next to read, and End the first not to.
	Offset, End int64
	// LeaderEpoch is that of the last record read, or -1. It shows whether the log has since been cut back.
	LeaderEpoch int32
}

// listFirst returns where the source begins, and where a bounded one ends.
func listFirst(ctx context.Context, r *reader) (map[string]position, error) {
	r.survey.firstOnce.Do(func() { r.survey.first, r.survey.firstErr = r.survey.firstPositions(ctx) })
	return r.survey.first, r.survey.firstErr
}

// listLater returns the oldest positions of the partitions that the survey has found.
func listLater(_ context.Context, r *reader) (map[string]position, error) {
	positions := map[string]position{}
	if !r.untilEnd {
		for name, p := range r.survey.partitions() {
			positions[name] = p.oldest
		}
	}
	return positions, nil
}

func (s *survey) firstPositions(ctx context.Context) (map[string]position, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var starts, ends kadm.Offsets
	var err error
	if s.untilEnd {
		if ends, err = s.readableEnds(ctx); err != nil {
			return nil, fmt.Errorf("finding where to end: %w", err)
		}
	}
	if starts, err = s.starts(ctx); err != nil {
		return nil, fmt.Errorf("finding where to start: %w", err)
	}
	positions := map[string]position{}
	for name, p := range s.partitions() {
		pos := p.oldest
		if start, found := starts.Lookup(pos.At.Topic, pos.At.Partition); found && start.At >= 0 {
			pos.Offset = start.At
		}
		if s.untilEnd {
			pos.End = ends[pos.At.Topic][pos.At.Partition].At
		}
		positions[name] = pos
	}
	return positions, nil
}

// starts returns the offsets at which to begin, but none for a partition that is read from its oldest record.
func (s *survey) starts(ctx context.Context) (kadm.Offsets, error) {
	switch s.start.kind {
	case atCurrent:
		return s.readableEnds(ctx)
	case atTime:
		return offsetsOf(s.cluster.admin.ListOffsetsAfterMilli(ctx, max(s.start.at.UnixMilli(), 0), s.topics...))
	case atGroupOffsets:
		committed, err := s.cluster.admin.FetchOffsets(ctx, *s.group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil, nil
		}
		return committed.Offsets(), errors.Join(err, committed.Error())
	default:
		return nil, nil
	}
}

// readableEnds returns the offsets up to which the partitions can be read now.
func (s *survey) readableEnds(ctx context.Context) (kadm.Offsets, error) {
	if s.uncommitted {
		return offsetsOf(s.cluster.admin.ListEndOffsets(ctx, s.topics...))
	}
	return offsetsOf(s.cluster.admin.ListCommittedOffsets(ctx, s.topics...))
}

func offsetsOf(listed kadm.ListedOffsets, err error) (kadm.Offsets, error) {
	return listed.Offsets(), errors.Join(err, listed.Error())
}

func oldestPosition(topic kadm.TopicDetail, start kadm.ListedOffset) position {
	return position{At: place{topic.Topic, start.Partition}, TopicID: topic.ID, Offset: start.Offset, End: math.MaxInt64, LeaderEpoch: -1}
}
