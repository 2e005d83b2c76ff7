package source

import (
	"errors"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
	"github.com/ramjet/ramjet/query"
)

// Map returns a bounded source of a map's entries, in no order. Each processor reads partitions that its own member holds.
//
// Each of the 271 partitions is read as of one instant, so an entry that is not written meanwhile
// comes exactly once, and any other at most once. After a restart it goes on with the partitions that are left.
func Map[K comparable, V any](name string) Grid[grid.Entry[K, V]] {
	return entries[K, V](gridSpec{name: shard.Name{Space: shard.Maps, Text: name}})
}

// Cache is [Map] for a cache.
func Cache[K comparable, V any](name string) Grid[grid.Entry[K, V]] {
	return entries[K, V](gridSpec{name: shard.Name{Space: shard.Caches, Text: name}})
}

// MapJournal returns an unbounded source of the entries that are added to a map or updated in it.
// It is [MapJournalEvents] without the removals.
func MapJournal[K comparable, V any](name string, from Position) Grid[grid.Entry[K, V]] {
	return entries[K, V](journalOf(shard.Maps, name, from))
}

// CacheJournal is [MapJournal] for a cache.
func CacheJournal[K comparable, V any](name string, from Position) Grid[grid.Entry[K, V]] {
	return entries[K, V](journalOf(shard.Caches, name, from))
}

// List returns a bounded source of a list's items, in order and as they were at one instant. It is
// read on the member that holds it. After a restart it goes on from the index that it had reached.
func List[T any](name string) Grid[T] {
	return Grid[T]{gridSpec{name: shard.Name{Space: shard.Lists, Text: name}}, func(ctx core.Context, spec gridSpec) (typed.View, typed.Reader[T], error) {
		l, err := typed.OpenList[T]((*shard.Service)(ctx.Grid), spec.name)
		if err != nil {
			return nil, nil, err
		}
		return &l.Shape, l.Item.Values, nil
	}}
}

// A Grid source reads the entries or items of the member's grid.
type Grid[T any] struct {
	spec gridSpec
	open opener[T]
}

// An opener gives a processor its collection, and the way to make items of what is stored there.
type opener[T any] func(core.Context, gridSpec) (typed.View, typed.Reader[T], error)

// An openMap is a map or cache, of the member's grid or another cluster.
type openMap[K, V any] struct {
	typed.View
	key   *typed.Part[K]
	value *typed.Part[V]
}

// ofMap returns an opener whose reader is made of the map's parts.
func ofMap[K comparable, V, T any](reader func(openMap[K, V]) typed.Reader[T]) opener[T] {
	return func(ctx core.Context, spec gridSpec) (typed.View, typed.Reader[T], error) {
		if spec.remote {
			m, err := hzclient.OpenMap[K, V](ctx, spec.target, spec.name)
			if err != nil {
				return nil, nil, err
			}
			return m, reader(openMap[K, V]{m, &m.Key, &m.Value}), nil
		}
		m, err := typed.OpenMap[K, V]((*shard.Service)(ctx.Grid), spec.name)
		if err != nil {
			return nil, nil, err
		}
		return &m.Shape, reader(openMap[K, V]{&m.Shape, &m.Key, &m.Value}), nil
	}
}

func entries[K comparable, V any](spec gridSpec) Grid[grid.Entry[K, V]] {
	return Grid[grid.Entry[K, V]]{spec, ofMap(func(m openMap[K, V]) typed.Reader[grid.Entry[K, V]] {
		return func(key, value shard.Data, into *grid.Entry[K, V]) (bool, error) {
			if err := m.key.Decode(key, &into.Key); err != nil {
				return false, err
			}
			return true, m.value.Decode(value, &into.Value)
		}
	})}
}

// Where keeps only what satisfies p, and any earlier Where. It is tested on the stored bytes, and a scan uses the map's indexes.
func (g Grid[T]) Where(p query.Predicate) Grid[T] {
	g.spec.where = predicate.And(g.spec.where, predicate.Tree(p))
	return g
}

// SkipLost has a journal source log the number of events that were discarded before it read them, and go on. By default the job fails.
func (g Grid[T]) SkipLost() Grid[T] {
	if g.spec.skipLost = true; !g.spec.journal {
		g.spec.err = errors.New("SkipLost is only for journals")
	}
	return g
}

// Project emits a part of each entry, and does not decode the rest.
func (g Grid[T]) Project[R any](p query.Projection[R]) core.Source[R] {
	return gridVertex(g.spec.then(projectStep(p)), project(g.open, p))
}

func project[T, R any](open opener[T], p query.Projection[R]) opener[R] {
	return func(ctx core.Context, spec gridSpec) (typed.View, typed.Reader[R], error) {
		view, whole, err := open(ctx, spec)
		if err != nil {
			return nil, nil, err
		}
		read, err := typed.Project(ctx, view, predicate.Projection[R](p), whole)
		return view, read, err
	}
}

// Select emits what fn makes of each item, unless it returns false: a predicate and a projection as one Go function.
func (g Grid[T]) Select[R any](fn func(T) (R, bool)) core.Source[R] {
	return gridVertex(g.spec.selecting(fn != nil), selectFrom(g.open, fn))
}

func selectFrom[T, R any](open opener[T], fn func(T) (R, bool)) opener[R] {
	return func(ctx core.Context, spec gridSpec) (typed.View, typed.Reader[R], error) {
		view, read, err := open(ctx, spec)
		var item T
		return view, func(key, value shard.Data, into *R) (ok bool, err error) {
			if ok, err = read(key, value, &item); ok && err == nil {
				*into, ok = fn(item)
			}
			return ok, err
		}, err
	}
}

// SourceVertex implements [core.Source].
func (g Grid[T]) SourceVertex() core.SourceVertex[T] { return gridVertex(g.spec, g.open) }

func gridVertex[T any](spec gridSpec, open opener[T]) core.SourceVertex[T] {
	switch {
	case spec.journal:
		return journalVertex(spec, func(ctx core.Context) (eventReader[T], error) {
			read, err := open.filtered(ctx, spec)
			return func(e *shard.Event, into *T) (bool, error) {
				if len(e.New) == 0 {
					return false, nil
				}
				return read(e.Key, e.New, into)
			}, err
		})
	case spec.remote && spec.name.Space == shard.Lists:
		return remoteListVertex(spec, open)
	case spec.remote:
		return remoteScanVertex(spec, open, nil)
	case spec.name.Space == shard.Lists:
		return listVertex(spec, open)
	}
	return scanVertex(spec, open)
}

// filtered opens a reader that drops what does not satisfy the source's predicate.
func (open opener[T]) filtered(ctx core.Context, spec gridSpec) (typed.Reader[T], error) {
	view, read, err := open(ctx, spec)
	if err == nil {
		err = view.Check(ctx, spec.where)
	}
	if err != nil {
		return nil, err
	}
	return read.Where(view, spec.where)
}
