package main

import (
	"bufio"
	"cmp"
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// A model computes its workload with a plain loop on one core. It gives the right
// results, and the speed of the program that one would write without an engine.

func wordCountModel(in input) (tally checksum.Tally, err error) {
	files, err := os.ReadDir(in.dir)
	if err != nil {
		return tally, err
	}
	counts := map[string]int64{}
	for _, file := range files {
		if err := countWords(filepath.Join(in.dir, file.Name()), counts); err != nil {
			return tally, err
		}
	}
	for word, count := range counts {
		digest, err := wordDigest(word, count)
		if err != nil {
			return tally, err
		}
		tally.Add(digest)
	}
	return tally, nil
}

func countWords(path string, counts map[string]int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		for word := range strings.SplitSeq(lines.Text(), " ") {
			counts[word]++
		}
	}
	return errors.Join(lines.Err(), file.Close())
}

func statelessModel(in input) (tally checksum.Tally, _ error) {
	for i := range in.items {
		if b := discount(newBid(in.keys, i, draw(in.seed, i))); inEveryEighthKey(b) {
			tally.Add(bidDigest(b))
		}
	}
	return tally, nil
}

func heavyMapModel(in input) (tally checksum.Tally, _ error) {
	for i := range in.items {
		tally.Add(burn(newBid(in.keys, i, draw(in.seed, i))))
	}
	return tally, nil
}

func sharedServiceModel(in input) (tally checksum.Tally, _ error) {
	rates := newRateTable()
	for i := range in.items {
		tally.Add(bidDigest(rates.convert(newBid(in.keys, i, draw(in.seed, i)))))
	}
	return tally, nil
}

func groupByModel(in input) (tally checksum.Tally, _ error) {
	for key, sum := range frames(in, math.MaxInt64, bidPrice)[0] {
		tally.Add(checksum.Digest(key, sum, 0))
	}
	return tally, nil
}

func hashJoinModel(in input) (checksum.Tally, error) {
	return addFees(in, func(row int64) int64 { return row }), nil
}

func mapEnrichModel(in input) (checksum.Tally, error) {
	return addFees(in, in.price), nil
}

// addFees looks each bid up in a table that has a row for each key.
func addFees(in input, fee func(row int64) int64) (tally checksum.Tally) {
	fees := map[int64]int64{}
	for row := range in.keys {
		fees[nthKey(row)] = fee(row)
	}
	for i := range in.items {
		b := newBid(in.keys, i, draw(in.seed, i))
		tally.Add(bidDigest(addFee(b, fees[b.Key])))
	}
	return tally
}

func tumblingModel(in input) (tally checksum.Tally, _ error) {
	for n, frame := range frames(in, tumblingSize, bidPrice) {
		for key, sum := range frame {
			tally.Add(checksum.Digest(key, sum, int64(n+1)*tumblingSize))
		}
	}
	return tally, nil
}

func hotItemsModel(in input) (tally checksum.Tally, _ error) {
	const framesPerWindow = hotItemsSize / hotItemsStep
	all := frames(in, hotItemsStep, one)
	counts := map[int64]int64{}
	for n := range len(all) + framesPerWindow - 1 {
		if n < len(all) {
			for key, count := range all[n] {
				counts[key] += count
			}
		}
		if n >= framesPerWindow {
			for key, count := range all[n-framesPerWindow] {
				if counts[key] -= count; counts[key] == 0 {
					delete(counts, key)
				}
			}
		}
		hottest := slices.SortedFunc(maps.Keys(counts), func(a, b int64) int {
			return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(b, a))
		})
		for _, key := range hottest[:min(hotItemsShown, len(hottest))] {
			tally.Add(checksum.Digest(key, counts[key], int64(n+1)*hotItemsStep))
		}
	}
	return tally, nil
}

func sessionModel(in input) (tally checksum.Tally, _ error) {
	timesByKey := map[int64][]int64{}
	for i := range in.items {
		b := newBid(in.keys, i, draw(in.seed, i))
		timesByKey[b.Key] = append(timesByKey[b.Key], b.Time)
	}
	for key, times := range timesByKey {
		slices.Sort(times)
		first := 0
		for i, at := range times {
			if i+1 == len(times) || times[i+1]-at >= sessionTimeout {
				tally.Add(checksum.Digest(key, int64(i+1-first), at+sessionTimeout))
				first = i + 1
			}
		}
	}
	return tally, nil
}

func windowJoinModel(in input) (tally checksum.Tally, _ error) {
	first, second := in.halves()
	counts, sums := frames(first, tumblingSize, one), frames(second, tumblingSize, bidPrice)
	for n := range min(len(counts), len(sums)) {
		for key, count := range counts[n] {
			if sum := sums[n][key]; sum > 0 {
				tally.Add(checksum.Digest(key, count*sum, int64(n+1)*tumblingSize))
			}
		}
	}
	return tally, nil
}

func everyEighthModel(in input) (tally checksum.Tally, _ error) {
	seen := map[int64]int64{}
	for i := range in.items {
		key := newBid(in.keys, i, draw(in.seed, i)).Key
		seen[key]++
		if n := seen[key]; isEighth(n) {
			tally.Add(checksum.Digest(key, n, 0))
		}
	}
	return tally, nil
}

func allOrdersModel(in input) (tally checksum.Tally, _ error) {
	for i := range in.items {
		tally.Add(checksum.Digest(nthKey(i), in.price(i), i))
	}
	return tally, nil
}

func mapScanModel(in input) (tally checksum.Tally, _ error) {
	for i := range in.items {
		if in.price(i) >= highPrice {
			tally.Add(checksum.Digest(i, 0, 0))
		}
	}
	return tally, nil
}

// frames sums value by key. Frame n holds the bids whose time divided by size is n.
func frames(in input, size int64, value func(bid) int64) []map[int64]int64 {
	var all []map[int64]int64
	for i := range in.items {
		b := newBid(in.keys, i, draw(in.seed, i))
		n := b.Time / size
		for int64(len(all)) <= n {
			all = append(all, map[int64]int64{})
		}
		all[n][b.Key] += value(b)
	}
	return all
}

// startModel gives the results of the start workload, which passes its items straight to the sink.
func startModel(in input) (tally checksum.Tally) {
	for i := range in.items {
		tally.Add(checksum.Digest(i, 0, 0))
	}
	return tally
}
