package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A runner is the goroutine that lives a job's life: it serves requests, and runs one execution after another.
type runner struct {
	*Job
	manager *Manager
	file    *recordFile
	spec    Spec
	id      string
	logger  *slog.Logger
	build   Build

	status   string // the record's, unless that could not be written
	failures int    // in a row
	notUntil time.Time
	// started gets the outcome of the first execution's start, for the submitter. It is nil after that.
	started chan<- error
}

// A Build makes a job's layout from its arguments.
type Build func(Args) (*exec.Layout, error)

const (
	// An execution that has run for longer than steadyAfter counts as a recovery.
	steadyAfter   = time.Minute
	maxRetryDelay = time.Minute
)

func (r *runner) run(ctx context.Context) {
	defer r.end()
	defer r.reportStart(nil)
	r.afterJob(ctx)
	var kept *request // a request for a snapshot that an execution has been started for
	for exists := true; exists && (r.status == Running || r.status == Suspended); {
		due := r.status == Running && !time.Now().Before(r.notUntil)
		switch req := r.next(); {
		case due && (req == nil || req.action == Snapshot && req != kept):
			kept, exists = req, r.runOnce(ctx)
		case req != nil:
			r.answer(r.serve(ctx, req))
			exists = req.action != stop
		case r.status == Running:
			select {
			case <-r.bell:
			case <-time.After(time.Until(r.notUntil)):
			}
		default:
			<-r.bell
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
	_, hopeless := errors.AsType[*state.MismatchError](err)
	if hopeless && r.started != nil {
		r.reportStart(errors.Join(err, r.withdraw(ctx)))
		return false
	}
	if err != nil && !errors.Is(err, errInterrupted) && !errors.Is(err, errEnded) {
		if time.Since(began) > steadyAfter {
			r.failures = 0
		}
		r.failed(ctx, err, hopeless)
	}
	r.reportStart(nil)
	return true
}

// withdraw removes a job that never started. Its blobs go first: see [Manager.checkOwners].
func (r *runner) withdraw(ctx context.Context) error {
	if err := sweep(ctx, r.file.store, r.file.record.blobs(), nil); err != nil {
		return err
	}
	return r.file.remove(ctx)
}

func (r *runner) reportStart(err error) {
	if r.started != nil {
		r.started <- err
		r.started = nil
	}
}

func (r *runner) failed(ctx context.Context, cause error, hopeless bool) {
	if r.failures++; hopeless || r.failures > r.spec.Retries {
		r.logger.Error("the job has failed, and is suspended", "cause", cause)
		if err := r.setStatus(ctx, Suspended, cause); err != nil {
			r.logger.Error("the suspension could not be recorded", "error", err)
		}
		return
	}
	delay := r.spec.RetryDelay
	for n := 1; n < r.failures && delay < maxRetryDelay; n++ {
		delay = min(2*delay, maxRetryDelay)
	}
	r.logger.Warn("the job has failed, and will be retried", "cause", cause, "in", delay)
	r.notUntil = time.Now().Add(delay)
	r.show(func(info *Info) { info.Cause = cause })
}

// serve acts on a request while no execution is running.
func (r *runner) serve(ctx context.Context, req *request) error {
	switch req.action {
	case Cancel:
		return r.cancel(ctx)
	case Suspend:
		return r.setStatus(ctx, Suspended, nil)
	case Restart:
		if r.status != Running {
			return fmt.Errorf("job %q is suspended; resume it", r.Name)
		}
		r.notUntil = time.Time{}
	case Resume:
		r.failures, r.notUntil = 0, time.Time{}
		return r.setStatus(ctx, Running, nil)
	case Snapshot:
		return fmt.Errorf("job %q is not executing", r.Name)
	case Export:
		return r.export(ctx, req.name)
	case stop:
	}
	return nil
}

var errEnded = errors.New("the job has ended")

// update changes the job's record. If that shows that a write which seemed to fail has ended the job, it ends the runner too.
func (r *runner) update(ctx context.Context, change func(*record)) error {
	return r.file.update(ctx, func(rec *record) error {
		if rec.ID != r.id {
			return errors.New("another member has replaced the job")
		}
		if !rec.live() {
			r.retire(ctx)
			return errEnded
		}
		change(rec)
		return nil
	})
}

// retire takes on the status of a record that is no longer live, and deletes the job's snapshot.
func (r *runner) retire(ctx context.Context) {
	r.sweep(ctx)
	r.afterJob(ctx)
	r.status = r.file.record.Status
	r.show(func(info *Info) { info.Status, info.Cause = r.status, nil })
}

// afterJob has the stages of a job that has ended do what is left, unless that is known to be done.
func (r *runner) afterJob(ctx context.Context) {
	if !r.file.record.Ending || r.build == nil {
		return
	}
	layout, err := r.build(r.spec.Args)
	if err == nil {
		job := flow.Job{Name: r.Name, ID: r.id, Epoch: r.file.record.Epoch, Guarantee: r.spec.Guarantee}
		err = afterJob(ctx, layout, exec.Options{Job: job, KeepsState: job.Guarantee != flow.NoGuarantee})
	}
	if err != nil {
		r.logger.Error("the work after the job's end has failed", "error", err)
	}
	_ = r.file.update(ctx, func(rec *record) error { // or it is done again when a member next starts
		rec.Ending = false
		return nil
	})
}

// setStatus suspends or resumes the job, whether or not that can be recorded.
func (r *runner) setStatus(ctx context.Context, status string, cause error) error {
	err := r.update(ctx, func(rec *record) {
		if rec.Status, rec.Cause = status, ""; cause != nil {
			rec.Cause = cause.Error()
		}
	})
	if !errors.Is(err, errEnded) {
		r.status = status
		r.show(func(info *Info) { info.Status, info.Cause = status, cause })
	}
	return err
}

// cancel ends the job. Its sinks must first commit what its last snapshot holds, or that would be lost.
func (r *runner) cancel(ctx context.Context) error {
	if err := r.settle(ctx); err != nil {
		err = fmt.Errorf("job %q is suspended and not cancelled, as its sinks could not settle their transactions: %w", r.Name, err)
		return errors.Join(err, r.setStatus(ctx, Suspended, err))
	}
	return r.finish(ctx, Cancelled)
}

func (r *runner) settle(ctx context.Context) error {
	layout, err := r.build(r.spec.Args)
	if err != nil { // a job that this program cannot build must still be able to end
		r.logger.Warn("the job cannot be built, so transactions that a crash left prepared stay so", "cause", err)
		return nil
	}
	if !slices.ContainsFunc(layout.Vertices(), func(v *flow.Vertex) bool { return v.Transactional }) {
		return nil
	}
	job, snap, err := r.claim(ctx)
	if err != nil {
		return err
	}
	var saved map[string]*flow.SavedVertex
	if snap != nil {
		saved, _ = snap.restore(layout) // what does not fit is not the sinks'
	}
	return settleSinks(ctx, layout, job, saved)
}

// finish records the job's end.
func (r *runner) finish(ctx context.Context, status string) error {
	counts := r.Info().Counts
	err := r.update(ctx, func(rec *record) {
		rec.Status, rec.Cause, rec.Snapshot, rec.Counts, rec.Ending = status, "", nil, counts, true
	})
	if err == nil {
		r.retire(ctx)
	}
	return err
}

// sweep deletes the job's blobs that its record, which must be known, does not name. Whatever it fails to delete, a later sweep will.
func (r *runner) sweep(ctx context.Context) {
	_ = sweep(ctx, r.file.store, r.file.record.blobs(), r.file.record.Snapshot)
}

// claim raises the job's epoch, and returns its last snapshot, if it has one.
func (r *runner) claim(ctx context.Context) (job flow.Job, snap *snapshot, err error) {
	if err := r.update(ctx, func(rec *record) { rec.Epoch++ }); err != nil {
		return job, nil, err
	}
	rec := r.file.record
	r.show(func(info *Info) { info.Epoch, info.Counts, info.Snapshots = rec.Epoch, rec.Counts, rec.Snapshots })
	if r.sweep(ctx); rec.Snapshot != nil {
		snap, err = load(ctx, r.file.store, rec.Snapshot)
	}
	return flow.Job{Name: r.Name, ID: r.id, Epoch: rec.Epoch, Guarantee: r.spec.Guarantee}, snap, err
}

// export copies the job's last snapshot.
func (r *runner) export(ctx context.Context, name string) error {
	if err := r.file.refresh(ctx); err != nil {
		return err
	}
	if r.file.record.Snapshot == nil {
		return fmt.Errorf("job %q has no snapshot", r.Name)
	}
	snap, err := load(ctx, r.file.store, r.file.record.Snapshot)
	if err != nil {
		return err
	}
	return r.manager.exportFile(name).update(ctx, func(rec *record) (err error) {
		if rec.ID != "" {
			return fmt.Errorf("there is already a snapshot named %q", name)
		}
		rec.ID = NewID()
		rec.Snapshot, err = snap.copyTo(ctx, r.file.store, exportPrefix+rec.ID+"/"+firstCopy)
		return err
	})
}
