//go:build interop

package interop

import (
	"context"
	"log/slog"
	"strconv"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// A setting is a way to run Ramjet, which must not change its results.
type setting struct{ parallelism, batchSize int }

var settings = []setting{{1, 1024}, {2, 1}, {3, 7}, {8, 64}}

func runOnRamjet(ctx context.Context, s scenario, with setting) answer {
	p := ramjet.NewPipeline(ramjet.Parallelism(with.parallelism), ramjet.BatchSize(with.batchSize),
		ramjet.Logger(slog.New(slog.DiscardHandler)))
	results := s.apply(p, s.read(p, with.batchSize))
	if s.Recount > 0 {
		results = results.Window(window.Tumbling(millis(s.Recount))).Aggregate(aggregate.Count[row]()).Map(windowRow)
	}
	rows, err := results.Collect(ctx)
	if err != nil {
		return answer{Failure: err.Error()}
	}
	return answer{Rows: rows}
}

func (s scenario) read(p *ramjet.Pipeline, itemsPerFill int) ramjet.Stage[item] {
	if s.Bounded {
		return p.ReadFrom(source.Items(s.Items...)).WithTimestamps(itemTime, millis(s.Lag))
	}
	return p.ReadFrom(replay(s.Items, itemsPerFill)).WithNativeTimestamps(millis(s.Lag))
}

// replay returns a stream that ends after the items. A partition's position is the items that it has left.
func replay(items []item, itemsPerFill int) core.Source[item] {
	type partitions = map[string][]item
	return source.TimestampedStream("items", func(core.Context) (partitions, error) {
		all := partitions{}
		for _, it := range items {
			name := strconv.Itoa(it.Partition)
			all[name] = append(all[name], it)
		}
		return all, nil
	}).Partitions(
		func(_ context.Context, all partitions) (partitions, error) { return all, nil },
		func(_ context.Context, _ partitions, _ string, left *[]item, buf *source.TimestampedBuffer[item]) error {
			n := min(itemsPerFill, len(*left))
			for _, it := range (*left)[:n] {
				buf.Add(it, itemTime(it))
			}
			if *left = (*left)[n:]; len(*left) == 0 {
				buf.Close()
			}
			return nil
		})
}

func (s scenario) apply(p *ramjet.Pipeline, in ramjet.Stage[item]) ramjet.Stage[row] {
	op := operations[s.Op]
	switch {
	case s.Stage == innerJoin:
		return in.HashJoin(p.ReadFrom(source.Items(s.Table...)), itemKey, itemKey, joinedRow)
	case s.Stage == leftJoin:
		return in.LeftHashJoin(p.ReadFrom(source.Items(s.Table...)), itemKey, itemKey,
			func(it, match item, _ bool) row { return joinedRow(it, match) })
	case s.Stage == rolling && s.Keyed:
		return in.GroupBy(itemKey).RollingAggregate(op).Map(func(e grid.Entry[int64, int64]) row {
			return row{Key: e.Key, Value: e.Value}
		})
	case s.Stage == rolling:
		return in.RollingAggregate(op).Map(func(value int64) row { return row{Value: value} })
	case s.Keyed:
		return in.GroupBy(itemKey).Window(s.window()).Aggregate(op).Map(keyedWindowRow)
	default:
		return in.Window(s.window()).Aggregate(op).Map(windowRow)
	}
}

func (s scenario) window() window.Definition {
	switch s.Stage {
	case sliding:
		return window.Sliding(millis(s.Size), millis(s.Step))
	case session:
		return window.Session(millis(s.Size))
	default:
		return window.Tumbling(millis(s.Size))
	}
}

var operations = map[operation]aggregate.Op[item, int64]{
	count:   aggregate.Count[item](),
	sum:     aggregate.Sum(itemValue),
	maximum: aggregate.Max(itemValue),
	average: aggregate.MapResult(aggregate.Average(itemValue), func(mean float64) int64 { return int64(mean) }),
}

func itemKey(it item) int64        { return it.Key }
func itemValue(it item) int64      { return it.Value }
func itemTime(it item) time.Time   { return time.UnixMilli(it.Time) }
func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

func joinedRow(it, match item) row { return row{Key: it.Key, Value: it.Value, Match: match.Value} }

func windowRow(w window.Result[int64]) row {
	return row{Value: w.Value, Start: w.Start.UnixMilli(), End: w.End.UnixMilli()}
}

func keyedWindowRow(w window.Keyed[int64, int64]) row {
	return row{Key: w.Key, Value: w.Value, Start: w.Start.UnixMilli(), End: w.End.UnixMilli()}
}
