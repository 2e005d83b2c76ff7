package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/source"
)

// aggregating folds items by key with op, and its loop does so with add, in a Go map.
func aggregating[T any, K comparable, A, R any](name string, items []T, key func(T) K, op aggregate.Op[T, R], add func(A, T) A) feature {
	return feature{
		name: name,
		build: func(p *ramjet.Pipeline, out *results) {
			count(p.ReadFrom(source.Items(items...)).GroupBy(key).Aggregate(op), out)
		},
		loop: func() int {
			accs := map[K]*A{}
			for _, item := range items {
				k := key(item)
				acc := accs[k]
				if acc == nil {
					acc = new(A)
					accs[k] = acc
				}
				*acc = add(*acc, item)
			}
			return len(accs)
		},
	}
}

func counting[T any, K comparable](name string, items []T, key func(T) K) feature {
	f := aggregating(name, items, key, aggregate.Count[T](), func(n int64, _ T) int64 { return n + 1 })
	f.loop = func() int {
		counts := map[K]int64{}
		for _, item := range items {
			counts[key(item)]++
		}
		return len(counts)
	}
	return f
}

// generated sums so many times the sample's items by key.
func (s sample) generated(name string, times int, keys int64) feature {
	in := input{items: int64(times * len(s.bids)), keys: keys, seed: s.seed}
	return feature{
		name: name, times: times,
		build: func(p *ramjet.Pipeline, out *results) {
			count(readBids(p, in, cores).GroupBy(bidKey).Aggregate(aggregate.Sum(bidPrice)), out)
		},
		loop: func() int { return len(frames(in, math.MaxInt64, bidPrice)[0]) },
	}
}

func tenKeys(b bid) int64 { return b.Price % 10 }

func (s sample) keyFeatures() []feature {
	type pipeline = *ramjet.Pipeline
	type region struct {
		Name string
		Zone int32
	}
	type visit struct {
		Customer string
		Bid      *bid
	}
	visits := make([]visit, len(s.bids))
	for i := range s.bids {
		visits[i] = visit{fmt.Sprint("customer-", s.bids[i].Key), &s.bids[i]}
	}
	table := s.bids[:len(s.bids)/40]
	matches := func(left []bid, least int) (n int) {
		rows := map[int64][]bid{}
		for _, row := range table {
			rows[row.Key] = append(rows[row.Key], row)
		}
		for _, b := range left {
			for _, row := range rows[b.Key] {
				keep(row.Price)
			}
			n += max(least, len(rows[b.Key]))
		}
		return n
	}
	rolling := func() int {
		sums := map[int64]int64{}
		for _, b := range s.bids {
			sums[b.Key] += b.Price
		}
		return len(s.bids)
	}
	distinct := counting("Distinct", s.bids, bidKey)
	distinct.build = func(p pipeline, out *results) { count(s.items(p).GroupBy(bidKey).Distinct(), out) }
	return []feature{
		counting("sparse keys", s.bids, bidKey),
		counting("skewed keys", s.bids, func(b bid) int64 { return b.Key >> (b.Price & 63) }),
		counting("long string keys", visits, func(v visit) string { return v.Customer }),
		counting("struct keys", visits, func(v visit) region { return region{v.Customer, int32(len(v.Customer))} }),
		counting("items with pointers", visits, func(v visit) int64 { return v.Bid.Key }),
		s.generated("10 keys, 50 times the items", 50, 10),
		s.generated("10 million keys, 10 times the items", 10, 10*million),
		distinct,
		{name: "RollingAggregate", loop: rolling, build: func(p pipeline, out *results) {
			count(s.items(p).GroupBy(bidKey).RollingAggregate(aggregate.Sum(bidPrice)), out)
		}},
		{name: "MapStateful", loop: rolling, build: func(p pipeline, out *results) {
			count(s.items(p).GroupBy(bidKey).MapStateful(func(sum *int64, key int64, b bid) grid.Entry[int64, int64] {
				*sum += b.Price
				return entry{Key: key, Value: *sum}
			}), out)
		}},
		{name: "LeftHashJoin", loop: func() int { return matches(s.bids, 1) }, build: func(p pipeline, out *results) {
			count(s.items(p).LeftHashJoin(p.ReadFrom(source.Items(table...)), bidKey, bidKey, func(b, _ bid, _ bool) bid { return b }), out)
		}},
		{name: "Join, bounded", loop: func() int { return matches(s.bids, 0) }, build: func(p pipeline, out *results) {
			count(s.items(p).GroupBy(bidKey).Join(p.ReadFrom(source.Items(table...)).GroupBy(bidKey), join.Inner(), joinedKey), out)
		}},
	}
}

func joinedKey(key int64, _, _ join.Side[bid]) int64 { return key }

func (s sample) aggregateFeatures() []feature {
	type line struct{ N, X, Y, XX, XY float64 }
	bidID, tier := func(b bid) int64 { return b.ID }, func(b bid) string { return "abcdefgh"[b.Price&7:][:1] }
	sum := func(sum int64, b bid) int64 { return sum + b.Price }
	collect := func(all []bid, b bid) []bid { return append(all, b) }
	tally := func(counts map[int64]int64, b bid) map[int64]int64 {
		if counts == nil {
			counts = map[int64]int64{}
		}
		counts[b.Price&7]++
		return counts
	}
	eighth := func(b bid) int64 { return b.Price & 7 }
	return []feature{
		aggregating("Average", s.bids, bidKey, aggregate.Average(bidPrice), func(a [2]int64, b bid) [2]int64 { return [2]int64{a[0] + 1, a[1] + b.Price} }),
		aggregating("Max", s.bids, bidKey, aggregate.Max(bidPrice), func(most int64, b bid) int64 { return max(most, b.Price) }),
		aggregating("MaxBy", s.bids, bidKey, aggregate.MaxBy(byPrice), func(most, b bid) bid { return slices.MaxFunc([]bid{most, b}, byPrice) }),
		aggregating("AllOf", s.bids, bidKey, aggregate.AllOf(aggregate.Sum(bidPrice), aggregate.Min(bidPrice), aggregate.Max(bidPrice)),
			func(a [3]int64, b bid) [3]int64 {
				return [3]int64{a[0] + b.Price, min(a[1], b.Price), max(a[2], b.Price)}
			}),
		aggregating("Filtering", s.bids, tenKeys, aggregate.Filtering(inEveryEighthKey, aggregate.Sum(bidPrice)), sum),
		aggregating("LinearTrend", s.bids, bidKey, aggregate.LinearTrend(bidID, bidPrice), func(l line, b bid) line {
			x, y := float64(b.ID), float64(b.Price)
			return line{l.N + 1, l.X + x, l.Y + y, l.XX + x*x, l.XY + x*y}
		}),
		aggregating("TopN", s.bids, tenKeys, aggregate.TopN(10, byPrice), func(top []bid, b bid) []bid {
			if len(top) < 10 || byPrice(b, top[0]) > 0 {
				top = append(top, b)
				slices.SortFunc(top, byPrice)
				top = top[max(0, len(top)-10):]
			}
			return top
		}),
		aggregating("Quantiles, beside a histogram", s.bids, tenKeys, aggregate.Quantiles(bidPrice, .5, .99), func(bins []int64, b bid) []int64 {
			if bins == nil {
				bins = make([]int64, 1024)
			}
			bins[int(50*math.Log(float64(1+b.Price)))]++
			return bins
		}),
		aggregating("ToSlice", s.bids, bidKey, aggregate.ToSlice[bid](), collect),
		aggregating("ToSet", s.bids, bidKey, aggregate.Mapping(eighth, aggregate.ToSet[int64]()), tally),
		aggregating("GroupingBy", s.bids, bidKey, aggregate.GroupingBy(eighth, aggregate.Count[bid]()), tally),
		aggregating("Concat", s.bids, tenKeys, aggregate.Mapping(tier, aggregate.Concat(",")), func(text *strings.Builder, b bid) *strings.Builder {
			if text == nil {
				text = &strings.Builder{}
			}
			text.WriteString(tier(b))
			text.WriteByte(',')
			return text
		}),
	}
}
