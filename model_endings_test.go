package ramjet_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/window"
)

// An ending finishes a random pipeline, and returns the check to make after the run.
type ending struct {
	timed bool
	build func(*experiment) (check func())
}

var endings = map[string]ending{
	"sink":           {false, endInSink},
	"timed sink":     {true, endInSink},
	"stateful":       {false, endInState},
	"aggregate":      {false, endInAggregate},
	"process":        {true, endInProcess},
	"join":           {true, endInJoin},
	"co-aggregate":   {true, endInCoAggregate},
	"sliding window": {true, func(e *experiment) func() { return endInWindows(e, false) }},
	"session window": {true, func(e *experiment) func() { return endInWindows(e, true) }},
}

func (e *experiment) events() []event {
	events := make([]event, len(e.model))
	for i, m := range e.model {
		events[i] = m.event
	}
	return events
}

// wantEvents checks the events and, unless it was given up, their order within each group.
func (e *experiment) wantEvents(got, want []event, group func(event) int) {
	if e.unordered {
		wantSame(e, got, want)
		return
	}
	byGroup := func(a, b event) int { return cmp.Compare(group(a), group(b)) }
	wantEqual(e, slices.SortedStableFunc(slices.Values(got), byGroup), slices.SortedStableFunc(slices.Values(want), byGroup))
}

func laneAndKey(e event) int { return e.Lane*100 + e.Key }

// into ends a stage in a bin, with transactions.
func (e *experiment) into[T any](s ramjet.Stage[T]) *bin[T] {
	b := &bin[T]{}
	s.WriteTo(b.transactional())
	return b
}

func endInSink(e *experiment) func() {
	out := e.into(e.stage)
	return func() { e.wantEvents(out.get(), e.events(), func(e event) int { return e.Lane }) }
}

func endInState(e *experiment) func() {
	keyed := e.stage.GroupBy(laneAndKey)
	firsts := e.into(keyed.Distinct())
	hashed := e.into(keyed.MapStateful(func(hash *int, _ int, in event) event {
		*hash = *hash*31 + in.Value
		in.Value = *hash
		return in
	}))
	counts := e.into(keyed.RollingAggregate(aggregate.Count[event]()))
	return func() {
		var wantFirsts, wantHashed []event
		var wantCounts []grid.Entry[int, int64]
		hashes, seen := map[int]int{}, map[int]int64{}
		for _, in := range e.events() {
			key := laneAndKey(in)
			if seen[key]++; seen[key] == 1 {
				wantFirsts = append(wantFirsts, in)
			}
			hashes[key] = hashes[key]*31 + in.Value
			in.Value = hashes[key]
			wantHashed, wantCounts = append(wantHashed, in), append(wantCounts, grid.Entry[int, int64]{Key: key, Value: seen[key]})
		}
		wantSame(e, counts.get(), wantCounts)
		if e.unordered {
			wantEqual(e, []int{len(firsts.get()), len(hashed.get())}, []int{len(wantFirsts), len(wantHashed)})
			return
		}
		wantSame(e, firsts.get(), wantFirsts)
		e.wantEvents(hashed.get(), wantHashed, laneAndKey)
	}
}

// A summary is an operation beside its meaning. Between them they take each way of sliding a window.
type summary struct {
	op    aggregate.Op[event, string]
	model func(values []int) string
}

func (e *experiment) drawSummary() summary {
	text := func(n int) string { return fmt.Sprint(n) }
	summaries := []summary{
		{aggregate.MapResult(aggregate.Sum(eventValue), text), func(values []int) string {
			sum := 0
			for _, v := range values {
				sum += v
			}
			return text(sum)
		}},
		{aggregate.MapResult(aggregate.Max(eventValue), text), func(values []int) string { return text(slices.Max(values)) }},
		{
			aggregate.MapResult(aggregate.Mapping(eventValue, aggregate.Sorted(cmp.Compare[int])), func(values []int) string { return fmt.Sprint(values) }),
			func(values []int) string { return fmt.Sprint(slices.Sorted(slices.Values(values))) },
		},
	}
	return summaries[rapid.IntRange(0, len(summaries)-1).Draw(e.T, "operation")]
}

func endInAggregate(e *experiment) func() {
	if !e.bounded {
		return endInState(e)
	}
	summary, byValue := e.drawSummary(), func(a, b event) int { return cmp.Compare(a.Value, b.Value) }
	perKey := e.into(e.stage.GroupBy(eventKey).Aggregate(summary.op))
	count, sorted := e.into(e.stage.Aggregate(aggregate.Count[event]())), e.into(e.stage.Sort(byValue))
	return func() {
		values := map[int][]int{}
		for _, in := range e.events() {
			values[in.Key] = append(values[in.Key], in.Value)
		}
		var want []grid.Entry[int, string]
		for key, vs := range values {
			want = append(want, grid.Entry[int, string]{Key: key, Value: summary.model(vs)})
		}
		wantSame(e, perKey.get(), want)
		wantEqual(e, count.get(), []int64{int64(len(e.model))})
		if !slices.IsSortedFunc(sorted.get(), byValue) {
			e.Fatalf("not sorted: %v", sorted.get())
		}
		e.wantEvents(sorted.get(), slices.SortedStableFunc(slices.Values(e.events()), byValue), func(e event) int { return e.Lane })
	}
}

// A pane is one key's share of one window.
type pane struct {
	Key        int
	Start, End int64
}

// A windowModel is a definition beside its meaning.
type windowModel struct {
	def   window.Definition
	late  func(modelled) bool
	panes func(events []event) map[pane][]event
}

func floorTo(t, step, offset int64) int64 {
	return int64(math.Floor(float64(t-offset)/float64(step)))*step + offset
}

func (e *experiment) drawWindows(session bool) windowModel {
	if session {
		timeout := rapid.Int64Range(1, 20).Draw(e.T, "timeout")
		return windowModel{
			def:   window.Session(time.Duration(timeout) * ms),
			late:  beforeWatermark,
			panes: func(events []event) map[pane][]event { return sessionPanes(events, timeout) },
		}
	}
	step, offset := rapid.Int64Range(1, 25).Draw(e.T, "step"), rapid.Int64Range(-30, 30).Draw(e.T, "offset")
	size := step * rapid.Int64Range(1, 5).Draw(e.T, "frames")
	return windowModel{
		def:  window.Sliding(time.Duration(size)*ms, time.Duration(step)*ms).Offset(time.Duration(offset) * ms),
		late: func(m modelled) bool { return floorTo(m.Time, step, offset)+step <= m.watermark },
		panes: func(events []event) map[pane][]event {
			panes := map[pane][]event{}
			for _, in := range events {
				for start := floorTo(in.Time, step, offset); start+size > in.Time; start -= step {
					p := pane{in.Key, start, start + size}
					panes[p] = append(panes[p], in)
				}
			}
			return panes
		},
	}
}

func sessionPanes(events []event, timeout int64) map[pane][]event {
	events = slices.SortedFunc(slices.Values(events), func(a, b event) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Time, b.Time)) })
	panes, first := map[pane][]event{}, 0
	for i, in := range events {
		if i+1 == len(events) || events[i+1].Key != in.Key || events[i+1].Time-in.Time >= timeout {
			panes[pane{in.Key, events[first].Time, in.Time + timeout}] = events[first : i+1]
			first = i + 1
		}
	}
	return panes
}

// split returns the model's events that are on time, and those that are late.
func (e *experiment) split(isLate func(modelled) bool) (onTime, late []event) {
	for _, m := range e.model {
		if isLate(m) {
			late = append(late, m.event)
		} else {
			onTime = append(onTime, m.event)
		}
	}
	return onTime, late
}

func valuesOf(events []event) (values []int) {
	for _, in := range events {
		values = append(values, in.Value)
	}
	return values
}

func endInWindows(e *experiment, session bool) func() {
	windows, summary := e.drawWindows(session), e.drawSummary()
	keyed, takesLate := rapid.Bool().Draw(e.T, "keyed"), rapid.Bool().Draw(e.T, "takes late")
	onTime, wantLate := e.split(windows.late)
	late := &bin[event]{}
	if !takesLate {
		wantLate = nil
	}
	var results ramjet.Stage[window.Keyed[int, string]]
	if keyed {
		s := e.stage.GroupBy(eventKey).Window(windows.def)
		if takesLate {
			s = s.LateTo(late.transactional())
		}
		results = s.Aggregate(summary.op)
	} else {
		s := e.stage.Window(windows.def)
		if takesLate {
			s = s.LateTo(late.transactional())
		}
		results = s.Aggregate(summary.op).Map(func(r window.Result[string]) window.Keyed[int, string] {
			return window.Keyed[int, string]{Start: r.Start, End: r.End, Value: r.Value}
		})
		for i := range onTime {
			onTime[i].Key = 0
		}
	}
	out := e.into(results)
	// A second window shows that each result carries its own last instant, and is not late for what follows.
	const recountEvery = 7
	recounts := e.into(results.Window(window.Tumbling(recountEvery * ms)).Aggregate(aggregate.Count[window.Keyed[int, string]]()))
	return func() {
		want, wantRecounts := map[pane]string{}, map[int64]int64{}
		for p, events := range windows.panes(onTime) {
			want[p] = summary.model(valuesOf(events))
			wantRecounts[floorTo(p.End-1, recountEvery, 0)]++
		}
		got, lastEnd := map[pane]string{}, map[int]int64{}
		for _, r := range out.get() {
			if end, seen := lastEnd[r.Key]; seen && r.End.UnixMilli() <= end {
				e.Fatalf("key %d: the window that ends at %d came after one that ends at %d", r.Key, r.End.UnixMilli(), end)
			}
			got[pane{r.Key, r.Start.UnixMilli(), r.End.UnixMilli()}], lastEnd[r.Key] = r.Value, r.End.UnixMilli()
		}
		wantSameMap(e, got, want)
		wantSame(e, late.get(), wantLate)
		gotRecounts := map[int64]int64{}
		for _, r := range recounts.get() {
			gotRecounts[r.Start.UnixMilli()] = r.Value
		}
		wantSameMap(e, gotRecounts, wantRecounts)
	}
}

func wantSameMap[K, V comparable](t failer, got, want map[K]V) {
	t.Helper()
	entries := func(m map[K]V) (list []grid.Entry[K, V]) {
		for key, value := range maps.All(m) {
			list = append(list, grid.Entry[K, V]{Key: key, Value: value})
		}
		return list
	}
	wantSame(t, entries(got), entries(want))
}
