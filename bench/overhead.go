package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"log/slog"
	"time"

	"github.com/ramjet/ramjet"
)

// measureMetrics runs the workloads whose batches are the quickest, where metrics weigh most, with and without them.
// The two alternate over many short jobs, and the figures are those of the pair with the median ratio.
func (b *benchmark) measureMetrics(ctx context.Context) report {
	const pairsPerRepeat, shortening = 50, 30
	c := &comparison{title: "metrics: ms a job, with metrics read at its start and every 100 ms", yardstick: "without", figure: "with"}
	for _, name := range []string{"stateless", "hash-join", "tumbling", "hot-items"} {
		log.Printf("%-12s %s", "metrics", name)
		w := workloadNamed(name)
		t, err := b.newTrial(w, b.scaled(w.items/shortening))
		pairs := make([]compared, pairsPerRepeat*b.repeats)
		for i := 0; i < len(pairs) && err == nil; i++ {
			millis := [2]float64{}
			for _, metered := range []int{i % 2, 1 - i%2} {
				elapsed, failure := t.timeObserved(ctx, metered == 1)
				millis[metered], err = elapsed.Seconds()*1000, cmp.Or(err, failure)
			}
			pairs[i] = compared{name: name, yardstick: millis[0], figure: millis[1], most: 1.02}
		}
		if c.note(name, err); err == nil {
			c.add(medianBy(pairs, compared.ratio))
		}
	}
	return c
}

func (t trial) timeObserved(ctx context.Context, metered bool) (elapsed time.Duration, err error) {
	cfg := ramjet.Config{Logger: slog.New(slog.DiscardHandler)}
	if !metered {
		cfg.Options = []ramjet.Option{ramjet.WithoutMetrics()}
	}
	member, err := ramjet.Start(ctx, cfg)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, member.Close()) }()
	var out results
	begin := time.Now()
	job, err := member.Submit(ctx, ramjet.Define(t.workload.name, func(p *ramjet.Pipeline, _ struct{}) error {
		t.workload.pipeline(p, t.in, &out)
		return nil
	}), struct{}{}, ramjet.JobConfig{Retries: -1})
	if err != nil {
		return 0, err
	}
	if metered {
		running, stop := context.WithCancel(ctx)
		defer stop()
		go func() {
			for tick := time.Tick(100 * time.Millisecond); running.Err() == nil; <-tick {
				_, _ = job.Metrics(running) // fails only once running is done
			}
		}()
	}
	err = job.Wait(ctx)
	return time.Since(begin), cmp.Or(err, out.tally().Check(t.want))
}
