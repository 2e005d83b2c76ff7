package ramjet_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/source"
)

// TestRandomPipelines builds a random pipeline beside a plain sequential model of it, and compares their results.
func TestRandomPipelines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 5 { // rapid's default of 100 checks is too few for this many shapes
			e := newExperiment(t, nil)
			check := e.build()
			run(t, e.p)
			check()
		}
	})
}

// build draws the rest of the pipeline, and returns the check to make after it has run.
func (e *experiment) build() (check func()) {
	end := rapid.SampledFrom(slices.Sorted(maps.Keys(endings))).Draw(e.T, "ending")
	steps := rapid.SliceOfN(rapid.SampledFrom(slices.Sorted(maps.Keys(middles))), 0, 5).Draw(e.T, "steps")
	if e.timed = endings[end].timed; e.timed {
		steps = slices.Insert(steps, rapid.IntRange(0, len(steps)).Draw(e.T, "timestamps at"), "")
	}
	for _, step := range steps {
		e.apply(step)
	}
	checkEnding := endings[end].build(e)
	if plan, err := e.p.Explain(); err == nil {
		e.Log(plan)
	}
	return func() {
		checkEnding()
		wantSame(e, e.deadLetters.get(), e.wantDeadLetters)
	}
}

// An event knows its lane: its source partition, and the way it took through forks.
type event struct {
	Lane, Seq, Key, Value int
	Time                  int64
}

func (e event) at() time.Time { return time.UnixMilli(e.Time) }
func eventKey(e event) int    { return e.Key }
func eventValue(e event) int  { return e.Value }

// A modelled event has the watermark that its lane had when it got its timestamp.
type modelled struct {
	event
	watermark int64
}

type experiment struct {
	*rapid.T
	p       *ramjet.Pipeline
	stage   ramjet.Stage[event]
	bounded bool
	timed   bool // timestamps are set, or will be
	stamped bool // they have been
	native  bool // the source's are still those of the events

	model     []modelled // each lane's events are in order
	unordered bool
	lanes     int
	horizon   int64 // the greatest event time

	deadLetters     bin[string]
	wantDeadLetters []string
}

// newExperiment starts with a source. If beforeFill is not nil, the source calls it and may be failed by it.
func newExperiment(t *rapid.T, beforeFill func() error) *experiment {
	opts := []ramjet.Option{
		ramjet.Parallelism(rapid.IntRange(1, 5).Draw(t, "cores")),
		ramjet.BatchSize(rapid.SampledFrom([]int{1, 2, 7, 64, 1024}).Draw(t, "batch size")),
	}
	if rapid.Bool().Draw(t, "no fusion") {
		opts = append(opts, ramjet.WithoutFusion())
	}
	e := &experiment{T: t, p: newPipeline(opts...), bounded: rapid.Bool().Draw(t, "bounded"), native: true}
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "data"), 0))
	keys, disorder := rapid.IntRange(1, 12).Draw(t, "keys"), rapid.Int64Range(1, 40).Draw(t, "disorder")
	partitions := make([][]event, rapid.IntRange(1, 4).Draw(t, "partitions"))
	for lane := range partitions {
		now := random.Int64N(200) - 150
		for seq := range rapid.SampledFrom([]int{0, 3, 40, 300}).Draw(t, "events") {
			if now += random.Int64N(4); random.IntN(50) == 0 {
				now += random.Int64N(300)
			}
			next := event{lane, seq, random.IntN(keys), random.IntN(100) - 50, now - random.Int64N(disorder)}
			partitions[lane], e.model = append(partitions[lane], next), append(e.model, modelled{next, math.MinInt64})
		}
	}
	e.lanes = len(partitions)
	e.stage = e.p.ReadFrom(partitioned(partitions, e.bounded, random.Uint64(), beforeFill))
	if n := rapid.IntRange(0, 3).Draw(t, "source processors"); n > 0 {
		e.stage = e.stage.LocalParallelism(n)
	}
	return e
}

// partitioned reads each partition in fills of random size, and its partitions in random turn.
func partitioned(partitions [][]event, bounded bool, seed uint64, beforeFill func() error) core.Source[event] {
	supplier := core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[event], error) {
		r := &partitionReader{beforeFill: beforeFill, random: rand.New(rand.NewPCG(seed, uint64(ctx.GlobalIndex)))}
		for i := ctx.GlobalIndex; i < len(partitions); i += ctx.TotalParallelism {
			r.names, r.rest = append(r.names, strconv.Itoa(i)), append(r.rest, partitions[i])
		}
		return r, nil
	})
	def := source.StreamFromProcessorWithWatermarks("events", func(core.EventTimePolicy) core.Supplier[core.SourceProcessor[event]] {
		return supplier
	}).SourceVertex()
	def.Bounded, def.LocalParallelism = bounded, 0
	return def
}

type partitionReader struct {
	beforeFill func() error
	random     *rand.Rand
	names      []string
	rest       [][]event
}

func (r *partitionReader) Close() error { return nil }

func (r *partitionReader) Save(to *core.StateWriter) error {
	left := map[string]int{}
	for i, name := range r.names {
		left[name] = len(r.rest[i])
	}
	to.Put("left", left)
	return nil
}

func (r *partitionReader) Restore(from *core.StateReader) error {
	all, err := from.All[map[string]int]("left")
	for i, name := range r.names {
		left := 0
		for _, saved := range all {
			left += saved[name]
		}
		r.rest[i] = r.rest[i][len(r.rest[i])-left:]
	}
	return err
}

func (r *partitionReader) Fill(_ context.Context, out *core.Outbox[event]) (done bool, err error) {
	if r.beforeFill != nil {
		if err := r.beforeFill(); err != nil {
			return false, err
		}
	}
	if out.Open(r.names...); len(r.names) == 0 {
		return true, nil
	}
	i := r.random.IntN(len(r.names))
	n := min(len(r.rest[i]), 1+r.random.IntN(1<<r.random.IntN(8)))
	for _, e := range r.rest[i][:n] {
		out.AddAt(r.names[i], e, e.at())
	}
	if r.rest[i] = r.rest[i][n:]; len(r.rest[i]) == 0 {
		out.Close(r.names[i])
		r.names, r.rest = slices.Delete(r.names, i, i+1), slices.Delete(r.rest, i, i+1)
	}
	return false, nil
}

func (e *experiment) apply(step string) {
	if step == "" {
		e.setTimestamps()
		return
	}
	middles[step](e)
	if step != "rebalance" && rapid.IntRange(0, 3).Draw(e.T, "set parallelism") == 0 {
		e.stage = e.stage.LocalParallelism(rapid.IntRange(1, 6).Draw(e.T, "parallelism"))
	}
}

func (e *experiment) setTimestamps() {
	lag := rapid.Int64Range(0, 30).Draw(e.T, "lag")
	if e.stamped = true; e.native && rapid.Bool().Draw(e.T, "native") {
		e.stage = e.stage.WithNativeTimestamps(time.Duration(lag) * ms)
	} else {
		e.stage = e.stage.WithTimestamps(event.at, time.Duration(lag)*ms)
	}
	watermarks := map[int]int64{}
	e.horizon = math.MinInt64
	for i, m := range e.model {
		e.horizon = max(e.horizon, m.Time)
		watermark, seen := watermarks[m.Lane]
		if !seen || e.bounded {
			watermark = math.MinInt64
		}
		e.model[i].watermark, watermarks[m.Lane] = watermark, max(watermark, m.Time-lag)
	}
}

// expand replaces each of the model's events with what fn emits.
func (e *experiment) expand(fn func(event, func(event))) {
	var next []modelled
	for _, m := range e.model {
		fn(m.event, func(result event) { next = append(next, modelled{result, m.watermark}) })
	}
	e.model = next
}

// loseOrder notes a step that gives up order, which it does not on the way to watermarks.
func (e *experiment) loseOrder() { e.unordered = e.unordered || e.bounded || !e.timed || e.stamped }

// takeDeadLetters sends the stage's dead letters through a side stage, and applies fails to the model.
func (e *experiment) takeDeadLetters() {
	to, letters := e.p.Side[core.DeadLetter]()
	e.stage = e.stage.DeadLetters(to)
	letters.Map(func(l core.DeadLetter) string { return l.Err }).WriteTo(e.deadLetters.transactional())
	e.expand(func(in event, emit func(event)) {
		if out, err := sometimesFails(in); err != nil {
			e.wantDeadLetters = append(e.wantDeadLetters, err.Error())
		} else {
			emit(out)
		}
	})
}

func bump(e event) event { e.Value += e.Key; return e }
func keeps(e event) bool { return (e.Value+e.Seq)%3 != 0 }

func sometimesFails(e event) (event, error) {
	if e.Seq%7 == 3 {
		return e, errors.New(fmt.Sprint(e))
	}
	return bump(e), nil
}

func repeat(e event, emit func(event)) {
	for range e.Seq % 3 {
		emit(e)
		e.Value++
	}
}

var noService = service.Shared(func(core.Context) (struct{}, error) { return struct{}{}, nil })

func dawdles(_ context.Context, _ struct{}, e event) (event, error) {
	for range e.Value & 3 {
		runtime.Gosched()
	}
	return sometimesFails(e)
}

// middles are the steps from events to events. Each changes the stage and the model alike.
var middles = map[string]func(*experiment){
	"map": func(e *experiment) {
		e.stage = e.stage.Map(bump)
		e.expand(func(in event, emit func(event)) { emit(bump(in)) })
	},
	"filter": func(e *experiment) {
		e.stage = e.stage.Filter(keeps)
		e.model = slices.DeleteFunc(e.model, func(m modelled) bool { return !keeps(m.event) })
	},
	"map and filter": func(e *experiment) {
		e.stage = e.stage.Map(bump).Filter(keeps)
		e.expand(func(in event, emit func(event)) {
			if keeps(bump(in)) {
				emit(bump(in))
			}
		})
	},
	"filter using service": func(e *experiment) {
		e.stage = e.stage.FilterUsingService(noService, func(_ context.Context, _ struct{}, in event) (bool, error) { return keeps(in), nil })
		e.model = slices.DeleteFunc(e.model, func(m modelled) bool { return !keeps(m.event) })
	},
	"flat map": func(e *experiment) {
		e.stage = e.stage.FlatMap(repeat)
		e.expand(repeat)
	},
	"flat map using service": func(e *experiment) {
		e.stage = e.stage.FlatMapUsingService(noService, func(_ context.Context, _ struct{}, in event, emit func(event)) error {
			repeat(in, emit)
			return nil
		}, service.Concurrency(2))
		e.expand(repeat)
	},
	"peek": func(e *experiment) { e.stage = e.stage.Peek(func(event) {}) },
	"try map": func(e *experiment) {
		e.stage = e.stage.TryMap(sometimesFails)
		e.takeDeadLetters()
	},
	"concurrent service": func(e *experiment) {
		e.stage = e.stage.MapUsingService(noService, dawdles, service.Concurrency(3))
		e.takeDeadLetters()
	},
	"unordered service": func(e *experiment) {
		e.stage = e.stage.MapUsingService(noService, dawdles, service.Concurrency(3), service.Unordered())
		e.takeDeadLetters()
		e.loseOrder()
	},
	"batched service": func(e *experiment) {
		e.stage = e.stage.MapUsingServiceBatched(noService, 10, func(_ context.Context, _ struct{}, in []event) (out []event, _ error) {
			for _, item := range in {
				out = append(out, bump(item))
			}
			return out, nil
		}, service.Concurrency(2))
		e.expand(func(in event, emit func(event)) { emit(bump(in)) })
	},
	"rebalance": func(e *experiment) {
		e.stage = e.stage.Rebalance()
		e.loseOrder()
	},
	"fork and merge": func(e *experiment) {
		lanes := e.lanes
		otherWay := func(in event) event { in.Lane += lanes; return in }
		e.stage, e.lanes = e.stage.Filter(keeps).Merge(e.stage.Map(otherWay)), 2*lanes
		e.expand(func(in event, emit func(event)) {
			if emit(otherWay(in)); keeps(in) {
				emit(in)
			}
		})
	},
	"hash join": func(e *experiment) {
		rows := rapid.SliceOfN(rapid.IntRange(0, 35), 0, 20).Draw(e.T, "rows")
		rowKey, add := func(row int) int { return row % 12 }, func(in event, row int) event { in.Value += row; return in }
		table, left := e.p.ReadFrom(source.Items(rows...)), rapid.Bool().Draw(e.T, "left")
		if left {
			e.stage = e.stage.LeftHashJoin(table, eventKey, rowKey, func(in event, row int, found bool) event {
				if !found {
					row = -1
				}
				return add(in, row)
			})
		} else {
			e.stage = e.stage.HashJoin(table, eventKey, rowKey, add)
		}
		e.expand(func(in event, emit func(event)) {
			matches := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return rowKey(row) != in.Key })
			if left && len(matches) == 0 {
				matches = []int{-1}
			}
			for _, row := range matches {
				emit(add(in, row))
			}
		})
	},
}
