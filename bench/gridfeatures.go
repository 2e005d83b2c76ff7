package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func gridFeatures() []gridFeature {
	type orderKey struct {
		Customer string
		ID       int64
	}
	byNumber := newOrderTable(func(o order) int64 { return nthKey(o.ID) })
	byString := newOrderTable(func(o order) string { return fmt.Sprint("order-", nthKey(o.ID)) })
	byStruct := newOrderTable(func(o order) orderKey { return orderKey{o.Customer, o.ID} })
	return slices.Concat(
		[]gridFeature{
			byNumber.get("Get"), byString.get("Get by string"), byStruct.get("Get by struct"),
			byNumber.set("Set"), byString.set("Set by string"), byStruct.set("Set by struct"),
		},
		mapFeatures(byNumber), queryFeatures(byNumber), listFeatures(byNumber),
		[]gridFeature{replicatedGet(byNumber), mergingSink(byNumber)},
	)
}

type orderMap = grid.Map[int64, order]

func mapFeatures(t orderTable[int64]) []gridFeature {
	raise := func(o order, _ bool) (order, bool) {
		o.Price++
		return o, true
	}
	return []gridFeature{
		t.onMap("Set with a TTL", 1, t.setRow, nil).with(grid.MapConfig{TTL: time.Hour}),
		t.onMap("Set with a journal", 1, t.setRow, nil).with(grid.MapConfig{JournalCapacity: heldOrders}),
		t.onMap("Set at a size limit", 1, func(ctx context.Context, m *orderMap, n int) error {
			_, value := t.row(n)
			return m.Set(ctx, nthKey(int64(heldOrders+n)), value) // The key is new, so another must go.
		}, nil).with(grid.MapConfig{MaxEntries: heldOrders}),

		t.onMap("Update", 1, func(ctx context.Context, m *orderMap, n int) error {
			key, want := t.row(n)
			got, err := m.Update(ctx, key, raise)
			return expect(got.ID, want.ID, err)
		}, func(m map[int64]order, n int) error {
			key, _ := t.row(n)
			m[key], _ = raise(m[key], true)
			return nil
		}),

		t.onMap("SetAll", bulkOrders, func(ctx context.Context, m *orderMap, n int) error {
			return m.SetAll(ctx, t.bulk(n).all())
		}, func(m map[int64]order, n int) error {
			maps.Insert(m, t.bulk(n).all())
			return nil
		}),

		t.onMap("GetAll", bulkOrders, func(ctx context.Context, m *orderMap, n int) error {
			found, err := m.GetAll(ctx, t.bulk(n).keys...)
			return expect(len(found), bulkOrders, err)
		}, func(m map[int64]order, n int) error {
			found := make(map[int64]order, bulkOrders)
			for _, key := range t.bulk(n).keys {
				found[key] = m[key]
			}
			return expect(len(found), bulkOrders, nil)
		}),
	}
}

// queryFeatures count every entry of the map as an item, so that they can be compared.
func queryFeatures(t orderTable[int64]) []gridFeature {
	search := func(entries iter.Seq2[int64, order]) (found []orderEntry) {
		for key, o := range entries {
			if o.Price == wantedPrice {
				found = append(found, orderEntry{Key: key, Value: o})
			}
		}
		return found
	}
	matches := len(search(t.all()))
	ask := func(ctx context.Context, m *orderMap, _ int) error {
		found, err := m.Query(ctx, query.Equal("price", wantedPrice))
		return expect(len(found), matches, err)
	}
	scan := t.onMap("Query", heldOrders, ask, func(m map[int64]order, _ int) error {
		return expect(len(search(maps.All(m))), matches, nil)
	})
	return []gridFeature{scan, {name: "Query with an index", items: heldOrders, prepare: func(ctx context.Context, member *ramjet.Member, name string) (gridCall, error) {
		next, err := scan.prepare(ctx, member, name)
		return next, errors.Join(err, member.Grid().Map[int64, order](name).AddIndex(ctx, "price"), next(0))
	}}}
}

func listFeatures(t orderTable[int64]) []gridFeature {
	onList := func(fn func(context.Context, *grid.List[order], int) error) func(context.Context, *ramjet.Member, string) (gridCall, error) {
		return func(ctx context.Context, member *ramjet.Member, name string) (gridCall, error) {
			list := member.Grid().List[order](name)
			return func(n int) error { return fn(ctx, list, n) }, list.Append(ctx, t.orders...)
		}
	}
	const sumOfIDs = heldOrders * (heldOrders - 1) / 2
	return []gridFeature{
		{name: "List.Append", items: 1, prepare: onList(func(ctx context.Context, list *grid.List[order], n int) error {
			_, value := t.row(n)
			return list.Append(ctx, value)
		})},
		{name: "List.All", items: heldOrders, prepare: onList(func(ctx context.Context, list *grid.List[order], _ int) error {
			var sum int64
			for o, err := range list.All(ctx) {
				if err != nil {
					return err
				}
				sum += o.ID
			}
			return expect(sum, sumOfIDs, nil)
		})},
	}
}

func replicatedGet(t orderTable[int64]) gridFeature {
	return gridFeature{name: "ReplicatedMap.Get", items: 1, plain: t.get("").plain, prepare: func(ctx context.Context, member *ramjet.Member, name string) (gridCall, error) {
		m := member.Grid().ReplicatedMap[int64, order](name)
		next := func(n int) error {
			key, want := t.row(n)
			got, _, err := m.Get(key)
			return expect(got.ID, want.ID, err)
		}
		return next, errors.Join(m.SetAll(ctx, t.all()), next(0)) // The first call makes the member's copy.
	}}
}

// mergingSink runs a job that adds each order's price to its customer's total.
func mergingSink(t orderTable[int64]) gridFeature {
	type total = grid.Entry[string, int64]
	return gridFeature{name: "merging sink", items: heldOrders, prepare: func(ctx context.Context, member *ramjet.Member, name string) (gridCall, error) {
		p := member.NewPipeline()
		p.ReadFrom(source.Items(t.orders...)).
			Map(func(o order) total { return total{Key: o.Customer, Value: o.Price} }).
			WriteTo(sink.MapMerging[string](name, func(old, price int64) (int64, bool) { return old + price, true }))
		return func(int) error { return p.Run(ctx) }, nil
	}, plain: func() gridCall {
		totals := map[string]int64{}
		return func(int) error {
			for _, o := range t.orders {
				totals[o.Customer] += o.Price
			}
			return nil
		}
	}}
}
