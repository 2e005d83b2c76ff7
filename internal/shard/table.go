package shard

import (
	"math/bits"
	"sync/atomic"
)

// A table finds a partition's entries by key, with linear probing. A slot holds 24 bits of the key's
// hash above the entry's ref, so the table can grow without reading an entry.
type table struct {
	slots []uint64
	// used says when each slot's entry was last read or written. It is nil unless the map has a size limit.
	used  []atomic.Uint32
	count int
}

const refMask = 1<<refBits - 1

// tagOf mixes the hash, as the keys of one partition all leave the same remainder.
func tagOf(hash int32) uint64 { return uint64(uint32(hash) * 0x9e3779b1 >> 8) }

func (t *table) home(tag uint64) int { return int(tag * uint64(len(t.slots)) >> (64 - refBits)) }

func (t *table) after(i int) int {
	if i++; i == len(t.slots) {
		return 0
	}
	return i
}

// first returns the slot where the search for a hash begins. Loading these for a whole batch makes the cache misses overlap.
func (t *table) first(hash int32) uint64 {
	if len(t.slots) == 0 {
		return 0
	}
	return t.slots[t.home(tagOf(hash))]
}

// likely returns the first entry whose slot has the hash's tag, or 0. Almost always that is the key's, if the key has one.
func (t *table) likely(hash int32) ref {
	if len(t.slots) == 0 {
		return 0
	}
	tag := tagOf(hash)
	for i := t.home(tag); ; i = t.after(i) {
		if slot := t.slots[i]; slot == 0 || slot>>refBits == tag {
			return slot & refMask
		}
	}
}

// find returns the key's slot and entry. If it has none, that is the slot that it would take, and an entry with no key.
func (t *table) find(s *slab, key Data, hash int32) (int, entry) {
	if len(t.slots) == 0 {
		return 0, entry{}
	}
	tag := tagOf(hash)
	for i := t.home(tag); ; i = t.after(i) {
		slot := t.slots[i]
		if slot == 0 {
			return i, entry{}
		}
		if slot>>refBits == tag {
			if e := s.at(slot & refMask); sameKey(e.key, key) {
				return i, e
			}
		}
	}
}

// reserve makes room for one more key.
func (t *table) reserve(tracksUse bool) {
	if n := len(t.slots); 4*(t.count+1) > 3*n {
		t.resize(n+max(n/2, min(n, 8192), 4), tracksUse)
	}
}

func (t *table) resize(size int, tracksUse bool) {
	old := *t
	if t.slots = make([]uint64, size); tracksUse {
		t.used = make([]atomic.Uint32, size)
	}
	clear(t.slots) // a fresh page that is read before it is written faults twice
	for start := 0; start < len(old.slots); start += 64 {
		var full uint64 // a branch on each slot could not be predicted
		for i, slot := range old.slots[start:min(start+64, len(old.slots))] {
			full |= (slot | -slot) >> 63 << (i & 63)
		}
		for ; full != 0; full &= full - 1 {
			from := start + bits.TrailingZeros64(full)
			to := t.home(old.slots[from] >> refBits)
			for t.slots[to] != 0 {
				to = t.after(to)
			}
			if t.slots[to] = old.slots[from]; tracksUse {
				t.used[to].Store(old.used[from].Load())
			}
		}
	}
}

// remove empties a slot, and moves back the later ones that a search would no longer reach.
func (t *table) remove(hole int) {
	distance := func(from, to int) int { return (to - from + len(t.slots)) % len(t.slots) }
	for i := t.after(hole); t.slots[i] != 0; i = t.after(i) {
		if distance(t.home(t.slots[i]>>refBits), i) >= distance(hole, i) {
			if t.slots[hole] = t.slots[i]; t.used != nil {
				t.used[hole].Store(t.used[i].Load())
			}
			hole = i
		}
	}
	t.slots[hole] = 0
	t.count--
}
