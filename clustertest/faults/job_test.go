//go:build unix

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

const (
	countersMap      = "counters"
	countsList       = "counts"
	snapshotInterval = 500 * time.Millisecond

	partitions, keysEach, colours = 6, 5, 7
	// Each partition has an event for every tick of the clock since the start.
	tick       = 20 * time.Millisecond
	windowSize = 25 // ticks

	saysProcessing = "processing"
)

type jobArgs struct {
	Start time.Time
	Out   string
}

type counted = grid.Entry[int, int]

// An event's key lies in one partition, so its events have an order. Its colour lies in all.
type event struct{ Tick, Key, Colour, Size int }

func eventAt(partition, n int) event {
	return event{Tick: n, Key: partition*keysEach + n%keysEach, Colour: (n + partition) % colours, Size: (n*31 + partition*17) % 101}
}

func sizeOf(e event) int { return e.Size }

var jobDefinition = ramjet.Define("job", func(p *ramjet.Pipeline, args jobArgs) error {
	events := p.ReadFrom(source.TimestampedStream("events", func(core.Context) (none, error) { return none{}, nil }).
		Partitions(func(context.Context, none) (map[string]int, error) {
			start := map[string]int{}
			for partition := range partitions {
				start[strconv.Itoa(partition)] = 0
			}
			return start, nil
		}, func(_ context.Context, _ none, name string, next *int, buf *source.TimestampedBuffer[event]) error {
			partition, err := strconv.Atoi(name)
			for ; *next < int(time.Since(args.Start)/tick); *next++ {
				buf.AddUnixMilli(eventAt(partition, *next), int64(*next))
			}
			return err
		}).Distributed(1)).
		WithNativeTimestamps(0)

	events.GroupBy(func(e event) int { return e.Key }).
		MapStateful(func(total *[2]int, key int, e event) string {
			total[0], total[1] = total[0]+1, total[1]+e.Size
			return fmt.Sprint(key, total[0], total[1])
		}).
		MapUsingService(announcer, func(_ context.Context, announce func(), line string) (string, error) {
			announce()
			return line, nil
		}).
		WriteTo(sink.Lines(filepath.Join(args.Out, "totals")))
	events.GroupBy(func(e event) int { return e.Colour }).
		Window(window.Tumbling(windowSize * time.Millisecond)).Aggregate(aggregate.Sum(sizeOf)).
		Map(func(w window.Keyed[int, int]) string { return fmt.Sprint(w.Key, w.End.UnixMilli()/windowSize, w.Value) }).
		WriteTo(sink.Lines(filepath.Join(args.Out, "windows")))
	p.ReadFrom(source.MapJournal[int, int](countersMap, source.FromOldest)).WriteTo(sink.List[counted](countsList))
	return nil
})

// announcer tells the test when an execution has its first result.
var announcer = service.Shared(func(c core.Context) (func(), error) {
	return sync.OnceFunc(func() { fmt.Println(saysProcessing, c.Epoch) }), nil
})

// checkOutput compares what the job has committed with a plain loop. Each line is a key, a number
// that counts from 1 for that key, and a value. It returns the number of lines.
func checkOutput(dir string, leastTicks int) (lines int, err error) {
	totals, windows := map[[2]int]int{}, map[[2]int]int{}
	for partition := range partitions {
		var sums [keysEach]int
		for n := range 2*leastTicks + 10_000 {
			e := eventAt(partition, n)
			sums[n%keysEach] += e.Size
			totals[[2]int{e.Key, n/keysEach + 1}] = sums[n%keysEach]
			windows[[2]int{e.Colour, n/windowSize + 1}] += e.Size
		}
	}
	a, err := checkLines(filepath.Join(dir, "totals"), totals, partitions*keysEach, leastTicks/keysEach)
	if err != nil {
		return 0, err
	}
	b, err := checkLines(filepath.Join(dir, "windows"), windows, colours, leastTicks/windowSize-1)
	return a + b, err
}

func checkLines(dir string, model map[[2]int]int, keys, leastEach int) (int, error) {
	files, err := filepath.Glob(filepath.Join(dir, "[^.]*"))
	if err != nil {
		return 0, err
	}
	seen, counts, last := map[[2]int]bool{}, make([]int, keys), make([]int, keys)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return 0, err
		}
		for line := range strings.Lines(string(text)) {
			var key, n, value int
			if _, err := fmt.Sscan(line, &key, &n, &value); err != nil {
				return 0, err
			}
			if at := [2]int{key, n}; seen[at] || model[at] != value {
				return 0, fmt.Errorf("%s has %q; seen before: %v; the model has %d", file, line, seen[at], model[at])
			}
			seen[[2]int{key, n}], counts[key], last[key] = true, counts[key]+1, max(last[key], n)
		}
	}
	for key := range keys {
		if counts[key] != last[key] || counts[key] < leastEach {
			return 0, fmt.Errorf("%s has %d lines for key %d, up to number %d; want at least %d and no gap", dir, counts[key], key, last[key], leastEach)
		}
	}
	return len(seen), nil
}
