package source

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/shard"
)

// An eventReader makes an item of an event, or reports that it is dropped.
type eventReader[T any] func(e *shard.Event, into *T) (ok bool, err error)

func journalVertex[T any](spec gridSpec, open func(core.Context) (eventReader[T], error)) core.SourceVertex[T] {
	if spec.remote {
		return remoteJournalVertex(spec, open)
	}
	return core.SourceVertex[T]{
		Name: spec.stage(), Timestamped: true, Resumes: true, Distributed: true, InStore: true, Err: spec.mistakes(),
		Permissions: spec.permissions(),
		// Where times come from the items, only a processor that reads all shards can tell that a quiet one holds nobody back.
		PerCore: func(plan core.SourcePlan) bool { return plan.EventTime == nil || plan.EventTime.Native },
		Supplier: func(plan core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
			return byOwner(shard.Shards, func(ctx core.Context, shards []int) (core.SourceProcessor[T], error) {
				read, err := open(ctx)
				if err != nil {
					return nil, refused(err)
				}
				c, err := spec.local(ctx)
				if err != nil {
					return nil, err
				}
				return newJournalReader(ctx, spec, c, read, shards, plan.EventTime), nil
			})
		},
		AfterJob: func(member core.Context) error {
			if !member.Snapshots {
				return nil
			}
			c, err := spec.local(member)
			if err != nil {
				return err
			}
			return c.Unsubscribe(member, member.JobID+"/")
		},
	}
}

// A journalReader has a source partition for each of its shards, and one for their contents.
type journalReader[T any] struct {
	ctx        core.Context
	collection *shard.Collection
	from       Position
	read       eventReader[T]
	eventTime  *core.EventTimePolicy

	feed       *shard.Feed
	shards     []int
	partitions []string
	restored   []shard.Position // of all processors
	saved      []shard.Position

	opened, hasContents, caughtUp bool
	silence                       flow.Silence
	turn                          int
	items                         []T
	times                         []int64
}

const (
	contentsPartition = "contents"
	// mostReads bounds a fill in which the predicate drops everything.
	mostReads = 256
)

var beforeAllTime = time.UnixMilli(-flow.MaxTime)

func newJournalReader[T any](ctx core.Context, spec gridSpec, c *shard.Collection, read eventReader[T], shards []int, eventTime *core.EventTimePolicy) *journalReader[T] {
	name := rand.Text()
	if ctx.Snapshots {
		name = ctx.JobID + "/" + ctx.StageName
	}
	r := &journalReader[T]{
		ctx: ctx, collection: c, from: spec.from, read: read, eventTime: eventTime, feed: c.NewFeed(name),
		shards: shards, partitions: flow.Map(nil, shards, func(s int) string { return "shard-" + strconv.Itoa(s) }), hasContents: true,
	}
	if spec.skipLost {
		r.feed.SkipLost = func(events uint64) { logSkipped(ctx, events) }
	}
	return r
}

func logSkipped(ctx core.Context, events uint64) {
	ctx.Logger.Warn("events were lost from the journal, and are skipped", "events", events)
}

func (r *journalReader[T]) Restore(saved *core.StateReader) error {
	all, err := saved.All[[]shard.Position]("positions")
	r.restored = slices.Concat(all...)
	return err
}

func (r *journalReader[T]) Start() error {
	err := r.feed.Open(r.ctx, r.shards, shard.Start(r.from), r.restored, r.ctx.Snapshots)
	if err == nil && r.feed.SkipLost == nil {
		err = r.collection.CheckNotLost(r.ctx, r.restored)
	}
	if err != nil {
		return refused(err)
	}
	return nil
}

func (r *journalReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !r.opened {
		r.opened = true
		out.Open(r.partitions...)
		out.Watermark(contentsPartition, beforeAllTime) // entries come in no order, and none is late
	}
	if r.items, r.times = r.items[:0], r.times[:0]; r.hasContents {
		return false, r.fillContents(ctx, out)
	}
	if r.caughtUp {
		if err := r.feed.Wait(ctx, r.silence.UntilTick()); err != nil {
			return false, err
		}
	}
	return false, r.fillEvents(ctx, out)
}

// fillEvents reads the shards in turn, until the fill has enough or all of them in a row have been empty.
func (r *journalReader[T]) fillEvents(ctx context.Context, out *core.Outbox[T]) error {
	empty := 0
	for reads := 0; empty < len(r.shards) && !r.hasEnough(reads); reads++ {
		reading, err := r.fillShard(ctx, out)
		if _, lost := errors.AsType[*shard.LostError](err); lost {
			err = refused(err)
		}
		if err != nil {
			return err
		}
		if empty++; !reading.Empty {
			empty = 0
			r.silence.Break()
		}
	}
	r.caughtUp = empty == len(r.shards)
	return nil
}

// hasEnough reports whether a fill is to end after so many reads. Items wait for no more than one round of the shards.
func (r *journalReader[T]) hasEnough(reads int) bool {
	if len(r.items) == 0 {
		return reads >= mostReads
	}
	return reads > len(r.shards) || len(r.items) >= itemsPerFill/2
}

func (r *journalReader[T]) fillContents(ctx context.Context, out *core.Outbox[T]) (err error) {
	for r.hasContents && len(r.items) == 0 {
		if r.hasContents, err = r.feed.ReadContents(ctx, r.take); err != nil {
			return err
		}
	}
	if out.AddBatch(contentsPartition, r.batchFrom(0)); !r.hasContents {
		out.Close(contentsPartition)
	}
	return nil
}

// fillShard reads the shard whose turn it is, and says how far event time has come there.
func (r *journalReader[T]) fillShard(ctx context.Context, out *core.Outbox[T]) (shard.Reading, error) {
	r.turn = (r.turn + 1) % len(r.shards)
	partition, start := r.partitions[r.turn], len(r.items)
	reading, err := r.feed.Read(ctx, r.turn, r.eventTime != nil, r.take)
	out.AddBatch(partition, r.batchFrom(start))
	switch {
	case err != nil || r.eventTime == nil:
	case r.eventTime.Native:
		out.Watermark(partition, time.Unix(0, reading.Time).Add(-r.eventTime.AllowedLag))
	case reading.Level:
		out.Level(partition)
		out.CaughtUp(partition)
	}
	return reading, err
}

func (r *journalReader[T]) take(e *shard.Event) error {
	r.items = append(r.items, *new(T))
	ok, err := r.read(e, &r.items[len(r.items)-1])
	if ok && err == nil {
		r.times = append(r.times, e.Time/int64(time.Millisecond))
	}
	r.items = r.items[:len(r.times)]
	return err
}

func (r *journalReader[T]) batchFrom(start int) core.Batch[T] {
	return core.Batch[T]{Items: r.items[start:], Stamps: core.Stamps{Times: r.times[start:]}}
}

func (r *journalReader[T]) Save(w *core.StateWriter) error {
	r.saved = r.feed.Positions()
	w.Put("positions", r.saved)
	return nil
}

// Commit lets the journal discard what the job can no longer go back to.
func (r *journalReader[T]) Commit() error {
	if r.saved == nil {
		return nil
	}
	return r.feed.Release(r.ctx, r.saved)
}

func (r *journalReader[T]) Close() error {
	r.feed.Close()
	return nil
}
