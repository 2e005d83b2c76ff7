package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/store/jetstream"
)

const durableJobName = "bench"

// A durableMember keeps its state on disk, and knows one exactly-once job.
type durableMember struct {
	*ramjet.Member
	definition *ramjet.JobDefinition[struct{}]
}

func startDurableMember(ctx context.Context, store jetstream.Embedded, build func(*ramjet.Pipeline)) (durableMember, error) {
	definition := ramjet.Define(durableJobName, func(p *ramjet.Pipeline, _ struct{}) error {
		build(p)
		return nil
	})
	member, err := ramjet.Start(ctx, ramjet.Config{
		Store:  store,
		Jobs:   []ramjet.Definition{definition},
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	return durableMember{member, definition}, err
}

// submit allows no retries, as they would hide a failure in the time.
func (m durableMember) submit(ctx context.Context) (*ramjet.Job, error) {
	return m.Submit(ctx, m.definition, struct{}{}, ramjet.JobConfig{Name: durableJobName, SnapshotInterval: time.Second, Retries: -1})
}

// A durableHost submits a workload as an exactly-once job.
type durableHost struct {
	durableMember
	out *results // of this member's sinks
}

func startDurableHost(ctx context.Context, store jetstream.Embedded, pipeline pipelineBuilder, in input) (durableHost, error) {
	out := new(results)
	member, err := startDurableMember(ctx, store, func(p *ramjet.Pipeline) { pipeline(p, in, out) })
	return durableHost{member, out}, err
}

func onDurableMember(ctx context.Context, t trial, scratch string) (host, error) {
	dir, err := os.MkdirTemp(scratch, "member-")
	if err != nil {
		return nil, err
	}
	return startDurableHost(ctx, jetstream.Embedded{Dir: dir}, t.workload.pipeline, t.in)
}

func (h durableHost) runJob(ctx context.Context) (outcome, error) {
	begin := time.Now()
	job, err := h.submit(ctx)
	if err != nil {
		return outcome{}, err
	}
	if err := job.Wait(ctx); err != nil {
		return outcome{}, err
	}
	elapsed := time.Since(begin)
	info, err := job.Info(ctx)
	return outcome{Elapsed: elapsed, Tally: h.out.take().Tally, tooShort: checkSnapshots(info.Snapshots)}, err
}

// checkSnapshots fails if a job that committed so many snapshots was too short to show what they cost.
func checkSnapshots(committed int64) error {
	const firstAndFinal, leastPeriodic = 2, 2
	if periodic := committed - firstAndFinal; periodic < leastPeriodic {
		return fmt.Errorf("%d periodic snapshots committed, and a run needs %d to count: raise -scale", periodic, leastPeriodic)
	}
	return nil
}
