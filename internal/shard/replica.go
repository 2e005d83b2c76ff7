package shard

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/ramjet/ramjet/internal/wake"
)

// A replica is a member's own copy of a replicated map, which follows the map's journal.
type replica struct {
	moved notifier

	mu      sync.RWMutex
	entries map[string]Data // by key identity; nil until they have been loaded
	next    [Shards]uint64  // the events that they reflect
	failure error           // why they are not being kept current
}

// GetLocal is Get from this member's copy, which shows this member's own writes and soon those of others.
// It waits only for the copy to be made, on first use.
func (c *Collection) GetLocal(key Data) (Data, error) {
	s := c.service
	if s.host.Node == nil {
		return c.Get(context.Background(), key)
	}
	r := c.replica.Load()
	if r == nil {
		if c.replica.CompareAndSwap(nil, &replica{}) {
			s.spawn(c.replicate)
		}
		r = c.replica.Load()
	}
	var value Data
	var err error
	found := func() bool {
		if value = r.entries[string(keyIdentity(key))]; r.entries == nil {
			err = r.failure
		}
		return r.entries != nil || err != nil
	}
	if closed := r.until(s.ctx, found); closed != nil || s.ctx.Err() != nil {
		return nil, c.Errorf("%w", ErrClosed)
	}
	return value, err
}

// until returns once reached is true, which it calls under the lock.
func (r *replica) until(ctx context.Context, reached func() bool) error {
	var moved <-chan struct{}
	for {
		r.mu.RLock()
		ok := reached()
		if !ok {
			moved = r.moved.next()
		}
		r.mu.RUnlock()
		if ok {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// await returns once the replica reflects a shard's events before next.
func (r *replica) await(ctx context.Context, shard int, next uint64) error {
	var err error
	if stopped := r.until(ctx, func() bool { err = r.failure; return r.next[shard] >= next || err != nil }); stopped != nil {
		return stopped
	}
	return err
}

// replicate keeps the replica current. If it loses events it makes a new copy, and the old one serves meanwhile.
func (c *Collection) replicate(ctx context.Context) {
	r := c.replica.Load()
	for {
		err := r.follow(ctx, c)
		r.mu.Lock()
		r.failure = err
		r.mu.Unlock()
		if r.moved.notify(); !wake.After(ctx, afterFailure) {
			return
		}
		c.service.host.Logger.Warn("the copy of a replicated map is made again", "error", err)
	}
}

func (r *replica) follow(ctx context.Context, c *Collection) error {
	f := c.NewFeed(rand.Text())
	defer f.Close()
	if err := f.Open(ctx, All, FromContents, nil, false); err != nil {
		return err
	}
	entries := map[string]Data{}
	return f.Follow(ctx, func(e *Event) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if key := string(keyIdentity(e.Key)); len(e.New) == 0 {
			delete(entries, key)
		} else {
			entries[key] = append(Data(nil), e.New...) // or it would keep a whole page alive
		}
		return nil
	}, func() {
		r.mu.Lock()
		r.entries, r.failure = entries, nil
		for _, cur := range f.cursors {
			r.next[cur.Shard] = cur.Next
		}
		r.mu.Unlock()
		r.moved.notify()
	})
}
