package source

import (
	"context"
	"math"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

func scanVertex[T any](spec gridSpec, open opener[T]) core.SourceVertex[T] {
	return core.SourceVertex[T]{
		Name: spec.stage(), Bounded: true, Resumes: true, Distributed: true, Err: spec.mistakes(),
		PerCore: func(core.SourcePlan) bool { return true }, LocalParallelism: 1,
		Supplier: forAnyPlan(byOwner(hzwire.Partitions, func(ctx core.Context, partitions []int) (core.SourceProcessor[T], error) {
			shape, read, err := open(ctx)
			if err == nil {
				err = shape.Check(ctx, spec.where)
			}
			if err != nil {
				return nil, refused(err)
			}
			scanner, err := shape.NewScanner(spec.where)
			return &scanReader[T]{scanner: scanner, read: read, left: partitions}, err
		})),
	}
}

// refused marks an error in opening a collection as one that Submit returns and no retry can mend, unless the grid was only out of reach.
func refused(err error) error {
	if shard.MayPass(err) {
		return err
	}
	return &core.MismatchError{Err: err}
}

// A scanReader reads whole partitions in each fill, so that a snapshot never falls inside one.
type scanReader[T any] struct {
	scanner *shard.Scanner
	read    typed.Reader[T]
	left    []int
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

func (r *scanReader[T]) Save(w *core.StateWriter) error {
	w.Put("partitions left", r.left)
	return nil
}

func (r *scanReader[T]) Restore(saved *core.StateReader) error {
	all, err := saved.All[[]int]("partitions left")
	left := slices.Concat(all...)
	r.left = slices.DeleteFunc(r.left, func(partition int) bool { return !slices.Contains(left, partition) })
	return err
}

func (r *scanReader[T]) Close() error { return nil }

func listVertex[T any](spec gridSpec, open opener[T]) core.SourceVertex[T] {
	return core.SourceVertex[T]{
		Name: spec.stage(), Bounded: true, Resumes: true, LocalParallelism: 1, Err: spec.mistakes(),
		Supplier: forAnyPlan(byOwner(shard.Shards, func(ctx core.Context, shards []int) (core.SourceProcessor[T], error) {
			shape, read, err := open.filtered(ctx, spec.where)
			if err != nil {
				return nil, refused(err)
			}
			return &listReader[T]{list: shape.Collection, read: read, reads: slices.Contains(shards, shape.Home())}, nil
		})),
	}
}

type listReader[T any] struct {
	list  *shard.Collection
	read  typed.Reader[T]
	reads bool // it is the one processor that does

	next    int
	fetched bool
	stored  []shard.Data // from next on
	items   []T
}

func (r *listReader[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if r.reads && !r.fetched {
		if r.stored, _, err = r.list.Slice(ctx, r.next, math.MaxInt); err != nil {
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
