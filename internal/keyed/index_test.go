package keyed

import (
	"math/rand/v2"
	"testing"
)

// Only the keys of one segment are used, so that it becomes huge with few of them.
func TestAHugeSegmentGrowsByHalf(t *testing.T) {
	c, random := newCheckedTable[uint64](t), rand.New(rand.NewPCG(1, 2))
	c.table.index.segments = make([]segment, manySegments)
	for i := range c.table.index.segments {
		c.table.index.segments[i].entries = make([]entry, firstEntries)
	}
	var keys []uint64
	for key := uint64(0); len(keys) < 3*hugeEntries; key++ {
		if spread(key)>>56 == 0 {
			keys = append(keys, key)
		}
	}
	batch := func(n int) []uint64 {
		at := random.IntN(len(keys) - n)
		return keys[at : at+n]
	}
	for len(c.slots) < 3*hugeEntries/2 {
		c.insert(batch(500))
		c.delete(batch(100))
	}
	if size := len(c.table.index.segments[0].entries); size != hugeEntries*9/4 {
		t.Errorf("the segment has %d entries", size)
	}
	c.lookup(keys)
	c.delete(keys)
	c.lookup(keys)
}
