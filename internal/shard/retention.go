package shard

import (
	"cmp"
	"context"
	"math"
)

// The defaults of a journal that was switched on by a job, and of the memory for events that readers still need.
const (
	defaultJournalCapacity = 10_000
	defaultJournalMemory   = 1 << 30
)

// A tail walks a journal from its older end.
type tail struct {
	shard   *shard
	of      *mapState
	journal journal
	at      uint64
	time    int64  // of the event at; the greatest of all at the end
	rest    []byte // of its page
}

func (t *tail) look() {
	if len(t.rest) == 0 {
		t.rest = t.journal.read(t.at)
	}
	if t.time = math.MaxInt64; len(t.rest) > 0 {
		var e Event
		t.rest = e.read(t.rest)
		t.time = e.Time
	}
}

// trimJournals keeps the map's latest events up to its capacity, in whichever of this member's shards
// they are. It keeps older ones that a reader needs, for as long as those fit in the memory for them.
func (c *Collection) trimJournals(ctx context.Context, shards []*shard) error {
	c.trimming.Lock()
	tails, capacity := c.tails(shards)
	passSurplus(tails, capacity)
	pinned := 0
	for _, t := range tails {
		t.of.surplus = t.at
		pinned += t.journal.bytesBetween(max(t.journal.needed(), t.journal.Oldest), t.at)
	}
	c.trimming.Unlock()
	for _, t := range tails {
		before := min(t.at, max(t.journal.needed(), t.journal.Oldest))
		if pinned > cmp.Or(c.config.JournalMemory, defaultJournalMemory) {
			before += (t.at - before + 3) / 4
		}
		if before > t.journal.Oldest {
			if err := c.maintain(ctx, t.shard, command{Action: actTrim, At: int64(before)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Collection) tails(shards []*shard) (tails []*tail, capacity int) {
	capacity = c.config.JournalCapacity
	for _, s := range shards {
		s.mu.RLock()
		if m := s.maps[c.name]; m != nil {
			j := m.journal.frozen()
			tails = append(tails, &tail{shard: s, of: m, journal: j, at: max(m.surplus, j.Oldest)})
			if j.SwitchedOn || len(j.Readers) > 0 {
				capacity = cmp.Or(capacity, defaultJournalCapacity)
			}
		}
		s.mu.RUnlock()
	}
	return tails, capacity
}

// passSurplus moves the tails past the oldest events, until only capacity are left.
func passSurplus(tails []*tail, capacity int) {
	surplus := -capacity
	for _, t := range tails {
		surplus += int(t.journal.Next - t.at)
	}
	if surplus <= 0 {
		return
	}
	for _, t := range tails {
		t.look()
	}
	for surplus > 0 {
		oldest := tails[0]
		for _, t := range tails {
			if t.time < oldest.time {
				oldest = t
			}
		}
		for time := oldest.time; oldest.time == time && surplus > 0; surplus-- {
			oldest.at++
			oldest.look()
		}
	}
}
