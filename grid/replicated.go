package grid

import (
	"context"
	"iter"
)

// A ReplicatedMap has a whole copy on each member that reads it. It suits a small table that changes seldom.
//
// A member's copy shows that member's writes as soon as they return, and those of others a moment later.
// While the member is cut off from the others, it goes on answering from its copy.
type ReplicatedMap[K comparable, V any] struct{ m *Map[K, V] }

// Get returns a key's value from this member's copy. Only the first call waits, while that is made.
func (r *ReplicatedMap[K, V]) Get(key K) (value V, found bool, err error) {
	if r.m.err != nil {
		return value, false, r.m.err
	}
	return r.m.typed.Read(context.Background(), key, r.m.typed.GetLocal)
}

// Set gives a key a value.
func (r *ReplicatedMap[K, V]) Set(ctx context.Context, key K, value V) error {
	return r.m.Set(ctx, key, value)
}

// SetAll is as for a [Map].
func (r *ReplicatedMap[K, V]) SetAll(ctx context.Context, entries iter.Seq2[K, V]) error {
	return r.m.SetAll(ctx, entries)
}

// Delete removes a key's entry, if it has one.
func (r *ReplicatedMap[K, V]) Delete(ctx context.Context, key K) error { return r.m.Delete(ctx, key) }

// Len is as for a [Map]: it asks the members that own the entries.
func (r *ReplicatedMap[K, V]) Len(ctx context.Context) (int, error) { return r.m.Len(ctx) }

// All is as for a [Map].
func (r *ReplicatedMap[K, V]) All(ctx context.Context) iter.Seq2[Entry[K, V], error] {
	return r.m.All(ctx)
}

// Destroy removes all entries.
func (r *ReplicatedMap[K, V]) Destroy(ctx context.Context) error { return r.m.Destroy(ctx) }
