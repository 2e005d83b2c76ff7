package job

import (
	"context"
	"errors"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
)

// An attempt is one execution of a job, with its snapshots.
//
// A snapshot takes four steps: a cut; each member's blobs; one compare-and-set of the job's record, which
// commits it; and the sinks' commits. After a crash, the sinks repeat that last step as they start.
type attempt struct {
	*runner
	assignment
	crew  crew
	parts *team
	base  flow.Counts // as of the snapshot that it started from

	acknowledges   bool
	cuts, unstored int       // unstored counts the cuts since the last that could be stored
	cutAt          time.Time // when the last cut began
}

// mostUnstored is how many snapshots in a row may fail to be stored before the execution fails.
const mostUnstored = 3

// execute runs the job until it completes, fails or is asked to halt.
func (r *runner) execute(parent context.Context) (completed bool, err error) {
	ctx, interrupt := r.interruptible(parent)
	defer interrupt(nil)
	defer func() {
		if errors.Is(context.Cause(ctx), errInterrupted) && !completed {
			err = errors.Join(errInterrupted, err)
		}
	}()
	a, err := r.begin(ctx)
	if err != nil {
		return false, err
	}
	r.show(func(*Info) { r.team = a.parts })
	how, cause := releaseStep, a.run(ctx)
	if cause != nil {
		how = haltStep
	} else { // processors may still be slow to close
		defer context.AfterFunc(ctx, a.parts.giveUp)()
	}
	last, err := a.parts.end(how)
	r.show(func(info *Info) {
		r.team, info.Counts = nil, info.Counts.Plus(last.Counts)
		r.keepReading(last.Metrics)
	})
	return err == nil && !last.Incomplete, whyEnded(cause, err)
}

// whyEnded joins the reason for which parts were halted with their own failure.
func whyEnded(cause, failure error) error {
	switch {
	case cause == nil || errors.Is(cause, exec.ErrStopped):
		return failure
	case errors.Is(cause, errHalted) && isOutage(failure): // the first part to halt breaks the others' connections
		return nil
	case errors.Is(cause, errHalted):
		return failure
	case failure == nil || isOutage(failure):
		return cause
	}
	return errors.Join(cause, failure)
}

func (r *runner) begin(ctx context.Context) (*attempt, error) {
	crew, err := r.muster(ctx)
	if err != nil {
		return nil, err
	}
	a := &attempt{runner: r, crew: crew}
	if a.assignment, a.parts, err = r.start(ctx, crew, false); err != nil {
		return nil, err
	}
	a.base, a.acknowledges = r.file.record.Counts, a.keepsState() && r.file.store.Durable() || !crew.describe().HoldsResults
	return a, nil
}

// run returns nil once the final snapshot has been committed.
func (a *attempt) run(ctx context.Context) error {
	err := a.open(ctx)
	drained := a.parts.watch(func(context.Context) bool {
		_, err := a.parts.order(order{Step: drainStep})
		return err == nil
	})
	leaver := a.parts.watch(a.crew.awaitLeaver)
	joiner := a.parts.watch(func(ctx context.Context) bool { return a.crew.awaitJoiner(ctx, a.showLeftOut) })
	periodic := time.NewTimer(a.spec.SnapshotInterval)
	defer periodic.Stop()
	for final, outgrown := false, false; !final && err == nil; {
		if req := a.next(); req != nil {
			final, err = a.serveRunning(ctx, req)
			continue
		}
		select {
		case <-a.bell:
		case <-a.parts.ctx.Done():
			return exec.ErrStopped
		case <-drained:
			final, err = a.snapshot(ctx, false)
		case <-leaver:
			a.logger.Info("the job moves, as a member is leaving")
			final, err = a.halt(ctx)
		case <-joiner:
			if joiner, outgrown = nil, a.keepsState(); outgrown { // without snapshots, it would begin afresh
				periodic.Reset(0)
			}
		case <-periodic.C:
			final, err = a.onTime(ctx, outgrown)
			periodic.Reset(a.spec.SnapshotInterval)
		}
		if _, unstored := errors.AsType[*unstoredError](err); unstored && a.unstored < mostUnstored {
			a.logger.Warn("a snapshot has failed", "error", err)
			err = nil
		}
	}
	return err
}

// open takes the execution to where input moves.
func (a *attempt) open(ctx context.Context) error {
	start, cast := order{Step: startStep}, a.crew.describe()
	if a.FixesStart {
		start.Blobs = a.nextCut()
	}
	first, err := a.parts.order(start)
	if err == nil && start.Blobs != "" {
		err = a.keep(ctx, &first)
	}
	if err == nil && a.file.record.Build != cast.build {
		err = a.update(ctx, func(rec *record) { rec.Build = cast.build })
	}
	if err == nil {
		_, err = a.parts.order(order{Step: proceedStep})
	}
	if err != nil {
		return err
	}
	a.outages = 0
	a.show(func(info *Info) { info.Cause, info.Weaker, info.Members = nil, first.Weaker, cast.members })
	if a.reportStart(nil); a.keepsState() { // after a restore, sources acknowledge again
		return a.settleCut(a.acknowledges)
	}
	return nil
}

// onTime takes the periodic snapshot, if one can be taken. It is the last if the job is to spread to another member.
func (a *attempt) onTime(ctx context.Context, outgrown bool) (final bool, err error) {
	now, err := a.parts.order(order{Step: inspectStep})
	switch {
	case err != nil || !now.canSnapshot():
		return false, err
	case outgrown:
		a.logger.Info("the job moves, as a member has joined")
		return a.halt(ctx)
	}
	return a.snapshot(ctx, false)
}

// halt takes a last snapshot, if one can be taken. It returns errHalted unless that was the final one.
func (a *attempt) halt(ctx context.Context) (final bool, err error) {
	now, err := a.parts.order(order{Step: inspectStep})
	if err == nil && now.canSnapshot() {
		final, err = a.snapshot(ctx, true)
	}
	if err != nil && !errors.Is(err, exec.ErrStopped) {
		a.logger.Warn("the last snapshot has failed, so the job will resume from the one before", "error", err)
	}
	if final {
		return true, nil
	}
	return false, errHalted
}

// serveRunning acts on a request. One that halts is left for the runner to finish.
func (a *attempt) serveRunning(ctx context.Context, req *request) (final bool, err error) {
	switch {
	case req.Action == Cancel:
		return false, errHalted
	case req.Action.halts():
		return a.halt(ctx)
	case req.Action == Resume:
		a.answer(nil)
		return false, nil
	}
	now, err := a.parts.order(order{Step: inspectStep})
	if now.Obstacle.err != nil {
		a.answer(now.Obstacle.err)
		return false, err
	}
	if err == nil && now.Blocked {
		_, err = a.parts.order(order{Step: unblockStep})
	}
	if err == nil {
		final, err = a.snapshot(ctx, false)
	}
	switch {
	case err == nil && req.Action == Export:
		a.answer(a.export(ctx, req.Command))
	case errors.Is(err, exec.ErrStopped) && a.manager.inCluster(): // the request is repeated, and meets the next execution
		a.answer(outage("%w", err))
	default:
		a.answer(err)
	}
	if _, unstored := errors.AsType[*unstoredError](err); unstored {
		err = nil
	}
	return final, err
}
