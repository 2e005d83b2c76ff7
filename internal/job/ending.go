package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/wake"
)

var errEnded = errors.New("the job has ended")

// cancel ends the job. Its sinks must first commit what its last snapshot holds, or that would be lost.
func (r *runner) cancel(ctx context.Context) error {
	err := r.settle(ctx)
	settled := err == nil
	if settled {
		err = r.finish(ctx, Cancelled)
	}
	switch {
	case isDamage(err):
		err = r.discard(ctx)
	case !settled && !isOver(r.status) && (!isOutage(err) || !r.manager.inCluster()):
		err = fmt.Errorf("job %q is suspended and not cancelled, as its sinks could not settle their transactions: %w", r.Name(), err)
		err = errors.Join(err, r.setStatus(ctx, Suspended, err))
	}
	if r.status == Cancelled { // perhaps by an earlier write that seemed to fail
		return nil
	}
	return err
}

// settle starts only the transactional sinks of a job that will not run again. As
// they start they commit the transactions in the snapshot, and abort all others.
func (r *runner) settle(ctx context.Context) error {
	crew, err := r.muster(ctx)
	if isMismatch(err) || errors.Is(err, errUndefined) { // a job that no member can build must still be able to end
		r.logger.Warn("the job cannot be built, so transactions that a crash left prepared stay so", "cause", err)
		return nil
	}
	if err != nil || !crew.describe().Transactional {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	_, parts, err := r.start(ctx, crew, true)
	if err != nil {
		return err
	}
	_, err = parts.order(order{Step: startStep})
	_, failure := parts.end(haltStep)
	if err == nil {
		return whyEnded(errHalted, failure)
	}
	return cmp.Or(whyEnded(err, failure), ctx.Err(), err)
}

// finish records the job's end.
func (r *runner) finish(ctx context.Context, status string) error {
	counts, submitters := r.shown().Counts, r.submittedBy("")
	err := r.update(ctx, func(rec *record) {
		rec.setStatus(status, nil)
		rec.Snapshot, rec.Counts, rec.Ending, rec.Submitters = nil, counts, true, submitters
	})
	if err == nil {
		r.retire(ctx)
	}
	return err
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
	if !r.file.record.Ending || r.venue == nil {
		return
	}
	err := r.tryAfterJob(ctx)
	for tries := 1; isOutage(err) && r.manager.inCluster() && !errors.Is(err, errUndefined) && wake.After(ctx, doubled(firstOutageDelay, tries, maxOutageDelay)); tries++ {
		err = r.tryAfterJob(ctx)
	}
	if err != nil {
		r.logger.Error("the work after the job's end has failed", "error", err)
	}
	if !isOutage(err) {
		_ = r.file.update(ctx, func(rec *record) error { // or it is done again when a manager next opens
			rec.Ending = false
			return nil
		})
	}
}

func (r *runner) tryAfterJob(ctx context.Context) error {
	crew, err := r.muster(ctx)
	if err != nil || !crew.describe().HasAfterJob {
		return err
	}
	return crew.afterJob(ctx, r.identity())
}
