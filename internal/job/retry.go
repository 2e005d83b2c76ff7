package job

import (
	"context"
	"time"
)

const (
	// An execution that has run for longer than steadyAfter counts as a recovery.
	steadyAfter   = time.Minute
	maxRetryDelay = time.Minute
	// The wait after an outage doubles from the first of these to the second.
	firstOutageDelay, maxOutageDelay = 25 * time.Millisecond, time.Second
)

func (r *runner) failed(ctx context.Context, cause error) {
	r.outages = 0
	if r.failures++; isMismatch(cause) || isDamage(cause) || isOverBudget(cause) || r.failures > r.spec.Retries {
		r.logger.Error("the job has failed, and is suspended", "status", Suspended, "cause", cause)
		if err := r.setStatus(ctx, Suspended, cause); err != nil {
			r.logger.Error("the suspension could not be recorded", "error", err)
		}
		return
	}
	r.retry(cause, doubled(r.spec.RetryDelay, r.failures, maxRetryDelay))
}

// doubled returns the nth of a series of delays.
func doubled(delay time.Duration, n int, limit time.Duration) time.Duration {
	for ; n > 1 && delay < limit; n-- {
		delay = min(2*delay, limit)
	}
	return delay
}

func (r *runner) retry(cause error, delay time.Duration) {
	if last := r.shown().Cause; r.outages < 2 || last == nil || last.Error() != cause.Error() { // a long outage is logged once
		r.logger.Warn("the job has failed, and will be retried", "cause", cause, "in", delay)
	}
	r.notUntil = time.Now().Add(delay)
	r.show(func(info *Info) { info.Cause = cause })
}
