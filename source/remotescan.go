package source

import (
	"context"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/typed"
)

// remoteScanVertex reads entries through open, unless push is not nil and the members can run it.
func remoteScanVertex[T any](spec gridSpec, open opener[T], push *pushdown[T]) core.SourceVertex[T] {
	note := spec.note(false)
	if push != nil {
		note = spec.note(true, push.steps...)
	}
	return core.SourceVertex[T]{
		Name: spec.stage(), Note: note, Bounded: true, Resumes: true, Distributed: true, Err: spec.mistakes(),
		Permissions: spec.permissions(),
		PerCore:     func(core.SourcePlan) bool { return true }, LocalParallelism: 1,
		Supplier: forAnyPlan(core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[T], error) {
			r, err := newRemoteScanReader(ctx, spec, open, push)
			if err != nil {
				return nil, refused(err)
			}
			return r, nil
		})),
	}
}

// A remoteScanReader emits whole partitions, so that a snapshot never falls inside one.
type remoteScanReader[T any] struct {
	partitionsLeft
	ctx        core.Context
	collection *hzclient.Collection
	query      *hzclient.Query
	read       typed.Reader[T]
	scanned    <-chan scannedPartition
	items      []T
}

func newRemoteScanReader[T any](ctx core.Context, spec gridSpec, open opener[T], push *pushdown[T]) (r *remoteScanReader[T], err error) {
	r = &remoteScanReader[T]{ctx: ctx}
	if r.read, err = open.filtered(ctx, spec); err != nil {
		return nil, err
	}
	if r.collection, err = spec.target.Open(ctx, spec.name); err != nil {
		return nil, err
	}
	r.left = remoteShare(ctx, r.collection)
	if r.query, err = push.query(ctx, spec, r.collection); r.query != nil {
		r.read, err = push.results(ctx, spec, r.collection, r.query)
	}
	return r, err
}

func (r *remoteScanReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if len(r.left) == 0 {
		return true, nil
	}
	if r.scanned == nil {
		r.scanned = scanAhead(r.ctx, r.left, r.collection.NewScanner(r.query).Scan)
	}
	partition, ok, err := receive(ctx, r.scanned)
	if !ok {
		return false, err
	}
	r.items = r.items[:0]
	for _, batch := range partition.batches {
		for batch.Len() > 0 {
			var key hzproto.Data
			if r.query == nil {
				key = batch.Next()
			}
			if r.items, err = r.read.Append(r.items, key, batch.Next()); err != nil {
				return false, err
			}
		}
	}
	out.AddBatch("", core.Batch[T]{Items: r.items})
	r.left = slices.DeleteFunc(r.left, func(p int) bool { return p == partition.id })
	return len(r.left) == 0, nil
}

func (r *remoteScanReader[T]) Save(w *core.StateWriter) error {
	w.Put("cluster", r.collection.Cluster())
	return r.partitionsLeft.Save(w)
}

func (r *remoteScanReader[T]) Restore(saved *core.StateReader) error {
	if err := sameCluster(saved, r.collection); err != nil {
		return err
	}
	return r.partitionsLeft.Restore(saved)
}

func (r *remoteScanReader[T]) Close() error { return nil }

type scannedPartition struct {
	id      int
	batches []hzproto.DataList
}

// scansAhead is how many partitions a processor has on their way or waiting, beside the one that it decodes.
const scansAhead = 4

// scanAhead scans partitions in the background, a few at a time. An error fails the job.
func scanAhead(ctx core.Context, partitions []int, scan func(context.Context, int) ([]hzproto.DataList, error)) <-chan scannedPartition {
	todo, scanned := make(chan int, len(partitions)), make(chan scannedPartition)
	for _, p := range partitions {
		todo <- p
	}
	close(todo)
	for range scansAhead {
		ctx.Go(func(ctx context.Context) error {
			for p := range todo {
				batches, err := scan(ctx, p)
				if err != nil || !send(ctx, scanned, scannedPartition{p, batches}) {
					return unlessDone(ctx, err)
				}
			}
			return nil
		})
	}
	return scanned
}

func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case to <- value:
		return true
	case <-ctx.Done():
		return false
	}
}

// receive waits only briefly, as a barrier may be waiting for the fill.
func receive[T any](ctx context.Context, from <-chan T) (value T, ok bool, err error) {
	select {
	case value = <-from:
		return value, true, nil
	case <-time.After(flow.Tick):
		return value, false, nil
	case <-ctx.Done():
		return value, false, ctx.Err()
	}
}

func unlessDone(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
