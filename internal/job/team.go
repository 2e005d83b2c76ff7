package job

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

// A step is something that all the parts of an execution do before any does the next.
type step uint8

const (
	// These may be ordered at any time.
	runStep     step = iota // lasts as long as the part, which ends if it is given up
	haltStep                // ends it without completing
	releaseStep             // ends it after the final commit
	inspectStep
	measureStep
	sampleStep
	drainStep // waits until all processors have completed

	// These come one at a time.
	startStep // waits until processors have been restored and started, and makes the first cut
	proceedStep
	unblockStep // waits until a barrier would get through
	cutStep
	commitSinksStep
	commitSourcesStep
)

type order struct {
	Step step
	// Blobs starts the names of a cut's blobs. Without it, the cut is not stored.
	Blobs       string `json:",omitempty"`
	Halts       bool   `json:",omitempty"`
	Acknowledge bool   `json:",omitempty"`
	Edge        int    `json:",omitempty"` // to sample
}

// A report is the answer to an order, from one part or from all together. Each step fills in what it knows.
type report struct {
	// Incomplete says that some processors have not completed.
	Incomplete bool
	Counts     flow.Counts
	Watermark  int64
	Weaker     map[string]flow.Guarantee
	// Blocked says that no barrier would get through, and Obstacle why no snapshot may be committed.
	Blocked  bool
	Obstacle carried

	// Draft has the cut's blobs, unless they could not be stored.
	Draft    *snapshotRef
	Unstored carried
	Bytes    int
	Pause    time.Duration

	Metrics *metrics.Job     `json:",omitempty"`
	Samples []metrics.Sample `json:",omitempty"`
}

func (r *report) canSnapshot() bool { return !r.Blocked && r.Obstacle.err == nil }

// add takes in the next member's report.
func (r *report) add(next *report) {
	if r.Watermark == flow.NoWatermark || next.Watermark != flow.NoWatermark && next.Watermark < r.Watermark {
		r.Watermark = next.Watermark
	}
	if next.Weaker != nil {
		maps.Copy(next.Weaker, r.Weaker)
	}
	r.Incomplete, r.Blocked, r.Weaker = r.Incomplete || next.Incomplete, r.Blocked || next.Blocked, next.Weaker
	r.Obstacle, r.Unstored = carried{cmp.Or(r.Obstacle.err, next.Obstacle.err)}, carried{rootCause(r.Unstored.err, next.Unstored.err)}
	r.Counts, r.Bytes, r.Pause, r.Draft = r.Counts.Plus(next.Counts), r.Bytes+next.Bytes, max(r.Pause, next.Pause), r.Draft.with(next.Draft)
	r.Metrics, r.Samples = exec.AddMetrics(r.Metrics, next.Metrics), exec.AddSamples(r.Samples, next.Samples)
}

// A worker passes an order to one part.
type worker func(context.Context, order) (report, error)

// A team is the parts of an execution, from their start until end has returned.
type team struct {
	workers []worker
	// ctx is done when any part has ended, or the execution is interrupted.
	ctx      context.Context
	abandon  []context.CancelFunc // each gives up a part
	stop     context.CancelFunc
	watchers sync.WaitGroup

	outcome report
	failure error
}

func startTeam(ctx context.Context, workers []worker) *team {
	t := &team{workers: workers}
	t.ctx, t.stop = context.WithCancel(ctx)
	lifelines := make([]context.Context, len(workers))
	for i := range workers {
		lifeline, abandon := context.WithCancel(context.WithoutCancel(ctx)) // a part is halted by an order, so that it can report
		lifelines[i], t.abandon = lifeline, append(t.abandon, abandon)
	}
	t.watchers.Go(func() {
		t.outcome, t.failure = t.each(func(i int, w worker) (report, error) {
			defer t.stop()
			defer t.abandon[i]()
			return w(lifelines[i], order{Step: runStep})
		})
	})
	return t
}

// each calls all the workers at once, and combines their answers.
func (t *team) each(call func(int, worker) (report, error)) (report, error) {
	reports, errs := make([]report, len(t.workers)), make([]error, len(t.workers))
	var calls sync.WaitGroup
	for i := 1; i < len(t.workers); i++ {
		calls.Go(func() { reports[i], errs[i] = call(i, t.workers[i]) })
	}
	reports[0], errs[0] = call(0, t.workers[0])
	calls.Wait()
	for i := 1; i < len(reports); i++ {
		reports[0].add(&reports[i])
	}
	return reports[0], rootCause(errs...)
}

func (t *team) ask(ctx context.Context, o order) (report, error) {
	return t.each(func(_ int, w worker) (report, error) { return w(ctx, o) })
}

// order has all the parts take a step. If one cannot, the execution stops. It returns
// [exec.ErrStopped] if that has happened for another reason, which end then gives.
func (t *team) order(o order) (report, error) {
	return t.each(func(_ int, w worker) (report, error) {
		r, err := w(t.ctx, o)
		switch {
		case t.ctx.Err() != nil && (err != nil || r.Unstored.err != nil) || errors.Is(err, exec.ErrStopped):
			return r, exec.ErrStopped
		case err != nil:
			t.stop() // the others may be waiting for that one
		}
		return r, err
	})
}

// watch returns a channel that is closed if wait returns true. Its context ends with the execution.
func (t *team) watch(wait func(context.Context) bool) <-chan struct{} {
	happened := make(chan struct{})
	t.watchers.Go(func() {
		if wait(t.ctx) {
			close(happened)
		}
	})
	return happened
}

// giveUp ends the parts without waiting for their reports.
func (t *team) giveUp() {
	for _, abandon := range t.abandon {
		abandon()
	}
}

// end releases or halts the parts, and waits until they have ended. It returns their last report, and why they failed.
func (t *team) end(how step) (report, error) {
	_, _ = t.each(func(i int, w worker) (report, error) {
		if _, err := w(context.WithoutCancel(t.ctx), order{Step: how}); err != nil {
			t.abandon[i]()
		}
		return report{}, nil
	})
	t.watchers.Wait()
	return t.outcome, t.failure
}
