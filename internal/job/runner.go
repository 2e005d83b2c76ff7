package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A runner is the goroutine that lives a job's life: it serves requests, and runs one execution after another.
type runner struct {
	*front
	manager *Manager
	file    *recordFile
	logger  *slog.Logger
	venue   venue // nil if the job's definition is not known
	// damage is why the job is only a stand-in, and restoredBy the restore that brought it. Neither changes.
	damage     error
	restoredBy string
	// endRank orders the jobs that have ended and have no work left. Once it is set, the runner has returned.
	endRank atomic.Uint64

	status   string // the record's, unless that could not be written
	failures int    // in a row
	outages  int    // likewise; in a cluster they are not failures
	notUntil time.Time
	// started gets the outcome of the first execution's start, for the submitter. It is nil after that.
	started chan<- error
}

// run returns when the job has ended or been stopped, or ctx is done.
func (r *runner) run(ctx context.Context) {
	defer r.end()
	defer func() {
		if r.started != nil && r.manager.inCluster() && !isOver(r.status) {
			r.started <- ErrClosed // the submitter asks the next coordinator
			return
		}
		r.reportStart(nil)
	}()
	r.afterJob(ctx)
	var kept *request // a request for a snapshot that an execution has been started for
	for exists := true; exists && !isOver(r.status) && ctx.Err() == nil; {
		var due <-chan time.Time
		switch req, wait := r.next(), time.Until(r.notUntil); {
		case r.status == Running && wait <= 0 && (req == nil || req.Action == Snapshot && req != kept):
			kept, exists = req, r.runOnce(ctx)
			continue
		case req != nil:
			r.answer(r.serve(ctx, req))
			exists = req.Action != stop
			continue
		case r.status == Running:
			due = time.After(wait)
		}
		select {
		case <-r.bell:
		case <-due:
		case <-ctx.Done():
		}
	}
}

// runOnce runs an execution and acts on its outcome. It reports whether the job still exists.
func (r *runner) runOnce(ctx context.Context) (exists bool) {
	began := time.Now()
	completed, err := r.execute(ctx)
	if completed {
		err = r.finish(ctx, Completed)
	}
	switch {
	case ctx.Err() != nil:
		return true
	case isMismatch(err) && r.started != nil:
		r.reportStart(errors.Join(err, r.withdraw(ctx)))
		return false
	case err == nil || errors.Is(err, errInterrupted) || errors.Is(err, errEnded):
	case isOutage(err) && r.manager.inCluster():
		r.outages++
		r.retry(err, doubled(firstOutageDelay, r.outages, maxOutageDelay))
		return true
	default:
		if time.Since(began) > steadyAfter {
			r.failures = 0
		}
		r.failed(ctx, err)
	}
	r.reportStart(nil)
	return true
}

// withdraw removes a job that never started. Its blobs go before its record: see [Manager.checkOwners].
func (r *runner) withdraw(ctx context.Context) error {
	defer r.manager.forget(r)
	err := r.update(ctx, func(rec *record) { rec.Status, rec.Snapshot = Cancelled, nil })
	if err == nil {
		err = sweep(ctx, r.file.store, r.file.record.blobs(), &r.file.record)
	}
	if err != nil {
		return err
	}
	return r.file.remove(ctx)
}

func (r *runner) reportStart(err error) {
	if err == nil {
		r.show(func(*Info) { r.begun = true })
	}
	if r.started != nil {
		r.started <- err
		r.started = nil
	}
}

// serve acts on a request while no execution is running.
func (r *runner) serve(ctx context.Context, req *request) error {
	if r.damage != nil && req.Action != Cancel && req.Action != stop {
		return r.damage
	}
	switch req.Action {
	case Cancel:
		return r.cancel(ctx)
	case Suspend:
		return r.setStatus(ctx, Suspended, nil)
	case Restart:
		if r.status != Running {
			return fmt.Errorf("job %q is suspended; resume it", r.Name())
		}
		r.notUntil = time.Time{}
	case Resume:
		r.failures, r.notUntil = 0, time.Time{}
		return r.setStatus(ctx, Running, nil)
	case Snapshot:
		if r.status == Running && r.outages > 0 {
			return outage("job %q is waiting for the cluster", r.Name())
		}
		return fmt.Errorf("job %q is not executing", r.Name())
	case Export:
		return r.export(ctx, req.Command)
	case stop:
	}
	return nil
}

// update changes the job's record. If that shows that a write which seemed to fail has ended the job, it ends the runner too.
func (r *runner) update(ctx context.Context, change func(*record)) error {
	return r.manager.unlessDeposed(r.file.update(ctx, func(rec *record) error {
		if rec.ID == "" {
			return lostRecord(r.Name())
		}
		if rec.ID != r.id {
			return errors.New("another member has replaced the job")
		}
		if !rec.live() {
			r.retire(ctx)
			return errEnded
		}
		change(rec)
		return nil
	}))
}

// setStatus suspends or resumes the job, whether or not that can be recorded.
func (r *runner) setStatus(ctx context.Context, status string, cause error) error {
	err := r.update(ctx, func(rec *record) { rec.setStatus(status, cause) })
	if !errors.Is(err, errEnded) && ctx.Err() == nil {
		r.status = status
		r.show(func(info *Info) { info.Status, info.Cause = status, cause })
	}
	return err
}

// sweep deletes the job's blobs that its record does not name. Whatever it fails to delete, a later sweep will.
func (r *runner) sweep(ctx context.Context) {
	if r.file.known {
		_ = sweep(ctx, sparingStore{r.file.store, &r.manager.holds}, r.file.record.blobs(), &r.file.record)
	}
}

func (r *runner) identity() flow.Job {
	return flow.Job{Name: r.Name(), ID: r.id, Epoch: r.file.record.Epoch, Guarantee: r.spec.Guarantee}
}

// muster finds the members that can run the job.
func (r *runner) muster(ctx context.Context) (crew, error) {
	if r.venue == nil {
		return nil, &state.MismatchError{Err: r.undefined()}
	}
	crew, err := r.venue(ctx, r.spec, r.file.record.Build)
	if err == nil {
		r.showLeftOut(crew.describe().leftOut)
	}
	return crew, err
}

func (r *runner) undefined() error {
	if r.damage != nil {
		return r.damage
	}
	return fmt.Errorf("its definition %q is not in Config.Jobs, and it has not been submitted again", r.spec.Definition)
}

func (r *runner) showLeftOut(leftOut map[string]string) {
	r.show(func(info *Info) {
		for id, why := range leftOut {
			if info.LeftOut[id] != why {
				r.logger.Warn("a member is left out of the job", "why", why)
			}
		}
		info.LeftOut = maps.Clone(leftOut)
	})
}

// start raises the job's epoch, and starts an execution from its last snapshot.
func (r *runner) start(ctx context.Context, crew crew, settling bool) (a assignment, parts *team, err error) {
	if err := r.update(ctx, func(rec *record) { rec.Epoch++ }); err != nil {
		return a, nil, err
	}
	rec := r.file.record
	r.show(func(info *Info) { info.Epoch, info.Counts, info.Snapshots = rec.Epoch, rec.Counts, rec.Snapshots })
	r.sweep(ctx)
	a = assignment{Job: r.identity(), Snapshot: rec.Snapshot, Settling: settling}
	a.FixesStart = a.keepsState() && !rec.covers(crew.describe())
	workers, err := crew.enlist(ctx, a)
	if err != nil {
		return a, nil, err
	}
	return a, startTeam(ctx, workers), nil
}
