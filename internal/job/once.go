package job

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
)

// RunOnce runs a layout with no snapshots, until it ends or ctx does. Sinks commit at the interval
// while no bounded source is running, and at the end, so a batch's output appears whole or not at all.
func RunOnce(ctx context.Context, layout *exec.Layout, interval time.Duration) error {
	job := flow.Job{Name: "run", ID: NewID(), Epoch: 1}
	x := layout.Start(ctx, exec.Options{Job: job})
	if _, err := x.Started(); err == nil {
		x.Proceed()
		commitUntilDrained(x, interval, !holdsResults(layout))
	}
	err := x.Wait()
	if x.Unsettled() {
		job.Epoch++
		err = errors.Join(err, abortSinks(ctx, layout, job))
	}
	if (err == nil || ctx.Err() != nil) && layout.HasAfterJob() {
		err = errors.Join(err, afterJob(ctx, layout, exec.Options{Job: job}))
	}
	return err
}

func afterJob(ctx context.Context, layout *exec.Layout, options exec.Options) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	return layout.AfterJob(ctx, options)
}

func commitUntilDrained(x *exec.Execution, interval time.Duration, acknowledges bool) {
	defer x.Release()
	for x.Commits() {
		select {
		case <-x.Stopped():
			return
		case <-x.Drained():
		case <-time.After(interval):
			if !x.CanCut() || x.BoundedSource(false) != nil {
				continue
			}
		}
		cut, err := x.Cut(exec.CutOptions{})
		if err != nil || x.Commit(cut, acknowledges || cut.Final) != nil || cut.Final {
			return
		}
	}
}

// holdsResults reports whether results can wait in state. Unless that is stored
// durably, sources must then not acknowledge their input before the end.
func holdsResults(layout *exec.Layout) bool {
	return slices.ContainsFunc(layout.Vertices(), func(v *flow.Vertex) bool { return v.Holds })
}

// settleTimeout bounds the clean-up after a job has been cancelled.
const settleTimeout = 10 * time.Second

// abortSinks starts only the transactional sinks of a run that has failed. As they start they abort its transactions.
func abortSinks(ctx context.Context, layout *exec.Layout, job flow.Job) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	x := layout.Start(ctx, exec.Options{Job: job, Settling: true})
	if _, err := x.Started(); err == nil {
		x.Cancel(errHalted)
	}
	return unlessHalted(x.Wait())
}

// errHalted ends an execution that has done what it was for.
var errHalted = errors.New("halted")

func unlessHalted(err error) error {
	if err == errHalted { //nolint:errorlint // with others joined to it, a clean-up has failed
		return nil
	}
	return err
}
