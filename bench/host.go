package main

import (
	"context"
	"time"

	"github.com/ramjet/ramjet"
)

// waitLimit ends a job or a child that never gets anywhere.
const waitLimit = 5 * time.Minute

// A host runs a trial's jobs on Ramjet, one at a time. What it needs is set up beforehand and is not timed, as for the peers.
type host interface {
	runJob(context.Context) (outcome, error)
	Close() error
}

// A hostStarter starts the host of a trial. Files go under scratch.
type hostStarter func(ctx context.Context, t trial, scratch string) (host, error)

// A bareHost runs pipelines that need no member.
type bareHost struct{ trial }

func withoutMember(_ context.Context, t trial, _ string) (host, error) { return bareHost{t}, nil }

func (h bareHost) runJob(ctx context.Context) (outcome, error) {
	return h.timePipeline(ctx, ramjet.NewPipeline())
}

func (bareHost) Close() error { return nil }

// timePipeline builds the workload in p, and runs it to its end.
func (t trial) timePipeline(ctx context.Context, p *ramjet.Pipeline) (outcome, error) {
	var out results
	begin := time.Now()
	t.workload.pipeline(p, t.in, &out)
	err := p.Run(ctx)
	return outcome{Elapsed: time.Since(begin), Tally: out.tally()}, err
}
