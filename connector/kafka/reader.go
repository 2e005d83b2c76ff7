package kafka

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/core"
)

// A reader fetches the partitions of one processor. It takes the next fetch from its client
// only when it has handed out the last, so it holds at most two.
type reader struct {
	reading
	survey *survey
	group  *groupOffsets // nil without a group
	client *kgo.Client
	logger *slog.Logger
	spawn  func(func(context.Context) error)

	queues     map[place]*queue
	queued     int                             // records in all queues
	unassigned map[string]map[int32]kgo.Offset // gathered, since each assignment interrupts the client's fetches
}

// A queue is what has been fetched of a partition.
type queue struct {
	records    []*kgo.Record
	err        error // comes after the records
	start, end int64 // of the log, as the last fetch gave them
	stall      stall
}

// A progress says how far a partition has been read.
type progress int

const (
	behind progress = iota
	caughtUp
	ended
)

// shared is what a source's processors on a member have in common.
type shared struct {
	survey *survey
	group  *groupOffsets
}

type sharedKey struct{ stage string }

func (r reading) newReader(ctx core.Context) (*reader, error) {
	common, err := ctx.Once(sharedKey{ctx.StageName}, func(member core.Context) (s shared, err error) {
		c, err := clusterOf(member, r.connection)
		if err != nil {
			return s, err
		}
		if group := r.groupOf(ctx); group != "" {
			s.group = startGroupOffsets(member, c, group)
		}
		s.survey, err = startSurvey(member, c, r)
		return s, err
	})
	if err != nil {
		return nil, err
	}
	client, err := common.survey.cluster.dial(
		kgo.FetchIsolationLevel(r.isolation()), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.KeepControlRecords(), // so that positions pass the ends of transactions
	)
	if err != nil {
		return nil, err
	}
	ctx.Defer(func() error { client.Close(); return nil })
	return &reader{
		reading: r, survey: common.survey, group: common.group, client: client, logger: ctx.Logger,
		spawn: ctx.Go, queues: map[place]*queue{},
	}, nil
}

// next returns the records of a partition that are ready, and moves pos past them.
func (r *reader) next(ctx context.Context, name string, pos *position) ([]*kgo.Record, progress, error) {
	if pos.Offset >= pos.End || !slices.Contains(r.topics, pos.At.Topic) { // the latter is from another program's snapshot
		r.drop(pos.At)
		return nil, ended, nil
	}
	seen, known := r.survey.partitions()[name]
	if known && seen.oldest.TopicID != pos.TopicID {
		return nil, behind, hopeless("topic %q has been deleted and created again since the job began to read it", pos.At.Topic)
	}
	q := r.queues[pos.At]
	if q == nil {
		r.assign(pos)
		return nil, behind, nil
	}
	if r.queued == 0 && q.err == nil {
		if err := r.poll(); err != nil {
			return nil, behind, err
		}
	}
	switch {
	case len(q.records) > 0:
		q.stall = stall{}
		records, err := r.take(q, pos)
		return records, behind, err
	case q.err != nil:
		return nil, behind, r.explain(ctx, pos, q.err)
	case !seen.fresh():
		return nil, behind, nil
	case pos.Offset < max(seen.end, q.end):
		r.passHoles(&q.stall, pos)
		return nil, behind, nil
	default:
		return nil, caughtUp, nil
	}
}

func (r *reader) assign(pos *position) {
	r.queues[pos.At] = &queue{}
	if r.unassigned == nil {
		r.unassigned = map[string]map[int32]kgo.Offset{}
	}
	if r.unassigned[pos.At.Topic] == nil {
		r.unassigned[pos.At.Topic] = map[int32]kgo.Offset{}
	}
	r.unassigned[pos.At.Topic][pos.At.Partition] = kgo.NewOffset().At(pos.Offset).WithEpoch(pos.LeaderEpoch)
}

func (r *reader) drop(at place) {
	if q := r.queues[at]; q != nil {
		r.queued -= len(q.records)
		delete(r.queues, at)
		delete(r.unassigned[at.Topic], at.Partition)
		r.client.RemoveConsumePartitions(map[string][]int32{at.Topic: {at.Partition}})
	}
}

// poll queues what the client has fetched, without waiting.
func (r *reader) poll() (err error) {
	if r.unassigned != nil {
		r.client.AddConsumePartitions(r.unassigned)
		r.unassigned = nil
	}
	r.client.PollFetches(nil).EachPartition(func(p kgo.FetchTopicPartition) { //nolint:staticcheck // nil is franz-go's way to ask for that
		q := r.queues[place{p.Topic, p.Partition}]
		if q == nil {
			err = errors.Join(err, p.Err)
			return
		}
		if len(q.records) == 0 {
			q.records = p.Records
		} else {
			q.records = append(q.records, p.Records...)
		}
		r.queued += len(p.Records)
		q.err, q.start, q.end = errors.Join(q.err, p.Err), p.LogStartOffset, p.HighWatermark
	})
	return err
}

func (r *reader) take(q *queue, pos *position) ([]*kgo.Record, error) {
	// The client moves an offset that is out of range in silence, if it has to look the partition up first.
	switch first := q.records[0].Offset; {
	case first < pos.Offset:
		return nil, cutBack(pos)
	case first > pos.Offset && q.start > pos.Offset:
		if err := r.skip(pos, min(q.start, first)); err != nil {
			return nil, err
		}
	}
	n := min(len(q.records), recordsPerFill)
	records := q.records[:n]
	if q.records, r.queued = q.records[n:], r.queued-n; len(q.records) == 0 {
		q.records = nil
	}
	last := records[n-1]
	pos.Offset, pos.LeaderEpoch = min(last.Offset+1, pos.End), last.LeaderEpoch
	for len(records) > 0 && records[len(records)-1].Offset >= pos.End {
		records = records[:len(records)-1]
	}
	return records, nil
}
