package grid_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func TestAMapIsCopiedOnThreeMembers(t *testing.T) {
	const n = 150_000
	def := define(func(p *ramjet.Pipeline) {
		p.ReadFrom(source.Map[int, Order]("from")).WriteTo(sink.Map[int, Order]("to"))
	})
	members := startCluster(t, ramjet.Config{Jobs: []ramjet.Definition{def}}, 3)
	must(t, members[0].Grid().Map[int, Order]("from").SetAll(t.Context(), numbered(n, order)))
	must(t, members[1].submit(t, def, ramjet.JobConfig{}).Wait(t.Context()))
	want(t, maps.Equal(contents(t, members[2].Grid().Map[int, Order]("to").All(t.Context())), maps.Collect(numbered(n, order))), true)
}

func TestJournalsSurviveTheLossOfMembers(t *testing.T) {
	const writes, keys = 1000, 50
	def := define(func(p *ramjet.Pipeline) {
		p.ReadFrom(source.MapJournal[int, int]("m", source.FromOldest).Select(valueOf)).WriteTo(sink.List[int]("out"))
	})
	cfg := configured("m", grid.MapConfig{JournalCapacity: writes})
	cfg.Jobs = []ramjet.Definition{def}
	ctx, members := t.Context(), startCluster(t, cfg, 5)
	for i := range writes {
		must(t, members[i%5].Grid().Map[int, int]("m").Set(ctx, i%keys, i))
	}
	for _, lost := range members[:2] {
		lost.crash()
		want(t, ok(members[4].Grid().Map[int, int]("m").Len(ctx)), keys)
	}
	members[3].submit(t, def, ramjet.JobConfig{SnapshotInterval: 20 * time.Millisecond})
	out := members[2].Grid().List[int]("out")
	eventually(t, "all events came", func() bool { return ok(out.Len(ctx)) >= writes })
	got := items(t, out.All(ctx))
	slices.SortStableFunc(got, func(a, b int) int { return a%keys - b%keys })
	model := upTo(writes)
	slices.SortStableFunc(model, func(a, b int) int { return a%keys - b%keys })
	want(t, got, model)
}

func TestScansResume(t *testing.T) {
	const n = 3000
	synctest.Test(t, func(t *testing.T) {
		var reads atomic.Int64
		slow := func(i int) int {
			reads.Add(1)
			time.Sleep(10 * time.Millisecond)
			return i
		}
		def := define(func(p *ramjet.Pipeline) {
			p.ReadFrom(source.Cache[int, int]("in").Select(valueOf)).Map(slow).WriteTo(sink.List[int]("from cache"))
			p.ReadFrom(source.List[int]("in")).Map(slow).WriteTo(sink.List[int]("from list"))
		})
		cfg := ramjet.Config{Store: store.NewMemory(), Jobs: []ramjet.Definition{def}}
		ctx, member := t.Context(), start(t, cfg)
		must(t, errors.Join(member.Grid().Cache[int, int]("in").SetAll(ctx, numbered(n, self)), member.Grid().List[int]("in").Append(ctx, upTo(n)...)))
		member.submit(t, def, ramjet.JobConfig{})
		for cores := 1; cores <= 3; cores++ {
			time.Sleep(time.Second)
			must(t, member.Close())
			cfg.Options = []ramjet.Option{ramjet.Parallelism(cores)}
			member = start(t, cfg)
		}
		must(t, ok(member.Job(ctx, "job")).Wait(ctx))
		want(t, slices.Sorted(slices.Values(items(t, member.Grid().List[int]("from cache").All(ctx)))), upTo(n))
		want(t, items(t, member.Grid().List[int]("from list").All(ctx)), upTo(n))
		want(t, reads.Load(), 2*n)
	})
}

// The job counts a journal's events into a map and a list, beside another writer, while the store fails and the member crashes.
func TestSinksApplyEachItemOnceUnderFaults(t *testing.T) {
	const rounds, perRound, keys = 12, 200, 40
	def := define(func(p *ramjet.Pipeline) {
		values := p.ReadFrom(source.MapJournal[int, int]("in", source.FromCurrent).Select(valueOf))
		values.WriteTo(sink.List[int]("all"))
		values.Map(func(i int) tick { return tick{Key: i % keys, Value: 1} }).
			WriteTo(sink.MapMerging[int]("counts", func(old, n int) (int, bool) { return old + n, true }))
	})
	seeds := uint64(20)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		synctest.Test(t, func(t *testing.T) {
			memory, random := store.NewMemory(), rand.New(rand.NewPCG(seed, 0))
			cfg := ramjet.Config{Store: memory, Jobs: []ramjet.Definition{def}}
			ctx, member := t.Context(), start(t, cfg)
			member.submit(t, def, ramjet.JobConfig{SnapshotInterval: 30 * time.Millisecond, Retries: 1000, RetryDelay: time.Millisecond})
			for round := range rounds {
				memory.Inject(faults(random.Uint64(), 12))
				must(t, member.Grid().Map[int, int]("in").SetAll(ctx, numbered(perRound, func(i int) int { return round*perRound + i })))
				time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
				for key := range keys {
					ok(member.Grid().Map[int, int]("counts").Update(ctx, key, func(n int, _ bool) (int, bool) { return n + 1000, true }))
				}
				member.crash()
				memory.Inject(nil)
				member = start(t, cfg)
			}
			time.Sleep(5 * time.Second)
			want(t, slices.Sorted(slices.Values(items(t, member.Grid().List[int]("all").All(ctx)))), upTo(rounds*perRound))
			want(t, contents(t, member.Grid().Map[int, int]("counts").All(ctx)),
				maps.Collect(numbered(keys, func(int) int { return rounds*perRound/keys + rounds*1000 })))
		})
	}
}

// faults has one call in so many go wrong.
func faults(seed uint64, oneIn int) func(store.Call) store.Fault {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 1))
	return func(store.Call) store.Fault {
		mu.Lock()
		defer mu.Unlock()
		if random.IntN(oneIn) > 0 {
			return store.NoFault
		}
		return []store.Fault{store.Fail, store.FailAfter, store.FailAfter, store.Delay, store.Stale}[random.IntN(5)]
	}
}

func TestUpdatingAndMergingCanDelete(t *testing.T) {
	ctx, member := t.Context(), start(t, ramjet.Config{})
	stock := member.Grid().Map[string, int]("stock")
	must(t, stock.SetAll(ctx, maps.All(map[string]int{"a": 2, "b": 2, "c": 1})))
	p := member.NewPipeline()
	p.ReadFrom(source.Items("a", "b", "b", "c", "c", "d")).WriteTo(sink.MapUpdating("stock", strings.ToLower, func(_ string, n int, found bool) (int, bool) {
		if !found {
			return 10 + n, true
		}
		return n - 1, n > 1
	}))
	must(t, p.Run(ctx))
	want(t, contents(t, stock.All(ctx)), map[string]int{"a": 1, "c": 10, "d": 10})
}

func TestMapUsingMapKeepsTheOrder(t *testing.T) {
	inEachForm(t, ramjet.Config{}, func(t *testing.T, member member) {
		must(t, member.Grid().Map[int, Order]("orders").SetAll(t.Context(), numbered(3000, order)))
		got := ok(member.NewPipeline().ReadFrom(source.Items(upTo(5000)...)).
			MapUsingMap("orders", self, func(i int, o Order, found bool) bool { return found && o == order(i) || !found && o != Order{} }).
			Collect(t.Context()))
		want(t, got, slices.Concat(slices.Repeat([]bool{true}, 3000), make([]bool, 2000)))
	})
}

func TestAfterJobRunsOnceAtTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ends, destroys atomic.Int64
		rates := service.Map[int, int]("rates").
			Destroy(func(*grid.Map[int, int]) error { destroys.Add(1); return nil }).
			AfterJob(func(m *grid.Map[int, int], ctx context.Context) error { ends.Add(1); return m.Destroy(ctx) })
		pass := func(_ context.Context, _ *grid.Map[int, int], i int) (int, error) { return i, nil }
		ctx, member := t.Context(), start(t, ramjet.Config{})
		must(t, member.Grid().Map[int, int]("rates").Set(ctx, 1, 1))
		job := member.submit(t, define(func(p *ramjet.Pipeline) {
			p.ReadFrom(source.Channel(make(chan int))).MapUsingService(rates, pass).MapUsingService(rates, pass).WriteTo(sink.Discard[int]())
		}), ramjet.JobConfig{})
		must(t, errors.Join(job.Restart(ctx), job.Snapshot(ctx), job.Suspend(ctx)))
		want(t, []int64{ends.Load(), destroys.Load()}, []int64{0, 2})
		must(t, job.Cancel(ctx))
		want(t, []int64{ends.Load(), destroys.Load()}, []int64{1, 3})
		want(t, ok(member.Grid().Map[int, int]("rates").Len(ctx)), 0)
	})
}

func TestMistakesInPipelines(t *testing.T) {
	ctx, member := t.Context(), start(t, ramjet.Config{})
	must(t, member.Grid().Map[int, Order]("orders").SetAll(ctx, numbered(10, order)))
	must(t, member.Grid().List[Order]("orders").Append(ctx, order(1)))
	read := func(src core.Source[grid.Entry[int, Order]]) error {
		return errorOf(member.NewPipeline().ReadFrom(src).Collect(ctx))
	}
	orders := source.Map[int, Order]("orders")

	wantMessage(t, errorOf(ramjet.NewPipeline().ReadFrom(orders).Collect(ctx)), "Member.NewPipeline")
	wantMessage(t, read(orders.Where(query.Equal("Prise", 1))), "Prise", `map "orders"`)
	wantMessage(t, read(orders.Where(query.SQL("("))), "map(orders)")
	wantMessage(t, read(orders.SkipLost()), "only for journals")
	wantMessage(t, read(source.MapJournal[int, Order]("orders", source.FromCurrent).Where(query.Equal("Prise", 1))), "Prise")
	wantMessage(t, read(source.MapJournal[int, Order]("", 7)), "no position 7", "name is empty")
	wantMessage(t, errorOf(member.NewPipeline().ReadFrom(source.Map[int, string]("orders")).Collect(ctx)), `map "orders"`, "Order", "string")
	wantMessage(t, errorOf(member.NewPipeline().ReadFrom(source.List[Order]("orders").Where(query.Equal("Prise", 1))).Collect(ctx)), "Prise")
	wantMessage(t, errorOf(member.NewPipeline().ReadFrom(source.Items("1")).
		MapUsingMap("orders", strings.ToLower, func(string, Order, bool) int { return 0 }).Collect(ctx)), "keys", "int64", "string")

	_, err := member.Submit(ctx, define(func(p *ramjet.Pipeline) {
		p.ReadFrom(source.Items(tick{})).Map(func(tick) grid.Entry[int, chan int] { return grid.Entry[int, chan int]{} }).WriteTo(sink.Map[int, chan int]("m"))
	}), struct{}{}, ramjet.JobConfig{})
	wantMessage(t, err, `map "m"`, "chan")

	p := member.NewPipeline()
	p.ReadFrom(source.Items("a", strings.Repeat("x", grid.MaxEntrySize))).WriteTo(sink.List[string]("l"))
	wantIs(t, p.Run(ctx), grid.ErrTooLarge)
	want(t, ok(member.Grid().List[string]("l").Len(ctx)), 0)
}
