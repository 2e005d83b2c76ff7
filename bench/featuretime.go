package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/window"
)

func (s sample) timed(p *ramjet.Pipeline) ramjet.Stage[bid] {
	return s.stream(p, itemsPerFill).WithTimestamps(func(b bid) time.Time { return time.UnixMilli(b.Time) }, allowedLag)
}

// The loops get the bids in the order of their times, and free nothing. The pipelines must do both themselves.
func (s sample) timeFeatures() []feature {
	type pipeline = *ramjet.Pipeline
	type cell = ramjet.Cell[int64, int64, int64]
	const ms = time.Millisecond
	inOrder := slices.SortedFunc(slices.Values(s.bids), func(a, b bid) int { return cmp.Compare(a.Time, b.Time) })
	byKey := func(p pipeline) ramjet.KeyedStage[int64, bid] { return s.timed(p).GroupBy(bidKey) }
	// runs counts each key's runs of bids with less than a gap between them.
	runs := func(gap int64) func() int {
		return func() (n int) {
			last := map[int64]int64{}
			for _, b := range inOrder {
				if at, seen := last[b.Key]; !seen || b.Time-at >= gap {
					n++
				}
				last[b.Key] = b.Time
			}
			return n
		}
	}
	return []feature{
		{
			name: "Tumbling, with no key",
			build: func(p pipeline, out *results) {
				count(s.timed(p).Window(window.Tumbling(10*ms)).Aggregate(aggregate.Count[bid]()), out)
			},
			loop: counting("", inOrder, func(b bid) int64 { return b.Time / 10 }).loop,
		},
		{
			name:  "Tumbling, Distinct",
			build: func(p pipeline, out *results) { count(byKey(p).Window(window.Tumbling(100*ms)).Distinct(), out) },
			loop:  counting("", inOrder, func(b bid) [2]int64 { return [2]int64{b.Key, b.Time / 100} }).loop,
		},
		{name: "Sliding, 1,000 open windows, Max", loop: func() int { return slidingMaxima(inOrder, 1000) }, build: func(p pipeline, out *results) {
			count(s.timed(p).GroupBy(tenKeys).Window(window.Sliding(time.Second, ms)).Aggregate(aggregate.Max(bidPrice)), out)
		}},
		{name: "Session, of single items", loop: runs(2), build: func(p pipeline, out *results) {
			count(byKey(p).Window(window.Session(2*ms)).Aggregate(aggregate.Count[bid]()), out)
		}},
		{name: "Process, a timer an item", loop: runs(1), build: func(p pipeline, out *results) {
			count(byKey(p).Process(func(c *cell, _ bid) { c.SetTimer(c.Time().Add(50 * ms)) }, func(c *cell) { c.Emit(c.Key) }), out)
		}},
		{name: "Process, with a TTL", loop: func() int { runs(1)(); return len(inOrder) }, build: func(p pipeline, out *results) {
			count(byKey(p).Process(func(c *cell, _ bid) { c.State++; c.Emit(c.State) }, nil, ramjet.TTL(100*ms)), out)
		}},
		{name: "Join, Within", loop: func() int { return pairsWithin(inOrder, 10) }, build: func(p pipeline, out *results) {
			both := s.timed(p)
			side := func(parity int64) ramjet.KeyedStage[int64, bid] {
				return both.Filter(func(b bid) bool { return b.ID&1 == parity }).GroupBy(bidKey)
			}
			count(side(0).Join(side(1), join.Inner().Within(-10*ms, 10*ms), joinedKey), out)
		}},
	}
}

// slidingMaxima keeps each key's falling prices in a queue, and counts the windows that have any.
func slidingMaxima(bids []bid, size int64) (windows int) {
	var queues [10][]bid
	for end := bids[0].Time + 1; len(bids) > 0 || slices.ContainsFunc(queues[:], func(q []bid) bool { return len(q) > 0 }); end++ {
		for ; len(bids) > 0 && bids[0].Time < end; bids = bids[1:] {
			q := &queues[tenKeys(bids[0])]
			for len(*q) > 0 && (*q)[len(*q)-1].Price <= bids[0].Price {
				*q = (*q)[:len(*q)-1]
			}
			*q = append(*q, bids[0])
		}
		for i := range queues {
			for len(queues[i]) > 0 && queues[i][0].Time < end-size {
				queues[i] = queues[i][1:]
			}
			windows += min(1, len(queues[i]))
		}
	}
	return windows
}

// pairsWithin counts the pairs of an even and an odd bid, of one key, that are at most a span apart.
func pairsWithin(bids []bid, span int64) (pairs int) {
	recent := map[int64][]bid{}
	for _, b := range bids {
		held := slices.DeleteFunc(recent[b.Key], func(old bid) bool { return old.Time < b.Time-span })
		for _, old := range held {
			pairs += int((old.ID ^ b.ID) & 1)
		}
		recent[b.Key] = append(held, b)
	}
	return pairs
}
