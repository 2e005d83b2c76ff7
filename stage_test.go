package ramjet_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func TestForkIntoBothSidesOfAHashJoin(t *testing.T) {
	numbers := newPipeline().ReadFrom(source.Items(expect.UpTo(100_000)...))
	wantEqual(t, collect(t, numbers.HashJoin(numbers, identity, identity, func(a, b int) int { return (a + b) / 2 })), expect.UpTo(100_000))
}

func TestHashJoinsThatCross(t *testing.T) {
	p := newPipeline()
	a, b := p.ReadFrom(source.Items(expect.UpTo(100_000)...)), p.ReadFrom(source.Items(expect.UpTo(100_000)...))
	joined := a.HashJoin(b, identity, identity, cmp.Compare).Merge(b.HashJoin(a, identity, identity, cmp.Compare))
	wantEqual(t, collect(t, joined.Aggregate(aggregate.Count[int]())), []int64{200_000})
}

func TestAggregateOfNothing(t *testing.T) {
	none := func() ramjet.Stage[int] { return newPipeline().ReadFrom(source.Items[int]()) }
	wantEqual(t, collect(t, none().Aggregate(aggregate.Count[int]())), []int64{0})
	wantEqual(t, collect(t, none().Aggregate(aggregate.Max(identity[int]))), nil)
	wantEqual(t, collect(t, none().GroupBy(identity).Aggregate(aggregate.Count[int]())), nil)
}

// This many keys overflow the local fold, which then passes items on unfolded.
func TestAggregateOfManyKeys(t *testing.T) {
	const keys = 700_000
	sums := collect(t, newPipeline(ramjet.Parallelism(2)).ReadFrom(source.Items(expect.UpTo(2*keys)...)).
		GroupBy(func(n int) int { return n % keys }).Aggregate(aggregate.Sum(identity[int])))
	if wrong := slices.IndexFunc(sums, func(e grid.Entry[int, int]) bool { return e.Value != 2*e.Key+keys }); len(sums) != keys || wrong >= 0 {
		t.Fatalf("%d sums; the first wrong one is at %d", len(sums), wrong)
	}
}

func TestOrderedAggregateKeepsOrder(t *testing.T) {
	lists := collect(t, newPipeline().ReadFrom(source.Items(expect.UpTo(50_000)...)).Map(identity).Aggregate(aggregate.ToSlice[int]()))
	wantEqual(t, lists[0], expect.UpTo(50_000))
}

func TestSortIsStableAcrossRuns(t *testing.T) {
	random, items := rand.New(rand.NewPCG(1, 2)), make([]event, 300_000)
	for i := range items {
		items[i] = event{Seq: i, Key: random.IntN(1000)}
	}
	byKey := func(a, b event) int { return cmp.Compare(a.Key, b.Key) }
	want := slices.SortedFunc(slices.Values(items), func(a, b event) int { return cmp.Or(byKey(a, b), cmp.Compare(a.Seq, b.Seq)) })
	wantEqual(t, collect(t, newPipeline().ReadFrom(source.Items(items...)).Map(identity).Sort(byKey).Map(identity)), want)
}

func groupSizes[K comparable](t *testing.T, keys ...K) []int64 {
	counts := newPipeline().ReadFrom(source.Items(keys...)).GroupBy(identity).Aggregate(aggregate.Count[K]())
	return collect(t, counts.Map(func(e grid.Entry[K, int64]) int64 { return e.Value }).Sort(cmp.Compare))
}

func TestKeysAreEqualByValue(t *testing.T) {
	now := time.Now()
	type visit struct {
		From netip.Addr
		page string
		at   time.Time
	}
	a, b := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")
	wantEqual(t, groupSizes(t, 0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.NaN(), 1), []int64{1, 2, 3})
	wantEqual(t, groupSizes(t, now, now.UTC(), now.In(time.FixedZone("", 3600)), now.Add(1)), []int64{1, 3})
	wantEqual(t, groupSizes(t, visit{a, "/", now}, visit{a, "/", now.UTC()}, visit{b, "/", now}, visit{a, "/x", now}), []int64{1, 1, 2})
}

func TestAllYieldsAsItemsComeAndStopsTheJob(t *testing.T) {
	var got []int
	for n, err := range newPipeline().ReadFrom(endless(nil)).Map(identity).All(t.Context()) {
		if got = append(got, n); err != nil || n == 4999 {
			break
		}
	}
	wantEqual(t, got, expect.UpTo(5000))
}

func TestAllEndsWithTheError(t *testing.T) {
	var last error
	for _, last = range newPipeline().ReadFrom(source.Items(1)).TryMap(func(int) (int, error) { return 0, errBroken }).All(t.Context()) {
	}
	if !errors.Is(last, errBroken) {
		t.Fatalf("got %v", last)
	}
}

func TestCollectLeavesThePipelineAsItWas(t *testing.T) {
	p := newPipeline()
	numbers := p.ReadFrom(source.Items(1, 2))
	wantEqual(t, append(collect(t, numbers), collect(t, numbers)...), []int{1, 2, 1, 2})
	wantMessage(t, p.Run(t.Context()), "nothing takes its output")
}

func TestSlowWorkIsSharedInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		got := collect(t, newPipeline().ReadFrom(source.Items(expect.UpTo(100)...)).
			Map(func(n int) int { time.Sleep(time.Second); return n }).LocalParallelism(20))
		wantEqual(t, got, expect.UpTo(100))
		wantEqual(t, []time.Duration{time.Since(start)}, []time.Duration{5 * time.Second})
	})
}

func TestSteadyStreamAllocatesNothingPerItem(t *testing.T) {
	allocations := func(items int) float64 {
		numbers := expect.UpTo(items)
		return testing.AllocsPerRun(1, func() {
			p := newPipeline(ramjet.Parallelism(2))
			p.ReadFrom(streamOf(numbers...)).Map(identity).Filter(func(n int) bool { return n%3 > 0 }).
				WithTimestamps(func(n int) time.Time { return time.UnixMilli(int64(n / 100)) }, 0).
				GroupBy(func(n int) int { return n % 100 }).Window(window.Sliding(2*time.Second, time.Second)).Aggregate(aggregate.Count[int]()).
				WriteTo(sink.Discard[window.Keyed[int, int64]]())
			run(t, p)
		})
	}
	if perItem := (allocations(2_000_000) - allocations(1_000_000)) / 1e6; perItem > 0.002 {
		t.Fatalf("%.4f allocations an item", perItem)
	}
}

var rewrite = flag.Bool("rewrite", false, "rewrite the expected plans in testdata")

func TestExplain(t *testing.T) {
	p := newPipeline()
	names := p.ReadFrom(source.Items("a")).Named(`the "names"`)
	p.ReadFrom(streamOf("a")).Map(strings.ToLower).WithTimestamps(func(string) time.Time { return time.Time{} }, 0).
		HashJoin(names, identity, identity, func(a, _ string) string { return a }).
		GroupBy(identity).Window(window.Tumbling(ms)).Aggregate(aggregate.Count[string]()).Named("counts").
		WriteTo(&bin[window.Keyed[string, int64]]{})
	for file, explain := range map[string]func() (string, error){"plan.txt": p.Explain, "plan.dot": p.ExplainDOT} {
		got, err := explain()
		if *rewrite {
			err = errors.Join(err, os.WriteFile(filepath.Join("testdata", file), []byte(got), 0o600))
		}
		want, readErr := os.ReadFile(filepath.Join("testdata", file))
		if err != nil || got != string(want) {
			t.Errorf("%s: %v; got\n%s", file, errors.Join(err, readErr), got)
		}
	}
}

func TestEndOfABurstOfTinyFillsMovesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline()
		out := into(p.ReadFrom(source.Stream("burst", func(core.Context) (*int, error) { return new(int), nil }).
			FillBuffer(func(ctx context.Context, next *int, buf *source.Buffer[int]) error {
				if *next == 3000 {
					<-ctx.Done()
				}
				buf.Add(*next)
				*next++
				return nil
			})).Map(identity))
		background(t, p)
		time.Sleep(ms)
		wantEqual(t, out.get(), expect.UpTo(3000))
	})
}
