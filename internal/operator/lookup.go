package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// LookUp emits fn of each item and the value that a map of the grid has for its key.
func LookUp[T any, K comparable, V, R any](name string, key func(T) K, fn func(T, V, bool) R) Supplier {
	return transforming(func(ports *core.Ports, out *core.Emitter[R]) (func(core.Batch[T]) error, error) {
		m, err := typed.OpenMap[K, V]((*shard.Service)(ports.Context.Grid), shard.Name{Space: shard.Maps, Text: name})
		var lookup *typed.Lookup[K, V]
		if err == nil {
			lookup = m.NewLookup()
		}
		var keys []K
		var results []R
		return func(b core.Batch[T]) error {
			keys, results = flow.Map(keys, b.Items, key), flow.Resize(results, len(b.Items))
			err := lookup.Get(ports.Context.Context, keys, func(i int, value V, found bool) { results[i] = fn(b.Items[i], value, found) })
			if err == nil {
				out.Emit(results, b.Stamps)
			}
			return err
		}, err
	})
}
