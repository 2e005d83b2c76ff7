package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/bench/internal/resident"
)

// A jobChild runs a throughput workload in a process of its own, so that its cores can be set and its peak memory read.
type jobChild struct {
	Workload          string
	Items, Keys, Seed int64
	Repeats           int
}

func (c jobChild) run(ctx context.Context) error {
	t := trial{workload: workloadNamed(c.Workload)}
	var err error
	if t.in, err = t.workload.input(c.Items, c.Keys, c.Seed); err != nil {
		return err
	}
	var fastest outcome
	for range c.Repeats {
		out, err := bareHost{t}.runJob(ctx)
		if err != nil {
			return err
		}
		if fastest.Elapsed == 0 { // later jobs may start before the first one's state has been collected
			fastest, fastest.PeakKiB = out, resident.PeakKiB()
		}
		fastest.Elapsed = min(fastest.Elapsed, out.Elapsed)
	}
	return printJSON(fastest)
}

func (t trial) runApart(ctx context.Context, cores, repeats int) (outcome, error) {
	task := jobChild{t.workload.name, t.in.items, t.in.keys, t.in.seed, repeats}
	return child{Job: &task}.report[outcome](ctx, t.want, fmt.Sprint("GOMAXPROCS=", cores))
}

func (o outcome) megabytes() float64 { return float64(o.PeakKiB) * 1024 / million }

// scalingWorkloads need no member.
var scalingWorkloads = []string{"wordcount", "stateless", "heavy-map", "service", "group-by", "hash-join", "tumbling", "hot-items", "session", "window-join"}

// measureScaling gives each workload a third of its items and ten times that, so that its state is of the same size in both.
func (b *benchmark) measureScaling(ctx context.Context) report {
	const growth, mostTime, mostMemory, leastSpeedUp = 10, 11, 1.25, 1.7
	c := &comparison{title: "scaling: ten times the input, and two cores for one", yardstick: "before", figure: "after"}
	for _, name := range scalingWorkloads {
		log.Printf("%-12s %s", "scaling", name)
		w := workloadNamed(name)
		run := func(t trial, cores, repeats int) outcome {
			out, err := t.runApart(ctx, cores, repeats)
			c.note(name, err)
			return out
		}
		small, err := b.newTrial(w, b.scaled(w.items/3))
		c.note(name, err)
		large, err := b.newTrial(w, growth*small.in.items)
		c.note(name, err)
		oneCore := run(small, 1, b.repeats)
		hopBefore, before, hopAfter := coreToCore(), run(small, 2, b.repeats), coreToCore()
		after := run(large, 2, b.repeats)
		speed := func(o outcome) float64 { return quotient(float64(small.in.items)/million, o.Elapsed.Seconds()) }
		millis := func(o outcome) float64 { return float64(o.Elapsed) / float64(time.Millisecond) }
		c.add(compared{name: name + ": input, ms", yardstick: millis(before), figure: millis(after), most: mostTime},
			compared{name: name + ": input, peak MB", yardstick: before.megabytes(), figure: after.megabytes(), most: mostMemory},
			compared{name: name + ": cores, million a second", yardstick: speed(oneCore), figure: speed(before), least: leastSpeedUp},
			compared{name: name + ": core to core, ns", yardstick: hopBefore, figure: hopAfter})
	}
	return c
}

// coreToCore returns the nanoseconds in which one core sees another's write, or 0 with one core. A host may move a
// virtual machine's cores at any time, and items cross far more slowly between cores that share no cache.
func coreToCore() float64 {
	const duration = 50 * time.Millisecond
	if runtime.GOMAXPROCS(0) < 2 {
		return 0
	}
	var turn atomic.Int64
	var over atomic.Bool
	var players sync.WaitGroup
	for side := range int64(2) {
		players.Go(func() {
			for !over.Load() {
				if turn.Load()%2 == side {
					turn.Add(1)
				}
			}
		})
	}
	time.Sleep(duration) // for the system to give each player a core
	first, begin := turn.Load(), time.Now()
	time.Sleep(duration)
	turns, took := turn.Load()-first, time.Since(begin)
	over.Store(true)
	players.Wait()
	return quotient(float64(took), float64(turns))
}
