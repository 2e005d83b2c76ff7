package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

// Read returns a source of the records of topics, through the data connection of that name.
//
// It reads committed records from the oldest on, with a processor per core. Each partition has an order
// and a watermark of its own, and the records' timestamps are the native ones. Offsets are kept in the
// job's snapshots. A record that cannot be decoded fails the job, unless the stage has dead letters.
func Read[K, V any](connection string, key Codec[K], value Codec[V], topics ...string) Source[Record[K, V]] {
	return newSource(connection, topics, recordDecoder(key, value), errors.Join(key.checkDecodes(), value.checkDecodes()))
}

// ReadValues is [Read] for the values alone. It passes over tombstones.
func ReadValues[V any](connection string, value Codec[V], topics ...string) Source[V] {
	return newSource(connection, topics, valueDecoder(value), value.checkDecodes())
}

// A Source reads items of T from topics. See [Read].
type Source[T any] struct {
	reading
	decode decoder[T]
	err    error
}

// reading is what a source's user has chosen.
type reading struct {
	connection string
	topics     []string
	start      Start
	group      *string // nil for the default

	untilEnd, uncommitted, skipDeleted bool
}

func newSource[T any](connection string, topics []string, decode decoder[T], err error) Source[T] {
	topics = slices.Compact(slices.Sorted(slices.Values(topics)))
	return Source[T]{reading{connection: connection, topics: topics}, decode, errors.Join(err, checkTopics(topics...))}
}

// A Start says where a source begins. The zero value is [Oldest].
type Start struct {
	kind startKind
	at   time.Time
}

type startKind int

const (
	atOldest startKind = iota
	atCurrent
	atTime
	atGroupOffsets
)

// Oldest reads all that the topics still have.
func Oldest() Start { return Start{} }

// Current reads what is committed once the job has started.
func Current() Start { return Start{kind: atCurrent} }

// Since reads each partition from its first record whose timestamp is t or later.
func Since(t time.Time) Start { return Start{atTime, t} }

// GroupOffsets goes on from the offsets of the [Source.Group], and from the oldest record where that has none.
func GroupOffsets() Start { return Start{kind: atGroupOffsets} }

// From sets where the source begins. That is fixed when the job first starts, and a restart
// ignores it. Partitions that are added later are read from their oldest records.
func (s Source[T]) From(start Start) Source[T] {
	s.start = start
	return s
}

// UntilEnd makes the source bounded. It reads what the topics had when the job first started.
func (s Source[T]) UntilEnd() Source[T] {
	s.untilEnd = true
	return s
}

// Group sets the consumer group to which offsets are committed after each snapshot, for lag monitors
// and [GroupOffsets]; "" means none. The source does not join the group, which must have no members.
// The default is "ramjet-" and the job's name in a job that keeps snapshots, and otherwise none.
func (s Source[T]) Group(name string) Source[T] {
	s.group = &name
	return s
}

// ReadUncommitted reads the records of open and aborted transactions too.
func (s Source[T]) ReadUncommitted() Source[T] {
	s.uncommitted = true
	return s
}

// SkipDeleted logs a warning and goes on where records were deleted before they were read. That otherwise fails the job.
func (s Source[T]) SkipDeleted() Source[T] {
	s.skipDeleted = true
	return s
}

// SourceVertex implements [core.Source].
func (s Source[T]) SourceVertex() core.SourceVertex[T] {
	name := fmt.Sprintf("kafka(%s)", strings.Join(s.topics, ","))
	v := source.TimestampedStream(name, s.newReader).
		Partitions(listLater, s.fill).FirstListing(listFirst).Committed(acknowledge).
		Distributed(1).SourceVertex()
	v.Bounded, v.Err = s.untilEnd, errors.Join(v.Err, s.err)
	v.PerCore = func(core.SourcePlan) bool { return true }
	v.Permissions = []access.Permission{access.Connection(s.connection)}
	if s.start.kind == atGroupOffsets && (s.group == nil || *s.group == "") {
		v.Err = errors.Join(v.Err, errors.New("GroupOffsets needs a Group"))
	}
	return v
}

// recordsPerFill is the most records that one fill takes from a partition.
const recordsPerFill = 1024

func (s Source[T]) fill(ctx context.Context, r *reader, name string, pos *position, buf *source.TimestampedBuffer[T]) error {
	records, state, err := r.next(ctx, name, pos)
	if err != nil {
		return err
	}
	var item T
	for _, record := range records {
		if record.Attrs.IsControl() {
			continue
		}
		if ok, err := s.decode(record, &item); ok {
			buf.AddFrom(record.Offset, item, record.Timestamp.UnixMilli())
		} else if err != nil {
			buf.Reject(record.Offset, string(record.Value), fmt.Errorf("offset %d: %w", record.Offset, err))
		}
	}
	switch state {
	case ended:
		buf.Close()
	case behind:
		buf.Behind()
	}
	return nil
}

func (r reading) isolation() kgo.IsolationLevel {
	if r.uncommitted {
		return kgo.ReadUncommitted()
	}
	return kgo.ReadCommitted()
}

func (r reading) groupOf(ctx core.Context) string {
	switch {
	case r.group != nil:
		return *r.group
	case ctx.Snapshots:
		return "ramjet-" + ctx.JobName
	default:
		return ""
	}
}
