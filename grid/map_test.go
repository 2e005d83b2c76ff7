package grid_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func TestCallsOnOneKey(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		ctx, m := t.Context(), member.Grid().Map[string, Order]("orders")
		for _, key := range strings.Fields("a b c d e f") { // on several members
			has := func(value Order, found bool) {
				t.Helper()
				got, gotFound, err := m.Get(ctx, key)
				must(t, err)
				want(t, []any{got, gotFound}, []any{value, found})
			}
			has(Order{}, false)
			want(t, ok(m.CompareAndSwap(ctx, key, Order{}, order(1))), false)
			want(t, ok(m.SetIfAbsent(ctx, key, order(1))), true)
			want(t, ok(m.SetIfAbsent(ctx, key, order(2))), false)
			want(t, ok(m.CompareAndSwap(ctx, key, order(2), order(3))), false)
			has(order(1), true)
			want(t, ok(m.CompareAndSwap(ctx, key, order(1), order(3))), true)
			want(t, ok(m.CompareAndDelete(ctx, key, order(1))), false)
			want(t, ok(m.Update(ctx, key, func(o Order, found bool) (Order, bool) { return order(int(o.ID) + 1), found })), order(4))
			want(t, ok(m.CompareAndDelete(ctx, key, order(4))), true)
			has(Order{}, false)
			must(t, m.Set(ctx, key, order(5)))
			has(order(5), true)
			ok(m.Update(ctx, key, func(o Order, _ bool) (Order, bool) { return o, false }))
			has(Order{}, false)
			must(t, m.Delete(ctx, key))
		}
	})
}

func TestBulkCalls(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		const n = 20_000
		ctx, m := t.Context(), member.Grid().Map[int, Order]("orders")
		must(t, m.SetAll(ctx, numbered(n, order)))
		must(t, m.DeleteAll(ctx, 1, 2, n))
		model := maps.Collect(numbered(n, order))
		delete(model, 1)
		delete(model, 2)
		want(t, contents(t, m.All(ctx)), model)
		want(t, ok(m.Len(ctx)), n-2)
		want(t, ok(m.GetAll(ctx, 0, 1, 3, 3, -1)), map[int]Order{0: order(0), 3: order(3)})
		want(t, ok(member.Grid().Cache[int, Order]("orders").Len(ctx)), 0)
		must(t, m.Destroy(ctx))
		want(t, ok(m.Len(ctx)), 0)
	})
}

func TestConcurrentUpdatesAreAllCounted(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		m := member.Grid().Map[int, int]("counters")
		var writers sync.WaitGroup
		for range 4 {
			writers.Go(func() {
				for i := range 100 {
					ok(m.Update(t.Context(), i%2, func(n int, _ bool) (int, bool) { return n + 1, true }))
				}
			})
		}
		writers.Wait()
		want(t, contents(t, m.All(t.Context())), map[int]int{0: 200, 1: 200})
	})
}

func TestQueriesAgreeWithAndWithoutIndexes(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		ctx, m := t.Context(), member.Grid().Map[int, Order]("orders")
		check := func() {
			t.Helper()
			all := contents(t, m.All(ctx))
			for sql, holds := range map[string]func(int, Order) bool{
				"price >= 90":                           func(_ int, o Order) bool { return o.Price >= 90 },
				"Customer = 'customer-3' AND price < 9": func(_ int, o Order) bool { return o.Customer == "customer-3" && o.Price < 9 },
				"__key < 10 OR Price = 50":              func(k int, o Order) bool { return k < 10 || o.Price == 50 },
			} {
				model, got := maps.Clone(all), map[int]Order{}
				maps.DeleteFunc(model, func(k int, o Order) bool { return !holds(k, o) })
				found := ok(m.Query(ctx, query.SQL(sql)))
				for _, e := range found {
					got[e.Key] = e.Value
				}
				want(t, got, model)
				want(t, len(found), len(model))
			}
		}
		must(t, m.SetAll(ctx, numbered(3000, order)))
		check()
		must(t, m.AddIndex(ctx, "Price"))
		must(t, m.AddIndex(ctx, "Customer"))
		for round := range 12 { // enough to compact the partitions
			must(t, m.SetAll(ctx, numbered(3000, func(i int) Order { return order(i + round) })))
		}
		must(t, m.DeleteAll(ctx, 5, 6, 7))
		check()
		want(t, ok(m.Project(ctx, query.Equal("__key", 20), query.Attribute[string]("Customer"))), []string{"customer-3"})
	})
}

func TestMistakesAreErrors(t *testing.T) {
	type wrongField struct{ Price string }
	type missingField struct{ Colour string }
	type slim struct{ ID int64 }
	type secret struct{ hidden int }
	ctx, g := t.Context(), newGrid(t)
	orders := g.Map[int, Order]("orders")
	must(t, orders.SetAll(ctx, numbered(10, order)))

	wantMessage(t, getError(g.Map[int, wrongField]("orders").Get(ctx, 1)), `map "orders"`, "Price", "int64", "string")
	wantMessage(t, getError(g.Map[int, missingField]("orders").Get(ctx, 1)), `map "orders"`, "Colour")
	wantMessage(t, getError(g.Map[int, string]("orders").Get(ctx, 1)), `map "orders"`, "Order", "string")
	wantMessage(t, getError(g.Map[string, Order]("orders").Get(ctx, "1")), `map "orders"`, "keys", "int64", "string")
	wantMessage(t, errorOf(g.Map[int32, Order]("orders").GetAll(ctx, 1)), `map "orders"`, "keys", "int64", "int32")
	wantMessage(t, errorOf(g.Map[string, Order]("orders").Query(ctx, query.True())), `map "orders"`, "key", "int64", "string")
	wantMessage(t, g.Map[int, secret]("other").Set(ctx, 1, secret{1}), `map "other"`, "hidden")
	wantMessage(t, g.Map[int, *Order]("other").Set(ctx, 1, nil), `map "other"`, "nil")
	wantMessage(t, g.Map[int, int]("").Set(ctx, 1, 1), "name is empty")
	wantIs(t, errorOf(g.Map[int, int](strings.Repeat("x", grid.MaxNameSize+1)).Len(ctx)), grid.ErrTooLarge)
	wantMessage(t, orders.SetWithTTL(ctx, 1, Order{}, -1), "negative")

	wantMessage(t, errorOf(orders.Query(ctx, query.Equal("Prise", 1))), `map "orders"`, "Prise", "Price")
	wantMessage(t, errorOf(orders.Query(ctx, query.Greater("Price", "cheap"))), "Price", "cheap")
	wantMessage(t, errorOf(orders.Query(ctx, query.SQL("Price >"))), `map "orders"`)
	wantMessage(t, errorOf(orders.Project(ctx, query.True(), query.Attribute[int]("Prise"))), "Prise")
	wantMessage(t, errorOf(orders.Project(ctx, query.True(), query.Attribute[int]("Customer"))), "Customer", "string", "int")
	wantMessage(t, errorOf(orders.Project(ctx, query.True(), query.Identity[int]())), "identity")
	wantMessage(t, orders.AddIndex(ctx, "Prise"), "Prise")
	// An attribute that only the stored schema has is no mistake.
	want(t, ok(g.Map[int, slim]("orders").Query(ctx, query.Equal("Price", 3))), []grid.Entry[int, slim]{{Key: 3, Value: slim{3}}})

	_, err := ramjet.Start(ctx, configured("a*b*", grid.MapConfig{TTL: -1}))
	wantMessage(t, err, "Config.Grid", "negative", "more than one *")
}

func TestTheSizeLimit(t *testing.T) {
	ctx, cfg := t.Context(), ramjet.Config{Store: store.NewMemory()}
	member := start(t, cfg)
	m, largest := member.Grid().Map[int, string]("blobs"), strings.Repeat("x", grid.MaxEntrySize-28)
	wantIs(t, m.SetAll(ctx, maps.All(map[int]string{1: "a", 2: largest + "x", 3: "c"})), grid.ErrTooLarge)
	wantIs(t, member.Grid().List[string]("blobs").Append(ctx, "a", largest+largest), grid.ErrTooLarge)
	want(t, ok(m.Len(ctx))+ok(member.Grid().List[string]("blobs").Len(ctx)), 0)

	must(t, m.Set(ctx, 1, largest))
	member.crash()
	got := ok(start(t, cfg).Grid().Map[int, string]("blobs").GetAll(ctx, 1))
	want(t, got[1] == largest, true)
}

func TestCallsEndWithTheirContextAndTheMember(t *testing.T) {
	member := start(t, ramjet.Config{})
	m := member.Grid().Map[int, int]("m")
	must(t, m.Set(t.Context(), 1, 1))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	wantIs(t, m.Set(cancelled, 1, 2), context.Canceled)
	wantIs(t, getError(m.Get(cancelled, 1)), context.Canceled)
	for e, err := range m.Watch(t.Context()) {
		if err == nil {
			want(t, e.New, 1)
			must(t, member.Close())
		} else {
			wantIs(t, err, grid.ErrClosed)
		}
	}
	wantIs(t, m.Set(t.Context(), 1, 2), grid.ErrClosed)
	wantIs(t, getError(m.Get(t.Context(), 1)), grid.ErrClosed)
}

func TestConfigurationByPattern(t *testing.T) {
	cfg := grid.Config{Maps: map[string]grid.MapConfig{"*": {MaxEntries: 1}, "user.*": {MaxEntries: 2}, "user.*.log": {MaxEntries: 3}, "user.a.log": {MaxEntries: 4}}}
	for name, entries := range map[string]int{"x": 1, "user.b": 2, "user.log": 2, "user.b.log": 3, "user.a.log": 4} {
		want(t, cfg.Map(name).MaxEntries, entries)
	}
	want(t, cfg.Cache("x"), grid.MapConfig{})
}

// watching returns the events of a map, without their times, until the test ends.
func watching[K comparable, V any](t *testing.T, m *grid.Map[K, V]) *bin[grid.Event[K, V]] {
	seen, done := &bin[grid.Event[K, V]]{}, make(chan struct{})
	go func() {
		defer close(done)
		for e, err := range m.Watch(t.Context()) {
			if e.Time = (time.Time{}); err == nil {
				seen.mu.Lock()
				seen.items = append(seen.items, e)
				seen.mu.Unlock()
			}
		}
	}()
	t.Cleanup(func() { <-done })
	return seen
}

type event = grid.Event[string, int]

func TestWatch(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		ctx, m := t.Context(), member.Grid().Map[string, int]("m")
		must(t, m.Set(ctx, "a", 1))
		seen := watching(t, m)
		seen.await(t, 1)
		must(t, m.Set(ctx, "a", 2))
		must(t, m.Delete(ctx, "a"))
		must(t, m.Delete(ctx, "a"))
		must(t, m.Set(ctx, "a", 3))
		must(t, m.Destroy(ctx))
		must(t, m.Set(ctx, "a", 4))
		want(t, seen.await(t, 6), []event{
			{Kind: grid.Added, Key: "a", New: 1}, {Kind: grid.Updated, Key: "a", Old: 1, New: 2}, {Kind: grid.Removed, Key: "a", Old: 2},
			{Kind: grid.Added, Key: "a", New: 3}, {Kind: grid.Removed, Key: "a", Old: 3}, {Kind: grid.Added, Key: "a", New: 4},
		})
	})
}

func TestEntriesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := configured("m", grid.MapConfig{TTL: time.Minute})
		cfg.Store = store.NewMemory()
		ctx, member := t.Context(), start(t, cfg)
		m := member.Grid().Map[string, int]("m")
		must(t, m.SetAll(ctx, maps.All(map[string]int{"default": 1, "renewed": 2})))
		must(t, m.SetWithTTL(ctx, "short", 3, time.Second))
		must(t, m.SetWithTTL(ctx, "never", 4, 0))
		time.Sleep(time.Second) // it is gone before the janitor has been
		want(t, ok(m.Len(ctx)), 3)
		want(t, ok(m.GetAll(ctx, "short")), map[string]int{})
		want(t, ok(m.SetIfAbsent(ctx, "short", 5)), true)
		time.Sleep(30 * time.Second)
		must(t, m.Set(ctx, "renewed", 6))

		member.crash()
		m = start(t, cfg).Grid().Map[string, int]("m")
		seen := watching(t, m)
		time.Sleep(40 * time.Second)
		want(t, contents(t, m.All(ctx)), map[string]int{"renewed": 6, "never": 4})
		time.Sleep(time.Hour)
		want(t, seen.get()[4:], []event{
			{Kind: grid.Expired, Key: "default", Old: 1}, {Kind: grid.Expired, Key: "short", Old: 5}, {Kind: grid.Expired, Key: "renewed", Old: 6},
		})
	})
}

func TestTheLeastRecentlyUsedAreEvicted(t *testing.T) {
	ctx := t.Context()
	g := start(t, ramjet.Config{Grid: grid.Config{Caches: map[string]grid.MapConfig{"small": {MaxEntries: 2}, "large": {MaxEntries: 1000}}}}).Grid()
	small := g.Cache[string, int]("small")
	must(t, small.SetAll(ctx, maps.All(map[string]int{"a": 1, "b": 2})))
	seen := watching(t, small)
	seen.await(t, 2)
	ok(small.GetAll(ctx, "a"))
	must(t, small.Set(ctx, "c", 3))
	want(t, contents(t, small.All(ctx)), map[string]int{"a": 1, "c": 3})
	want(t, slices.Contains(seen.await(t, 4), event{Kind: grid.Evicted, Key: "b", Old: 2}), true)

	large := g.Cache[int, int]("large")
	must(t, large.SetAll(ctx, numbered(5000, self)))
	want(t, ok(large.Len(ctx)), 1000)
	hot := []int{-1, -2, -3, -4, -5}
	for i := range 5000 {
		if i < len(hot) {
			must(t, large.Set(ctx, hot[i], i))
		}
		must(t, large.Set(ctx, 5000+i, i))
		ok(large.GetAll(ctx, hot...))
	}
	want(t, []int{ok(large.Len(ctx)), len(ok(large.GetAll(ctx, hot...)))}, []int{1000, len(hot)})
}

func TestAScanDuringWritesReturnsEachUntouchedEntryOnce(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		const untouched = 5000
		m := member.Grid().Map[int, int]("m")
		must(t, m.SetAll(t.Context(), numbered(untouched, self)))
		ctx, stop := context.WithCancel(t.Context())
		var rounds atomic.Int64
		var writer sync.WaitGroup
		writer.Go(func() { // it grows the tables and compacts the slabs
			for others := make([]int, 3*untouched); ctx.Err() == nil; rounds.Add(1) {
				_ = m.SetAll(ctx, func(yield func(int, int) bool) {
					for i := range others {
						if others[i] = untouched + i; !yield(others[i], -1) {
							return
						}
					}
				})
				_ = m.DeleteAll(ctx, others...)
			}
		})
		defer writer.Wait()
		defer stop()
		for scans := 0; scans < 3 || rounds.Load() < 3; scans++ {
			iterated := contents(t, m.All(ctx))
			maps.DeleteFunc(iterated, func(_, value int) bool { return value < 0 })
			want(t, len(iterated), untouched)
			read := ok(member.NewPipeline().ReadFrom(source.Map[int, int]("m").Where(query.GreaterOrEqual("this", 0)).Project(query.Attribute[int]("__key"))).Collect(ctx))
			slices.Sort(read)
			want(t, read, slices.Sorted(maps.Keys(iterated)))
		}
	})
}

func TestList(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		for _, name := range []string{"a", "b", "c@d"} {
			ctx, l := t.Context(), member.Grid().List[string](name)
			must(t, l.Append(ctx, "b", "c", "x"))
			must(t, l.Insert(ctx, 0, "a"))
			must(t, l.Insert(ctx, 4, "e", "f"))
			for range 20 { // which compacts it
				must(t, l.Set(ctx, 3, "d"))
			}
			must(t, l.Delete(ctx, 5))
			want(t, items(t, l.All(ctx)), []string{"a", "b", "c", "d", "e"})
			want(t, []any{ok(l.Get(ctx, 4)), ok(l.Len(ctx))}, []any{"e", 5})
			for _, err := range []error{errorOf(l.Get(ctx, 5)), errorOf(l.Get(ctx, -1)), l.Set(ctx, 5, ""), l.Insert(ctx, 6, ""), l.Delete(ctx, -1)} {
				wantIs(t, err, grid.ErrIndex)
			}
			wantMessage(t, errorOf(member.Grid().List[int](name).Get(ctx, 0)), "list", name, "string", "int")
			must(t, l.Destroy(ctx))
			want(t, ok(l.Len(ctx)), 0)
		}
	})
}

func TestReplicatedMapsShowOwnWritesAtOnceAndOthersSoon(t *testing.T) {
	ctx, members := t.Context(), startCluster(t, ramjet.Config{}, 3)
	of := func(i int) *grid.ReplicatedMap[int, int] { return members[i].Grid().ReplicatedMap[int, int]("rates") }
	get := func(member, key int) int {
		value, _, err := of(member).Get(key)
		must(t, err)
		return value
	}
	must(t, of(0).SetAll(ctx, numbered(100, self)))
	want(t, []int{get(0, 7), get(1, 8), get(2, 9)}, []int{7, 8, 9})
	for key := range 50 {
		must(t, of(1).Set(ctx, key, -key))
		want(t, get(1, key), -key)
	}
	members[0].crash()
	want(t, get(2, 99), 99) // while its shards have no owner
	must(t, of(1).Delete(ctx, 99))
	eventually(t, "the writes reached another member", func() bool { return get(2, 99) == 0 && get(2, 49) == -49 })
	want(t, len(contents(t, of(2).All(ctx))), ok(of(2).Len(ctx)))
	must(t, of(2).Destroy(ctx))
	want(t, get(2, 60), 0)
}
