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

// evictSurplus evicts until the shards that this member owns are within their share of the map's limit.
// As in Hazelcast and Redis, it takes the least recently used of a sample.
func (c *Collection) evictSurplus(ctx context.Context) error {
	select {
	case c.evicting <- struct{}{}:
		defer func() { <-c.evicting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		shards, count, err := c.countOwn(ctx)
		surplus := count - (c.config.MaxEntries*len(shards)+Shards-1)/Shards
		if err != nil || surplus <= 0 {
			return err
		}
		sample := c.sample(shards, max(8*surplus, 32))
		slices.SortFunc(sample, func(a, b candidate) int { return cmp.Compare(b.age, a.age) })
		if err := c.evict(ctx, sample[:min(surplus, len(sample))]); err != nil {
			return err
		}
	}
}

func (c *Collection) countOwn(ctx context.Context) (shards []*shard, count int, err error) {
	shards = make([]*shard, 0, Shards)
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
			count += m.count()
		}
		s.mu.RUnlock()
		shards = append(shards, s)
	}
	return shards, count, nil
}

// sample returns about as many entries as are wanted, or all. Runs of slots are as good as random ones.
func (c *Collection) sample(shards []*shard, wanted int) []candidate {
	sample := make([]candidate, 0, wanted)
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

func (c *Collection) evict(ctx context.Context, victims []candidate) error {
	var scripts [Shards]script
	var owners [Shards]*shard
	var shards []int
	for _, v := range victims {
		e, _ := readEntry(v.entry)
		s, o := &scripts[v.shard.index], op{flags: evicting, key: e.key}
		if len(s.hashes) == 0 {
			owners[v.shard.index], shards = v.shard, append(shards, v.shard.index)
		}
		s.ops, s.hashes = o.appendTo(s.ops), append(s.hashes, hzwire.Hash(e.key))
	}
	return c.service.onShards(shards, !c.service.host.Volatile, func(index int) error {
		return c.maintain(ctx, owners[index], command{Action: actWrite, Ops: scripts[index].ops, Hashes: scripts[index].hashes})
	})
}

// maintain commits a command that the shard's owner has decided on.
func (c *Collection) maintain(ctx context.Context, s *shard, cmd command) error {
	cmd.Name, cmd.Journal = c.name, c.config.JournalCapacity > 0
	_, err := s.commit(ctx, cmd)
	return err
}
