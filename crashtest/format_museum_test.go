package crashtest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

const museumEvents = 200

// buildMuseum makes a job with every kind of state that a job which ends can have.
func (v *visit) buildMuseum(p *ramjet.Pipeline, events int) error {
	batch := v.read(p, "batch", generated(source.Batch("batch", atZero), events), int64(events/2))
	stream := v.read(p, "stream", generated(source.Stream("stream", atZero), events), int64(events/2))
	v.writeFiles(batch)
	for _, lines := range [][]ramjet.Stage[string]{batchStages(p, batch), timedStages(p, stream), keyStages(batch), v.sourceStages(p)} {
		lines[0].Merge(lines[1:]...).WriteTo(sink.Func(v.emit))
	}
	return nil
}

func atZero(core.Context) (*int, error) { return new(int), nil }

// generated gives events that are out of order. All of those just after the middle are late.
func generated(builder source.Builder[*int], events int) core.Source[event] {
	return builder.FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[event]) error {
		if *next == events {
			buf.Close()
			return nil
		}
		random := rand.New(rand.NewPCG(1, uint64(*next)))
		e := event{Key: fmt.Sprint("k", random.Uint64()%7), Millis: int64(*next*10) - int64(random.Uint64()%70), Size: int64(*next)}
		if past := *next - events/2; 0 <= past && past < 3 {
			e.Millis -= 500
		}
		buf.Add(e)
		*next++
		return nil
	}).Snapshot(func(next *int) int { return *next }, func(next *int, saved []int) error { *next = saved[0]; return nil })
}

func batchStages(p *ramjet.Pipeline, all ramjet.Stage[event]) []ramjet.Stage[string] {
	names, keyed := p.ReadFrom(source.Items("k1", "k2", "k3")).Named("names"), all.GroupBy(keyOf)
	return []ramjet.Stage[string]{
		printed(keyed.Distinct().Named("distinct")),
		printed(all.HashJoin(names, keyOf, strings.ToLower, func(e event, _ string) event { return e }).Named("known")),
		all.Sort(func(a, b event) int { return cmp.Compare(a.Key, b.Key) }).Named("sorted").
			MapStateful(func(rank *int, e event) string { *rank++; return fmt.Sprint(*rank, e) }).Named("ranked"),
		printed(keyed.RollingAggregate(aggregate.Both(aggregate.Average(sizeOf), aggregate.Quantiles(sizeOf, .5))).Named("rolling")),
		printed(keyed.Aggregate(everyOperation()).Named("every operation").LocalParallelism(2)),
		keyed.CoAggregate(aggregate.Sum(sizeOf), names.GroupBy(strings.ToLower), aggregate.Count[string](),
			func(key string, sum, names int64) string { return fmt.Sprint(key, sum, names) }).Named("both inputs"),
	}
}

func timedStages(p *ramjet.Pipeline, stream ramjet.Stage[event]) []ramjet.Stage[string] {
	const ms = time.Millisecond
	timed := stream.WithTimestamps(func(e event) time.Time { return time.UnixMilli(e.Millis) }, 50*ms, ramjet.IdleAfter(0))
	toLate, late := p.Side[event]()
	keyed, sliding := timed.GroupBy(keyOf), window.Sliding(200*ms, 50*ms)
	type cell = ramjet.Cell[string, history, string]
	remember := func(c *cell, e event) {
		c.State = history{append(c.State.Sizes, e.Size), c.Time().UTC()}
		c.SetTimer(c.Time().Add(100 * ms))
	}
	recite := func(c *cell) { c.Emit(fmt.Sprint(c.Key, c.State)) }
	return []ramjet.Stage[string]{
		printed(late),
		printed(keyed.Window(sliding).Aggregate(aggregate.Sum(sizeOf)).Named("deducting").LocalParallelism(2)),
		printed(keyed.Window(sliding).Aggregate(aggregate.Max(sizeOf)).Named("stacking")),
		printed(keyed.Window(sliding).Aggregate(aggregate.Sorted(bySize)).Named("collecting")),
		printed(keyed.Window(window.Session(60 * ms)).Aggregate(aggregate.Max(sizeOf)).Named("sessions")),
		printed(keyed.Window(window.Tumbling(300*ms)).CoAggregate(aggregate.Count[event](), keyed, aggregate.Min(sizeOf)).Named("co-windows")),
		printed(timed.Window(window.Tumbling(300 * ms).Offset(20 * ms)).Aggregate(aggregate.Count[event]()).Named("totals")),
		keyed.Join(keyed, join.Full().Within(ms, 50*ms), func(_ string, a, b join.Side[event]) string { return fmt.Sprint(a, b) }).Named("join"),
		keyed.Process(func(c *cell, e event) { remember(c, e); recite(c) }, func(*cell) {}, ramjet.ArrivalOrder()).Named("as they come"),
		keyed.LateTo(toLate).Process(remember, recite, ramjet.TTL(150*ms)).Named("in order"),
	}
}

func bySize(a, b event) int { return cmp.Compare(a.Size, b.Size) }

// everyOperation has each of package aggregate's accumulators. No result depends on an order or a rounding that is not promised.
func everyOperation() aggregate.Op[event, []string] {
	half := func(e event) float64 { return float64(e.Size) / 2 }
	third := func(e event) int64 { return e.Size % 3 }
	earlier := func(e event) bool { return e.Size < museumEvents/4 }
	return aggregate.AllOf(
		shown(aggregate.Count[event]()),
		shown(aggregate.Sum(func(e event) int64 { return -e.Size })), shown(aggregate.Sum(half)),
		shown(aggregate.Average(sizeOf)), shown(aggregate.Average(half)),
		shown(aggregate.Min(sizeOf)), shown(aggregate.MinBy(bySize)), shown(aggregate.BottomN(3, bySize)),
		shown(aggregate.Filtering(earlier, aggregate.Max(half))), shown(aggregate.Filtering(earlier, aggregate.MaxBy(bySize))),
		shown(aggregate.Filtering(earlier, aggregate.TopN(3, bySize))),
		shown(aggregate.Filtering(earlier, aggregate.Mapping(keyOf, aggregate.Any[string]()))),
		shown(aggregate.Mapping(sizeOf, aggregate.Reduce(func(a, b int64) int64 { return a + b }))),
		shown(aggregate.Mapping(sizeOf, aggregate.ToSlice[int64]())), shown(aggregate.Sorted(bySize)),
		shown(aggregate.Mapping(sizeOf, aggregate.ToSet[int64]())),
		shown(aggregate.ToMap(third, sizeOf, func(a, b int64) int64 { return a + b })),
		shown(aggregate.FlatMapping(func(e event, emit func(string)) { emit(fmt.Sprint(e.Size)) }, aggregate.Concat("+"))),
		shown(aggregate.GroupingBy(third, aggregate.Both(aggregate.Count[event](), aggregate.Min(sizeOf)))),
		shown(aggregate.Quantiles(func(e event) int64 { return e.Size - 20 }, 0, .25, .9)),
		aggregate.MapResult(aggregate.LinearTrend(sizeOf, func(e event) int64 { return e.Size * e.Size }),
			func(slope float64) string { return fmt.Sprintf("%.6g", slope) }),
		aggregate.New(aggregate.Funcs[event, history, string]{
			Add:    func(h *history, e event) { h.Sizes = append(h.Sizes, e.Size) },
			Result: func(h *history) string { return fmt.Sprint(h.Sizes) },
		}),
	)
}

func shown[R any](op aggregate.Op[event, R]) aggregate.Op[event, string] {
	return aggregate.MapResult(op, func(result R) string { return fmt.Sprint(result) })
}
