package sink

import (
	"fmt"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// Map returns a sink that sets entries in a map of the grid. It writes at once, without waiting for a
// snapshot. A restart may set an entry again, which leaves the map as it was but shows in its journal.
func Map[K comparable, V any](name string) core.Sink[grid.Entry[K, V]] {
	return writing(shard.Name{Space: shard.Maps, Text: name}, setEntry[K, V])
}

// Cache is [Map] for a cache.
func Cache[K comparable, V any](name string) core.Sink[grid.Entry[K, V]] {
	return writing(shard.Name{Space: shard.Caches, Text: name}, setEntry[K, V])
}

// MapEvents is [Map] for changes. It sets on Added and Updated, and deletes on Removed, Evicted and Expired.
func MapEvents[K comparable, V any](name string) core.Sink[grid.Event[K, V]] {
	return writing(shard.Name{Space: shard.Maps, Text: name}, applyEvent[K, V])
}

// CacheEvents is [MapEvents] for a cache.
func CacheEvents[K comparable, V any](name string) core.Sink[grid.Event[K, V]] {
	return writing(shard.Name{Space: shard.Caches, Text: name}, applyEvent[K, V])
}

func setEntry[K comparable, V any](w *typed.Writer[K, V], e *grid.Entry[K, V]) error {
	return w.Set(&e.Key, &e.Value)
}

func applyEvent[K comparable, V any](w *typed.Writer[K, V], e *grid.Event[K, V]) error {
	switch e.Kind {
	case grid.Added, grid.Updated:
		return w.Set(&e.Key, &e.New)
	case grid.Removed, grid.Evicted, grid.Expired:
		return w.Set(&e.Key, nil)
	}
	return fmt.Errorf("the event for the key %v has no kind", e.Key)
}

func stageOf(name shard.Name) string { return fmt.Sprintf("to-%s(%s)", name.Space, name.Text) }

func writing[K comparable, V, T any](name shard.Name, add func(*typed.Writer[K, V], *T) error) core.SinkVertex[T] {
	return core.SinkVertex[T]{
		Name: stageOf(name), Idempotent: true, Buffered: true, Err: name.Check(),
		Supplier: core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
			m, err := typed.OpenMap[K, V]((*shard.Service)(ctx.Grid), name)
			if err != nil {
				return nil, &core.MismatchError{Err: err}
			}
			// The fence keeps an earlier execution's last writes from overwriting this one's.
			w := m.NewWriter(shard.Serial{Source: ctx.JobID, Number: ctx.Epoch})
			return mapWriter[T]{flusher[T]{
				receiver: func(items []T) (err error) {
					for i := 0; i < len(items) && err == nil; i++ {
						if err = add(w, &items[i]); err == nil && w.Full() {
							err = w.Flush(ctx)
						}
					}
					return err
				},
				flush: func() error { return w.Flush(ctx) },
			}}, m.Prepare(ctx)
		}),
	}
}

// A mapWriter flushes at each barrier too, so that a snapshot covers only what has been written.
type mapWriter[T any] struct{ flusher[T] }

func (w mapWriter[T]) Prepare() error { return w.Flush() }
