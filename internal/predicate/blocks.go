package predicate

import "slices"

// posting says that an entry has an attribute value of some rank.
type posting struct {
	rank
	ref uint64
}

func (p *posting) before(other *posting) bool {
	if p.rank != other.rank {
		return p.rank.before(other.rank)
	}
	return p.ref < other.ref
}

// blockSize balances the bytes that a write moves in a block against the length of the directory.
const blockSize = 128

// block is a sorted run of postings, and is never empty.
type block struct {
	last     posting // a copy, so that a search of the directory stays in it
	postings []posting
}

// postings is a sorted set with one pointer to a block. The zero value is empty.
type postings struct {
	blocks []block
}

// position is a posting's place, or the end, which is the start of the block after the last.
type position struct{ block, offset int }

// seek returns the position of the first posting that is not before p.
func (s *postings) seek(p posting) position {
	low, high := 0, len(s.blocks)
	for low < high {
		if middle := (low + high) / 2; s.blocks[middle].last.before(&p) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	at := position{block: low}
	if at.block == len(s.blocks) {
		return at
	}
	run := s.blocks[at.block].postings
	for high = len(run); at.offset < high; {
		if middle := (at.offset + high) / 2; run[middle].before(&p) {
			at.offset = middle + 1
		} else {
			high = middle
		}
	}
	return at
}

func (s *postings) at(at position) (posting, bool) {
	if at.block == len(s.blocks) {
		return posting{}, false
	}
	return s.blocks[at.block].postings[at.offset], true
}

func (s *postings) add(p posting) {
	at := s.seek(p)
	if found, ok := s.at(at); ok && found == p {
		return
	}
	// Between two blocks, the earlier one fills first, so that rising values leave full blocks behind.
	if at.offset == 0 && at.block > 0 && len(s.blocks[at.block-1].postings) < blockSize {
		at = position{at.block - 1, len(s.blocks[at.block-1].postings)}
	}
	if at.block == len(s.blocks) {
		s.blocks = append(s.blocks, block{})
	} else if run := s.blocks[at.block].postings; len(run) == blockSize {
		const half = blockSize / 2
		s.blocks = slices.Insert(s.blocks, at.block+1, block{})
		s.set(at.block+1, append(make([]posting, 0, blockSize), run[half:]...))
		s.set(at.block, run[:half])
		if at.offset > half {
			at = position{at.block + 1, at.offset - half}
		}
	}
	s.set(at.block, slices.Insert(s.blocks[at.block].postings, at.offset, p))
}

func (s *postings) remove(p posting) {
	at := s.seek(p)
	if found, ok := s.at(at); !ok || found != p {
		return
	}
	run := slices.Delete(s.blocks[at.block].postings, at.offset, at.offset+1)
	if len(run) == 0 {
		s.drop(at.block)
		return
	}
	s.set(at.block, run)
	s.mergeIfSparse(at.block)
	s.mergeIfSparse(at.block - 1)
}

// mergeIfSparse joins a block and the next if they would not fill half of one.
func (s *postings) mergeIfSparse(i int) {
	if i >= 0 && i+1 < len(s.blocks) && len(s.blocks[i].postings)+len(s.blocks[i+1].postings) <= blockSize/2 {
		s.set(i, append(s.blocks[i].postings, s.blocks[i+1].postings...))
		s.drop(i + 1)
	}
}

func (s *postings) set(i int, run []posting) { s.blocks[i] = block{run[len(run)-1], run} }

func (s *postings) drop(i int) {
	if s.blocks = slices.Delete(s.blocks, i, i+1); len(s.blocks) == 0 {
		s.blocks = nil
	}
}

// within yields the postings whose ranks are in r, a block's worth at a time, and reports whether yield took them all.
func (s *postings) within(r rankRange, yield func([]posting) bool) bool {
	from, to := s.seek(posting{rank: r.from}), s.seek(posting{rank: r.to.next()})
	for ; from.block < to.block; from = (position{block: from.block + 1}) {
		if !yield(s.blocks[from.block].postings[from.offset:]) {
			return false
		}
	}
	return from.block > to.block || from.offset >= to.offset || yield(s.blocks[to.block].postings[from.offset:to.offset])
}
