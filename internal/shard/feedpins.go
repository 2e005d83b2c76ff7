package shard

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

type release struct {
	next uint64
	at   time.Time
}

// A reader that may never come back is forgotten after a lease.
const (
	passingLease     = 2 * time.Minute // which it keeps renewing
	provisionalLease = time.Hour       // until it first releases for good
)

// Release lets the journal discard the events before some positions, which Positions returned. The reader then lasts until Unsubscribe.
func (f *Feed) Release(ctx context.Context, positions []Position) error {
	var next [Shards]uint64
	for _, p := range positions {
		next[p.Shard] = p.Next
	}
	return f.advance(ctx, 0, func(cur *cursor) (uint64, bool) {
		return next[cur.Shard], next[cur.Shard] > cur.released.next || !f.lasts
	})
}

func (f *Feed) advance(ctx context.Context, lease time.Duration, target func(*cursor) (next uint64, due bool)) error {
	c := f.collection
	var due []int
	var next [Shards]uint64
	for n, cur := range f.cursors {
		if to, ok := target(cur); ok {
			due, next[n] = append(due, n), to
		}
	}
	err := c.service.onShards(due, func(n int) error {
		cur := f.cursors[n]
		_, err := c.submit(ctx, cur.Shard, command{Action: actAdvance, Subject: f.reader, At: int64(next[n]), Lease: lease})
		if err == nil {
			cur.released = release{next[n], time.Now()}
		}
		return err
	})
	f.lasts = lease == 0 && err == nil
	return err
}

// keepRenewing releases what the feed has read and renews its lease, until it closes.
func (f *Feed) keepRenewing(lease time.Duration) {
	for wake.After(f.ctx, time.Second) {
		_ = f.advance(f.ctx, lease, func(cur *cursor) (uint64, bool) { // or the next time
			next := cur.read.Load()
			return next, next > cur.released.next+100 || time.Since(cur.released.at) > lease/4
		})
	}
}

// keepReleasing releases what a passing reader has read, and unsubscribes it at the end.
func (f *Feed) keepReleasing() {
	f.keepRenewing(passingLease)
	ctx, cancel := context.WithTimeout(f.collection.service.ctx, 500*time.Millisecond)
	defer cancel()
	_ = f.collection.service.onShards(f.shards(), func(shard int) error { // or the lease runs out
		_, err := f.collection.submit(ctx, shard, command{Action: actUnsubscribe, Subject: f.reader})
		return err
	})
}

func (f *Feed) shards() []int {
	return flow.Map(nil, f.cursors, func(cur *cursor) int { return cur.Shard })
}

// Unsubscribe forgets the lasting readers whose names start with a prefix.
func (c *Collection) Unsubscribe(ctx context.Context, prefix string) error {
	return c.submitToAll(ctx, command{Action: actUnsubscribe, Subject: prefix})
}
