package shard

import (
	"context"
	"time"
)

// Wait returns when a shard may have an event that the reads since the last Wait did not find, or after a while.
func (f *Feed) Wait(ctx context.Context, longest time.Duration) error {
	c := f.collection
	for _, cur := range f.cursors {
		if c.service.host.Node != nil && cur.watched.CompareAndSwap(false, true) {
			shard, from := cur.Shard, cur.Next
			f.helpers.Go(func() {
				_, _ = awaitEvent.call(f.ctx, c, shard, from) // the next read finds out
				cur.watched.Store(false)
				c.changed.notify()
			})
		}
	}
	timer := time.NewTimer(longest)
	defer timer.Stop()
	select {
	case <-f.changed:
	case <-timer.C:
	case <-f.ctx.Done():
		return c.Errorf("%w", ErrClosed)
	case <-ctx.Done():
		return ctx.Err()
	}
	f.changed = c.changed.next()
	return nil
}

// awaitEvent returns when the journal has an event, or when it is time for the caller to look again.
var awaitEvent = serving("await", func(ctx context.Context, s *shard, c *Collection, sequence uint64) (struct{}, error) {
	c.await(ctx, s, &c.changed, func(j *journal) bool { return j.Next > sequence })
	return struct{}{}, nil
})

func (c *Collection) await(ctx context.Context, s *shard, of *notifier, reached func(*journal) bool) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		var viewChanged <-chan struct{}
		if node := c.service.host.Node; node != nil {
			_, viewChanged = node.View()
		}
		changed := of.next()
		s.mu.RLock()
		m := s.maps[c.name]
		has := m != nil && reached(&m.journal)
		s.mu.RUnlock()
		if has || c.service.serving(s.index) != s {
			return
		}
		select {
		case <-changed:
		case <-viewChanged:
		case <-ctx.Done():
			return
		}
	}
}

// Follow visits the contents and then all events of a feed that has every shard, until something fails.
// It calls passed after each pass over the shards.
func (f *Feed) Follow(ctx context.Context, visit func(*Event) error, passed func()) error {
	for more := true; more; {
		var err error
		if more, err = f.ReadContents(ctx, visit); err != nil {
			return err
		}
	}
	for {
		empty := true
		for n := range f.cursors {
			reading, err := f.Read(ctx, n, false, visit)
			if err != nil {
				return err
			}
			empty = empty && reading.Empty
		}
		if passed(); empty {
			if err := f.Wait(ctx, time.Minute); err != nil {
				return err
			}
		}
	}
}
