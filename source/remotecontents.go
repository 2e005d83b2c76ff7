package source

import (
	"context"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

// followContents reads the contents that are due. They are as of the positions that the first snapshot holds,
// so that a restart emits the same entries, and a sink that had some before it also learns of their removal.
func (r *remoteJournalReader[T]) followContents() {
	var due []int
	places := map[int]hzclient.Place{}
	for _, l := range r.lanes {
		if l.Contents {
			due, places[l.Partition] = append(due, l.Partition), l.place()
		}
	}
	if r.contentsLeft = len(due); len(due) > 0 {
		scanner := r.collection.NewScanner(nil)
		r.contents = scanAhead(r.ctx, due, func(ctx context.Context, partition int) ([]hzproto.DataList, error) {
			return r.journal.Contents(ctx, scanner, places[partition])
		})
	}
}

// fillContents emits whole partitions. Under event time it waits for one that has items, as an empty fill would mean that it has caught up.
func (r *remoteJournalReader[T]) fillContents(ctx context.Context, out *core.Outbox[T]) error {
	for len(r.items) == 0 && r.contentsLeft > 0 {
		partition, ok, err := receive(ctx, r.contents)
		if err != nil || !ok && r.eventTime == nil {
			return err
		}
		if !ok {
			continue
		}
		added := shard.Event{Kind: shard.Added}
		for _, batch := range partition.batches {
			for added.Key, added.New = range batch.Entries() {
				if err := r.add(&added); err != nil {
					return err
				}
			}
		}
		r.laneOf[partition.id].Contents = false
		r.contentsLeft--
	}
	out.Watermark(contentsPartition, beforeAllTime) // entries come in no order, and none is late
	if out.AddBatch(contentsPartition, core.Batch[T]{Items: r.items}); r.contentsLeft == 0 {
		out.Close(contentsPartition)
	}
	return nil
}
