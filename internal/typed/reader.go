package typed

import (
	"context"
	"reflect"

	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// A Reader makes an item of a stored entry, or reports that it is dropped. It is for one goroutine.
type Reader[T any] func(key, value shard.Data, into *T) (ok bool, err error)

// Project returns the reader of a projection. whole is the reader that the identity stands for.
func Project[T, R any](ctx context.Context, s View, p predicate.Projection[R], whole Reader[T]) (Reader[R], error) {
	if p.IsIdentity() {
		if same, ok := any(whole).(Reader[R]); ok {
			return same, nil
		}
		return nil, s.Errorf("the identity projection gives %v, and not %v", reflect.TypeFor[T](), reflect.TypeFor[R]())
	}
	if err := s.Check(ctx, p); err != nil {
		return nil, err
	}
	return Projecting(s, p)
}

// Projecting returns the reader of a projection that is not the identity, and does not check its attributes.
func Projecting[R any](s Origin, p predicate.Projection[R]) (Reader[R], error) {
	projector, err := p.Projector(s.Schemas())
	if err != nil {
		return nil, s.Errorf("%w", err)
	}
	return func(key, value shard.Data, into *R) (bool, error) {
		ok, err := projector.Project(key, value, into)
		if err != nil {
			return false, s.Errorf("%w", err)
		}
		return ok, nil
	}, nil
}

// Where returns a reader that drops the entries that do not satisfy a predicate.
func (r Reader[T]) Where(s Origin, where predicate.Tree) (Reader[T], error) {
	if where.IsTrue() {
		return r, nil
	}
	matcher, err := predicate.NewMatcher(where, s.Schemas())
	if err != nil {
		return nil, s.Errorf("%w", err)
	}
	return func(key, value shard.Data, into *T) (bool, error) {
		match, err := matcher.Match(key, value)
		if err != nil {
			return false, s.Errorf("%w", err)
		}
		if !match {
			return false, nil
		}
		return r(key, value, into)
	}, nil
}

// Append appends the item of an entry, unless it is dropped.
func (r Reader[T]) Append(items []T, key, value shard.Data) ([]T, error) {
	items = append(items, *new(T))
	if ok, err := r(key, value, &items[len(items)-1]); err != nil || !ok {
		return items[:len(items)-1], err
	}
	return items, nil
}

// Scan appends the items of a partition's entries.
func (r Reader[T]) Scan(ctx context.Context, s *shard.Scanner, partition int, items []T) ([]T, error) {
	return r.ScanRun(ctx, s, shard.Run{First: partition, Count: 1}, items)
}

// ScanRun is Scan for each partition of a run.
func (r Reader[T]) ScanRun(ctx context.Context, s *shard.Scanner, run shard.Run, items []T) ([]T, error) {
	err := s.ScanRun(ctx, run, func(key, value shard.Data) (err error) {
		items, err = r.Append(items, key, value)
		return err
	})
	return items, err
}

// Values reads the part from an entry's value.
func (p *Part[T]) Values(_, value shard.Data, into *T) (bool, error) {
	return true, p.Decode(value, into)
}

// Change reads an event as a change of the view that r gives of a map: an update that leaves the view is a
// removal, and one that enters it an addition. It returns the kind, or 0 if the view has not changed.
// oldValue and newValue must be zero, and stay so where the view has none.
func (r Reader[T]) Change(e *shard.Event, oldValue, newValue *T) (kind shard.EventKind, err error) {
	read := func(value shard.Data, into *T) (ok bool) {
		if len(value) > 0 && err == nil {
			if ok, err = r(e.Key, value, into); !ok {
				*into = *new(T)
			}
		}
		return ok
	}
	switch was, is := read(e.Old, oldValue), read(e.New, newValue); {
	case err != nil || !was && !is:
		return 0, err
	case !was:
		return shard.Added, nil
	case !is && e.Kind == shard.Updated:
		return shard.Removed, nil
	}
	return e.Kind, nil
}
