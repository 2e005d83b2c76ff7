package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// The pipelines use only the public API with its default settings, as a user would.

func wordCount(p *ramjet.Pipeline, in input, out *results) {
	p.ReadFrom(source.Files(in.dir)).
		FlatMap(func(line string, emit func(string)) {
			for word := range strings.SplitSeq(line, " ") {
				emit(word)
			}
		}).
		GroupBy(func(word string) string { return word }).
		Aggregate(aggregate.Count[string]()).
		WriteTo(out.sink(func(_ context.Context, s *subtotal, count grid.Entry[string, int64]) error {
			digest, err := wordDigest(count.Key, count.Value)
			s.Add(digest)
			return err
		}))
}

func stateless(p *ramjet.Pipeline, in input, out *results) {
	readBids(p, in, cores).
		Map(discount).
		Filter(inEveryEighthKey).
		WriteTo(out.sink(receiveBid))
}

// heavyMap has one source processor, so it is up to the engine to spread the work.
func heavyMap(p *ramjet.Pipeline, in input, out *results) {
	readBids(p, in, 1).
		Map(burn).
		WriteTo(out.sink(receiveDigest))
}

func sharedService(p *ramjet.Pipeline, in input, out *results) {
	rates := service.Shared(func(core.Context) (*rateTable, error) { return newRateTable(), nil })
	readBids(p, in, cores).
		MapUsingService(rates, func(_ context.Context, r *rateTable, b bid) (bid, error) { return r.convert(b), nil }).
		WriteTo(out.sink(receiveBid))
}

func groupBy(p *ramjet.Pipeline, in input, out *results) {
	readBids(p, in, cores).
		GroupBy(bidKey).
		Aggregate(aggregate.Sum(bidPrice)).
		WriteTo(out.sink(receiveEntry))
}

func hashJoin(p *ramjet.Pipeline, in input, out *results) {
	type fee struct{ Key, Amount int64 }
	fees := readBids(p, in.onePerKey(), 1).Map(func(b bid) fee { return fee{Key: nthKey(b.ID), Amount: b.ID} })
	readBids(p, in, cores).
		HashJoin(fees, bidKey, func(f fee) int64 { return f.Key }, func(b bid, f fee) bid { return addFee(b, f.Amount) }).
		WriteTo(out.sink(receiveBid))
}

func tumbling(p *ramjet.Pipeline, in input, out *results) {
	streamBids(p, in).
		GroupBy(bidKey).
		Window(window.Tumbling(tumblingSize * time.Millisecond)).
		Aggregate(aggregate.Sum(bidPrice)).
		WriteTo(out.sink(receiveWindow))
}

// hotItems is Nexmark's query 5.
func hotItems(p *ramjet.Pipeline, in input, out *results) {
	hottest(streamBids(p, in), hotItemsStep*time.Millisecond).
		FlatMap(func(hottest window.Result[[]keyedWindow], emit func(keyedWindow)) {
			for _, count := range hottest.Value {
				emit(count)
			}
		}).
		WriteTo(out.sink(receiveWindow))
}

func hottest(bids ramjet.Stage[bid], step time.Duration) ramjet.Stage[window.Result[[]keyedWindow]] {
	return bids.GroupBy(bidKey).
		Window(window.Sliding(hotItemsSize*time.Millisecond, step)).
		Aggregate(aggregate.Count[bid]()).
		Window(window.Tumbling(step)).
		Aggregate(aggregate.TopN(hotItemsShown, byCountThenKey))
}

func byCountThenKey(a, b keyedWindow) int {
	if a.Value != b.Value {
		return cmp.Compare(a.Value, b.Value)
	}
	return cmp.Compare(a.Key, b.Key)
}

func session(p *ramjet.Pipeline, in input, out *results) {
	streamBids(p, in).
		GroupBy(bidKey).
		Window(window.Session(sessionTimeout * time.Millisecond)).
		Aggregate(aggregate.Count[bid]()).
		WriteTo(out.sink(receiveWindow))
}

func windowJoin(p *ramjet.Pipeline, in input, out *results) {
	type countAndSum = window.Keyed[int64, aggregate.Pair[int64, int64]]
	first, second := in.halves()
	streamBids(p, first).
		GroupBy(bidKey).
		Window(window.Tumbling(tumblingSize*time.Millisecond)).
		CoAggregate(aggregate.Count[bid](), streamBids(p, second).GroupBy(bidKey), aggregate.Sum(bidPrice)).
		Filter(func(w countAndSum) bool { return w.Value.First > 0 && w.Value.Second > 0 }).
		WriteTo(out.sink(func(_ context.Context, s *subtotal, w countAndSum) error {
			s.Add(checksum.Digest(w.Key, w.Value.First*w.Value.Second, w.End.UnixMilli()))
			return nil
		}))
}

func everyEighth(p *ramjet.Pipeline, in input, out *results) {
	readBids(p, in, cores).
		GroupBy(bidKey).
		Process(func(c *ramjet.Cell[int64, int64, entry], _ bid) {
			if c.State++; isEighth(c.State) {
				c.Emit(entry{Key: c.Key, Value: c.State})
			}
		}, nil).
		WriteTo(out.sink(receiveEntry))
}

type (
	entry       = grid.Entry[int64, int64]
	keyedWindow = window.Keyed[int64, int64]
)

func receiveDigest(_ context.Context, s *subtotal, digest int64) error {
	s.Add(digest)
	return nil
}

func receiveEntry(_ context.Context, s *subtotal, e entry) error {
	s.Add(checksum.Digest(e.Key, e.Value, 0))
	return nil
}

func receiveWindow(_ context.Context, s *subtotal, w keyedWindow) error {
	s.Add(checksum.Digest(w.Key, w.Value, w.End.UnixMilli()))
	return nil
}

func receiveBid(_ context.Context, s *subtotal, b bid) error {
	s.Add(bidDigest(b))
	return nil
}
