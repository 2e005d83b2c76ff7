package shard

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// A candidate is an entry that might be evicted.
type candidate struct {
	shard *shard
	entry []byte // starts with it
	age   uint32
}

// leastSample is how many entries a victim is the least recently used of, at least.
const leastSample = 16

// evictSurplus evicts until the shards that this member owns are within their share of the map's limit.
// As in Hazelcast and Redis, it takes the least recently used of a sample.
func (c *Collection) evictSurplus(ctx context.Context) error {
	select {
	case c.evicting <- struct{}{}:
		defer func() { <-c.evicting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var owned [Shards]*shard
	var few [2 * leastSample]candidate
	for {
		shards, count, err := c.countOwn(ctx, owned[:0])
		surplus := count - c.shareOf(shards)
		if err != nil || surplus <= 0 {
			return err
		}
		// A victim that has gone meanwhile has made room too, and whoever has added an entry will come here.
		victims := oldest(c.sample(few[:0], shards, max(8*surplus, leastSample)), surplus)
		if err := c.evict(ctx, victims); err != nil || len(victims) == surplus {
			return err
		}
	}
}

// makingRoom returns the eviction that a write of one new key calls for, if the key's own shard has a fair victim.
// The two then take one append to one log. It only saves evictSurplus work, so it need not be exact.
func (c *Collection) makingRoom(ctx context.Context, s *shard, write *command) []command {
	if len(write.Hashes) != 1 || !s.wouldAdd(write) {
		return nil
	}
	shards, count, err := c.countOwn(ctx, make([]*shard, 0, Shards))
	if err != nil || count < c.shareOf(shards) {
		return nil
	}
	sample := c.sample(make([]candidate, 0, 2*leastSample), []*shard{s}, leastSample)
	if len(sample) < leastSample {
		return nil
	}
	victim := oldest(sample, 1)[0]
	if int(victim.age) < count/2 { // other shards have older entries
		return nil
	}
	var eviction script
	eviction.evict(victim)
	return []command{{Action: actWrite, Name: write.Name, Journal: write.Journal, Ops: eviction.ops, Hashes: eviction.hashes}}
}

// wouldAdd reports whether a command's first operation would now add an entry to a map that has others here.
func (s *shard) wouldAdd(write *command) bool {
	var o op
	o.read(write.Ops)
	s.mu.RLock()
	defer s.mu.RUnlock()
	m := s.maps[write.Name]
	return m != nil && len(o.value) > 0 && len(o.expected) == 0 && o.flags&ifPresent == 0 &&
		m.partitionOf(write.Hashes[0]).likely(write.Hashes[0]) == 0
}

func (c *Collection) shareOf(shards []*shard) int {
	return (c.config.MaxEntries*len(shards) + Shards - 1) / Shards
}

// countOwn appends the shards that this member owns, and counts the map's entries in them.
func (c *Collection) countOwn(ctx context.Context, shards []*shard) (_ []*shard, count int, _ error) {
	for index := range Shards {
		s, err := c.service.own(ctx, index)
		if err == errNotOwner { //nolint:errorlint // it is not wrapped
			continue
		}
		if err != nil {
			return nil, 0, err
		}
		s.mu.RLock()
		if m := s.maps[c.name]; m != nil {
			count += m.count
		}
		s.mu.RUnlock()
		shards = append(shards, s)
	}
	return shards, count, nil
}

// oldest returns up to n of a sample, which it may reorder.
func oldest(sample []candidate, n int) []candidate {
	byAge := func(a, b candidate) int { return cmp.Compare(b.age, a.age) }
	if n == 1 && len(sample) > 0 {
		sample[0] = slices.MinFunc(sample, byAge)
	} else {
		slices.SortFunc(sample, byAge)
	}
	return sample[:min(n, len(sample))]
}

// sample fills an empty slice with about as many entries as are wanted, or all. Runs of slots are as good as random ones.
func (c *Collection) sample(sample []candidate, shards []*shard, wanted int) []candidate {
	sample = slices.Grow(sample, wanted)
	perPartition, start := max(8, 1+wanted/(len(shards)*partitionsPerShard)), rand.IntN(len(shards)*partitionsPerShard)
	for n := 0; n < len(shards)*partitionsPerShard && len(sample) < wanted; n++ {
		at := (start + n) % (len(shards) * partitionsPerShard)
		s := shards[at/partitionsPerShard]
		s.mu.RLock()
		if m := s.maps[c.name]; m != nil {
			sample = m.partitions[at%partitionsPerShard].sample(sample, perPartition, s, c.uses.Load())
		}
		s.mu.RUnlock()
	}
	return sample
}

func (p *partition) sample(sample []candidate, wanted int, s *shard, uses uint32) []candidate {
	if p.count == 0 {
		return sample
	}
	for slot, left := rand.IntN(len(p.slots)), min(wanted, p.count); left > 0; slot = p.after(slot) {
		if p.slots[slot] != 0 {
			age := max(0, int32(uses-p.used[slot].Load())) // a reader may just have used it
			sample, left = append(sample, candidate{s, p.from(p.slots[slot] & refMask), uint32(age)}), left-1
		}
	}
	return sample
}

func (s *script) evict(victim candidate) {
	e, _ := readEntry(victim.entry)
	o := op{flags: evicting, key: e.key}
	s.ops, s.hashes = o.appendTo(slices.Grow(s.ops, maxEntryHeader+len(e.key))), append(s.hashes, hzwire.Hash(e.key))
}

func (c *Collection) evict(ctx context.Context, victims []candidate) error {
	commit := func(s *shard, eviction script) error {
		return c.maintain(ctx, s, command{Action: actWrite, Ops: eviction.ops, Hashes: eviction.hashes})
	}
	if len(victims) == 1 {
		var eviction script
		eviction.evict(victims[0])
		return commit(victims[0].shard, eviction)
	}
	var scripts [Shards]script
	var owners [Shards]*shard
	var shards []int
	for _, v := range victims {
		s := &scripts[v.shard.index]
		if len(s.hashes) == 0 {
			owners[v.shard.index], shards = v.shard, append(shards, v.shard.index)
		}
		s.evict(v)
	}
	return c.service.onShards(shards, func(index int) error {
		return commit(owners[index], scripts[index])
	})
}

// maintain commits a command that the shard's owner has decided on.
func (c *Collection) maintain(ctx context.Context, s *shard, cmd command) error {
	cmd.Name, cmd.Journal = c.name, c.config.JournalCapacity > 0
	_, err := s.commit(ctx, &cmd)
	return err
}
