package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"path"
	"path/filepath"
	"time"
)

// The start workload runs a tiny job as a whole process, from exec to exit.
const (
	startWorkload = "start"
	startPackage  = "github.com/ramjet/ramjet/bench/start"
	startRuns     = 7
)

var (
	startInput  = input{items: 100, keys: 1}
	startTarget = footprint{millis: 20, megabytes: 20}
)

// A footprint is a process's wall time and peak resident memory. Each is 0 if it was not measured.
type footprint struct{ millis, megabytes float64 }

// A startup is each engine's median footprint.
type startup struct {
	jet, flink, ramjet footprint
	err                error
}

func (s startup) verdict() error {
	if s.ramjet.millis > startTarget.millis || s.ramjet.megabytes > startTarget.megabytes {
		return errors.Join(s.err, fmt.Errorf("%.1f ms and %.1f MB, over the target of %v ms and %v MB",
			s.ramjet.millis, s.ramjet.megabytes, startTarget.millis, startTarget.megabytes))
	}
	return s.err
}

func (b *benchmark) measureStart(ctx context.Context) report {
	var row startup
	measure := func(engine string, command func() *exec.Cmd) footprint {
		log.Printf("%-12s %-6s %d processes", startWorkload, engine, startRuns)
		f, err := medianFootprint(command)
		row.err = errors.Join(row.err, prefix(engine, err))
		return f
	}

	program, err := buildProgram(ctx, b.scratch, startPackage)
	if err != nil {
		return startup{err: err}
	}
	row.ramjet = measure("Ramjet", func() *exec.Cmd { return exec.CommandContext(ctx, program) })
	if b.peers {
		// The peers get the JVM's default heap here, as a large one would add to their footprint.
		row.jet = measure("Jet", func() *exec.Cmd { return b.peerCommand(ctx, jet, nil, startWorkload, startInput, 1) })
		row.flink = measure("Flink", func() *exec.Cmd { return b.peerCommand(ctx, flink, nil, startWorkload, startInput, 1) })
	}
	return row
}

// buildProgram compiles a package into dir and returns its path.
func buildProgram(ctx context.Context, dir, pkg string) (string, error) {
	program := filepath.Join(dir, path.Base(pkg)+".exe") // Windows needs the extension, and other systems do not mind it.
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", program, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build %s: %w\n%s", pkg, err, output)
	}
	return program, nil
}

func medianFootprint(command func() *exec.Cmd) (footprint, error) {
	var lifetimes []time.Duration
	var peaksKiB []int64
	for range startRuns {
		out, lifetime, err := runProcess[outcome](command(), startModel(startInput))
		if err != nil {
			return footprint{}, err
		}
		lifetimes = append(lifetimes, lifetime)
		peaksKiB = append(peaksKiB, out.PeakKiB)
	}
	return footprint{
		millis:    median(lifetimes).Seconds() * 1000,
		megabytes: float64(median(peaksKiB)) * 1024 / million,
	}, nil
}
