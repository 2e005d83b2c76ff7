package source

import (
	"context"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzclient"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
	"github.com/ramjet/ramjet/query"
)

// RemoteMap returns a bounded source of the entries of a map in a Hazelcast or Ramjet cluster, in no order.
// Where and Project run on that cluster's members.
//
// An entry that is not written meanwhile comes exactly once, also if members come and go.
// After a restart the source goes on with the partitions that are left.
func RemoteMap[K comparable, V any](name string) Remote[grid.Entry[K, V]] {
	r := remote(Map[K, V](name))
	r.matches = matchingEntries[K, V]()
	return r
}

// RemoteCache is [RemoteMap] for a cache, which must exist. Where and Project run here, as caches take no queries.
func RemoteCache[K comparable, V any](name string) Remote[grid.Entry[K, V]] {
	return remote(Cache[K, V](name))
}

// RemoteList returns a bounded source of the items of a list in a Hazelcast or Ramjet cluster, in order and as
// they were at one instant. After a restart it goes on from the index that it had reached.
func RemoteList[T any](name string) Remote[T] {
	r := remote(List[T](name))
	r.grid.open = func(ctx core.Context, spec gridSpec) (typed.View, typed.Reader[T], error) {
		l, err := hzclient.OpenList[T](ctx, spec.target, spec.name)
		return l, l.Item.Values, err
	}
	return r
}

// RemoteMapJournal is [RemoteMapJournalEvents] without the removals: the entries that are added or updated.
func RemoteMapJournal[K comparable, V any](name string, from Position) Remote[grid.Entry[K, V]] {
	return remote(MapJournal[K, V](name, from))
}

// RemoteCacheJournal is [RemoteMapJournal] for a cache.
func RemoteCacheJournal[K comparable, V any](name string, from Position) Remote[grid.Entry[K, V]] {
	return remote(CacheJournal[K, V](name, from))
}

// RemoteMapJournalEvents returns an unbounded, exactly-once source of the changes of a map in a Hazelcast or
// Ramjet cluster, in order for each key. The map must have a journal there. Events have no Time and no native
// timestamps, and Where and Project run here.
//
// The start is fixed by the time Submit returns. The remote journal keeps only so many events, whether they
// have been read or not. If it has dropped some that the job needs, the job fails with a [*grid.LostError].
func RemoteMapJournalEvents[K comparable, V any](name string, from Position) Changes[K, V] {
	c := MapJournalEvents[K, V](name, from)
	c.spec = c.spec.elsewhere()
	return c
}

// RemoteCacheJournalEvents is [RemoteMapJournalEvents] for a cache.
func RemoteCacheJournalEvents[K comparable, V any](name string, from Position) Changes[K, V] {
	c := CacheJournalEvents[K, V](name, from)
	c.spec = c.spec.elsewhere()
	return c
}

// A Remote source reads another cluster. It needs DataConnection or ClientConfig; given both, the data connection wins.
type Remote[T any] struct {
	grid Grid[T]
	// matches reads the whole entries that a query returns. It is nil unless the remote members can run one.
	matches opener[T]
}

func remote[T any](g Grid[T]) Remote[T] {
	g.spec = g.spec.elsewhere()
	return Remote[T]{grid: g}
}

// DataConnection names a [hazelcast.ClientConfig] among the member's data connections. All that name it share one
// client, except that a job reads a journal through a client of its own.
func (r Remote[T]) DataConnection(name string) Remote[T] {
	r.grid.spec.target.DataConnection = name
	return r
}

// ClientConfig gives the source a client of its own on each member.
func (r Remote[T]) ClientConfig(cfg hazelcast.ClientConfig) Remote[T] {
	r.grid.spec.target.Config = &cfg
	return r
}

// Where keeps only what satisfies p, and any earlier Where. An attribute's name need not match in case.
func (r Remote[T]) Where(p query.Predicate) Remote[T] {
	r.grid = r.grid.Where(p)
	return r
}

// SkipLost is as for a [Grid]. It also has the source go on when the remote journal has been started anew.
func (r Remote[T]) SkipLost() Remote[T] {
	r.grid = r.grid.SkipLost()
	return r
}

// Project emits a part of each entry.
func (r Remote[T]) Project[R any](p query.Projection[R]) core.Source[R] {
	spec, open := r.grid.spec, project(r.grid.open, p)
	switch projection := predicate.Projection[R](p); {
	case !r.queries():
		return r.grid.Project(p)
	case projection.IsIdentity():
		return remoteScanVertex(spec, open, wholeEntries(spec, project(r.matches, p)))
	default:
		return remoteScanVertex(spec, open, projected(projection))
	}
}

// Select emits what fn makes of each item, unless it returns false. Being Go code, it runs here, after Where.
func (r Remote[T]) Select[R any](fn func(T) (R, bool)) core.Source[R] {
	if !r.queries() {
		return r.grid.Select(fn)
	}
	spec := r.grid.spec.selecting(fn != nil)
	return remoteScanVertex(spec, selectFrom(r.grid.open, fn), wholeEntries(spec, selectFrom(r.matches, fn)))
}

// SourceVertex implements [core.Source].
func (r Remote[T]) SourceVertex() core.SourceVertex[T] {
	if !r.queries() {
		return r.grid.SourceVertex()
	}
	return remoteScanVertex(r.grid.spec, r.grid.open, wholeEntries(r.grid.spec, r.matches))
}

func (r Remote[T]) queries() bool { return r.matches != nil && r.grid.spec.where.TestsOnlyAttributes() }

func projectStep[R any](p query.Projection[R]) string {
	return fmt.Sprint("Project ", predicate.Projection[R](p))
}

// remoteShare returns the processor's share of a remote cluster's partitions.
func remoteShare(ctx core.Context, c *hzclient.Collection) (own []int) {
	for p := ctx.GlobalIndex; p < c.Partitions(); p += ctx.TotalParallelism {
		own = append(own, p)
	}
	return own
}

// sameCluster returns an error if the state that a source saved is of another life of the cluster.
func sameCluster(saved *core.StateReader, c *hzclient.Collection) error {
	ids, err := saved.All[string]("cluster")
	if slices.ContainsFunc(ids, func(id string) bool { return id != c.Cluster() }) {
		return &core.MismatchError{Err: c.Errorf("cannot go on from the job's snapshot: %w", hzclient.ErrNewCluster)}
	}
	return err
}

func remoteListVertex[T any](spec gridSpec, open opener[T]) core.SourceVertex[T] {
	return core.SourceVertex[T]{
		Name: spec.stage(), Note: spec.note(false), Bounded: true, Resumes: true, Err: spec.mistakes(),
		Permissions: spec.permissions(),
		Supplier: forAnyPlan(core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[T], error) {
			read, err := open.filtered(ctx, spec)
			if err != nil {
				return nil, refused(err)
			}
			list, err := spec.target.Open(ctx, spec.name)
			return &listReader[T]{read: read, fetch: func(ctx context.Context, from int) ([]shard.Data, error) {
				items, err := list.Items(ctx)
				return items[min(from, len(items)):], err
			}}, err
		})),
	}
}
