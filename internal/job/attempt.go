package job

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// An attempt is one execution of a job, with its snapshots.
//
// A snapshot takes four steps: a cut; its blobs; one compare-and-set of the job's record, which
// commits it; and the sinks' commits. After a crash, the sinks repeat that last step as they start.
type attempt struct {
	*runner
	x       *exec.Execution
	shape   string
	archive archive
	epoch   uint64
	base    flow.Counts // as of the snapshot that it started from

	keepsState, acknowledges bool
	cuts, unstored           int // unstored counts the cuts since the last that could be stored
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
	r.show(func(*Info) { r.execution = a.x })
	if err = a.run(ctx); err == nil {
		a.x.Release()
	} else if !errors.Is(err, exec.ErrStopped) {
		a.x.Cancel(err)
	}
	err = a.x.Wait()
	r.show(func(info *Info) { r.execution, info.Counts = nil, info.Counts.Plus(a.x.Counts()) })
	return err == nil, unlessHalted(err)
}

func (r *runner) begin(ctx context.Context) (*attempt, error) {
	layout, err := r.build(r.spec.Args)
	if err != nil {
		return nil, &state.MismatchError{Err: err}
	}
	job, snap, err := r.claim(ctx)
	if err != nil {
		return nil, err
	}
	keepsState := job.Guarantee != flow.NoGuarantee
	options := exec.Options{Job: job, KeepsState: keepsState, FirstCut: keepsState}
	if snap != nil {
		if options.Saved, err = snap.restore(layout); err != nil {
			return nil, err
		}
	}
	return &attempt{
		runner: r, x: layout.Start(ctx, options), shape: layout.Shape(), archive: archive{store: r.file.store},
		epoch: job.Epoch, base: r.file.record.Counts,
		keepsState: keepsState, acknowledges: keepsState && r.file.store.Durable() || !holdsResults(layout),
	}, nil
}

// run returns nil once the final snapshot has been committed.
func (a *attempt) run(ctx context.Context) error {
	first, err := a.x.Started()
	if err == nil && first != nil && a.file.record.Snapshot == nil { // it fixes where the sources start
		err = a.keep(ctx, first)
	}
	if err != nil {
		return err
	}
	a.x.Proceed()
	a.show(func(info *Info) { info.Cause, info.Weaker = nil, a.x.Weaker() })
	if a.reportStart(nil); first != nil { // after a restore, sources acknowledge again
		err = a.x.Commit(first, a.acknowledges)
	}

	periodic := time.NewTimer(a.spec.SnapshotInterval)
	defer periodic.Stop()
	for final := false; !final && err == nil; {
		if req := a.next(); req != nil {
			final, err = a.serveRunning(ctx, req)
			continue
		}
		select {
		case <-a.bell:
		case <-a.x.Stopped():
			return exec.ErrStopped
		case <-a.x.Drained():
			final, err = a.snapshot(ctx, false)
		case <-periodic.C:
			if a.x.CanCut() && a.obstacle() == nil {
				final, err = a.snapshot(ctx, false)
			}
			periodic.Reset(a.spec.SnapshotInterval)
		}
		if _, unstored := errors.AsType[*unstoredError](err); unstored && a.unstored < mostUnstored {
			a.logger.Warn("a snapshot has failed", "error", err)
			err = nil
		}
	}
	return err
}

// obstacle says why no snapshot may be committed now. A bounded source that cannot resume is read again
// from its start, which is right only if nothing that came of it has been kept.
func (a *attempt) obstacle() error {
	if source := a.x.BoundedSource(a.keepsState); source != nil {
		return source.Blame(errors.New("no snapshot can be taken while this source is running, as it cannot resume"))
	}
	return nil
}

// serveRunning acts on a request. One that halts is left for the runner to finish.
func (a *attempt) serveRunning(ctx context.Context, req *request) (final bool, err error) {
	switch {
	case req.action.halts():
		if req.action != Cancel && a.x.CanCut() && a.obstacle() == nil {
			if final, err = a.snapshot(ctx, true); err != nil && !errors.Is(err, exec.ErrStopped) {
				a.logger.Warn("the last snapshot has failed, so the job will resume from the one before", "error", err)
			}
		}
		if final {
			return true, nil
		}
		return false, errHalted
	case req.action == Resume:
		a.answer(nil)
		return false, nil
	}
	if refusal := a.obstacle(); refusal != nil {
		a.answer(refusal)
		return false, nil
	}
	if err = a.x.AwaitCanCut(); err == nil {
		final, err = a.snapshot(ctx, false)
	}
	if err == nil && req.action == Export {
		a.answer(a.export(ctx, req.name))
	} else {
		a.answer(err)
	}
	if _, unstored := errors.AsType[*unstoredError](err); unstored {
		err = nil
	}
	return final, err
}

// snapshot makes a cut and commits it. It reports whether that was the final one.
func (a *attempt) snapshot(ctx context.Context, halts bool) (final bool, err error) {
	cut, err := a.x.Cut(exec.CutOptions{Saves: a.keepsState, Halts: halts})
	if err == nil && a.keepsState {
		err = a.keep(ctx, cut)
	}
	if err == nil {
		err = a.x.Commit(cut, a.acknowledges || cut.Final)
		a.sweep(ctx)
	}
	return err == nil && cut.Final, err
}

// An unstoredError is the failure of a snapshot that has certainly not been committed. The
// execution can go on: what the sinks have prepared stays prepared, and is in the next one.
type unstoredError struct{ error }

func (e *unstoredError) Unwrap() error { return e.error }

// keep stores a cut as the job's snapshot.
func (a *attempt) keep(ctx context.Context, cut *exec.Cut) error {
	a.cuts++
	draft, err := a.archive.write(ctx, fmt.Sprintf("%s%d-%d", a.file.record.blobs(), a.epoch, a.cuts), a.shape, cut)
	if err != nil {
		a.unstored++
		a.sweep(ctx)
		return &unstoredError{err}
	}
	// If this fails, it may still have been applied. Only the next execution can find out.
	if err := a.update(ctx, func(rec *record) {
		rec.Snapshot, rec.Snapshots, rec.Counts = &draft.ref, rec.Snapshots+1, a.base.Plus(cut.Counts)
	}); err != nil {
		return err
	}
	a.unstored = 0
	a.archive.committed(draft)
	a.show(func(info *Info) {
		info.Snapshots, info.SnapshotBytes, info.SnapshotPause = a.file.record.Snapshots, int64(draft.bytes), cut.Pause
	})
	return nil
}
