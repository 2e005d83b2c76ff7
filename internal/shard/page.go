package shard

import (
	"context"
	"slices"
)

// A Bookmark is how far a partition has been read in pages. Entries are taken in the order of their keys' tags,
// so it stays valid across writes, compactions and changes of owner.
type Bookmark uint32

// EndOfPartition is the last bookmark. The first is zero.
const EndOfPartition Bookmark = 1 << (64 - refBits)

const (
	// pageBytes is about the most that a page holds.
	pageBytes = 4 << 20
	// wholeFactor is how many times the wanted entries a partition may have and still be one page, which is read in storage order.
	wholeFactor = 8
)

// Page visits about as many entries as are wanted, and at least one unless it returns [EndOfPartition].
// A key that is present from a partition's first page to its last is visited once, and no key twice.
func (s *Scanner) Page(ctx context.Context, partition int, from Bookmark, wanted int, visit func(key, value Data) error) (Bookmark, error) {
	c := s.collection
	if sh := c.service.serving(Of(partition)); sh != nil && ctx.Err() == nil {
		return s.page(sh, partition, from, wanted, visit)
	}
	where, err := s.where.MarshalBinary()
	if err != nil {
		return 0, c.Errorf("%w", err)
	}
	reply, err := readPage.call(ctx, c, Of(partition), pageRequest{scanRequest{partition, where}, from, wanted})
	if err != nil {
		return 0, err
	}
	return Bookmark(reply.Next), reply.visit(visit)
}

type pageRequest struct {
	Of     scanRequest
	From   Bookmark
	Wanted int
}

var readPage = serving("page", func(_ context.Context, sh *shard, c *Collection, q pageRequest) (reply scanReply, _ error) {
	s, err := q.Of.scanner(c)
	if err != nil {
		return reply, err
	}
	next, err := s.page(sh, q.Of.Partition, q.From, q.Wanted, reply.add)
	reply.Next = uint64(next)
	return reply, err
})

func (s *Scanner) page(sh *shard, partition int, from Bookmark, wanted int, visit func(key, value Data) error) (Bookmark, error) {
	count, fitting := s.measure(sh, partition)
	wanted = min(max(wanted, 1), fitting)
	if whole := min(wholeFactor*wanted, fitting); from == 0 && (count <= whole || s.matcher != nil) {
		if frozen, _, indexed := s.freeze(sh, partition); count <= whole || indexed && len(s.candidates) <= whole {
			return EndOfPartition, s.offer(&frozen, indexed, visit)
		}
	}
	stride := Bookmark(max(1, int(EndOfPartition)*min(wanted, count+1)/(count+1)))
	for found := 0; found <= wanted/2 && from < EndOfPartition; {
		to := min(from+stride, EndOfPartition)
		frozen := s.freezeBetween(sh, partition, from, to)
		if err := s.offer(&frozen, true, func(key, value Data) error { found++; return visit(key, value) }); err != nil {
			return 0, err
		}
		from = to
	}
	return from, nil
}

// measure returns the number of a partition's entries, and how many of their average size fit in a page.
func (s *Scanner) measure(sh *shard, partition int) (count, fitting int) {
	sh.mu.RLock()
	defer sh.mu.RUnlock()
	m := sh.maps[s.collection.name]
	if m == nil {
		return 0, 1
	}
	p := &m.partitions[partition/Shards]
	return p.count, max(1, pageBytes*p.count/max(p.size-p.deadBytes, 1))
}

// freezeBetween makes the entries between two bookmarks the candidates.
func (s *Scanner) freezeBetween(sh *shard, partition int, from, to Bookmark) (frozen view) {
	sh.mu.RLock()
	defer sh.mu.RUnlock()
	s.candidates = s.candidates[:0]
	if m := sh.maps[s.collection.name]; m != nil {
		p := &m.partitions[partition/Shards]
		s.candidates, frozen.chunks = p.between(uint64(from), uint64(to), s.candidates), slices.Clone(p.chunks)
	}
	return frozen
}

// between appends the refs whose tags are from one up to another. They lie from the first one's home to the first free slot after the last one's.
func (t *table) between(from, to uint64, dst []ref) []ref {
	slot := t.home(from)
	homes := t.home(to-1) - slot
	for n := 0; n < len(t.slots) && (n < homes || t.slots[slot] != 0); n, slot = n+1, t.after(slot) {
		if held := t.slots[slot]; held != 0 && from <= held>>refBits && held>>refBits < to {
			dst = append(dst, held&refMask)
		}
	}
	return dst
}
