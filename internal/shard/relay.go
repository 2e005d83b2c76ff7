package shard

import (
	"context"
	"iter"
	"time"
)

// This file serves readers of a journal whose places are kept elsewhere.

// A Stretch is some consecutive events of one shard's journal, which held those from Oldest up to Next.
type Stretch struct {
	Oldest, Next uint64
	events       []byte
}

// All yields the events. Each is lent until the next, but its Data stay valid.
func (s Stretch) All() iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		var e Event
		for rest := s.events; len(rest) > 0; {
			if rest = e.read(rest); !yield(&e) {
				return
			}
		}
	}
}

// Events returns some of a shard's events from a sequence on, or none if the journal does not hold that one.
// Nothing is kept for the caller.
func (c *Collection) Events(ctx context.Context, shard int, from uint64) (Stretch, error) {
	reply, err := readEvents.call(ctx, c, shard, from)
	return Stretch{reply.Oldest, reply.Next, reply.Events}, err
}

// AwaitEvent returns when a shard's journal may have come to the event with a sequence.
func (c *Collection) AwaitEvent(ctx context.Context, shard int, sequence uint64) error {
	_, err := awaitEvent.call(ctx, c, shard, sequence)
	return err
}

// RelayLease is how long a journal keeps its events for a reader that feeds hand to each other. A feed renews it four times as often.
const RelayLease = 30 * time.Second

// Hold has the journal keep events for a reader for a [RelayLease], from where it is or else from now.
// It returns the sequence of each shard's next event.
func (c *Collection) Hold(ctx context.Context, reader string) (ends [Shards]uint64, err error) {
	err = c.service.onShards(c.shards(), !c.service.host.Volatile, func(shard int) error {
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
