// Package keyed holds the structures behind keyed state: a table that gives
// each key a small number, its slot, and an agenda of things due by event time.
// State itself lies in plain slices that are indexed by slot.
package keyed

import (
	"encoding/binary"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Table gives each of its keys a slot. Slots count up from 0, and those of
// deleted keys are used again. The zero value is empty. It is used through a [Finder].
type Table[K comparable] struct {
	index index
	keys  []K
	free  []int32
}

// Keys returns the key of each slot. Free slots hold the zero value. The result is valid until a key is added.
func (t *Table[K]) Keys() []K { return t.keys }

// Slots returns the number of slots, free ones included.
func (t *Table[K]) Slots() int { return len(t.keys) }

// Len returns the number of keys.
func (t *Table[K]) Len() int { return len(t.keys) - len(t.free) }

// Used selects the slots that have keys.
func (t *Table[K]) Used() flow.Selection {
	if len(t.free) == 0 {
		return flow.Selection{Hi: len(t.keys)}
	}
	isFree, used := make([]bool, len(t.keys)), make([]int32, 0, t.Len())
	for _, slot := range t.free {
		isFree[slot] = true
	}
	for slot := range isFree {
		if !isFree[slot] {
			used = append(used, int32(slot))
		}
	}
	return flow.At(used)
}

// Clear removes all keys.
func (t *Table[K]) Clear() {
	t.index.clear()
	clear(t.keys)
	t.keys, t.free = t.keys[:0], t.free[:0]
}

// A Finder looks up batches of keys. It owns the memory that this takes, so it
// can serve many tables, and several finders can read one table at once. The
// slices that its methods return are valid until its next call.
//
// Each key gets a 64-bit tag, by which the index knows it. An integer or a
// short string is its own tag, and then the key itself is never read. Other
// tags are hashes, and are confirmed by comparing keys.
type Finder[K comparable] struct {
	key    codec.Key[K]
	tags   []uint64
	hashed []int32 // the indexes of the keys whose tags are hashes
	slots  []int32
	missed []int32
	added  []int32

	retryTags  []uint64
	retrySlots []int32
}

// NewFinder fails if K cannot be a key.
func NewFinder[K comparable]() (*Finder[K], error) {
	key, err := codec.KeyOf[K]()
	return &Finder[K]{key: key}, err
}

// Key returns K's functions.
func (f *Finder[K]) Key() codec.Key[K] { return f.key }

// Insert returns the slot of each key, and adds those that t lacks.
func (f *Finder[K]) Insert(t *Table[K], keys []K) []int32 {
	t.index.prepare()
	f.added = f.added[:0]
	if f.key.Class() == codec.Empty && t.Len() == 1 {
		f.slots = flow.Resize(f.slots, len(keys))
		clear(f.slots)
		return f.slots
	}
	tags := f.tag(keys)
	for _, i := range f.guess(t, keys, tags) {
		slot := f.search(t, &keys[i], tags[i])
		if slot < 0 {
			slot = f.add(t, &keys[i], tags[i])
			f.added = append(f.added, i)
		}
		f.slots[i] = slot
	}
	return f.slots
}

// Added returns the indexes of the keys that the last Insert added, in order.
func (f *Finder[K]) Added() []int32 { return f.added }

// Lookup returns the slot of each key, or -1. It does not change t.
func (f *Finder[K]) Lookup(t *Table[K], keys []K) []int32 {
	if t.Len() == 0 {
		t = &Table[K]{}
		t.index.prepare()
	}
	tags := f.tag(keys)
	for _, i := range t.index.mayHold(tags, f.guess(t, keys, tags)) {
		f.slots[i] = f.search(t, &keys[i], tags[i])
	}
	return f.slots
}

// Delete removes the key in a slot. It leaves the results of earlier calls valid.
func (f *Finder[K]) Delete(t *Table[K], slot int32) {
	t.index.remove(f.tag(t.keys[slot : slot+1])[0], slot)
	var zero K
	t.keys[slot] = zero
	t.free = append(t.free, slot)
}

// guess fills in the slots that are quick to find, and returns the indexes of the other keys, in order.
func (f *Finder[K]) guess(t *Table[K], keys []K, tags []uint64) []int32 {
	f.slots = flow.Resize(f.slots, len(keys))
	t.index.guess(tags, 0, f.slots)
	f.missed = negatives(f.missed, f.slots)
	// Further rounds pay while there are many keys left, and most of them are in the table.
	for distance, before := 1, len(keys); len(f.missed) >= 16 && 3*len(f.missed) < 2*before; distance++ {
		before = len(f.missed)
		f.retry(t, tags, distance)
	}
	confirmed := true
	for _, i := range f.hashed {
		if slot := f.slots[i]; slot >= 0 && !f.key.Equal(&t.keys[slot], &keys[i]) {
			f.slots[i], confirmed = -1, false
		}
	}
	if !confirmed {
		f.missed = negatives(f.missed, f.slots)
	}
	return f.missed
}

// retry guesses again for the missed keys.
func (f *Finder[K]) retry(t *Table[K], tags []uint64, distance int) {
	f.retryTags, f.retrySlots = flow.Append(f.retryTags[:0], tags, flow.At(f.missed)), flow.Resize(f.retrySlots, len(f.missed))
	t.index.guess(f.retryTags, distance, f.retrySlots)
	missed, slots, n := f.missed, f.slots, 0
	for j, slot := range f.retrySlots {
		i := missed[j]
		slots[i], missed[n] = slot, i
		n += int(uint32(slot) >> 31)
	}
	f.missed = missed[:n]
}

// negatives returns the indexes of the negative slots, without branching on each.
func negatives(reuse, slots []int32) []int32 {
	indexes, n := flow.Resize(reuse, len(slots)), 0
	for i, slot := range slots {
		indexes[n] = int32(i)
		n += int(uint32(slot) >> 31)
	}
	return indexes[:n]
}

func (f *Finder[K]) search(t *Table[K], key *K, tag uint64) int32 {
	hash := spread(tag)
	s := t.index.segmentOf(hash)
	for at := s.home(hash); ; at = s.after(at) {
		e := &s.entries[at]
		slot := e.slotPlusOne - 1
		if slot < 0 || e.tag() == tag && (len(f.hashed) == 0 || f.key.Equal(&t.keys[slot], key)) {
			return slot
		}
	}
}

func (f *Finder[K]) add(t *Table[K], key *K, tag uint64) int32 {
	slot := int32(len(t.keys))
	if last := len(t.free) - 1; last >= 0 {
		slot, t.free = t.free[last], t.free[:last]
		t.keys[slot] = *key
	} else {
		t.keys = append(flow.Outgrow(t.keys, 1), *key)
	}
	if f.key.Class() != codec.Word {
		f.key.Detach(&t.keys[slot])
	}
	t.index.put(tag, slot)
	return slot
}

func (f *Finder[K]) tag(keys []K) []uint64 {
	f.hashed = f.hashed[:0]
	class := f.key.Class()
	if class == codec.Word {
		return codec.Words(keys, &f.tags)
	}
	f.tags = flow.Resize(f.tags, len(keys))
	tags := f.tags[:len(keys)]
	switch class {
	case codec.String:
		f.hashed = tagStrings(codec.Strings(keys), tags, f.hashed)
	default:
		for i := range keys {
			tags[i] = f.key.Hash(&keys[i], seed)
			f.hashed = append(f.hashed, int32(i))
		}
	}
	return tags
}

// The top byte of a string's tag tells three kinds apart. Valid UTF-8 never ends in a byte this high.
const (
	hashedString = 0xf0 << 56 // the rest is a hash
	shortString  = 0xf8 << 56 // plus the length; the rest is up to seven bytes
	// Any lower byte is the last of eight.
)

// stringPrefix has the top byte for each length up to eight.
var stringPrefix = func() (prefix [9]uint64) {
	for n := range 8 {
		prefix[n] = shortString | uint64(n)<<56
	}
	return prefix
}()

// tagStrings writes the tags, and appends the indexes of those that are hashes.
func tagStrings(keys []string, tags []uint64, hashed []int32) []int32 {
	tags = tags[:len(keys)]
	for i, key := range keys {
		b, n := unsafe.Slice(unsafe.StringData(key), len(key)), len(key)
		switch {
		case n > 8 || n > 0 && b[n-1] >= hashedString>>56:
			tags[i] = hashedString | xxh3.HashStringSeed(key, seed)>>8
			hashed = append(hashed, int32(i))
		case n >= 4:
			tags[i] = stringPrefix[n] | uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)&63)
		case n > 0:
			tags[i] = stringPrefix[n] | uint64(b[0]) | uint64(b[n/2])<<8 | uint64(b[n-1])<<16
		default:
			tags[i] = shortString
		}
	}
	return hashed
}
