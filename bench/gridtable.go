package main

import (
	"context"
	"fmt"
	"iter"
	"maps"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
)

const (
	heldOrders = 100_000
	bulkOrders = 1000
	// wantedPrice is that of about one order in a thousand.
	wantedPrice = 7
	ordersSeed  = 7
)

// A gridCall is the n'th of a row. It fails if it reads what it should not.
type gridCall func(n int) error

// A gridFeature is a call on a collection that holds 100,000 orders. The Java peer knows it by its name.
type gridFeature struct {
	name   string // of the collection too
	items  int    // that a call reads or writes
	config grid.MapConfig
	// prepare fills the collection.
	prepare func(ctx context.Context, member *ramjet.Member, name string) (gridCall, error)
	// plain, if set, does the same on a Go map with no lock.
	plain func() gridCall
}

func (f gridFeature) with(config grid.MapConfig) gridFeature {
	f.config = config
	return f
}

func expect[T comparable](got, want T, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}

// An orderTable is the orders with their keys.
type orderTable[K comparable] struct {
	keys   []K
	orders []order
}

func newOrderTable[K comparable](key func(order) K) (t orderTable[K]) {
	for i := range int64(heldOrders) {
		o := newOrder(newBid(1, i, draw(ordersSeed, i))).Value
		t.keys, t.orders = append(t.keys, key(o)), append(t.orders, o)
	}
	return t
}

// row returns the n'th row to visit. The stride keeps neighbours in memory apart.
func (t orderTable[K]) row(n int) (K, order) {
	i := n % heldOrders * 7919 % heldOrders
	return t.keys[i], t.orders[i]
}

// bulk returns the n'th run of rows.
func (t orderTable[K]) bulk(n int) orderTable[K] {
	from := n % (heldOrders / bulkOrders) * bulkOrders
	return orderTable[K]{t.keys[from : from+bulkOrders], t.orders[from : from+bulkOrders]}
}

func (t orderTable[K]) all() iter.Seq2[K, order] {
	return func(yield func(K, order) bool) {
		for i := 0; i < len(t.keys) && yield(t.keys[i], t.orders[i]); i++ {
		}
	}
}

// onMap returns a feature of a map that holds the table. plain may be nil.
func (t orderTable[K]) onMap(name string, items int, fn func(context.Context, *grid.Map[K, order], int) error, plain func(map[K]order, int) error) gridFeature {
	f := gridFeature{name: name, items: items, prepare: func(ctx context.Context, member *ramjet.Member, name string) (gridCall, error) {
		m := member.Grid().Map[K, order](name)
		return func(n int) error { return fn(ctx, m, n) }, m.SetAll(ctx, t.all())
	}}
	if plain != nil {
		f.plain = func() gridCall {
			m := maps.Collect(t.all())
			return func(n int) error { return plain(m, n) }
		}
	}
	return f
}

func (t orderTable[K]) get(name string) gridFeature {
	return t.onMap(name, 1, func(ctx context.Context, m *grid.Map[K, order], n int) error {
		key, want := t.row(n)
		got, _, err := m.Get(ctx, key)
		return expect(got.ID, want.ID, err)
	}, func(m map[K]order, n int) error {
		key, want := t.row(n)
		return expect(m[key].ID, want.ID, nil)
	})
}

func (t orderTable[K]) setRow(ctx context.Context, m *grid.Map[K, order], n int) error {
	key, value := t.row(n)
	return m.Set(ctx, key, value)
}

func (t orderTable[K]) set(name string) gridFeature {
	return t.onMap(name, 1, t.setRow, func(m map[K]order, n int) error {
		key, value := t.row(n)
		m[key] = value
		return nil
	})
}
