package shard

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/internal/predicate"
)

// A Scanner reads the entries of a map that satisfy a predicate, a partition at a time. It is for one goroutine.
type Scanner struct {
	collection *Collection
	where      predicate.Tree
	matcher    *predicate.Matcher // nil if all entries pass
	plan       *predicate.Plan
	planned    []string // the indexes that the plan is for
	candidates []ref
}

// NewScanner returns a scanner. The predicate is evaluated where the entries are.
func (c *Collection) NewScanner(where predicate.Tree) (s *Scanner, err error) {
	s = &Scanner{collection: c, where: where}
	if !where.IsTrue() {
		if s.matcher, err = predicate.NewMatcher(where, c.Schemas()); err != nil {
			return nil, c.Errorf("%w", err)
		}
	}
	return s, nil
}

// Scan visits a partition's entries as they were at one instant, with no lock held. It returns the
// sequence that the next event of the partition's shard had then.
func (s *Scanner) Scan(ctx context.Context, partition int, visit func(key, value Data) error) (next uint64, err error) {
	c := s.collection
	if sh := c.service.serving(Of(partition)); sh != nil && ctx.Err() == nil {
		return s.scan(sh, partition, visit)
	}
	where, err := s.where.MarshalBinary()
	if err != nil {
		return 0, c.Errorf("%w", err)
	}
	reply, err := scanPartition.call(ctx, c, Of(partition), scanRequest{partition, where})
	if err != nil {
		return 0, err
	}
	return reply.Next, reply.visit(visit)
}

func (s *Scanner) scan(sh *shard, partition int, visit func(key, value Data) error) (next uint64, err error) {
	frozen, next, indexed := s.freeze(sh, partition)
	return next, s.offer(&frozen, indexed, visit)
}

// offer visits those of a view's entries, or only of the candidates, that are alive and satisfy the predicate.
func (s *Scanner) offer(frozen *view, onlyCandidates bool, visit func(key, value Data) error) error {
	now := clock()
	offer := func(e entry) error {
		if e.expiredAt(now) {
			return nil
		}
		if s.matcher != nil {
			if match, err := s.matcher.Match(e.key, e.value); err != nil {
				return s.collection.Errorf("%w", err)
			} else if !match {
				return nil
			}
		}
		return visit(e.key, e.value)
	}
	if onlyCandidates {
		for block := range slices.Chunk(s.candidates, 32) {
			frozen.prefetch(block)
			for _, r := range block {
				if err := offer(frozen.at(r)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for _, e := range frozen.all() {
		if err := offer(e); err != nil {
			return err
		}
	}
	return nil
}

// prefetch loads some entries into the cache, so that the misses overlap.
//
//go:noinline
func (s *slab) prefetch(refs []ref) (unused byte) {
	for _, r := range refs {
		unused += s.from(r)[0]
	}
	return unused
}

// freeze returns a partition as it is now. If indexes help, it sets the candidates.
func (s *Scanner) freeze(sh *shard, partition int) (frozen view, next uint64, indexed bool) {
	sh.mu.RLock()
	defer sh.mu.RUnlock()
	m := sh.maps[s.collection.name]
	if m == nil {
		return frozen, 0, false
	}
	if !slices.Equal(s.planned, m.attributes) {
		s.plan, s.planned = predicate.NewPlan(s.where, m.attributes), m.attributes
	}
	p := &m.partitions[partition/Shards]
	if s.plan == nil {
		return p.frozen(), m.journal.Next, false
	}
	// An index keeps a dead entry if its schema could not be fetched when it was added or removed.
	s.candidates = slices.DeleteFunc(s.plan.Candidates(p.indexes, s.candidates[:0]), p.dead.has)
	if len(s.candidates) > 0 {
		frozen.chunks = slices.Clone(p.chunks)
	}
	return frozen, m.journal.Next, true
}

type scanRequest struct {
	Partition int
	Where     Data
}

type scanReply struct {
	Entries []byte
	Next    uint64
}

func (r *scanReply) add(key, value Data) error {
	r.Entries = appendEntry(r.Entries, entry{key: key, value: value})
	return nil
}

func (r *scanReply) visit(visit func(key, value Data) error) (err error) {
	for entries := r.Entries; len(entries) > 0 && err == nil; {
		e, size := readEntry(entries)
		entries, err = entries[size:], visit(e.key, e.value)
	}
	return err
}

func (q scanRequest) scanner(c *Collection) (*Scanner, error) {
	where, err := predicate.Parse(q.Where)
	if err != nil {
		return nil, err
	}
	return c.NewScanner(where)
}

var scanPartition = serving("scan", func(_ context.Context, sh *shard, c *Collection, q scanRequest) (reply scanReply, _ error) {
	s, err := q.scanner(c)
	if err != nil {
		return reply, err
	}
	next, err := s.scan(sh, q.Partition, reply.add)
	reply.Next = next
	return reply, err
})
