package hzclient

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// A Journal reads the events of a map or cache. It is safe for concurrent use.
type Journal struct {
	of        *Collection
	subscribe *hzproto.Op[string, hzproto.JournalRange]
	read      *hzproto.Op[hzproto.JournalRequest, hzproto.JournalEvents]
	batch     batchSize
}

// NewJournal returns the collection's journal, whose first use shows whether it has one.
func (c *Collection) NewJournal() *Journal {
	j := &Journal{of: c, subscribe: hzproto.MapJournalSubscribe, read: hzproto.MapJournalRead, batch: batchSize{bytes: 128 << 10, most: 512}}
	if c.isCache() {
		j.subscribe, j.read = hzproto.CacheJournalSubscribe, hzproto.CacheJournalRead
	}
	return j
}

// Ranges returns the sequences that each of the partitions holds.
func (j *Journal) Ranges(ctx context.Context, partitions ...int) ([]hzproto.JournalRange, error) {
	ranges := make([]hzproto.JournalRange, len(partitions))
	err := inParallel(ctx, len(partitions), func(ctx context.Context, i int) (err error) {
		ranges[i], err = j.of.call(ctx, j.subscribe, &delivery{partition: partitions[i]}, &j.of.wireName)
		return err
	})
	if hzproto.CodeOf(err) == hzproto.CodeUnsupported {
		err = j.of.Errorf("it has no event journal; enable one in the remote cluster's configuration")
	}
	return ranges, err
}

// A Place is a sequence in a partition's journal.
type Place struct {
	Partition int
	Sequence  int64
}

// Events are a run of a partition's events.
type Events struct {
	// Asked is where the run was to start, and First where it does. First is later if events
	// have been discarded, and earlier if the journal has been cut back.
	Asked Place
	First int64
	// Full says that more may be waiting.
	Full  bool
	items hzproto.DataList
}

// End returns the sequence after the run.
func (e *Events) End() int64 { return e.First + int64(e.items.Len()) }

// auditInterval is how often a read that is waiting makes sure that the journal still reaches its place.
const auditInterval = 2 * time.Second

// Read waits until there is an event at or after a place, or the journal has been cut back. Hazelcast does not end a
// read that is waiting when that happens, as when a cache is cleared, and would pass over the new events in silence.
func (j *Journal) Read(ctx context.Context, from Place) (Events, error) {
	type outcome struct {
		run Events
		err error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	read := make(chan outcome, 1)
	go func() {
		run, err := j.fetch(ctx, from, 1)
		read <- outcome{run, err}
	}()
	for {
		select {
		case o := <-read:
			return o.run, o.err
		case <-time.After(auditInterval):
		}
		if held, err := j.Ranges(ctx, from.Partition); err != nil {
			return Events{}, err
		} else if held[0].Newest+1 < from.Sequence {
			return Events{Asked: from, First: held[0].Oldest}, nil
		}
	}
}

// Poll returns the events that there are at or after each place, and does not wait.
func (j *Journal) Poll(ctx context.Context, from ...Place) ([]Events, error) {
	runs := make([]Events, len(from))
	return runs, inParallel(ctx, len(from), func(ctx context.Context, i int) (err error) {
		runs[i], err = j.fetch(ctx, from[i], 0)
		return err
	})
}

func (j *Journal) fetch(ctx context.Context, from Place, least int32) (Events, error) {
	request := hzproto.JournalRequest{Name: j.of.wireName, Start: from.Sequence, Least: least, Most: j.batch.next()}
	got, err := j.of.call(ctx, j.read, &delivery{partition: from.Partition, parks: least > 0}, &request)
	n := got.Items.Len()
	switch {
	case err != nil:
		return Events{}, err
	case n != int(got.Read):
		return Events{}, j.of.Errorf("%w: %d events were read from the journal, but %d sent", hzproto.ErrMalformed, got.Read, n)
	case n == 0:
		return Events{Asked: from, First: from.Sequence}, nil
	}
	j.batch.learn(n, got.Items.Size())
	full := n >= int(request.Most) || got.Items.Size() >= j.batch.bytes/2 // Ramjet also ends an answer by its size
	return Events{Asked: from, First: got.Next - int64(n), Full: full, items: got.Items}, nil
}

var (
	mapKinds = map[int32]shard.EventKind{
		hzproto.MapAdded: shard.Added, hzproto.MapLoaded: shard.Added, hzproto.MapUpdated: shard.Updated,
		hzproto.MapRemoved: shard.Removed, hzproto.MapEvicted: shard.Evicted, hzproto.MapExpired: shard.Expired,
	}
	cacheKinds = map[int32]shard.EventKind{
		hzproto.CacheCreated: shard.Added, hzproto.CacheUpdated: shard.Updated,
		hzproto.CacheRemoved: shard.Removed, hzproto.CacheEvicted: shard.Evicted, hzproto.CacheExpired: shard.Expired,
	}
)

// Each lends visit the events of a run from a sequence on. They have no time, as Hazelcast's journal keeps none.
func (j *Journal) Each(run Events, from int64, visit func(*shard.Event) error) error {
	var stored hzproto.JournalEvent
	var event shard.Event
	for sequence := run.First; run.items.Len() > 0; sequence++ {
		item := run.items.Next()
		if sequence < from {
			continue
		}
		if err := stored.Parse(item); err != nil {
			return j.of.Errorf("%w", err)
		}
		kinds := mapKinds
		if stored.Cache {
			kinds = cacheKinds
		}
		if event = (shard.Event{Kind: kinds[stored.Type], Key: stored.Key, Old: stored.Old, New: stored.New}); event.Kind == 0 {
			return j.of.Errorf("the journal has an event of the unknown type %d", stored.Type)
		}
		if err := visit(&event); err != nil {
			return err
		}
	}
	return nil
}
