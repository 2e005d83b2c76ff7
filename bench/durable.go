package main

import (
	"context"
	"errors"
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

func startDurableMember(ctx context.Context, dir string, build func(*ramjet.Pipeline)) (durableMember, error) {
	definition := ramjet.Define(durableJobName, func(p *ramjet.Pipeline, _ struct{}) error {
		build(p)
		return nil
	})
	member, err := ramjet.Start(ctx, ramjet.Config{
		Store:  jetstream.Embedded{Dir: dir},
		Jobs:   []ramjet.Definition{definition},
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	return durableMember{member, definition}, err
}

// submit allows no retries, as they would hide a failure in the time.
func (m durableMember) submit(ctx context.Context) (*ramjet.Job, error) {
	return m.Submit(ctx, m.definition, struct{}{}, ramjet.JobConfig{Name: durableJobName, SnapshotInterval: time.Second, Retries: -1})
}

// timeDurableJob times a job on a fresh member under scratch. The member's start is left out, as the peers' is.
func timeDurableJob(ctx context.Context, scratch string, build func(*ramjet.Pipeline), fullSize bool) (_ time.Duration, err error) {
	dir, err := os.MkdirTemp(scratch, "member-")
	if err != nil {
		return 0, err
	}
	member, err := startDurableMember(ctx, dir, build)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, member.Close()) }()

	begin := time.Now()
	job, err := member.submit(ctx)
	if err != nil {
		return 0, err
	}
	err = job.Wait(ctx)
	elapsed := time.Since(begin)
	if err != nil || !fullSize {
		return elapsed, err
	}
	info, err := job.Info(ctx)
	if err != nil {
		return 0, err
	}
	return elapsed, checkSnapshots(info.Snapshots)
}

// checkSnapshots fails if a job that committed so many snapshots was too short to show what they cost.
func checkSnapshots(committed int64) error {
	const firstAndFinal, leastPeriodic = 2, 2
	if periodic := committed - firstAndFinal; periodic < leastPeriodic {
		return fmt.Errorf("%d periodic snapshots committed, and a run needs %d to count: raise -scale", periodic, leastPeriodic)
	}
	return nil
}
