package shard

import (
	"encoding/binary"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// Data is a serialized key or value. Empty Data is none.
type Data = hzwire.Data

// An entry is laid out as
//
//	uvarint(2·len(key) + hasExpiry) uvarint(len(value)) [int64(expires)] key value
type entry struct {
	key, value Data
	expires    int64 // Unix nanoseconds, or 0 for never
}

// maxEntryHeader is the most bytes before an entry's key.
const maxEntryHeader = 2*binary.MaxVarintLen32 + 8

func (e entry) expiredAt(now int64) bool { return e.expires != 0 && e.expires <= now }

func appendEntry(dst []byte, e entry) []byte {
	head := uint64(len(e.key)) << 1
	if e.expires != 0 {
		head |= 1
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, head), uint64(len(e.value)))
	if e.expires != 0 {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(e.expires))
	}
	return append(append(dst, e.key...), e.value...)
}

// readEntry returns the entry that src starts with, and its size.
func readEntry(src []byte) (e entry, size int) {
	head, at := readLength(src, 0)
	valueSize, at := readLength(src, at)
	if head&1 != 0 {
		e.expires, at = int64(binary.LittleEndian.Uint64(src[at:])), at+8
	}
	keyEnd := at + head>>1
	size = keyEnd + valueSize
	e.key, e.value = src[at:keyEnd:keyEnd], src[keyEnd:size:size]
	return e, size
}

// readLength is [binary.Uvarint] for bytes of our own, small enough to be inlined.
func readLength(src []byte, at int) (n, next int) {
	for shift := 0; ; shift += 7 {
		b := src[at]
		at++
		if n |= int(b&0x7f) << (shift & 63); b < 0x80 {
			return n, at
		}
	}
}

// keyIdentity is the part of a key by which it equals another: all but the hash in its header.
func keyIdentity(key Data) []byte { return key[4:] }

// A slab is append-only memory for entries. What has been appended never changes or moves.
type slab struct {
	chunks []chunk
	size   int
}

type chunk struct {
	data  []byte
	start int // the slab's size before it
}

// A ref locates an entry in a slab: its chunk, counted from 1, above its offset in that. Refs rise in the order of appending.
type ref = uint64

const (
	offsetBits = 20
	refBits    = 40

	minChunk = 256
	maxChunk = 1 << offsetBits // or one entry, if that is larger
)

// append adds an entry. A new chunk is an eighth of the slab, which bounds both the waste and the number of chunks.
func (s *slab) append(e entry) ref {
	need, last := maxEntryHeader+len(e.key)+len(e.value), len(s.chunks)-1
	if last < 0 || cap(s.chunks[last].data)-len(s.chunks[last].data) < need || len(s.chunks[last].data) >= maxChunk {
		size := max(need, min(max(s.size/8, min(s.size, 16*minChunk), minChunk), maxChunk))
		s.chunks, last = append(s.chunks, chunk{allocate(size), s.size}), last+1
	}
	c := &s.chunks[last]
	offset := len(c.data)
	c.data = appendEntry(c.data, e)
	s.size = c.start + len(c.data)
	return ref(last+1)<<offsetBits | ref(offset)
}

// allocate returns an empty slice with room for size bytes, and for as many more as the allocator would have wasted.
func allocate(size int) []byte { return append([]byte(nil), make([]byte, size)...)[:0] }

// from returns the bytes that start with an entry.
func (s *slab) from(r ref) []byte { return s.chunks[r>>offsetBits-1].data[r&(maxChunk-1):] }

func (s *slab) at(r ref) entry {
	e, _ := readEntry(s.from(r))
	return e
}

// position is the number of bytes before an entry.
func (s *slab) position(r ref) int { return s.chunks[r>>offsetBits-1].start + int(r&(maxChunk-1)) }

// A graveyard marks the dead entries of a slab, by position. It has a bit for each 16 bytes, since
// a key and a value have more than that in their headers.
type graveyard []uint64

func (g graveyard) has(position int) bool {
	bit := uint(position) / 16
	return bit/64 < uint(len(g)) && g[bit/64]&(1<<(bit%64)) != 0
}

func (g *graveyard) add(position int) {
	bit := uint(position) / 16
	if missing := int(bit/64) + 1 - len(*g); missing > 0 {
		*g = append(*g, make([]uint64, missing)...)
	}
	(*g)[bit/64] |= 1 << (bit % 64)
}
