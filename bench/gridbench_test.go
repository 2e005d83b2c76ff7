package main

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/jetstream"
)

const (
	heldOrders = 100_000
	bulkOrders = 1000
	// wantedPrice is that of about one order in a thousand.
	wantedPrice = 7
)

// BenchmarkGridFeatures times the grid's calls from one goroutine, on collections that hold 100,000 orders.
// Each runs in memory and on a durable member, and beside them on a plain Go map, with no lock, if that can do the same.
func BenchmarkGridFeatures(b *testing.B) {
	for _, f := range gridFeatures() {
		b.Run(f.name, func(b *testing.B) {
			if f.plain != nil {
				b.Run("go", func(b *testing.B) { timeCalls(b, f.items, f.plain()) })
			}
			b.Run("memory", func(b *testing.B) { timeCalls(b, f.items, f.start(b, nil)) })
			b.Run("durable", func(b *testing.B) { timeCalls(b, f.items, f.start(b, jetstream.Embedded{Dir: b.TempDir()})) })
		})
	}
}

func timeCalls(b *testing.B, items int, next call) {
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		if err := next(n); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(items), "ns/item")
}

// A call is the n'th of a benchmark. It fails if it reads what it should not.
type call func(n int) error

type gridFeature struct {
	name   string
	items  int // that a call reads or writes
	config grid.MapConfig
	// prepare fills the collection.
	prepare func(context.Context, *ramjet.Member) (call, error)
	plain   func() call
}

func (f gridFeature) start(b *testing.B, on store.Opener) call {
	member, err := ramjet.Start(b.Context(), ramjet.Config{Store: on, Grid: grid.Config{Maps: map[string]grid.MapConfig{ordersMap: f.config}}})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := member.Close(); err != nil {
			b.Error(err)
		}
	})
	next, err := f.prepare(b.Context(), member)
	if err != nil {
		b.Fatal(err)
	}
	return next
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

// A table is the orders with their keys.
type table[K comparable] struct {
	keys   []K
	orders []order
}

func newTable[K comparable](key func(order) K) (t table[K]) {
	for i := range int64(heldOrders) {
		o := newOrder(newBid(1, i, draw(7, i))).Value
		t.keys, t.orders = append(t.keys, key(o)), append(t.orders, o)
	}
	return t
}

// row returns the n'th row to visit. The stride keeps neighbours in memory apart.
func (t table[K]) row(n int) (K, order) {
	i := n % heldOrders * 7919 % heldOrders
	return t.keys[i], t.orders[i]
}

// bulk returns the n'th run of rows.
func (t table[K]) bulk(n int) table[K] {
	from := n % (heldOrders / bulkOrders) * bulkOrders
	return table[K]{t.keys[from : from+bulkOrders], t.orders[from : from+bulkOrders]}
}

func (t table[K]) all() iter.Seq2[K, order] {
	return func(yield func(K, order) bool) {
		for i := 0; i < len(t.keys) && yield(t.keys[i], t.orders[i]); i++ {
		}
	}
}

// onMap returns a feature of a map that holds the table. plain may be nil.
func (t table[K]) onMap(name string, items int, fn func(context.Context, *grid.Map[K, order], int) error, plain func(map[K]order, int) error) gridFeature {
	f := gridFeature{name: name, items: items, prepare: func(ctx context.Context, member *ramjet.Member) (call, error) {
		m := member.Grid().Map[K, order](ordersMap)
		return func(n int) error { return fn(ctx, m, n) }, m.SetAll(ctx, t.all())
	}}
	if plain != nil {
		f.plain = func() call {
			m := maps.Collect(t.all())
			return func(n int) error { return plain(m, n) }
		}
	}
	return f
}

func (t table[K]) get(name string) gridFeature {
	return t.onMap(name, 1, func(ctx context.Context, m *grid.Map[K, order], n int) error {
		key, want := t.row(n)
		got, _, err := m.Get(ctx, key)
		return expect(got.ID, want.ID, err)
	}, func(m map[K]order, n int) error {
		key, want := t.row(n)
		return expect(m[key].ID, want.ID, nil)
	})
}

func (t table[K]) setRow(ctx context.Context, m *grid.Map[K, order], n int) error {
	key, value := t.row(n)
	return m.Set(ctx, key, value)
}

func (t table[K]) set(name string) gridFeature {
	return t.onMap(name, 1, t.setRow, func(m map[K]order, n int) error {
		key, value := t.row(n)
		m[key] = value
		return nil
	})
}
