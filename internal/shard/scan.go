package shard

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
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
	next, _, err = s.scanSome(ctx, Run{partition, 1}, visit)
	return next, err
}

// A Run is some partitions of one shard that follow each other there.
type Run struct{ First, Count int }

// Runs divides all the partitions for a scan. First come the shards of other members, which take one call each unless
// they have much to send, and whose number it also returns. Each partition that is served here is a run of its own.
func (c *Collection) Runs() (runs []Run, remote int) {
	runs = make([]Run, 0, hzwire.Partitions)
	var local [Shards]bool
	for shard := range Shards {
		if local[shard] = c.service.seats[shard].route.Load() == nil; !local[shard] {
			runs = append(runs, Run{shard, (hzwire.Partitions - shard + Shards - 1) / Shards})
		}
	}
	remote = len(runs)
	for partition := range hzwire.Partitions {
		if local[Of(partition)] {
			runs = append(runs, Run{partition, 1})
		}
	}
	return runs, remote
}

// ScanRun is Scan for each partition of a run.
func (s *Scanner) ScanRun(ctx context.Context, run Run, visit func(key, value Data) error) (err error) {
	for done := 0; run.Count > 0 && err == nil; run = (Run{run.First + done*Shards, run.Count - done}) {
		_, done, err = s.scanSome(ctx, run, visit)
	}
	return err
}

// ScanAll is Scan for every partition.
func (s *Scanner) ScanAll(ctx context.Context, visit func(key, value Data) error) (err error) {
	runs, _ := s.collection.Runs()
	for i := 0; i < len(runs) && err == nil; i++ {
		err = s.ScanRun(ctx, runs[i], visit)
	}
	return err
}

// scanSome scans the first partition of a run, and perhaps more. It returns how many.
func (s *Scanner) scanSome(ctx context.Context, run Run, visit func(key, value Data) error) (next uint64, done int, err error) {
	c := s.collection
	if sh := c.service.serving(Of(run.First)); sh != nil && ctx.Err() == nil {
		next, err = s.scan(sh, run.First, visit)
		return next, 1, err
	}
	where, err := s.where.MarshalBinary()
	if err != nil {
		return 0, 0, c.Errorf("%w", err)
	}
	reply, err := scanRun.call(ctx, c, Of(run.First), runRequest{scanRequest{run.First, where}, run.Count})
	if err != nil {
		return 0, 0, err
	}
	return reply.Scanned.Next, reply.Partitions, reply.Scanned.visit(visit)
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

type runRequest struct {
	From       scanRequest
	Partitions int
}

type runReply struct {
	Scanned    scanReply
	Partitions int
}

// fullReply is the size past which a reply takes no further partition.
const fullReply = 256 << 10

var scanRun = serving("scan run", func(_ context.Context, sh *shard, c *Collection, q runRequest) (reply runReply, _ error) {
	s, err := q.From.scanner(c)
	for ; err == nil && reply.Partitions < q.Partitions && len(reply.Scanned.Entries) < fullReply; reply.Partitions++ {
		reply.Scanned.Next, err = s.scan(sh, q.From.Partition+reply.Partitions*Shards, reply.Scanned.add)
	}
	return reply, err
})
