package source

import (
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
	"github.com/ramjet/ramjet/query"
)

// MapJournalEvents returns an unbounded, exactly-once source of a map's changes, in order for each key.
// Their native timestamps are the times of the writes.
//
// The start is fixed by the time Submit returns. [FromCurrent] and [FromContents] switch the map's journal
// on; [FromOldest] needs one to be configured. The journal keeps the events that the job still needs, up
// to a memory limit. Past that the job fails with a [*grid.LostError].
func MapJournalEvents[K comparable, V any](name string, from Position) Changes[K, V] {
	return changes[K, V](journalOf(shard.Maps, name, from))
}

// CacheJournalEvents is [MapJournalEvents] for a cache.
func CacheJournalEvents[K comparable, V any](name string, from Position) Changes[K, V] {
	return changes[K, V](journalOf(shard.Caches, name, from))
}

// Changes is the change log of a view of a map. Where and Project both see the stored value, in whichever order they are called.
type Changes[K comparable, V any] struct {
	spec   gridSpec
	keys   opener[K]
	values opener[V]
}

func changes[K comparable, V any](spec gridSpec) Changes[K, V] {
	return Changes[K, V]{spec, ofMap(func(m openMap[K, V]) typed.Reader[K] {
		return func(key, _ shard.Data, into *K) (bool, error) { return true, m.key.Decode(key, into) }
	}), ofMap(func(m openMap[K, V]) typed.Reader[V] { return m.value.Values })}
}

// DataConnection is as for a [Remote], and only for the changes of a remote map or cache.
func (c Changes[K, V]) DataConnection(name string) Changes[K, V] {
	c.spec.target.DataConnection = name
	return c
}

// ClientConfig is as for a [Remote], and only for the changes of a remote map or cache.
func (c Changes[K, V]) ClientConfig(cfg hazelcast.ClientConfig) Changes[K, V] {
	c.spec.target.Config = &cfg
	return c
}

// Where narrows the view to the entries that satisfy p. An update that leaves the view becomes Removed, and one that enters it Added.
func (c Changes[K, V]) Where(p query.Predicate) Changes[K, V] {
	c.spec.where = predicate.And(c.spec.where, predicate.Tree(p))
	return c
}

// SkipLost is as for a [Grid].
func (c Changes[K, V]) SkipLost() Changes[K, V] {
	c.spec.skipLost = true
	return c
}

// Project changes the values, and keeps keys and kinds. An entry whose projection is null is outside the view.
func (c Changes[K, V]) Project[R any](p query.Projection[R]) Changes[K, R] {
	return Changes[K, R]{c.spec.then(projectStep(p)), c.keys, project(c.values, p)}
}

// Select emits what fn makes of each event, unless it returns false.
func (c Changes[K, V]) Select[R any](fn func(grid.Event[K, V]) (R, bool)) core.Source[R] {
	return journalVertex(c.spec.selecting(fn != nil), func(ctx core.Context) (eventReader[R], error) {
		read, err := c.open(ctx)
		var event grid.Event[K, V]
		return func(e *shard.Event, into *R) (ok bool, err error) {
			if ok, err = read(e, &event); ok && err == nil {
				*into, ok = fn(event)
			}
			return ok, err
		}, err
	})
}

// SourceVertex implements [core.Source].
func (c Changes[K, V]) SourceVertex() core.SourceVertex[grid.Event[K, V]] {
	return journalVertex(c.spec, c.open)
}

func (c Changes[K, V]) open(ctx core.Context) (eventReader[grid.Event[K, V]], error) {
	_, key, err := c.keys(ctx, c.spec)
	if err != nil {
		return nil, err
	}
	value, err := c.values.filtered(ctx, c.spec)
	return func(e *shard.Event, into *grid.Event[K, V]) (bool, error) {
		if *into = (grid.Event[K, V]{}); !c.spec.remote {
			into.Time = time.Unix(0, e.Time).UTC()
		}
		kind, err := value.Change(e, &into.Old, &into.New)
		if into.Kind = grid.EventKind(kind); kind == 0 {
			return false, err
		}
		return key(e.Key, nil, &into.Key)
	}, err
}
