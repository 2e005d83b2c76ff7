package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/metrics"
)

// A front is the side of a job that any goroutine may use. It passes requests to the job's runner, and shows what that has done.
type front struct {
	spec    Spec
	id      string
	earlier []outcome
	bell    chan struct{} // rung when there is a request

	mu         sync.Mutex
	requests   []*request
	interrupt  context.CancelCauseFunc // ends the present execution, if there is one
	team       *team                   // of the present execution
	info       Info                    // whose counts leave out the present execution's
	measured   *metrics.Job            // the last reading, which nobody may change
	submitters []string                // the IDs of the members that have submitted it to this manager
	begun      bool                    // an execution has started, or has failed to by a fault of the job's
	ended      error
	changed    chan struct{} // closed and replaced when info.Status or ended changes
}

type request struct {
	Command
	forced bool // it does not wait for a last snapshot
	done   chan error
}

var errInterrupted = errors.New("the execution was interrupted")

// Name implements [Handle].
func (j *front) Name() string { return j.spec.Name }

// Do implements [Handle].
func (j *front) Do(ctx context.Context, command Command) error {
	r := &request{Command: command, done: make(chan error, 1)}
	if j.enqueue(r); r.Action == Cancel {
		j.force(r)
	}
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		if r.Action.halts() {
			j.force(r)
		}
		return ctx.Err()
	}
}

func (j *front) enqueue(r *request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended != nil {
		r.done <- j.refusal(r)
		return
	}
	j.requests = append(j.requests, r)
	wake.Ring(j.bell)
}

// refusal is the answer to a request that comes after the job's end.
func (j *front) refusal(r *request) error {
	if r.Action == Cancel && j.info.Status == Cancelled {
		return nil
	}
	return j.ended
}

func (j *front) force(r *request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.forced = true; j.interrupt != nil && slices.Contains(j.requests, r) {
		j.interrupt(errInterrupted)
	}
}

// next returns the oldest request, or nil.
func (j *front) next() *request {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.requests) == 0 {
		return nil
	}
	return j.requests[0]
}

// answer removes the oldest request.
func (j *front) answer(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.requests[0].done <- err
	j.requests = j.requests[1:]
}

// interruptible returns the context for one execution.
func (j *front) interruptible(parent context.Context) (context.Context, context.CancelCauseFunc) {
	j.mu.Lock()
	defer j.mu.Unlock()
	ctx, interrupt := context.WithCancelCause(parent)
	if j.interrupt = interrupt; slices.ContainsFunc(j.requests, func(r *request) bool { return r.forced }) {
		interrupt(errInterrupted)
	}
	return ctx, interrupt
}

// show changes what the job says of itself.
func (j *front) show(change func(*Info)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.info)
	close(j.changed)
	j.changed = make(chan struct{})
}

// end answers all requests from now on.
func (j *front) end() {
	j.show(func(info *Info) {
		if j.ended = ErrClosed; isOver(info.Status) {
			j.ended = fmt.Errorf("job %q is %s", j.Name(), info.Status)
		}
		for _, r := range j.requests {
			r.done <- j.refusal(r)
		}
		j.requests = nil
	})
}

// shown returns what the job says of itself, without the present execution's figures.
func (j *front) shown() Info {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.info
}

// Wait implements [Handle].
func (j *front) Wait(ctx context.Context) (cause, err error) {
	info, err := j.await(ctx, j.atRest)
	if err != nil {
		return nil, err
	}
	return info.outcome()
}

func (j *front) atRest() bool {
	return isOver(j.info.Status) || j.info.Status == Suspended && j.info.Cause != nil
}

func isOver(status string) bool { return status == Completed || status == Cancelled }

// outcome is what Wait returns for a job that is over, or suspended by a failure.
func (i Info) outcome() (cause, err error) {
	if i.Status == Cancelled {
		return nil, ErrCancelled
	}
	return i.Cause, nil
}

// awaitStart waits until the job's sources have fixed where they start, or that is not about to happen.
func (j *front) awaitStart(ctx context.Context) error {
	_, err := j.await(ctx, func() bool { return j.begun || j.info.Status != Running })
	return err
}

// await calls reached, under the lock, at each change.
func (j *front) await(ctx context.Context, reached func() bool) (Info, error) {
	for {
		j.mu.Lock()
		done, info, ended, changed := reached(), j.info, j.ended, j.changed
		j.mu.Unlock()
		if done {
			return info, nil
		}
		if ended != nil {
			return info, ended
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return info, ctx.Err()
		}
	}
}
