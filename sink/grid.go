package sink

import (
	"context"
	"fmt"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// Map returns a sink that sets entries in a map of the grid. It writes at once, without waiting for a
// snapshot. A restart may set an entry again, which leaves the map as it was but shows in its journal.
func Map[K comparable, V any](name string) core.Sink[grid.Entry[K, V]] {
	return writing(shard.Name{Space: shard.Maps, Text: name}, entryChange[K, V])
}

// Cache is [Map] for a cache.
func Cache[K comparable, V any](name string) core.Sink[grid.Entry[K, V]] {
	return writing(shard.Name{Space: shard.Caches, Text: name}, entryChange[K, V])
}

// MapEvents is [Map] for changes. It sets on Added and Updated, and deletes on Removed, Evicted and Expired.
func MapEvents[K comparable, V any](name string) core.Sink[grid.Event[K, V]] {
	return writing(shard.Name{Space: shard.Maps, Text: name}, eventChange[K, V])
}

// CacheEvents is [MapEvents] for a cache.
func CacheEvents[K comparable, V any](name string) core.Sink[grid.Event[K, V]] {
	return writing(shard.Name{Space: shard.Caches, Text: name}, eventChange[K, V])
}

func entryChange[K comparable, V any](e *grid.Entry[K, V]) (*K, *V, error) {
	return &e.Key, &e.Value, nil
}

func eventChange[K comparable, V any](e *grid.Event[K, V]) (*K, *V, error) {
	switch e.Kind {
	case grid.Added, grid.Updated:
		return &e.Key, &e.New, nil
	case grid.Removed, grid.Evicted, grid.Expired:
		return &e.Key, nil, nil
	}
	return nil, nil, fmt.Errorf("the event for the key %v has no kind", e.Key)
}

func stageOf(name shard.Name) string { return fmt.Sprintf("to-%s(%s)", name.Space, name.Text) }

// writing returns a sink that sets the value that change gives for a key, or deletes the key if that is nil.
func writing[K comparable, V, T any](name shard.Name, change func(*T) (*K, *V, error)) core.SinkVertex[T] {
	return core.SinkVertex[T]{
		Name: stageOf(name), Idempotent: true, Buffered: true, Err: name.Check(),
		Permissions: []access.Permission{name.Permission(access.Write)},
		Supplier: core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
			m, err := typed.OpenMap[K, V]((*shard.Service)(ctx.Grid), name)
			if err != nil {
				return nil, &core.MismatchError{Err: err}
			}
			// The fence keeps an earlier execution's last writes from overwriting this one's.
			w := m.NewWriter(shard.Serial{Source: ctx.JobID, Number: ctx.Epoch})
			return newMapWriter(ctx, w, func(item *T) error {
				key, value, err := change(item)
				if err != nil {
					return err
				}
				return w.Set(key, value)
			}), m.Prepare(ctx)
		}),
	}
}

// A mapWriter flushes at each barrier too, so that a snapshot covers only what has been written.
type mapWriter[T any] struct{ flusher[T] }

// A writeBatch gathers writes until it is flushed.
type writeBatch interface {
	Full() bool
	Flush(context.Context) error
}

// newMapWriter has add put each item in the batch, and flushes that whenever it is full.
func newMapWriter[T any](ctx context.Context, batch writeBatch, add func(*T) error) mapWriter[T] {
	return mapWriter[T]{flusher[T]{
		receiver: func(items []T) (err error) {
			for i := 0; i < len(items) && err == nil; i++ {
				if err = add(&items[i]); err == nil && batch.Full() {
					err = batch.Flush(ctx)
				}
			}
			return err
		},
		flush: func() error { return batch.Flush(ctx) },
	}}
}

func (w mapWriter[T]) Prepare() error { return w.Flush() }
