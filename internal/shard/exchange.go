package shard

import (
	"bytes"
	"context"
)

// Exchange is Apply that also returns the value that the key had at that instant, whether or not the change was made.
func (c *Collection) Exchange(ctx context.Context, change Change) (old Data, applied bool, err error) {
	return c.exchange(ctx, change, 0)
}

// ExchangeIfPresent is Exchange that leaves an absent key absent.
func (c *Collection) ExchangeIfPresent(ctx context.Context, change Change) (old Data, applied bool, err error) {
	return c.exchange(ctx, change, ifPresent)
}

func (c *Collection) exchange(ctx context.Context, change Change, flags byte) (old Data, applied bool, err error) {
	result, err := c.submitChange(ctx, actExchange, &change, flags)
	if err != nil {
		return nil, false, err
	}
	return result.Old, result.Number == 1, nil
}

func (m *mapState) exchange(c *command, now int64) (result outcome) {
	var o op
	o.read(c.Ops)
	hash := c.Hashes[0]
	p := m.partitionOf(hash)
	if _, e := p.find(&p.slab, o.key, hash); !e.expiredAt(now) {
		result.Old = bytes.Clone(e.value) // or the ledger would keep a whole chunk alive
	}
	if (len(result.Old) > 0 || o.flags&ifPresent == 0) && m.apply(&o, hash, now) {
		result.Number = 1
	}
	return result
}
