package shard

import (
	"context"
	"math"
	"time"
)

// NextEvent returns the sequence that a shard's next event will have.
func (c *Collection) NextEvent(ctx context.Context, shard int) (uint64, error) {
	reply, err := readEvents.call(ctx, c, shard, math.MaxUint64)
	return reply.Next, err
}

// RelayLease is how long a journal keeps its events for a reader that feeds hand to each other. A feed renews it four times as often.
const RelayLease = 30 * time.Second

// Hold has the journal keep events for a reader for a [RelayLease], from where it is or else from now.
// It returns the sequence of each shard's next event.
func (c *Collection) Hold(ctx context.Context, reader string) (ends [Shards]uint64, err error) {
	err = c.service.onShards(c.shards(), func(shard int) error {
		result, err := c.submit(ctx, shard, command{Action: actSubscribe, Subject: reader, At: atEnd, Lease: RelayLease})
		ends[shard] = result.Next
		return err
	})
	return ends, err
}

// Relay returns a feed of all the collection's shards, for a reader that is being held.
// It renews the lease, and when it closes leaves the reader for another feed to go on with.
func (c *Collection) Relay(reader string, from [Shards]uint64) *Feed {
	f := c.NewFeed(reader)
	for _, shard := range c.shards() {
		cur := &cursor{Position: Position{Shard: shard, Next: from[shard]}, released: release{from[shard], time.Now()}}
		cur.read.Store(cur.Next)
		f.cursors = append(f.cursors, cur)
	}
	f.helpers.Go(func() { f.keepRenewing(RelayLease) })
	return f
}
