// Package orders shows a fault-tolerant source for a message broker that has no connector.
//
// The source says only how to list the shards, fetch from one and acknowledge. The engine assigns
// the shards, keeps a watermark for each, saves their offsets, and says when acknowledging is safe.
package orders

import (
	"context"
	"strconv"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

// An Order is what the broker carries.
type Order struct {
	ID    int64
	Cents int64
}

// A Message is an order at an offset of a shard.
type Message struct {
	Order  Order
	Offset int64
	At     time.Time
}

// A Broker keeps messages in shards, which are named "0", "1" and so on.
type Broker interface {
	core.DataConnection
	// Shards returns the number of shards, which may grow.
	Shards(context.Context) (int, error)
	// Fetch returns some of the messages from an offset on. It does not wait if there are none.
	Fetch(ctx context.Context, shard string, from int64) ([]Message, error)
	// Ack lets the broker drop the messages before an offset.
	Ack(ctx context.Context, shard string, upTo int64) error
}

// Source returns the stream of a broker's orders, with the messages' times as their event times.
// The member must have a [Broker] as its data connection of that name.
func Source(connection string) core.Source[Order] {
	return source.TimestampedStream("orders", func(c core.Context) (Broker, error) { return c.Connection[Broker](connection) }).
		Partitions(listShards, fetch).
		Committed(func(ctx context.Context, b Broker, shard string, next int64) error { return b.Ack(ctx, shard, next) })
}

// listShards gives the offset at which to start each shard. After a restart, the saved offset wins.
func listShards(ctx context.Context, b Broker) (map[string]int64, error) {
	n, err := b.Shards(ctx)
	start := map[string]int64{}
	for i := range n {
		start[strconv.Itoa(i)] = 0
	}
	return start, err
}

func fetch(ctx context.Context, b Broker, shard string, next *int64, buf *source.TimestampedBuffer[Order]) error {
	messages, err := b.Fetch(ctx, shard, *next)
	for _, m := range messages {
		buf.Add(m.Order, m.At)
		*next = m.Offset + 1
	}
	return err
}
