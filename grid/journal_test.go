package grid_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/window"
)

func valueOf[K comparable](e grid.Entry[K, int]) (int, bool) { return e.Value, true }

// valuesTo returns a job that copies the values of the map m's journal.
func valuesTo(out *bin[int], from source.Position) definition {
	return define(func(p *ramjet.Pipeline) {
		p.ReadFrom(source.MapJournal[int, int]("m", from).Select(valueOf)).WriteTo(out)
	})
}

func upTo(n int) []int { return slices.Sorted(maps.Keys(maps.Collect(numbered(n, self)))) }

func TestAJournalsCapacityIsForTheWholeMap(t *testing.T) {
	for name, test := range map[string]struct{ capacity, keys, writes, first int }{
		"one key":         {10_000, 1, 100, 0},
		"one key, full":   {60, 1, 100, 40},
		"many keys, full": {60, 100, 100, 40},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				member, out := start(t, configured("m", grid.MapConfig{JournalCapacity: test.capacity})), &bin[int]{}
				for i := range test.writes {
					must(t, member.Grid().Map[int, int]("m").Set(t.Context(), i%test.keys, i))
					time.Sleep(time.Microsecond)
				}
				member.submit(t, valuesTo(out, source.FromOldest), ramjet.JobConfig{})
				time.Sleep(time.Second)
				got := out.get()
				if test.keys > 1 {
					slices.Sort(got)
				}
				want(t, got, upTo(test.writes)[test.first:])
			})
		})
	}
}

func TestFromOldestNeedsAJournal(t *testing.T) {
	_, err := start(t, ramjet.Config{}).Submit(t.Context(), valuesTo(&bin[int]{}, source.FromOldest), struct{}{}, ramjet.JobConfig{})
	wantMessage(t, err, `map "m"`, "JournalCapacity", "Config.Grid")
}

func mirror(p *ramjet.Pipeline) {
	p.ReadFrom(source.MapJournalEvents[string, int]("m", source.FromContents)).WriteTo(sink.MapEvents[string, int]("mirror"))
}

func TestAMirrorFromContentsConverges(t *testing.T) {
	def := define(mirror)
	inEachForm(t, ramjet.Config{Jobs: []ramjet.Definition{def}}, func(t *testing.T, member member) {
		ctx, m := t.Context(), member.Grid().Map[string, int]("m")
		must(t, m.SetAll(ctx, maps.All(map[string]int{"a": 1, "b": 2})))
		member.submit(t, def, ramjet.JobConfig{})
		must(t, errors.Join(m.Set(ctx, "a", 3), m.Set(ctx, "c", 4), m.Delete(ctx, "b")))
		eventually(t, "the mirror converged", func() bool {
			return maps.Equal(contents(t, member.Grid().Map[string, int]("mirror").All(ctx)), map[string]int{"a": 3, "c": 4})
		})
	})
}

// Each key's events must form a chain from its contents on, whatever restarts fall among them.
func TestContentsAndChangesJoinWithNoGapAndNoRepeat(t *testing.T) {
	const keys, rounds = 2000, 12
	def := define(func(p *ramjet.Pipeline) {
		p.ReadFrom(source.MapJournalEvents[int, int]("m", source.FromContents)).
			Peek(func(e grid.Event[int, int]) {
				if e.Kind == grid.Added && e.Key%20 == 0 {
					time.Sleep(time.Millisecond)
				}
			}).
			WriteTo(sink.List[grid.Event[int, int]]("events"))
	})
	inEachForm(t, ramjet.Config{Jobs: []ramjet.Definition{def}}, func(t *testing.T, member member) {
		ctx, m := t.Context(), member.Grid().Map[int, int]("m")
		must(t, m.SetAll(ctx, numbered(keys, func(int) int { return 0 })))
		job := member.submit(t, def, ramjet.JobConfig{SnapshotInterval: 10 * time.Millisecond})
		for round := 1; round <= rounds; round++ {
			must(t, m.SetAll(ctx, numbered(keys, func(int) int { return round })))
			if round%3 == 0 {
				must(t, job.Restart(ctx))
			}
		}
		eventually(t, "every key had its last value", func() bool {
			last, finished := map[int]int{}, 0
			for _, e := range items(t, member.Grid().List[grid.Event[int, int]]("events").All(ctx)) {
				if old, seen := last[e.Key]; seen != (e.Kind == grid.Updated) || seen && (e.Old != old || e.New != old+1) {
					t.Fatalf("%+v came after %d", e, old)
				}
				if last[e.Key] = e.New; e.New == rounds {
					finished++
				}
			}
			return finished == keys
		})
	})
}

func TestTheStartIsFixedWhenSubmitReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		def := define(func(p *ramjet.Pipeline) {
			p.ReadFrom(source.MapJournal[int, int]("m", source.FromCurrent).Select(valueOf)).WriteTo(sink.List[int]("out"))
		})
		cfg := ramjet.Config{Store: store.NewMemory(), Jobs: []ramjet.Definition{def}}
		member := start(t, cfg)
		set := func(from, to int) {
			for i := from; i <= to; i++ {
				must(t, member.Grid().Map[int, int]("m").Set(t.Context(), i, i))
			}
		}
		set(1, 5)
		member.submit(t, def, ramjet.JobConfig{})
		set(6, 8)
		time.Sleep(time.Second)
		member.crash()
		member = start(t, cfg)
		set(9, 9)
		time.Sleep(time.Minute)
		want(t, slices.Sorted(slices.Values(items(t, member.Grid().List[int]("out").All(t.Context())))), []int{6, 7, 8, 9})
	})
}

func TestEventsAreKeptForAJobUpToALimit(t *testing.T) {
	const writes = 20_000
	suspendAndWrite := func(t *testing.T, memory int, def definition) (member, *ramjet.Job) {
		member := start(t, configured("m", grid.MapConfig{JournalCapacity: 100, JournalMemory: memory}))
		job := member.submit(t, def, ramjet.JobConfig{})
		must(t, job.Suspend(t.Context()))
		must(t, member.Grid().Map[int, int]("m").SetAll(t.Context(), numbered(writes, self)))
		time.Sleep(24 * time.Hour)
		must(t, job.Resume(t.Context()))
		time.Sleep(time.Minute)
		return member, job
	}
	oldest := func(t *testing.T, member member) int {
		out := &bin[int]{}
		member.submit(t, valuesTo(out, source.FromOldest), ramjet.JobConfig{Name: "oldest"})
		time.Sleep(time.Second)
		return len(out.get())
	}
	synctest.Test(t, func(t *testing.T) {
		out := &bin[int]{}
		member, _ := suspendAndWrite(t, 0, valuesTo(out, source.FromCurrent))
		want(t, slices.Sorted(slices.Values(out.get())), upTo(writes))
		want(t, oldest(t, member), 100) // once the job has had them, they go
	})
	synctest.Test(t, func(t *testing.T) {
		member, job := suspendAndWrite(t, 1, valuesTo(&bin[int]{}, source.FromCurrent))
		lost, is := errors.AsType[*grid.LostError](job.Wait(t.Context()))
		want(t, is, true)
		want(t, int(lost.Events), writes-oldest(t, member))
	})
	synctest.Test(t, func(t *testing.T) {
		out := &bin[int]{}
		suspendAndWrite(t, 1, define(func(p *ramjet.Pipeline) {
			p.ReadFrom(source.MapJournal[int, int]("m", source.FromCurrent).SkipLost().Select(valueOf)).WriteTo(out)
		}))
		want(t, len(out.get()), 100)
	})
	synctest.Test(t, func(t *testing.T) { // a job that has ended needs none
		member := start(t, configured("m", grid.MapConfig{JournalCapacity: 100}))
		must(t, member.submit(t, valuesTo(&bin[int]{}, source.FromCurrent), ramjet.JobConfig{}).Cancel(t.Context()))
		must(t, member.Grid().Map[int, int]("m").SetAll(t.Context(), numbered(writes, self)))
		want(t, oldest(t, member), 100)
	})
}

func TestAJobFromAnExportGetsTheEventsInBetween(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		def := define(func(p *ramjet.Pipeline) {
			p.ReadFrom(source.MapJournal[int, int]("m", source.FromCurrent).Select(valueOf)).WriteTo(sink.List[int]("out"))
		})
		ctx, member := t.Context(), start(t, ramjet.Config{})
		m, job := member.Grid().Map[int, int]("m"), member.submit(t, def, ramjet.JobConfig{})
		must(t, m.Set(ctx, 0, 1))
		time.Sleep(time.Second)
		must(t, errors.Join(job.ExportSnapshot(ctx, "v1"), job.Cancel(ctx), m.Set(ctx, 0, 2)))
		time.Sleep(time.Hour)
		member.submit(t, def, ramjet.JobConfig{FromSnapshot: "v1"})
		time.Sleep(time.Minute)
		want(t, items(t, member.Grid().List[int]("out").All(ctx)), []int{1, 2})
	})
}

func TestChangesOfAView(t *testing.T) {
	type change = grid.Event[string, string]
	ctx, member, out := t.Context(), start(t, ramjet.Config{}), &bin[change]{}
	member.submit(t, define(func(p *ramjet.Pipeline) {
		view := source.CacheJournalEvents[string, Order]("c", source.FromCurrent).Project(query.Attribute[string]("Customer")).Where(query.Greater("Price", 10))
		p.ReadFrom(view.Select(func(e change) (change, bool) {
			e.Time = time.Time{}
			return e, true
		})).WriteTo(out)
	}), ramjet.JobConfig{})
	c := member.Grid().Cache[string, Order]("c")
	for _, o := range []Order{{0, 1, "a"}, {0, 2, "b"}, {0, 20, "c"}, {0, 30, "d"}, {0, 3, "e"}, {0, 40, "f"}} {
		must(t, c.Set(ctx, "k", o))
	}
	must(t, c.Delete(ctx, "k"))
	want(t, out.await(t, 5), []change{
		{Kind: grid.Added, Key: "k", New: "c"}, {Kind: grid.Updated, Key: "k", Old: "c", New: "d"}, {Kind: grid.Removed, Key: "k", Old: "d"},
		{Kind: grid.Added, Key: "k", New: "f"}, {Kind: grid.Removed, Key: "k", Old: "f"},
	})
}

type tick = grid.Entry[int, int]

func countsOf(s ramjet.Stage[tick]) ramjet.Stage[int64] {
	return s.Window(window.Tumbling(time.Second)).Aggregate(aggregate.Count[tick]()).Map(func(w window.Result[int64]) int64 { return w.Value })
}

func TestNativeTimestampsCloseWindowsWithoutTraffic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		member, out := start(t, ramjet.Config{Store: store.NewMemory()}), &bin[int64]{}
		m := member.Grid().Map[int, int]("m")
		must(t, m.SetAll(t.Context(), numbered(1000, self)))
		member.submit(t, define(func(p *ramjet.Pipeline) {
			countsOf(p.ReadFrom(source.MapJournal[int, int]("m", source.FromContents)).WithNativeTimestamps(0)).WriteTo(out)
		}), ramjet.JobConfig{})
		for writes := 1; writes <= 3; writes++ {
			time.Sleep(time.Second)
			must(t, m.SetAll(t.Context(), numbered(writes, self)))
		}
		time.Sleep(1100 * time.Millisecond)
		want(t, out.get(), []int64{1000, 1, 2, 3})
	})
}

func TestQuietShardsHoldNobodyBackAndBusyOnesMakeNobodyLate(t *testing.T) {
	for _, cfg := range []ramjet.Config{{}, {Store: store.NewMemory()}} {
		ctx, member, read, out := t.Context(), start(t, cfg), &bin[tick]{}, &bin[int64]{}
		m := member.Grid().Map[int, int]("m")
		must(t, m.SetAll(ctx, numbered(1000, self)))
		job := member.submit(t, define(func(p *ramjet.Pipeline) {
			ticks := p.ReadFrom(source.MapJournal[int, int]("m", source.FromContents))
			ticks.WriteTo(read)
			countsOf(ticks.WithTimestamps(func(e tick) time.Time { return time.UnixMilli(int64(e.Value)) }, 0, ramjet.IdleAfter(0))).WriteTo(out)
		}), ramjet.JobConfig{})
		read.await(t, 1000)
		must(t, m.Set(ctx, 0, 1000))
		want(t, out.await(t, 1), []int64{1000})
		must(t, m.SetAll(ctx, numbered(9000, func(i int) int { return 1001 + i }))) // one write to all shards
		for at := 10_001; at <= 12_000; at++ {                                      // and many to one each
			must(t, m.Set(ctx, at, at))
		}
		want(t, out.await(t, 12), slices.Repeat([]int64{1000}, 12))
		want(t, ok(job.Info(ctx)).Late, 0)
	}
}
