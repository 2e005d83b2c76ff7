package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
)

// Write returns a sink of records for a topic, through the data connection of that name.
//
// It writes in transactions that commit with the job's snapshots, so a read-committed consumer sees each
// record exactly once. Keys choose partitions as in Java's client. In a job with a weaker guarantee it is [Sink.AtLeastOnce].
func Write[K, V any](connection string, key Codec[K], value Codec[V], topic string) Sink[Record[K, V]] {
	return newSink(connection, topic, recordEncoder(key, value), errors.Join(key.checkEncodes(), value.checkEncodes()))
}

// WriteValues is [Write] for records that have no key.
func WriteValues[V any](connection string, value Codec[V], topic string) Sink[V] {
	return newSink(connection, topic, valueEncoder(value), value.checkEncodes())
}

// A Sink writes items of T to a topic. See [Write].
type Sink[T any] struct {
	connection, topic string
	encode            encoder[T]
	timeout           time.Duration
	atLeastOnce       bool
	localParallelism  int
	err               error
}

// defaultTimeout is the longest that brokers allow unless their transaction.max.timeout.ms is changed.
const defaultTimeout = 15 * time.Minute

func newSink[T any](connection, topic string, encode encoder[T], err error) Sink[T] {
	return Sink[T]{connection: connection, topic: topic, encode: encode, timeout: defaultTimeout, err: errors.Join(err, checkTopics(topic))}
}

// TransactionTimeout sets the time from a transaction's first record until the broker aborts it. A job
// that is down for longer loses its last snapshot's records, and fails with a [*LossError]. The default
// is 15 minutes, and more needs a higher transaction.max.timeout.ms on the brokers.
func (s Sink[T]) TransactionTimeout(d time.Duration) Sink[T] {
	if s.timeout = d; d < time.Second || d.Milliseconds() > math.MaxInt32 {
		s.err = errors.Join(s.err, fmt.Errorf("the transaction timeout is %v; it must be from a second to 24 days", d))
	}
	return s
}

// AtLeastOnce writes without transactions. Records then appear at once, and a restart repeats some.
func (s Sink[T]) AtLeastOnce() Sink[T] {
	s.atLeastOnce = true
	return s
}

// LocalParallelism sets the number of processors on each member. The default is as many as keep the items' order.
func (s Sink[T]) LocalParallelism(n int) Sink[T] {
	if s.localParallelism = n; n < 1 {
		s.err = errors.Join(s.err, fmt.Errorf("the local parallelism is %d; it must be at least 1", n))
	}
	return s
}

// SinkVertex implements [core.Sink].
func (s Sink[T]) SinkVertex() core.SinkVertex[T] {
	v := sink.Transactional[T, prepared](fmt.Sprintf("to-kafka(%s)", s.topic), s.open).SinkVertex()
	v.LocalParallelism, v.Err = s.localParallelism, s.err
	v.Transactional = !s.atLeastOnce
	v.Permissions = []access.Permission{access.Connection(s.connection)}
	return v
}

func (s Sink[T]) open(ctx core.Context) (*writer[T], error) {
	c, err := clusterOf(ctx, s.connection)
	if err != nil {
		return nil, err
	}
	// A missing topic must not keep a job that has ended from settling its transactions.
	if !ctx.Settling && c.client.OptValue(kgo.AllowAutoTopicCreation) != true {
		bounded, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if _, err := c.describe(bounded, s.topic); err != nil {
			return nil, err
		}
	}
	return &writer[T]{
		Sink: s, settler: settler{ctx: ctx, cluster: c},
		transactional: !s.atLeastOnce && ctx.Guarantee == core.ExactlyOnce,
	}, nil
}
