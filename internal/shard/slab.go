package shard

import (
	"bytes"
	"slices"
)

// A slab is append-only memory for entries. Bytes that have been appended never change, so what
// refers to them stays valid, even after the slab has moved on to a copy.
type slab struct {
	chunks []chunk
	size   int
}

type chunk struct {
	data  []byte
	start int // the slab's size before it
}

// A ref locates an entry in a slab: it is one more than the number of bytes before it.
type ref = uint64

const refBits = 40

const (
	minChunk = 256
	maxChunk = 1 << 20 // or one entry, if that is larger
	// Once there are looseChunks that are smaller than a settledChunk, they are joined. That leaves the collector few objects to mark.
	looseChunks  = 16
	settledChunk = 16 << 20
)

func (s *slab) append(e entry) ref {
	if need, n := maxEntryHeader+len(e.key)+len(e.value), len(s.chunks); n == 0 || cap(s.chunks[n-1].data)-len(s.chunks[n-1].data) < need {
		s.grow(need)
	}
	c, r := &s.chunks[len(s.chunks)-1], ref(s.size+1)
	c.data = appendEntry(c.data, e)
	s.size = c.start + len(c.data)
	return r
}

// grow adds a chunk of an eighth of the slab, which bounds the waste.
func (s *slab) grow(need int) {
	first := len(s.chunks)
	for first > 0 && len(s.chunks[first-1].data) < settledChunk {
		first--
	}
	if loose := s.chunks[first:]; len(loose) >= looseChunks {
		pieces := make([][]byte, len(loose))
		for i, c := range loose {
			pieces[i] = c.data
		}
		s.chunks = slices.Replace(s.chunks, first, len(s.chunks), chunk{bytes.Join(pieces, nil), loose[0].start})
	}
	size := min(max(s.size/8, min(s.size, 16*minChunk), minChunk), maxChunk)
	s.chunks = append(s.chunks, chunk{allocate(max(size, need)), s.size})
}

// allocate returns an empty slice with room for size bytes, and for as many more as the allocator would have wasted.
func allocate(size int) []byte { return slices.Grow([]byte(nil), size) }

// from returns the bytes that start with an entry. Most are in the first chunks, which are the largest.
func (s *slab) from(r ref) []byte {
	chunks, at := s.chunks, int(r-1)
	for len(chunks) > 8 {
		if half := len(chunks) / 2; chunks[half].start <= at {
			chunks = chunks[half:]
		} else {
			chunks = chunks[:half]
		}
	}
	for len(chunks) > 1 && chunks[1].start <= at {
		chunks = chunks[1:]
	}
	return chunks[0].data[at-chunks[0].start:]
}

func (s *slab) at(r ref) entry {
	e, _ := readEntry(s.from(r))
	return e
}

// A graveyard marks the dead entries of a slab. It has a bit for each 16 bytes, since a key and a value have more than that in their headers.
type graveyard []uint64

func (g graveyard) has(r ref) bool {
	bit := r / 16
	return bit/64 < uint64(len(g)) && g[bit/64]&(1<<(bit%64)) != 0
}

func (g *graveyard) add(r ref) {
	bit := r / 16
	if missing := int(bit/64) + 1 - len(*g); missing > 0 {
		*g = append(*g, make([]uint64, missing)...)
	}
	(*g)[bit/64] |= 1 << (bit % 64)
}
