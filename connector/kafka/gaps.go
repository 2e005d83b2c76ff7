package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/core"
)

// explain says why a partition cannot be fetched. It returns nil if the partition can go on.
func (r *reader) explain(ctx context.Context, pos *position, cause error) error {
	if _, lost := errors.AsType[*kgo.ErrDataLoss](cause); lost {
		return cutBack(pos)
	}
	if !errors.Is(cause, kerr.OffsetOutOfRange) {
		return fmt.Errorf("fetching from offset %d: %w", pos.Offset, cause)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	starts, err := offsetsOf(r.survey.cluster.admin.ListStartOffsets(ctx, pos.At.Topic))
	if err != nil {
		return errors.Join(cause, err)
	}
	start := starts[pos.At.Topic][pos.At.Partition].At
	if start <= pos.Offset {
		return cutBack(pos)
	}
	r.drop(pos.At) // to be assigned again
	return r.skip(pos, start)
}

// skip moves pos past offsets that have been deleted, if that is allowed.
func (r *reader) skip(pos *position, to int64) error {
	if to = min(to, pos.End); !r.skipDeleted {
		return hopeless("offsets %d to %d were deleted, by the topic's retention or by hand, before the job had read them; "+
			"SkipDeleted goes on without them", pos.Offset, to-1)
	}
	r.logger.Warn("records were deleted before they were read", "partition", pos.At.String(), "from", pos.Offset, "to", to-1)
	pos.Offset, pos.LeaderEpoch = to, -1
	return nil
}

func cutBack(pos *position) error {
	return fmt.Errorf("the log no longer reaches offset %d, up to which the job has read: the brokers have lost records", pos.Offset)
}

// hopeless returns an error that suspends the job at once, since no retry would help.
func hopeless(format string, args ...any) error {
	return &core.MismatchError{Err: fmt.Errorf(format, args...)}
}
