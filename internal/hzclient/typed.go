package hzclient

import (
	"context"
	"slices"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// A List is a remote list of T. It is a [typed.View].
type List[T any] struct {
	*Collection
	Item typed.Part[T]
}

// OpenList returns a list, or says what is wrong with its cluster or type.
func OpenList[T any](ctx core.Context, t Target, name shard.Name) (l *List[T], err error) {
	l = new(List[T])
	if l.Collection, err = t.Open(ctx, name); err == nil {
		l.Item, err = typed.NewPart(l.Collection, "list item", hzwire.CodecFor[T])
	}
	return l, err
}

// Check implements [typed.View].
func (l *List[T]) Check(_ context.Context, c typed.Checked) error {
	return l.check(c, nil, l.Item.Codec().Type(), func(s predicate.Sample) bool { return l.Item.Decode(s.Value, new(T)) == nil })
}

// A Map is a remote map or cache from K to V. It is a [typed.View].
type Map[K comparable, V any] struct {
	*Collection
	Key   typed.Part[K]
	Value typed.Part[V]
}

// OpenMap returns a map or cache, or says what is wrong with its cluster or types.
func OpenMap[K comparable, V any](ctx core.Context, t Target, name shard.Name) (m *Map[K, V], err error) {
	m = new(Map[K, V])
	if m.Collection, err = t.Open(ctx, name); err == nil {
		m.Key, err = typed.NewPart(m.Collection, "key", hzwire.KeyCodecFor[K])
	}
	if err == nil {
		m.Value, err = typed.NewPart(m.Collection, "value", hzwire.CodecFor[V])
	}
	return m, err
}

// Check implements [typed.View].
func (m *Map[K, V]) Check(_ context.Context, c typed.Checked) error {
	return m.check(c, m.Key.Codec().Type(), m.Value.Codec().Type(), func(s predicate.Sample) bool {
		return m.Key.Decode(s.Key, new(K)) == nil && m.Value.Decode(s.Value, new(V)) == nil
	})
}

// check is stricter than the grid's, as another program has written the entries. An attribute that only the Go
// types have is refused, unless they can hold a stored entry all the same, which shows that it is optional.
func (c *Collection) check(checked typed.Checked, key, value *hzwire.Type, fits func(predicate.Sample) bool) error {
	var samples []predicate.Sample
	var unreachable error
	stored := func() ([]predicate.Sample, error) {
		samples, unreachable = c.Samples()
		return samples, unreachable
	}
	err := checked.Check(nil, nil, c.schemas, stored)
	switch {
	case unreachable != nil:
		return unreachable
	case err != nil && slices.ContainsFunc(samples, isOpaque):
		return nil // only the members can tell
	case err == nil || slices.ContainsFunc(samples, fits):
		err = checked.Check(key, value, c.schemas, stored)
	}
	if err != nil {
		return c.Errorf("%w", err)
	}
	return nil
}

func isOpaque(s predicate.Sample) bool {
	key, _ := hzwire.ValueOf(s.Key)
	value, _ := hzwire.ValueOf(s.Value)
	return key.Kind() == hzwire.Opaque || value.Kind() == hzwire.Opaque
}
