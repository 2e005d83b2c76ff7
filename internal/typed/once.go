package typed

import (
	"context"

	"github.com/ramjet/ramjet/internal/shard"
)

// A transaction goes to a shard in steps of up to this many operations, or bytes.
const (
	stepOperations = 4096
	stepBytes      = 1 << 20
)

// AppendOnce appends a transaction's items, except those that are there already. With a nil step, it appends all.
func (l *List[T]) AppendOnce(ctx context.Context, step *shard.Step, items []T) (err error) {
	for done := 0; done < len(items) && err == nil; {
		var encoded shard.Items
		end := done
		for ; end < len(items) && encoded.Size() < stepBytes; end++ {
			if err := l.Encode(&encoded, items[end]); err != nil {
				return err
			}
		}
		if step == nil {
			done, err = end, l.Append(ctx, encoded)
		} else {
			done, err = l.AppendStep(ctx, *step, done, encoded)
		}
	}
	return err
}

// A transaction is some items, sorted by shard and key. The order is the same each time, so a count says which groups are done.
type transaction[T any] struct {
	items  []T
	groups [shard.Shards][]keyGroup
	// next has, for each item, the index of the next that has its key, or 0.
	next []int
}

// A keyGroup is the items of a transaction that have one key.
type keyGroup struct {
	key         shard.Data
	first, last int
}

// UpdateOnce applies a transaction's items to their keys, except those that have been applied. With a nil step, it applies all.
func (m *Map[K, V]) UpdateOnce[T any](ctx context.Context, step *shard.Step, items []T, key func(T) K, update func(T, V, bool) (V, bool)) error {
	t, err := m.group(items, key)
	var done [shard.Shards]int
	var memory scratch[K, V]
	for lookup := m.Collection.NewLookup(); err == nil; {
		memory.data = memory.data[:0]
		var next [shard.Shards][]keyGroup
		for s, groups := range t.groups {
			left := groups[min(done[s], len(groups)):]
			next[s] = left[:min(len(left), stepOperations)]
			for _, g := range next[s] {
				lookup.Add(g.key)
			}
		}
		var stored []shard.Data
		if stored, err = lookup.Get(ctx); len(stored) == 0 || err != nil {
			break
		}
		var changes [shard.Shards][]shard.Change
		for s := 0; s < shard.Shards && err == nil; s++ {
			changes[s], err = m.changes(&memory, t, next[s], stored, update)
			stored = stored[len(next[s]):]
		}
		if err == nil {
			err = m.ApplySteps(ctx, step, &changes, &done)
		}
	}
	return err
}

func (m *Map[K, V]) group[T any](items []T, key func(T) K) (_ *transaction[T], err error) {
	t := &transaction[T]{items: items, next: make([]int, len(items))}
	type place struct{ shard, group int }
	places := map[string]place{}
	var keys []byte // in one piece of memory, of which the groups have parts
	var k K
	for i, item := range items {
		k = key(item)
		start := len(keys)
		if keys, err = m.Key.Append(keys, &k); err != nil {
			return nil, err
		}
		data := keys[start:]
		if at, seen := places[string(data)]; seen {
			g := &t.groups[at.shard][at.group]
			t.next[g.last], g.last, keys = i, i, keys[:start]
			continue
		}
		s := shard.OfKey(data)
		places[string(data)], t.groups[s] = place{s, len(t.groups[s])}, append(t.groups[s], keyGroup{data, i, i})
	}
	return t, nil
}

// changes returns a step's worth of changes for the first of some groups, whose keys have the stored values.
func (m *Map[K, V]) changes[T any](memory *scratch[K, V], t *transaction[T], groups []keyGroup, stored []shard.Data, update func(T, V, bool) (V, bool)) (changes []shard.Change, _ error) {
	changes = make([]shard.Change, 0, len(groups))
	for i, size := 0, 0; i < len(groups) && size < stepBytes; i++ {
		change, err := m.change(memory, groups[i].key, stored[i], func(value V, found bool) (V, bool) {
			for at := groups[i].first; ; at = t.next[at] {
				if value, found = update(t.items[at], value, found); !found {
					value = *new(V)
				}
				if at == groups[i].last {
					return value, found
				}
			}
		})
		if err != nil {
			return nil, err
		}
		changes, size = append(changes, change), size+len(change.Value)+len(change.Expected)
	}
	return changes, nil
}
