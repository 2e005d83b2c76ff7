package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/ramjet/ramjet/bench/internal/checksum"
)

// A throughput is one workload's speed on each engine, in million items
// a second. It is 0 for an engine that did not run or that failed.
type throughput struct {
	workload                 workload
	loop, jet, flink, ramjet float64
	// tooShort says that Ramjet's results were right, but that at a reduced scale its jobs were too short to count.
	tooShort bool
	err      error
}

// ratio is Ramjet's speed over the faster peer's, or 0 unless those of all the workload's engines are known.
func (t throughput) ratio() float64 {
	if t.jet == 0 || t.flink == 0 && !t.workload.jetOnly || t.tooShort {
		return 0
	}
	return t.ramjet / max(t.jet, t.flink)
}

// verdict returns why the workload failed, or nil.
func (t throughput) verdict() error {
	if ratio := t.ratio(); ratio > 0 && ratio < t.workload.target {
		return errors.Join(t.err, fmt.Errorf("%.3f times the faster peer, below the target of %v", ratio, t.workload.target))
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
			row.err = errors.Join(row.err, prefix(engine, err))
			return 0
		}
		return float64(items) / million / elapsed.Seconds()
	}

	t, err := b.newTrial(w, b.scaled(w.items))
	row.loop = record("loop", t.in.items, t.loopTime, err)
	if err != nil {
		return row
	}
	if w.jetOnly {
		row.loop = 0
	}
	best, err := b.timeRamjet(ctx, t)
	row.ramjet = record("Ramjet", t.in.items, best.Elapsed, err)
	if row.tooShort = best.tooShort != nil; b.scale >= 1 {
		row.err = errors.Join(row.err, prefix("Ramjet", best.tooShort))
	}
	if !b.peers {
		return row
	}
	elapsed, err := b.timePeer(ctx, jet, t)
	row.jet = record("Jet", t.in.items, elapsed, err)
	if w.jetOnly {
		return row
	}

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
	out, _, err := runProcess[outcome](b.peerCommand(ctx, p, throughputFlags, t.workload.name, t.in, b.repeats), t.want)
	return out.Elapsed, err
}

// timeRamjet returns Ramjet's fastest job, and fails unless every job gives the model's results.
func (b *benchmark) timeRamjet(ctx context.Context, t trial) (fastest outcome, err error) {
	start := t.workload.host
	if start == nil {
		start = withoutMember
	}
	h, err := start(ctx, t, b.scratch)
	if err != nil {
		return outcome{}, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()

	if b.cpuProfile != "" {
		var stop func() error
		if stop, err = startProfile(b.profilePath(t.workload)); err != nil {
			return outcome{}, err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	fastest.Elapsed = math.MaxInt64
	for range b.repeats {
		runtime.GC()
		cpuBefore := cpuTime()
		out, err := h.runJob(ctx)
		out.CPU = cpuTime() - cpuBefore
		if err = cmp.Or(err, out.Check(t.want)); err != nil {
			return outcome{}, err
		}
		if out.Elapsed < fastest.Elapsed {
			fastest = out
		}
	}
	return fastest, nil
}

// profilePath gives each workload a file of its own, since a profile cannot pause while the loop runs.
func (b *benchmark) profilePath(w workload) string {
	if len(b.workloads) == 1 && w.name == b.workloads[0].name {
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
