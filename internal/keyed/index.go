package keyed

import (
	"math/bits"
	"math/rand/v2"

	"github.com/ramjet/ramjet/internal/flow"
)

// An index maps 64-bit tags to slots by linear probing. A large one is split
// into segments that grow one at a time, so that no insertion takes long.
type index struct {
	segments []segment // none, one or manySegments
}

type segment struct {
	entries []entry
	used    int
}

// An entry takes 12 bytes. Its zero value is empty.
type entry struct {
	tagLow, tagHigh uint32
	slotPlusOne     int32
}

const (
	firstEntries  = 8
	splitEntries  = 1 << 18
	sparseEntries = 1 << 15
	hugeEntries   = 1 << 13 // in each of many segments
	manySegments  = 256
	homeShift     = 24 // 32 of the hash's bits from here up choose the entry, and its top byte the segment
)

// seed keeps input from being chosen to collide. Nothing that leaves the process depends on it.
var seed = rand.Uint64()

func spread(tag uint64) uint64 {
	hi, lo := bits.Mul64(tag^seed, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

func newEntry(tag uint64, slot int32) entry { return entry{uint32(tag), uint32(tag >> 32), slot + 1} }
func (e *entry) tag() uint64                { return uint64(e.tagLow) | uint64(e.tagHigh)<<32 }
func (e *entry) empty() bool                { return e.slotPlusOne == 0 }

func (x *index) segmentOf(hash uint64) *segment {
	return &x.segments[int(hash>>56)&(len(x.segments)-1)]
}

// home returns where the search for a hash starts.
func (s *segment) home(hash uint64) int {
	return int(uint64(uint32(hash>>homeShift)) * uint64(len(s.entries)) >> 32)
}

// near is for guesses, which need not follow a search around the end.
func (s *segment) near(hash uint64, distance int) *entry {
	return &s.entries[min(s.home(hash)+distance, len(s.entries)-1)]
}

func (s *segment) after(at int) int {
	if at++; at == len(s.entries) {
		return 0
	}
	return at
}

// steps returns how far a search goes from one entry to another.
func (s *segment) steps(from, to int) int {
	if to < from {
		to += len(s.entries)
	}
	return to - from
}

// guess looks for each tag at one distance from its home, and writes its slot or -1. Its loops are short
// and have no branch that depends on the data, so the processor overlaps the cache misses of many tags.
func (x *index) guess(tags []uint64, distance int, slots []int32) {
	if len(x.segments) == 1 {
		x.segments[0].guess(tags, distance, slots)
		return
	}
	var places [128]*entry
	for segments := (*[manySegments]segment)(x.segments); len(tags) > 0; {
		n := min(len(tags), len(places))
		block, found := tags[:n], slots[:n]
		for i, tag := range block {
			hash := spread(tag)
			places[i] = segments[hash>>56].near(hash, distance)
		}
		for i, e := range places[:n] {
			found[i] = e.slotOf(block[i])
		}
		tags, slots = tags[n:], slots[n:]
	}
}

// guess is for an index of one segment, which is small enough that one pass does best.
func (s *segment) guess(tags []uint64, distance int, slots []int32) {
	only, slots := *s, slots[:len(tags)]
	for i, tag := range tags {
		slots[i] = only.near(spread(tag), distance).slotOf(tag)
	}
}

// mayHold keeps the indexes of the tags whose home is not empty, without branching on each.
func (x *index) mayHold(tags []uint64, indexes []int32) []int32 {
	n := 0
	for _, i := range indexes {
		hash := spread(tags[i])
		s := x.segmentOf(hash)
		indexes[n] = i
		n += int(uint32(-s.entries[s.home(hash)].slotPlusOne) >> 31)
	}
	return indexes[:n]
}

// slotOf returns the entry's slot if it has the tag, and otherwise -1.
func (e *entry) slotOf(tag uint64) int32 {
	slot := e.slotPlusOne - 1
	if e.tag() != tag {
		slot = -1
	}
	return slot
}

// put adds an entry for a key that the index does not hold.
func (x *index) put(tag uint64, slot int32) {
	hash := spread(tag)
	s := x.segmentOf(hash)
	if s.used >= x.limit(s) {
		x.grow(s)
		s = x.segmentOf(hash)
	}
	s.put(hash, newEntry(tag, slot))
}

// limit keeps a small index sparse, for speed, and a large one denser, for memory.
func (x *index) limit(s *segment) int {
	switch {
	case len(x.segments) == 1 && len(s.entries) < sparseEntries:
		return len(s.entries) / 4
	case x.isHuge(s):
		return len(s.entries) / 4 * 3
	}
	return len(s.entries) / 2
}

// isHuge reports whether a segment saves memory at some cost in speed: it is filled further, and grows by half.
func (x *index) isHuge(s *segment) bool { return len(x.segments) > 1 && len(s.entries) >= hugeEntries }

func (s *segment) put(hash uint64, e entry) {
	at := s.home(hash)
	for !s.entries[at].empty() {
		at = s.after(at)
	}
	s.entries[at] = e
	s.used++
}

func (x *index) grow(s *segment) {
	old := s.entries
	switch {
	case len(x.segments) == 1 && len(old) == splitEntries:
		x.segments = make([]segment, manySegments)
		for i := range x.segments {
			x.segments[i].entries = make([]entry, 2*splitEntries/manySegments)
		}
	case x.isHuge(s):
		*s = segment{entries: make([]entry, len(old)+len(old)/2)}
	default:
		*s = segment{entries: make([]entry, 2*len(old))}
	}
	for i := range old {
		if e := &old[i]; !e.empty() {
			x.put(e.tag(), e.slotPlusOne-1)
		}
	}
	if len(x.segments) > 1 {
		flow.Discard(old)
	}
}

// remove takes out a slot's entry, and closes the gap so that no search stops early.
func (x *index) remove(tag uint64, slot int32) {
	hash := spread(tag)
	s := x.segmentOf(hash)
	gap := s.home(hash)
	for s.entries[gap].slotPlusOne != slot+1 {
		gap = s.after(gap)
	}
	for at := s.after(gap); !s.entries[at].empty(); at = s.after(at) {
		if home := s.home(spread(s.entries[at].tag())); s.steps(home, at) >= s.steps(gap, at) {
			s.entries[gap], gap = s.entries[at], at
		}
	}
	s.entries[gap] = entry{}
	s.used--
}

// clear empties the index. It keeps its memory unless little of it was in use.
func (x *index) clear() {
	used, size := 0, 0
	for i := range x.segments {
		s := &x.segments[i]
		used, size = used+s.used, size+len(s.entries)
		clear(s.entries)
		s.used = 0
	}
	if used < size/32 {
		x.segments = nil
	}
}

func (x *index) prepare() {
	if x.segments == nil {
		x.segments = []segment{{entries: make([]entry, firstEntries)}}
	}
}
