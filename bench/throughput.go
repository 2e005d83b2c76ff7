package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// A throughput is one workload's speed on each engine, in million items
// a second. It is 0 for an engine that did not run or that failed.
type throughput struct {
	workload                 workload
	loop, jet, flink, ramjet float64
	err                      error
}

// ratio is Ramjet's speed over the faster peer's, or 0 unless all three are known.
func (t throughput) ratio() float64 {
	if t.jet == 0 || t.flink == 0 {
		return 0
	}
	return t.ramjet / max(t.jet, t.flink)
}

// verdict returns why the workload failed, or nil.
func (t throughput) verdict() error {
	if ratio := t.ratio(); ratio > 0 && ratio < t.workload.target {
		return fmt.Errorf("%.3f times the faster peer, below the target of %v", ratio, t.workload.target)
	}
	return t.err
}

// A trial is a workload on one input, with what the model made of it.
type trial struct {
	workload workload
	in       input
	want     checksum.Tally
	loopTime time.Duration
}

func (b *benchmark) measureThroughput(ctx context.Context, w workload) throughput {
	row := throughput{workload: w}
	record := func(engine string, items int64, elapsed time.Duration, err error) float64 {
		if err != nil {
			log.Printf("%-12s %-6s failed", w.name, engine)
			row.err = errors.Join(row.err, prefix(engine, err))
			return 0
		}
		log.Printf("%-12s %-6s %d items in %.3f s", w.name, engine, items, elapsed.Seconds())
		return float64(items) / million / elapsed.Seconds()
	}

	t, err := b.newTrial(w, b.scaled(w.items))
	row.loop = record("loop", t.in.items, t.loopTime, err)
	if err != nil {
		return row
	}
	elapsed, err := b.timeRamjet(ctx, t)
	row.ramjet = record("Ramjet", t.in.items, elapsed, err)
	if !b.peers {
		return row
	}
	elapsed, err = b.timePeer(ctx, jet, t)
	row.jet = record("Jet", t.in.items, elapsed, err)

	if w.flinkDivisor > 0 {
		if t, err = b.newTrial(w, t.in.items/w.flinkDivisor); err != nil {
			row.flink = record("Flink", 0, 0, err)
			return row
		}
	}
	elapsed, err = b.timePeer(ctx, flink, t)
	row.flink = record("Flink", t.in.items, elapsed, err)
	return row
}

// newTrial runs the model once: it needs no warm-up, and no target depends on its speed.
func (b *benchmark) newTrial(w workload, items int64) (trial, error) {
	in, err := w.input(items, cmp.Or(b.keys, w.keys), b.seed)
	if err != nil {
		return trial{}, err
	}
	runtime.GC()
	begin := time.Now()
	want, err := w.model(in)
	return trial{workload: w, in: in, want: want, loopTime: time.Since(begin)}, err
}

// timePeer returns the time of the peer's fastest job.
func (b *benchmark) timePeer(ctx context.Context, p peer, t trial) (time.Duration, error) {
	out, err := runProcess(b.peerCommand(ctx, p, throughputFlags, t.workload.name, t.in, b.repeats), t.want)
	return out.FastestJob, err
}

// timeRamjet returns the time of Ramjet's fastest job.
func (b *benchmark) timeRamjet(ctx context.Context, t trial) (fastest time.Duration, err error) {
	if b.cpuProfile != "" {
		var stop func() error
		if stop, err = startProfile(b.profilePath(t.workload)); err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	fastest = math.MaxInt64
	for range b.repeats {
		runtime.GC()
		elapsed, err := t.runRamjet(ctx, b.scratch)
		if err != nil {
			return 0, err
		}
		fastest = min(fastest, elapsed)
	}
	return fastest, nil
}

// runRamjet times one job, and fails unless it gives the model's results. Files go under scratch.
func (t trial) runRamjet(ctx context.Context, scratch string) (elapsed time.Duration, err error) {
	var out results
	build := func(p *ramjet.Pipeline) { t.workload.pipeline(p, t.in, &out) }
	if t.workload.durable {
		elapsed, err = timeDurableJob(ctx, scratch, build, t.in.items >= t.workload.items)
	} else {
		elapsed, err = timePipeline(ctx, build)
	}
	if err != nil {
		return 0, err
	}
	return elapsed, out.tally().Check(t.want)
}

func timePipeline(ctx context.Context, build func(*ramjet.Pipeline)) (time.Duration, error) {
	begin := time.Now()
	p := ramjet.NewPipeline()
	build(p)
	err := p.Run(ctx)
	return time.Since(begin), err
}

// profilePath gives each workload a file of its own, since a profile cannot pause while the loop runs.
func (b *benchmark) profilePath(w workload) string {
	if len(b.workloads) == 1 {
		return b.cpuProfile
	}
	extension := filepath.Ext(b.cpuProfile)
	return strings.TrimSuffix(b.cpuProfile, extension) + "." + w.name + extension
}

func startProfile(path string) (stop func() error, err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, prefix("-cpuprofile", err)
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() error {
		pprof.StopCPUProfile()
		return file.Close()
	}, nil
}
