package grid

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"time"

	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// A Map is spread over the members by key.
type Map[K comparable, V any] struct {
	typed *typed.Map[K, V]
	err   error // in its name or types
}

// A Cache is a map in a name space of its own, configured by Config.Caches.
type Cache[K comparable, V any] = Map[K, V]

// Get returns a key's value.
func (m *Map[K, V]) Get(ctx context.Context, key K) (value V, found bool, err error) {
	if m.err != nil {
		return value, false, m.err
	}
	return m.typed.Read(ctx, key, func(key shard.Data) (shard.Data, error) { return m.typed.Get(ctx, key) })
}

// GetAll returns the entries of those keys that have one.
func (m *Map[K, V]) GetAll(ctx context.Context, keys ...K) (map[K]V, error) {
	if m.err != nil {
		return nil, m.err
	}
	entries := make(map[K]V, len(keys))
	lookup := m.typed.NewLookup()
	defer lookup.Release()
	if err := lookup.Get(ctx, keys, func(i int, value V, found bool) {
		if found {
			entries[keys[i]] = value
		}
	}); err != nil {
		return nil, err
	}
	return entries, nil
}

// Len returns the number of entries. During writes it is not of one instant.
func (m *Map[K, V]) Len(ctx context.Context) (int, error) {
	if m.err != nil {
		return 0, m.err
	}
	return m.typed.Len(ctx)
}

// Set gives a key a value, which must not be a nil pointer.
func (m *Map[K, V]) Set(ctx context.Context, key K, value V) error {
	_, err := m.apply(ctx, key, &value, shard.Change{})
	return err
}

// SetWithTTL is Set for an entry that lasts for ttl instead of the map's TTL. With 0 it never expires.
func (m *Map[K, V]) SetWithTTL(ctx context.Context, key K, value V, ttl time.Duration) error {
	if ttl < 0 && m.err == nil {
		return m.typed.Errorf("the TTL is %v; it must not be negative", ttl)
	}
	_, err := m.apply(ctx, key, &value, shard.Change{TTL: cmp.Or(ttl, -1)})
	return err
}

// SetIfAbsent gives a key a value unless it has one, and reports whether it did.
func (m *Map[K, V]) SetIfAbsent(ctx context.Context, key K, value V) (set bool, err error) {
	return m.apply(ctx, key, &value, shard.Change{Conditional: true})
}

// Delete removes a key's entry, if it has one.
func (m *Map[K, V]) Delete(ctx context.Context, key K) error {
	_, err := m.apply(ctx, key, nil, shard.Change{})
	return err
}

func (m *Map[K, V]) prepare(ctx context.Context) error {
	if m.err != nil {
		return m.err
	}
	return m.typed.Prepare(ctx)
}

func (m *Map[K, V]) apply(ctx context.Context, key K, value *V, change shard.Change) (applied bool, err error) {
	if err := m.prepare(ctx); err != nil {
		return false, err
	}
	return m.typed.Write(ctx, key, value, change)
}

// CompareAndSwap gives a key a new value if it has the old one, and reports whether it did. Values are compared as serialized.
func (m *Map[K, V]) CompareAndSwap(ctx context.Context, key K, old, value V) (swapped bool, err error) {
	return m.replace(ctx, key, old, value, true)
}

// CompareAndDelete removes a key's entry if it has the old value, and reports whether it did.
func (m *Map[K, V]) CompareAndDelete(ctx context.Context, key K, old V) (deleted bool, err error) {
	return m.replace(ctx, key, old, old, false)
}

// replace compares what the stored value is as a V, since another program may have written it in another form.
func (m *Map[K, V]) replace(ctx context.Context, key K, old, value V, keep bool) (replaced bool, err error) {
	if m.err != nil {
		return false, m.err
	}
	want, err := m.typed.Value.Append(nil, &old)
	if err != nil {
		return false, err
	}
	err = m.update(ctx, key, &replaced, func(current V, found bool) (V, bool) {
		if replaced = found; found {
			have, err := m.typed.Value.Append(nil, &current)
			replaced = err == nil && bytes.Equal(have, want)
		}
		return value, keep
	})
	return replaced && err == nil, err
}

// Update atomically gives a key what fn makes of its value, or deletes it unless fn says to keep it, and returns
// that value. fn runs here, and again whenever another write comes between, so it should have no other effect.
func (m *Map[K, V]) Update(ctx context.Context, key K, fn func(old V, found bool) (value V, keep bool)) (V, error) {
	var value V
	err := m.update(ctx, key, new(true), func(old V, found bool) (_ V, keep bool) {
		value, keep = fn(old, found)
		return value, keep
	})
	if err != nil {
		return *new(V), err
	}
	return value, nil
}

func (m *Map[K, V]) update(ctx context.Context, key K, wanted *bool, fn func(V, bool) (V, bool)) error {
	if err := m.prepare(ctx); err != nil {
		return err
	}
	return m.typed.Update(ctx, key, wanted, fn)
}

// SetAll sets many entries, far faster than Set would. It is not atomic, but if any entry cannot be stored, none is written.
func (m *Map[K, V]) SetAll(ctx context.Context, entries iter.Seq2[K, V]) error {
	return m.write(ctx, func(add func(*K, *V) bool) {
		var key K
		var value V
		for key, value = range entries {
			if !add(&key, &value) {
				return
			}
		}
	})
}

// DeleteAll removes the entries of many keys. It is not atomic.
func (m *Map[K, V]) DeleteAll(ctx context.Context, keys ...K) error {
	return m.write(ctx, func(add func(*K, *V) bool) {
		for i := 0; i < len(keys) && add(&keys[i], nil); i++ {
		}
	})
}

// write encodes all the changes before it makes any.
func (m *Map[K, V]) write(ctx context.Context, changes iter.Seq2[*K, *V]) (err error) {
	if err := m.prepare(ctx); err != nil {
		return err
	}
	var writers []*typed.Writer[K, V]
	for key, value := range changes {
		if len(writers) == 0 || writers[len(writers)-1].Full() {
			if err := ctx.Err(); err != nil {
				return err
			}
			writers = append(writers, m.typed.NewWriter(shard.Serial{}))
		}
		if err := writers[len(writers)-1].Set(key, value); err != nil {
			return err
		}
	}
	for i, w := range writers {
		if writers[i], err = nil, w.Flush(ctx); err != nil {
			return err
		}
		w.Release()
	}
	return nil
}

// Clear removes all entries. It is not atomic.
func (m *Map[K, V]) Clear(ctx context.Context) error {
	if m.err != nil {
		return m.err
	}
	return m.typed.Clear(ctx)
}

// Destroy removes all entries, the indexes, and the journal's events that no reader still needs. A later write starts the map anew.
func (m *Map[K, V]) Destroy(ctx context.Context) error {
	if m.err != nil {
		return m.err
	}
	return m.typed.Destroy(ctx)
}
