package sink

import (
	"context"
	"errors"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// List returns a sink that appends items to a list of the grid, exactly once. They wait in the job's
// snapshot until that has committed, so their type must be one that state can have.
func List[T any](name string) core.Sink[T] {
	list := shard.Name{Space: shard.Lists, Text: name}
	return once(list, true, func(s *shard.Service) (*typed.Shape, deferred[T], error) {
		l, err := typed.OpenList[T](s, list)
		if err != nil {
			return nil, deferred[T]{}, err
		}
		return &l.Shape, deferred[T]{
			check: func(items []T) error { return l.Encode(&shard.Items{}, items...) },
			apply: l.AppendOnce,
		}, nil
	})
}

// MapMerging returns a sink that sets the entries whose keys are new, and gives the others what merge makes
// of the old value and theirs. If that returns false, the key is deleted. It is otherwise [MapUpdating].
func MapMerging[K comparable, V any](name string, merge func(old, value V) (merged V, keep bool)) core.Sink[grid.Entry[K, V]] {
	key := func(e grid.Entry[K, V]) K { return e.Key }
	return updating(name, merge != nil, key, func(e grid.Entry[K, V], old V, found bool) (V, bool) {
		if !found {
			return e.Value, true
		}
		return merge(old, e.Value)
	})
}

// MapUpdating returns a sink that gives each item's key what update makes of the item and the old
// value. If that returns false, the key is deleted.
//
// Each item takes effect exactly once, and atomically. Items wait in the job's snapshot until that has committed,
// so their type must be one that state can have. Those of one key are then applied together, as one write.
// update runs again if another write comes between, so it must change nothing but old.
func MapUpdating[T any, K comparable, V any](name string, key func(T) K, update func(item T, old V, found bool) (value V, keep bool)) core.Sink[T] {
	return updating(name, key != nil && update != nil, key, update)
}

func updating[T any, K comparable, V any](name string, hasFunctions bool, key func(T) K, update func(T, V, bool) (V, bool)) core.Sink[T] {
	target := shard.Name{Space: shard.Maps, Text: name}
	v := once(target, hasFunctions, func(s *shard.Service) (*typed.Shape, deferred[T], error) {
		m, err := typed.OpenMap[K, V](s, target)
		if err != nil {
			return nil, deferred[T]{}, err
		}
		var data []byte
		var k K
		return &m.Shape, deferred[T]{
			check: func(items []T) (err error) {
				for i := 0; i < len(items) && err == nil; i++ {
					k = key(items[i])
					_, _, data, err = m.Encode(data, &k, nil)
				}
				return err
			},
			apply: func(ctx context.Context, step *shard.Step, items []T) error {
				return m.UpdateOnce(ctx, step, items, key, update)
			},
		}, nil
	})
	v.Permissions = append(v.Permissions, target.Permission(access.Read))
	return v
}

// deferred is how items are written later.
type deferred[T any] struct {
	// check refuses items before a snapshot holds them, after which every restart would fail on them too.
	check func([]T) error
	apply func(context.Context, *shard.Step, []T) error
}

func once[T any](name shard.Name, hasFunctions bool, open func(*shard.Service) (*typed.Shape, deferred[T], error)) core.SinkVertex[T] {
	v := Transactional(stageOf(name), func(ctx core.Context) (*gridTx[T], error) {
		shape, write, err := open((*shard.Service)(ctx.Grid))
		if err != nil {
			return nil, &core.MismatchError{Err: err}
		}
		tx := &gridTx[T]{deferred: write, to: shape.Collection}
		if ctx.Snapshots {
			tx.step = shard.Step{Sink: sinkName(ctx), Processor: ctx.GlobalIndex, Progress: shard.Progress{Epoch: ctx.Epoch}}
		}
		return tx, shape.Prepare(ctx)
	}).SinkVertex()
	v.LocalParallelism, v.Err = 0, name.Check()
	v.Permissions = []access.Permission{name.Permission(access.Write)}
	if !hasFunctions {
		v.Err = errors.New("a function is nil")
	}
	v.AfterJob = func(member core.Context) error {
		if !member.Snapshots {
			return nil
		}
		c, err := (*shard.Service)(member.Grid).Collection(name)
		if err != nil {
			return err
		}
		return c.CloseSink(member, sinkName(member))
	}
	return v
}

func sinkName(ctx core.Context) string { return ctx.JobID + "/" + ctx.StageName }

// A gridTx keeps its transactions in the snapshot. The shards know how much of each they have applied.
type gridTx[T any] struct {
	deferred[T]
	to    *shard.Collection
	step  shard.Step // with no Sink in a job that keeps no snapshots, and so commits nothing twice
	items []T
}

type gridTransaction[T any] struct {
	Step  shard.Step
	Items []T
}

func (tx *gridTx[T]) Begin(context.Context, string) error { return nil }

func (tx *gridTx[T]) Write(_ context.Context, items []T) error {
	tx.items = append(flow.Reserve(tx.items, len(items)), items...)
	return tx.check(items)
}

func (tx *gridTx[T]) Prepare(context.Context) (gridTransaction[T], error) {
	tx.step.Transaction++
	prepared := gridTransaction[T]{tx.step, tx.items}
	tx.items = nil
	return prepared, nil
}

func (tx *gridTx[T]) Commit(ctx context.Context, prepared gridTransaction[T]) error {
	if prepared.Step.Sink == "" {
		return tx.apply(ctx, nil, prepared.Items)
	}
	return tx.apply(ctx, &prepared.Step, prepared.Items)
}

// AbortStale has nothing to abort. It opens the sink, as it runs once and before any new commit.
func (tx *gridTx[T]) AbortStale(ctx context.Context, _ string, _ func(string) bool) error {
	if tx.step.Sink == "" {
		return nil
	}
	return tx.to.OpenSink(ctx, tx.step.Sink)
}

func (tx *gridTx[T]) Close() error { return nil }
