package hzserver

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

func init() {
	mapService.serve(hzproto.MapJournalSubscribe, reads, free, subscribe)
	mapService.serve(hzproto.MapJournalRead, reads, free, readJournal)
	cacheService.serve(hzproto.CacheJournalSubscribe, reads, free, subscribe)
	cacheService.serve(hzproto.CacheJournalRead, reads, free, readJournal)
}

// A read is answered once it has this many bytes, even if it asked for more events.
const mostJournalBytes = 128 << 10

func (k *call) journalPartition() (int, error) {
	if k.of.Config().JournalCapacity == 0 {
		return 0, refused("%v has no event journal; set JournalCapacity for it in Config.Grid", k.of.Name())
	}
	return k.namedPartition()
}

func subscribe(k *call, _ *string) (hzproto.JournalRange, error) {
	partition, err := k.journalPartition()
	if err != nil {
		return hzproto.JournalRange{}, err
	}
	held, err := k.of.Strand(k.ctx, partition, 0, 0)
	return hzproto.JournalRange{Oldest: int64(held.Oldest), Newest: int64(held.Next) - 1}, err
}

// A journalRead gathers the answer to one request.
type journalRead struct {
	*call
	request   *hzproto.JournalRequest
	functions journalFunctions
	reply     hzproto.JournalEvents
	afterLoss bool
	buf       []byte
}

func readJournal(k *call, q *hzproto.JournalRequest) (nothing hzproto.JournalEvents, err error) {
	if _, err := k.journalPartition(); err != nil {
		return nothing, err
	}
	if q.Least < 0 || q.Most < q.Least {
		return nothing, illegal("a read cannot have at least %d events and at most %d", q.Least, q.Most)
	}
	r := journalRead{call: k, request: q, reply: hzproto.JournalEvents{Sequences: []int64{}, Next: max(q.Start, 0)}}
	if r.functions, err = parseJournalFunctions(k.of.Name().Space, q.Predicate, q.Projection); err != nil {
		return nothing, err
	}
	err = r.gather()
	return r.reply, err
}

// gather moves a start that is outside the journal to its nearest end, as a real member does.
func (r *journalRead) gather() error {
	for {
		held, err := r.of.Strand(r.ctx, r.partition, uint64(r.reply.Next), int(r.request.Most)-len(r.reply.Sequences))
		if err != nil {
			return err
		}
		if within := min(max(r.reply.Next, int64(held.Oldest)), int64(held.Next)); within != r.reply.Next {
			r.afterLoss, r.reply.Next = r.afterLoss || within > r.reply.Next, within
			continue
		}
		for e := range held.All() {
			if err := r.take(e); err != nil {
				return err
			}
		}
		level := r.reply.Next == int64(held.Next)
		if r.full() || level && len(r.reply.Sequences) >= int(r.request.Least) {
			return nil
		}
		if level {
			if err := r.await(); err != nil {
				return err
			}
		}
	}
}

func (r *journalRead) full() bool {
	return len(r.reply.Sequences) >= int(r.request.Most) || r.items != nil && r.items.Size() >= mostJournalBytes
}

func (r *journalRead) take(e *shard.Event) error {
	sequence := r.reply.Next
	r.reply.Read++
	if r.reply.Next++; r.functions.onlyPuts && e.Kind != shard.Added && e.Kind != shard.Updated {
		return nil
	}
	r.buf, r.afterLoss = r.functions.project(r.buf[:0], e, r.afterLoss), false
	r.reply.Sequences = append(r.reply.Sequences, sequence)
	return r.emit(r.buf)
}

// await waits for an event. As that may be for ever, the read does not count as in flight meanwhile.
func (r *journalRead) await() error {
	defer r.parked.Add(-1)
	if limit := r.server.limits.parked; r.parked.Add(1) > limit {
		return hzproto.Errorf(hzproto.CodeIllegalState, "%d reads of journals are waiting on this connection, which is the limit", limit)
	}
	r.inFlight.Release(r.weight)
	err := r.of.AwaitStrand(r.ctx, r.partition, uint64(r.reply.Next))
	if err == nil {
		err = r.inFlight.Acquire(r.ctx, r.weight)
	}
	if err != nil {
		r.weight = 0
	}
	return err
}
