package shard

import (
	"context"
	"sync"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// A Batch gathers unconditional changes, and makes them with one call per shard. It is for one goroutine.
type Batch struct {
	collection *Collection
	fence      Serial
	scripts    [Shards]script
	size       int
}

var spareBatches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch. Unless the fence is zero, its writes are refused where a later one of the same source has been.
func (c *Collection) NewBatch(fence Serial) *Batch {
	b := spareBatches.Get().(*Batch)
	b.collection, b.fence = c, fence
	return b
}

// Release lets a later batch have the memory of this one, if it is empty. It must not be used again.
func (b *Batch) Release() {
	held := 0
	for i := range b.scripts {
		held += cap(b.scripts[i].ops)
	}
	if b.size == 0 && held <= mostSpare {
		b.collection = nil
		spareBatches.Put(b)
	}
}

// Add copies a change into the batch. With no value it deletes the key.
func (b *Batch) Add(key, value Data) {
	hash := hzwire.Hash(key)
	b.scripts[ofHash(hash)].add(b.collection, &Change{Key: key, Value: value}, hash)
	b.size += len(key) + len(value)
}

// Full reports whether the batch is large enough to make its calls cheap.
func (b *Batch) Full() bool {
	if b.collection.service.host.Volatile {
		return b.size >= 1<<20
	}
	return b.size >= 4<<20
}

// Flush makes the changes and empties the batch. After an error, each shard has made all of its changes or none.
func (b *Batch) Flush(ctx context.Context) error {
	c := b.collection
	shards := make([]int, 0, Shards)
	for shard := range b.scripts {
		if len(b.scripts[shard].hashes) > 0 {
			shards = append(shards, shard)
		}
	}
	b.size = 0
	err := c.spread(shards, func(shard int) error {
		s := &b.scripts[shard]
		_, err := c.submit(ctx, shard, command{Action: actWrite, Ops: s.ops, Hashes: s.hashes, Fence: b.fence})
		s.empty()
		return err
	})
	if err != nil {
		b.scripts = [Shards]script{}
	}
	return err
}
