package shard

import (
	"context"
	"iter"
	"sort"
	"sync"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// A Strand is some consecutive events of one partition, in sequences that count only that partition's.
// The journal held those from Oldest up to Next.
type Strand struct {
	Oldest, Next uint64
	Events       []byte
}

// All yields the events. Each is lent until the next, but its Data stay valid.
func (s Strand) All() iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		var e Event
		for rest := s.Events; len(rest) > 0; {
			if rest = e.read(rest); !yield(&e) {
				return
			}
		}
	}
}

// Strand returns up to so many of a partition's events from a sequence on, or none if the journal does not hold that one.
// Nothing is kept for the caller.
func (c *Collection) Strand(ctx context.Context, partition int, from uint64, most int) (Strand, error) {
	return readStrand.call(ctx, c, Of(partition), strandRequest{partition, from, most})
}

// AwaitStrand returns when a partition may have come to the event with a sequence.
func (c *Collection) AwaitStrand(ctx context.Context, partition int, sequence uint64) error {
	_, err := awaitStrand.call(ctx, c, Of(partition), strandRequest{Partition: partition, From: sequence})
	return err
}

type strandRequest struct {
	Partition int
	From      uint64
	Most      int
}

var awaitStrand = serving("await strand", func(ctx context.Context, s *shard, c *Collection, q strandRequest) (struct{}, error) {
	c.await(ctx, s, &c.changedIn[q.Partition], func(j *journal) bool { return j.Counts[q.Partition/Shards] > q.From })
	return struct{}{}, nil
})

var readStrand = reading("strand", func(s *shard, c *Collection, q strandRequest) (reply Strand) {
	m := s.maps[c.name]
	if m == nil {
		return reply
	}
	j, held := &m.journal, m.strands.of(&m.journal, q.Partition/Shards)
	reply.Next = j.Counts[q.Partition/Shards]
	if reply.Oldest = reply.Next - uint64(len(held)); q.From < reply.Oldest || q.From >= reply.Next {
		return reply
	}
	var e Event
	for n, at := range held[q.From-reply.Oldest:] {
		if n >= q.Most || len(reply.Events) >= maxPage {
			break
		}
		events := j.Pages[j.pageOf(at.sequence)].Events[at.offset:]
		reply.Events = append(reply.Events, events[:len(events)-len(e.read(events))]...)
	}
	return reply
})

// record adds an event to the journal and to its key's strand.
func (m *mapState) record(kind EventKind, now int64, hash int32, key, oldValue, newValue Data) {
	partition := hzwire.PartitionOf(hash)
	m.journal.Counts[partition/Shards]++
	if m.journal.add(kind, now, key, oldValue, newValue); m.journal.on() {
		m.changedIn[partition].notify()
	}
}

// strands finds each partition's events in a journal. Readers bring it up to date, so it costs nothing without them.
type strands struct {
	mu     sync.Mutex
	next   eventPlace // the first that is not yet in places
	places [partitionsPerShard][]eventPlace
}

type eventPlace struct {
	sequence uint64
	offset   int // in its page
}

// of returns where the journal holds the events of the shard's nth partition. The journal must not change meanwhile.
func (x *strands) of(j *journal, n int) []eventPlace {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.next.sequence < j.Oldest {
		if x.next = (eventPlace{sequence: j.Next}); len(j.Pages) > 0 {
			x.next.sequence = j.Pages[0].First
		}
		clear(x.places[:])
	}
	for x.next.sequence < j.Next {
		p := j.Pages[j.pageOf(x.next.sequence)]
		if p.First == x.next.sequence {
			x.next.offset = 0
		}
		for e := new(Event); x.next.offset < len(p.Events); {
			rest := e.read(p.Events[x.next.offset:])
			places := &x.places[hzwire.PartitionOf(hzwire.Hash(e.Key))/Shards]
			*places, x.next = append(*places, x.next), eventPlace{x.next.sequence + 1, len(p.Events) - len(rest)}
		}
	}
	for i, places := range x.places {
		if len(places) > 0 && places[0].sequence < j.Oldest {
			x.places[i] = places[sort.Search(len(places), func(k int) bool { return places[k].sequence >= j.Oldest }):]
		}
	}
	return x.places[n]
}
