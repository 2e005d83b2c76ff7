package shard

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// ReadContents visits the entries of one more partition, as Added events, and reports whether there was one.
// It must report that there was not before the feed's events are read.
func (f *Feed) ReadContents(ctx context.Context, visit func(*Event) error) (read bool, err error) {
	at := slices.IndexFunc(f.cursors, func(cur *cursor) bool { return len(cur.Unscanned) > 0 })
	if at < 0 {
		return false, nil
	}
	cur := f.cursors[at]
	partition, e := cur.Unscanned[0], Event{Kind: Added, Time: cur.Time}
	cut, err := f.scanner.Scan(ctx, partition, func(key, value Data) error {
		e.Key, e.New = key, value
		return visit(&e)
	})
	if cur.Unscanned = cur.Unscanned[1:]; cut > cur.Next {
		if cur.Cuts == nil {
			cur.Cuts = map[int]uint64{}
		}
		cur.Cuts[partition] = cut
	}
	return true, err
}

// A Reading says how a read of one shard went.
type Reading struct {
	// Empty says that it had no event, and Level that no write that had begun was on its way to it either.
	Empty, Level bool
	// Time is what none of its later events is stamped before.
	Time int64
}

// Read visits some of the next events of the feed's nth shard, in order. It does not wait for any.
// Unless it is to be fresh, it does not ask another member that has promised to say when there is one.
func (f *Feed) Read(ctx context.Context, n int, fresh bool, visit func(*Event) error) (Reading, error) {
	cur := f.cursors[n]
	if !fresh && cur.watched.Load() {
		return Reading{Empty: true, Time: cur.Time}, nil
	}
	spreading := f.collection.spreading[cur.Shard].Load() > 0
	reply, err := readEvents.call(ctx, f.collection, cur.Shard, cur.Next)
	if err != nil {
		return Reading{}, err
	}
	if reply.Oldest > cur.Next {
		return Reading{Time: cur.Time}, f.lose(ctx, cur, reply.Oldest)
	}
	var e Event
	for events := reply.Events; len(events) > 0; cur.Next++ {
		events = e.read(events)
		e.Time = max(e.Time, cur.Time) // or a new owner's clock could break a promise
		if cur.Time = e.Time; cur.Cuts == nil || !cur.reflected(e.Key) {
			if err := visit(&e); err != nil {
				return Reading{}, err
			}
		}
	}
	cur.read.Store(cur.Next)
	cur.Time = max(cur.Time, reply.Horizon)
	empty := len(reply.Events) == 0
	return Reading{Empty: empty, Level: empty && !spreading, Time: cur.Time}, nil
}

// reflected reports whether the contents that were read have the effect of the next event already.
func (cur *cursor) reflected(key Data) bool {
	partition := hzwire.PartitionOf(hzwire.Hash(key))
	if cur.Next < cur.Cuts[partition] {
		return true
	}
	for p, cut := range cur.Cuts {
		if cut <= cur.Next {
			delete(cur.Cuts, p)
		}
	}
	if len(cur.Cuts) == 0 {
		cur.Cuts = nil
	}
	return false
}

func (f *Feed) lose(ctx context.Context, cur *cursor, oldest uint64) error {
	if f.SkipLost == nil {
		return f.collection.CheckNotLost(ctx, f.Positions())
	}
	f.SkipLost(oldest - cur.Next)
	cur.Next = oldest
	return nil
}

// CheckNotLost returns a [*LostError] unless the journal has all the events from the positions on.
func (c *Collection) CheckNotLost(ctx context.Context, positions []Position) error {
	var lost uint64
	for _, p := range positions {
		reply, err := readEvents.call(ctx, c, p.Shard, 1<<63)
		if err != nil {
			return err
		}
		lost += reply.Oldest - min(reply.Oldest, p.Next)
	}
	if lost > 0 {
		return c.Errorf("%w", &LostError{lost})
	}
	return nil
}

type journalReply struct {
	Events []byte
	// The journal holds the events from Oldest up to Next.
	Oldest, Next uint64
	// Horizon is set if there are no events. No later one will be stamped before it.
	Horizon int64
}

var readEvents = reading("events", func(s *shard, c *Collection, from uint64) (reply journalReply) {
	if m := s.maps[c.name]; m != nil {
		reply.Events, reply.Oldest, reply.Next = m.journal.read(from), m.journal.Oldest, m.journal.Next
	}
	if len(reply.Events) == 0 {
		if reply.Horizon = s.inFlight; s.inFlight == 0 {
			reply.Horizon = clock()
		}
	}
	return reply
})
