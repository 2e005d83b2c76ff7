package grid

import (
	"context"
	"iter"
	"math"

	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// A List is a sequence that lies whole on one member. Each call is atomic. An index that it does not have gives [ErrIndex].
type List[T any] struct {
	typed *typed.List[T]
	err   error // in its name or type
}

// Append adds items to the end.
func (l *List[T]) Append(ctx context.Context, items ...T) error {
	encoded, err := l.encode(ctx, items)
	if err == nil {
		err = l.typed.Append(ctx, encoded)
	}
	return err
}

// Insert adds items before an index, which may be the length.
func (l *List[T]) Insert(ctx context.Context, index int, items ...T) error {
	return l.splice(ctx, index, 0, items...)
}

// Set replaces the item at an index.
func (l *List[T]) Set(ctx context.Context, index int, item T) error {
	return l.splice(ctx, index, 1, item)
}

// Delete removes the item at an index.
func (l *List[T]) Delete(ctx context.Context, index int) error { return l.splice(ctx, index, 1) }

func (l *List[T]) splice(ctx context.Context, index, removes int, items ...T) error {
	encoded, err := l.encode(ctx, items)
	if err != nil {
		return err
	}
	return l.typed.Splice(ctx, index, removes, encoded)
}

func (l *List[T]) encode(ctx context.Context, items []T) (encoded shard.Items, err error) {
	if l.err != nil {
		return encoded, l.err
	}
	if err := l.typed.Encode(&encoded, items...); err != nil {
		return encoded, err
	}
	return encoded, l.typed.Prepare(ctx)
}

// Get returns the item at an index.
func (l *List[T]) Get(ctx context.Context, index int) (item T, err error) {
	if l.err != nil {
		return item, l.err
	}
	items, length, err := l.typed.Slice(ctx, index, index+1)
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, l.typed.OutOfRange(index, length)
	}
	err = l.typed.Item.Decode(items[0], &item)
	return item, err
}

// Len returns the number of items.
func (l *List[T]) Len(ctx context.Context) (int, error) {
	if l.err != nil {
		return 0, l.err
	}
	_, length, err := l.typed.Slice(ctx, 0, 0)
	return length, err
}

// All yields the items in order, as they were at one instant. If it fails, the last pair holds the error.
func (l *List[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return yielding(l.err, func(yield func(T) error) error {
		items, _, err := l.typed.Slice(ctx, 0, math.MaxInt)
		var item T
		for i := 0; i < len(items) && err == nil; i++ {
			if err = l.typed.Item.Decode(items[i], &item); err == nil {
				err = yield(item)
			}
		}
		return err
	})
}

// Destroy removes all items.
func (l *List[T]) Destroy(ctx context.Context) error {
	if l.err != nil {
		return l.err
	}
	return l.typed.Destroy(ctx)
}
