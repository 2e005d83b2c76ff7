package aggregate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ramjet/ramjet/internal/column"
)

// ErrDuplicateKey is wrapped by the error of a job in which [ToMap] meets a key
// twice and has no merge function.
var ErrDuplicateKey = errors.New("duplicate key")

// ToSlice collects the items in order. The slice is never nil.
func ToSlice[T any]() Op[T, []T] {
	return leaf("ToSlice", column.Fold[T, []T, []T]{
		Add: func(lists [][]T, slots []int32, items []T) error {
			for i, slot := range slots {
				lists[slot] = append(lists[slot], items[i])
			}
			return nil
		},
		Combine: func(list, other *[]T) error { *list = append(*list, *other...); return nil },
		Result:  func(list *[]T) ([]T, error) { return copyOf(*list), nil },
		Ordered: true,
		Grows:   true,
	})
}

// Sorted collects the items and sorts them by cmp. Items that tie keep their order.
func Sorted[T any](cmp func(a, b T) int) Op[T, []T] {
	if cmp == nil {
		return invalid[T, []T]("Sorted", "cmp is nil")
	}
	return MapResult(ToSlice[T](), func(items []T) []T {
		slices.SortStableFunc(items, cmp)
		return items
	})
}

// ToSet collects the distinct items. The map is never nil.
func ToSet[T comparable]() Op[T, map[T]struct{}] {
	return leaf("ToSet", mapFold(
		func(item T) (T, struct{}) { return item, struct{}{} },
		func(set map[T]struct{}, item T, _ struct{}) error { set[item] = struct{}{}; return nil }))
}

// ToMap collects a key and a value of each item. The map is never nil.
//
// The values of one key are folded in order with merge, which must be associative
// and must not change what its arguments point to. If merge is nil, a key that
// comes twice fails the job with [ErrDuplicateKey].
func ToMap[T any, K comparable, V any](key func(T) K, value func(T) V, merge func(earlier, later V) V) Op[T, map[K]V] {
	switch {
	case key == nil:
		return invalid[T, map[K]V]("ToMap", "key is nil")
	case value == nil:
		return invalid[T, map[K]V]("ToMap", "value is nil")
	}
	entry := func(item T) (K, V) { return key(item), value(item) }
	fold := mapFold(entry, func(m map[K]V, k K, v V) error {
		if earlier, ok := m[k]; ok {
			if merge == nil {
				return fmt.Errorf("aggregate.ToMap: %w %#v, and no merge function", ErrDuplicateKey, k)
			}
			v = merge(earlier, v)
		}
		m[k] = v
		return nil
	})
	fold.Ordered = true
	return leaf("ToMap", fold)
}

// mapFold collects each item's entry in a map. The map that put receives is not nil.
func mapFold[T any, K comparable, V any](entry func(T) (K, V), put func(map[K]V, K, V) error) column.Fold[T, map[K]V, map[K]V] {
	add := func(m *map[K]V, k K, v V) error {
		if *m == nil {
			*m = make(map[K]V)
		}
		return put(*m, k, v)
	}
	return column.Fold[T, map[K]V, map[K]V]{
		Add: itemByItem(func(m *map[K]V, item T) error {
			k, v := entry(item)
			return add(m, k, v)
		}),
		Combine: func(m, other *map[K]V) error {
			for k, v := range *other {
				if err := add(m, k, v); err != nil {
					return err
				}
			}
			return nil
		},
		Result: func(m *map[K]V) (map[K]V, error) {
			if *m == nil {
				return map[K]V{}, nil
			}
			return maps.Clone(*m), nil
		},
		Grows: true,
	}
}

// Concat joins strings in order, with separator between them.
func Concat(separator string) Op[string, string] {
	// The accumulator has the separator before every item, so joining two is an append.
	return leaf(fmt.Sprintf("Concat(%+q)", separator), column.Fold[string, []byte, string]{
		Add: itemByItem(func(text *[]byte, item string) error {
			*text = append(append(*text, separator...), item...)
			return nil
		}),
		Combine: func(text, other *[]byte) error { *text = append(*text, *other...); return nil },
		Result: func(text *[]byte) (string, error) {
			if len(*text) == 0 {
				return "", nil
			}
			return string((*text)[len(separator):]), nil
		},
		Ordered: true,
		Grows:   true,
	})
}

// copyOf is [slices.Clone], except that it never returns nil.
func copyOf[T any](items []T) []T { return append([]T{}, items...) }
