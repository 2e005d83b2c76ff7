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

// A keyGroup is the items of a transaction that have one key.
type keyGroup[T any] struct {
	key   shard.Data
	items []T
}

// UpdateOnce applies a transaction's items to their keys, except those that have been applied. With a nil step, it applies all.
func (m *Map[K, V]) UpdateOnce[T any](ctx context.Context, step *shard.Step, items []T, key func(T) K, update func(T, V, bool) (V, bool)) error {
	groups, err := m.group(items, key)
	var done [shard.Shards]int
	for lookup := m.Collection.NewLookup(); err == nil; {
		var next [shard.Shards][]keyGroup[T]
		for s := range groups {
			left := groups[s][min(done[s], len(groups[s])):]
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
			changes[s], err = m.changes(next[s], stored, update)
			stored = stored[len(next[s]):]
		}
		if err == nil {
			err = m.ApplySteps(ctx, step, &changes, &done)
		}
	}
	return err
}

// group sorts items by shard and key. The order is the same each time, so a count says which groups are done.
func (m *Map[K, V]) group[T any](items []T, key func(T) K) (groups [shard.Shards][]keyGroup[T], err error) {
	places := map[string]int{}
	var data shard.Data
	var k K
	for _, item := range items {
		k = key(item)
		if data, err = m.Key.Append(data[:0], &k); err != nil {
			return groups, err
		}
		in := &groups[shard.OfKey(data)]
		at, seen := places[string(data)]
		if !seen {
			at, places[string(data)] = len(*in), len(*in)
			*in = append(*in, keyGroup[T]{key: append(shard.Data(nil), data...)})
		}
		(*in)[at].items = append((*in)[at].items, item)
	}
	return groups, nil
}

// changes returns a step's worth of changes for the first of some groups, whose keys have the stored values.
func (m *Map[K, V]) changes[T any](groups []keyGroup[T], stored []shard.Data, update func(T, V, bool) (V, bool)) (changes []shard.Change, _ error) {
	for i, size := 0, 0; i < len(groups) && size < stepBytes; i++ {
		change, err := m.Change(groups[i].key, stored[i], func(value V, found bool) (V, bool) {
			for _, item := range groups[i].items {
				if value, found = update(item, value, found); !found {
					value = *new(V)
				}
			}
			return value, found
		})
		if err != nil {
			return nil, err
		}
		changes, size = append(changes, change), size+len(change.Value)+len(change.Expected)
	}
	return changes, nil
}
