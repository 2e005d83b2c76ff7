package shard

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

// Get returns a key's value, or none.
func (c *Collection) Get(ctx context.Context, key Data) (Data, error) {
	hash := hzwire.Hash(key)
	if s := c.service.serving(ofHash(hash)); s != nil && ctx.Err() == nil {
		s.mu.RLock()
		defer s.mu.RUnlock()
		if m := s.maps[c.name]; m != nil {
			return m.get(key, hash), nil
		}
		return nil, nil
	}
	values, err := getValues.call(ctx, c, ofHash(hash), &keyList{Keys: appendEntry(nil, entry{key: key}), Hashes: []int32{hash}})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// A Lookup gets the values of many keys with one call per shard. It is for one goroutine.
type Lookup struct {
	collection *Collection
	lists      [Shards]keyList
	places     [Shards][]int32 // of each list's keys among all
	values     []Data
	shards     []int
	added      int // keys, ever
}

type keyList struct {
	Keys   []byte // entries with no values
	Hashes []int32
	// Values is memory for the answer, which is empty when it is sent.
	Values []Data
}

var spareLookups = sync.Pool{New: func() any { return new(Lookup) }}

// NewLookup returns an empty lookup.
func (c *Collection) NewLookup() *Lookup {
	l := spareLookups.Get().(*Lookup)
	l.collection = c
	return l
}

// Release lets a later lookup have the memory of this one, if it is empty. Neither it nor its values may be used again.
func (l *Lookup) Release() {
	held := 0
	for i := range l.lists {
		held += cap(l.lists[i].Keys)
	}
	if len(l.shards) == 0 && held <= mostSpare {
		clear(l.values[:min(l.added, cap(l.values))])
		l.collection, l.added = nil, 0
		spareLookups.Put(l)
	}
}

// Add copies a key into the lookup.
func (l *Lookup) Add(key Data) {
	hash := hzwire.Hash(key)
	shard := ofHash(hash)
	list := &l.lists[shard]
	if len(list.Hashes) == 0 {
		l.shards = append(l.shards, shard)
	}
	list.Keys, list.Hashes = appendEntry(list.Keys, entry{key: key}), append(list.Hashes, hash)
	l.places[shard], l.values = append(l.places[shard], int32(len(l.values))), append(l.values, nil)
	l.added++
}

// Get returns a value or none for each key, and empties the lookup. The slice is valid until the next Add.
func (l *Lookup) Get(ctx context.Context) ([]Data, error) {
	c, values := l.collection, l.values
	err := fanOut(l.shards, c.service.host.Node != nil, func(shard int) error {
		found, err := getValues.call(ctx, c, shard, &l.lists[shard])
		for i, value := range found {
			values[l.places[shard][i]] = value
		}
		clear(found)
		l.lists[shard].Values = found[:0]
		return err
	})
	for _, shard := range l.shards {
		list := &l.lists[shard]
		list.Keys, list.Hashes, l.places[shard] = list.Keys[:0], list.Hashes[:0], l.places[shard][:0]
	}
	l.shards, l.values = l.shards[:0], values[:0]
	return values, err
}

var getValues = reading("get", func(s *shard, c *Collection, list *keyList) []Data {
	values := slices.Grow(list.Values, len(list.Hashes))[:len(list.Hashes)]
	if m := s.maps[c.name]; m != nil {
		m.getAll(list.Keys, list.Hashes, values)
	}
	return values
})

// Len returns the number of a map's entries.
func (c *Collection) Len(ctx context.Context) (int, error) {
	var sum atomic.Int64
	err := c.service.onShards(All, func(shard int) error {
		n, err := countEntries.call(ctx, c, shard, struct{}{})
		sum.Add(int64(n))
		return err
	})
	return int(sum.Load()), err
}

var countEntries = reading("count", func(s *shard, c *Collection, _ struct{}) (n int) {
	if m := s.maps[c.name]; m != nil {
		n = m.count
		for i, now := 0, clock(); i < len(m.partitions); i++ {
			n -= m.partitions[i].countExpired(0, now)
		}
	}
	return n
})

// Samples returns an entry of each form that the map has held since it was last cleared or loaded.
func (c *Collection) Samples(ctx context.Context) ([]predicate.Sample, error) {
	var samples [Shards][]predicate.Sample
	err := c.service.onShards(All, func(shard int) (err error) {
		samples[shard], err = listSamples.call(ctx, c, shard, struct{}{})
		return err
	})
	return slices.Concat(samples[:]...), err
}

var listSamples = reading("samples", func(s *shard, c *Collection, _ struct{}) []predicate.Sample {
	if m := s.maps[c.name]; m != nil {
		return slices.Collect(maps.Values(m.samples))
	}
	return nil
})
