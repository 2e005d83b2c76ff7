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
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/window"
)

func beforeWatermark(m modelled) bool { return m.Time < m.watermark }

// A cell is what the function under test needs of a [ramjet.Cell], so that the model can stand in for one.
type cell interface {
	Emit(string)
	Time() time.Time
	SetTimer(time.Time)
	CancelTimer(time.Time)
	Clear()
	Draining() bool
}

// wander uses timers in every way. Its state is a hash of all that its key has seen, in order.
func wander(c cell, key int, hash *int, in *event) {
	now := c.Time().UnixMilli()
	if in == nil {
		*hash = *hash*31 + int(now)
		c.Emit(fmt.Sprint("timer", key, now, *hash, c.Draining()))
		if *hash&3 == 0 {
			c.SetTimer(time.UnixMilli(now + 7))
		} else if *hash&7 == 1 {
			c.Clear()
		}
		return
	}
	*hash = *hash*31 + in.Value
	c.Emit(fmt.Sprint("item", key, now, *hash))
	switch at := time.UnixMilli((now + 15) / 5 * 5); in.Seq % 7 {
	case 0, 1, 2:
		c.SetTimer(at)
	case 3:
		c.SetTimer(c.Time())
	case 4:
		c.CancelTimer(at)
	case 5:
		if c.Clear(); in.Value&1 == 0 {
			*hash = 1
		}
	}
}

type modelCell struct {
	out          *[]string
	hash         int
	now, horizon int64
	timers       map[int64]bool
	isTimer      bool
}

func (c *modelCell) Emit(line string)         { *c.out = append(*c.out, line) }
func (c *modelCell) Time() time.Time          { return time.UnixMilli(c.now) }
func (c *modelCell) CancelTimer(at time.Time) { delete(c.timers, at.UnixMilli()) }
func (c *modelCell) Clear()                   { c.hash = 0; clear(c.timers) }
func (c *modelCell) Draining() bool           { return c.isTimer && c.now >= c.horizon }

func (c *modelCell) SetTimer(at time.Time) {
	if !c.Draining() {
		c.timers[at.UnixMilli()] = true
	}
}

// wanderModel runs one key's events, which are in order of time.
func wanderModel(key int, events []event, ttl, horizon int64) (out []string) {
	c, lastSeen := &modelCell{out: &out, timers: map[int64]bool{}, horizon: horizon}, int64(0)
	fireBefore := func(limit int64) {
		for len(c.timers) > 0 {
			if c.now, c.isTimer = slices.Min(slices.Collect(maps.Keys(c.timers))), true; c.now >= limit {
				return
			}
			delete(c.timers, c.now)
			wander(c, key, &c.hash, nil)
		}
		if ttl > 0 && limit > lastSeen+ttl {
			c.hash = 0
		}
	}
	for _, in := range events {
		fireBefore(in.Time)
		c.now, c.isTimer, lastSeen = in.Time, false, in.Time
		wander(c, key, &c.hash, &in)
	}
	fireBefore(math.MaxInt64)
	return out
}

func endInProcess(e *experiment) func() {
	if e.unordered { // the order of items at one instant would show
		return endInJoin(e)
	}
	var opts []ramjet.StateOption
	ttl := rapid.Int64Range(0, 40).Draw(e.T, "TTL")
	if ttl > 0 {
		opts = append(opts, ramjet.TTL(time.Duration(ttl)*ms))
	}
	type realCell = ramjet.Cell[int, int, string]
	late := &bin[event]{}
	out := e.into(e.stage.GroupBy(laneAndKey).LateTo(late.transactional()).Process(
		func(c *realCell, in event) { wander(c, c.Key, &c.State, &in) },
		func(c *realCell) { wander(c, c.Key, &c.State, nil) }, opts...))
	return func() {
		onTime, wantLate := e.split(beforeWatermark)
		byKey := map[int][]event{}
		for _, in := range slices.SortedStableFunc(slices.Values(onTime), func(a, b event) int { return cmp.Compare(a.Time, b.Time) }) {
			byKey[laneAndKey(in)] = append(byKey[laneAndKey(in)], in)
		}
		var want []string
		for key, events := range byKey {
			want = append(want, wanderModel(key, events, ttl, e.horizon)...)
		}
		wantSame(e, out.get(), want)
		wantSame(e, late.get(), wantLate)
	}
}

func isLeft(e event) bool  { return e.Seq%2 == 0 }
func isRight(e event) bool { return !isLeft(e) }

func endInJoin(e *experiment) func() {
	kind := rapid.IntRange(0, 2).Draw(e.T, "kind")
	how, timed := []join.Kind{join.Inner(), join.Left(), join.Full()}[kind], !e.bounded || len(e.model) > 400 || rapid.Bool().Draw(e.T, "within")
	from := rapid.Int64Range(-20, 20).Draw(e.T, "from")
	to := from + rapid.Int64Range(0, 20).Draw(e.T, "length")
	if timed {
		how = how.Within(time.Duration(from)*ms, time.Duration(to)*ms)
	}
	type row struct{ Left, Right join.Side[event] }
	joined := e.stage.Filter(isLeft).GroupBy(eventKey).Join(e.stage.Filter(isRight).GroupBy(eventKey), how,
		func(_ int, left, right join.Side[event]) row { return row{left, right} })
	out, times := e.into(joined), &bin[int64]{}
	if timed { // a window a millisecond long shows each row's time, and that none is late
		times = e.into(joined.Window(window.Tumbling(ms)).Aggregate(aggregate.Count[row]()).FlatMap(func(r window.Result[int64], emit func(int64)) {
			for range r.Value {
				emit(r.Start.UnixMilli())
			}
		}))
	}
	return func() {
		events, _ := e.split(beforeWatermark)
		var want []row
		var wantTimes []int64
		matched := make([]bool, len(events))
		for l, left := range events {
			for r, right := range events {
				if gap := right.Time - left.Time; isLeft(left) && isRight(right) && left.Key == right.Key && (!timed || from <= gap && gap <= to) {
					want, wantTimes = append(want, row{join.Side[event]{Value: left, OK: true}, join.Side[event]{Value: right, OK: true}}), append(wantTimes, max(left.Time, right.Time))
					matched[l], matched[r] = true, true
				}
			}
		}
		for i, in := range events {
			if side := (join.Side[event]{Value: in, OK: true}); !matched[i] && isLeft(in) && kind >= 1 {
				want, wantTimes = append(want, row{Left: side}), append(wantTimes, in.Time+max(to, 0))
			} else if !matched[i] && isRight(in) && kind == 2 {
				want, wantTimes = append(want, row{Right: side}), append(wantTimes, in.Time+max(-from, 0))
			}
		}
		if wantSame(e, out.get(), want); timed {
			wantSame(e, times.get(), wantTimes)
		}
	}
}

func endInCoAggregate(e *experiment) func() {
	windows := e.drawWindows(rapid.Bool().Draw(e.T, "session"))
	left, right := e.stage.Filter(isLeft).GroupBy(eventKey), e.stage.Filter(isRight).GroupBy(eventKey)
	type sides = aggregate.Pair[int64, int]
	perWindow := e.into(left.Window(windows.def).CoAggregate(aggregate.Count[event](), right, aggregate.Sum(eventValue)))
	distinct := e.into(e.stage.GroupBy(eventKey).Window(windows.def).Distinct().Map(eventKey))
	overall := &bin[[3]int]{}
	if e.bounded {
		overall = e.into(left.CoAggregate(aggregate.Count[event](), right, aggregate.Sum(eventValue),
			func(key int, count int64, sum int) [3]int { return [3]int{key, int(count), sum} }))
	}
	return func() {
		onTime, _ := e.split(windows.late)
		summarise := func(events []event) (both sides) {
			for _, in := range events {
				if isLeft(in) {
					both.First++
				} else {
					both.Second += in.Value
				}
			}
			return both
		}
		got, want, wantKeys := map[pane]sides{}, map[pane]sides{}, []int{}
		for p, events := range windows.panes(onTime) {
			want[p], wantKeys = summarise(events), append(wantKeys, p.Key)
		}
		for _, r := range perWindow.get() {
			got[pane{r.Key, r.Start.UnixMilli(), r.End.UnixMilli()}] = r.Value
		}
		wantSameMap(e, got, want)
		wantSame(e, distinct.get(), wantKeys)
		var wantOverall [][3]int
		for p, events := range sessionPanes(onTime, math.MaxInt32) {
			if both := summarise(events); e.bounded {
				wantOverall = append(wantOverall, [3]int{p.Key, int(both.First), both.Second})
			}
		}
		wantSame(e, overall.get(), wantOverall)
	}
}
