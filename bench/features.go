package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
)

const featureItems, fewItems = 2 * million, 100

// A feature is something that the workloads leave out, beside the plain loop that one would write for it.
// The loop has one core and its input in order, and keeps no snapshots. It returns the number of results.
type feature struct {
	name  string
	build func(*ramjet.Pipeline, *results)
	loop  func() int
	// times, unless it is 0, is how many times the sample's items the feature generates.
	times int
}

// A sample is the input of the features.
type sample struct {
	bids    []bid // with about 20 for each key
	seed    int64
	scratch string
}

func newSample(items, seed int64, scratch string) sample {
	bids := make([]bid, items)
	for i := range items {
		bids[i] = newBid(max(1, items/20), i, draw(seed, i))
	}
	return sample{bids, seed, scratch}
}

func (s sample) features() []feature {
	return slices.Concat(s.endFeatures(), s.statelessFeatures(), s.keyFeatures(), s.aggregateFeatures(), s.timeFeatures())
}

// count ends a stage in a sink that only counts.
func count[T any](s ramjet.Stage[T], out *results) {
	s.WriteTo(out.sink(func(_ context.Context, s *subtotal, _ T) error {
		s.Results++
		return nil
	}))
}

// measureFeatures also gives the fixed cost of a job, as the time of one with few items.
func (b *benchmark) measureFeatures(ctx context.Context) report {
	items := b.scaled(featureItems)
	c := &comparison{title: fmt.Sprintf("features: ns an item, of %d unless the name says otherwise", items), yardstick: "loop", figure: "Ramjet"}
	dir, err := os.MkdirTemp(b.scratch, "features-")
	if err != nil {
		c.note("features", err)
		return c
	}
	if b.cpuProfile != "" && len(b.workloads) == 0 {
		stop, err := startProfile(b.cpuProfile)
		if c.note("features", err); err == nil {
			defer func() { c.note("features", stop()) }()
		}
	}
	small := newSample(fewItems, b.seed, dir).features()
	var fixed []compared
	for i, f := range newSample(items, b.seed, dir).features() {
		if !strings.Contains(f.name, b.feature) {
			continue
		}
		log.Printf("%-12s %s", "features", f.name)
		loop, job, err := f.time(ctx, b.repeats)
		c.note(f.name, err)
		n := float64(items) * float64(max(1, f.times))
		c.add(compared{name: f.name, yardstick: float64(loop) / n, figure: float64(job) / n})
		if f.times == 0 {
			_, job, err = small[i].time(ctx, 10*b.repeats)
			c.note(f.name, err)
			fixed = append(fixed, compared{name: f.name, figure: float64(job) / fewItems})
		}
	}
	slices.SortFunc(c.rows, func(a, b compared) int { return cmp.Compare(b.ratio(), a.ratio()) })
	if len(fixed) > 0 {
		byFigure := func(r compared) float64 { return r.figure }
		worst := slices.MaxFunc(fixed, func(a, b compared) int { return cmp.Compare(a.figure, b.figure) })
		c.add(compared{name: "100 items: the median", figure: medianBy(fixed, byFigure).figure}, compared{name: "100 items: " + worst.name, figure: worst.figure})
	}
	return c
}

// time returns the fastest of each, and fails unless they give as many results.
func (f feature) time(ctx context.Context, repeats int) (loop, job time.Duration, err error) {
	loop, job = math.MaxInt64, math.MaxInt64
	for range repeats {
		if loop > time.Millisecond {
			runtime.GC()
		}
		begin := time.Now()
		want := f.loop()
		if loop = min(loop, time.Since(begin)); loop > time.Millisecond {
			runtime.GC()
		}
		var out results
		p, begin := ramjet.NewPipeline(), time.Now()
		f.build(p, &out)
		err := p.Run(ctx)
		job = min(job, time.Since(begin))
		if err = cmp.Or(err, out.tally().Check(checksum.Tally{Results: int64(want)})); err != nil {
			return 0, 0, err
		}
	}
	return loop, job, nil
}

// keep stops the compiler from dropping the work that gave a value.
func keep(value int64) { kept += value }

var kept int64 //nolint:unused // it is only written
