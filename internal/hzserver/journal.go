package hzserver

import (
	"math"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

func init() {
	mapService.serve(hzproto.MapJournalSubscribe, free, subscribe)
	mapService.serve(hzproto.MapJournalRead, free, readJournal)
	cacheService.serve(hzproto.CacheJournalSubscribe, free, subscribe)
	cacheService.serve(hzproto.CacheJournalRead, free, readJournal)
}

// A read is answered once it has this many bytes, even if it asked for more events.
const mostJournalBytes = 256 << 10

// journalShard returns the shard whose journal is shown as that of the request's partition, if there is one.
func (k *call) journalShard() (index int, shown bool, err error) {
	if k.of.Config().JournalCapacity == 0 {
		return 0, false, refused("%v has no event journal; set JournalCapacity for it in Config.Grid", k.of.Name())
	}
	index, err = k.namedPartition()
	return index, err == nil && index < shard.Shards, err
}

func subscribe(k *call, _ *string) (hzproto.JournalRange, error) {
	index, shown, err := k.journalShard()
	var held shard.Stretch
	if shown {
		held, err = k.of.Events(k.ctx, index, math.MaxUint64)
	}
	return hzproto.JournalRange{Oldest: int64(held.Oldest), Newest: int64(held.Next) - 1}, err
}

// A journalRead gathers the answer to one request.
type journalRead struct {
	*call
	request   *hzproto.JournalRequest
	functions journalFunctions
	reply     hzproto.JournalEvents
	afterLoss bool
	waiting   bool // it counts as parked, and not as in flight
	buf       []byte
}

func readJournal(k *call, q *hzproto.JournalRequest) (none hzproto.JournalEvents, _ error) {
	index, shown, err := k.journalShard()
	if err != nil {
		return none, err
	}
	if q.Least < 0 || q.Most < q.Least {
		return none, illegal("a read cannot have at least %d events and at most %d", q.Least, q.Most)
	}
	r := journalRead{call: k, request: q, reply: hzproto.JournalEvents{Sequences: []int64{}}}
	if r.functions, err = parseJournalFunctions(k.of.Name().Space, q.Predicate, q.Projection); err != nil {
		return none, err
	}
	switch {
	case shown:
		r.reply.Next = max(q.Start, 0)
		err = r.gather(index)
	case q.Least > 0:
		err = errUnanswered
	}
	return r.reply, err
}

func (r *journalRead) gather(index int) error {
	for {
		held, err := r.of.Events(r.ctx, index, uint64(r.reply.Next))
		if err != nil {
			return err
		}
		if within := min(max(r.reply.Next, int64(held.Oldest)), int64(held.Next)); within != r.reply.Next {
			r.afterLoss, r.reply.Next = r.afterLoss || within > r.reply.Next, within
			continue
		}
		for e := range held.All() {
			if r.full() {
				break
			}
			if err := r.take(e); err != nil {
				return err
			}
		}
		level := r.reply.Next == int64(held.Next)
		if r.full() || level && len(r.reply.Sequences) >= int(r.request.Least) {
			return nil
		}
		if level {
			if err := r.await(index); err != nil {
				return err
			}
		}
	}
}

func (r *journalRead) full() bool {
	return len(r.reply.Sequences) >= int(r.request.Most) || r.items != nil && r.items.Size() >= mostJournalBytes || r.reply.Read == math.MaxInt32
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

// await waits for an event. As that may be for ever, the read makes room for other requests.
func (r *journalRead) await(index int) error {
	if !r.waiting {
		r.waiting, r.afterwards = true, func() { r.parked.Add(-1) }
		if limit := r.server.limits.parked; r.parked.Add(1) > limit {
			return hzproto.Errorf(hzproto.CodeIllegalState, "%d reads of journals are waiting on this connection, which is the limit", limit)
		}
		r.inFlight.Release(r.weight)
		r.weight = 0
	}
	return r.of.AwaitEvent(r.ctx, index, uint64(r.reply.Next))
}
