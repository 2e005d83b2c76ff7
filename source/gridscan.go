package source

import (
	"context"
	"math"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

func scanVertex[T any](spec gridSpec, open opener[T]) core.SourceVertex[T] {
	return core.SourceVertex[T]{
		Name: spec.stage(), Bounded: true, Resumes: true, Distributed: true, Err: spec.mistakes(),
		Permissions: spec.permissions(),
		PerCore:     func(core.SourcePlan) bool { return true }, LocalParallelism: 1,
		Supplier: forAnyPlan(byOwner(hzwire.Partitions, func(ctx core.Context, partitions []int) (core.SourceProcessor[T], error) {
			view, read, err := open(ctx, spec)
			if err == nil {
				err = view.Check(ctx, spec.where)
			}
			if err != nil {
				return nil, refused(err)
			}
			c, err := spec.local(ctx)
			if err != nil {
				return nil, err
			}
			scanner, err := c.NewScanner(spec.where)
			return &scanReader[T]{scanner: scanner, read: read, partitionsLeft: partitionsLeft{partitions}}, err
		})),
	}
}

// refused marks an error in opening a collection as one that Submit returns and no retry can mend, unless it was only out of reach.
func refused(err error) error {
	if shard.MayPass(err) || hzclient.MayPass(err) {
		return err
	}
	return &core.MismatchError{Err: err}
}

// A scanReader reads whole partitions in each fill, so that a snapshot never falls inside one.
type scanReader[T any] struct {
	partitionsLeft
	scanner *shard.Scanner
	read    typed.Reader[T]
	items   []T
}

func (r *scanReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	for r.items = r.items[:0]; len(r.left) > 0 && len(r.items) == 0; r.left = r.left[1:] {
		if r.items, err = r.read.Scan(ctx, r.scanner, r.left[0], r.items); err != nil {
			return false, err
		}
	}
	out.AddBatch("", core.Batch[T]{Items: r.items})
	return len(r.left) == 0, nil
}

func (r *scanReader[T]) Close() error { return nil }

// partitionsLeft is the state of a scan.
type partitionsLeft struct{ left []int }

func (r *partitionsLeft) Save(w *core.StateWriter) error {
	w.Put("partitions left", r.left)
	return nil
}

func (r *partitionsLeft) Restore(saved *core.StateReader) error {
	all, err := saved.All[[]int]("partitions left")
	left := slices.Concat(all...)
	r.left = slices.DeleteFunc(r.left, func(partition int) bool { return !slices.Contains(left, partition) })
	return err
}

func listVertex[T any](spec gridSpec, open opener[T]) core.SourceVertex[T] {
	return core.SourceVertex[T]{
		Name: spec.stage(), Bounded: true, Resumes: true, LocalParallelism: 1, Err: spec.mistakes(),
		Permissions: spec.permissions(),
		Supplier: forAnyPlan(byOwner(shard.Shards, func(ctx core.Context, shards []int) (core.SourceProcessor[T], error) {
			read, err := open.filtered(ctx, spec)
			if err != nil {
				return nil, refused(err)
			}
			list, err := spec.local(ctx)
			return &listReader[T]{read: read, fetch: func(ctx context.Context, from int) (stored []shard.Data, err error) {
				if slices.Contains(shards, list.Home()) { // only one processor reads
					stored, _, err = list.Slice(ctx, from, math.MaxInt)
				}
				return stored, err
			}}, err
		})),
	}
}

type listReader[T any] struct {
	fetch func(ctx context.Context, from int) ([]shard.Data, error)
	read  typed.Reader[T]

	next    int
	fetched bool
	stored  []shard.Data // from next on
	items   []T
}

func (r *listReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !r.fetched {
		if r.stored, err = r.fetch(ctx, r.next); err != nil {
			return false, err
		}
		r.fetched = true
	}
	for r.items = r.items[:0]; len(r.stored) > 0 && len(r.items) < itemsPerFill; r.stored, r.next = r.stored[1:], r.next+1 {
		if r.items, err = r.read.Append(r.items, nil, r.stored[0]); err != nil {
			return false, err
		}
	}
	out.AddBatch("", core.Batch[T]{Items: r.items})
	return len(r.stored) == 0, nil
}

func (r *listReader[T]) Save(w *core.StateWriter) error {
	w.Put("next item", r.next)
	return nil
}

func (r *listReader[T]) Restore(saved *core.StateReader) error {
	all, err := saved.All[int]("next item")
	r.next = slices.Max(append(all, 0))
	return err
}

func (r *listReader[T]) Close() error { return nil }
