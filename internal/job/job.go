package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
)

// These errors end a wait.
var (
	ErrCancelled = errors.New("the job was cancelled")
	ErrClosed    = errors.New("the member has closed")
)

// A Job is the side of a job that any goroutine may use. It passes requests to the job's runner, and shows what that has done.
type Job struct {
	Name string
	bell chan struct{} // rung when there is a request

	mu        sync.Mutex
	requests  []*request
	interrupt context.CancelCauseFunc // ends the present execution, if there is one
	execution *exec.Execution
	info      Info // whose counts leave out the present execution's
	ended     error
	changed   chan struct{} // closed and replaced when info.Status or ended changes
}

// Info describes a job at one moment.
type Info struct {
	Status    string
	Cause     error
	Epoch     uint64
	Counts    flow.Counts
	Watermark int64
	Weaker    map[string]flow.Guarantee

	Snapshots     int64
	SnapshotBytes int64
	SnapshotPause time.Duration
}

// An Action is what a job can be asked to do.
type Action uint8

// The actions.
const (
	Cancel Action = iota
	Suspend
	Resume
	Restart
	Snapshot
	Export
	stop // for the member's closing
)

// halts reports whether the action ends the present execution.
func (a Action) halts() bool { return a == Cancel || a == Suspend || a == Restart || a == stop }

type request struct {
	action Action
	name   string // of the export
	forced bool   // it does not wait for a last snapshot
	done   chan error
}

var errInterrupted = errors.New("the execution was interrupted")

// Do has the job act, and waits until it has. If ctx ends first, the job still acts, but no longer waits for a last snapshot.
func (j *Job) Do(ctx context.Context, action Action, name string) error {
	r := &request{action: action, name: name, done: make(chan error, 1)}
	if j.enqueue(r); action == Cancel {
		j.force(r)
	}
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		if action.halts() {
			j.force(r)
		}
		return ctx.Err()
	}
}

func (j *Job) enqueue(r *request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.ended != nil {
		r.done <- j.refusal(r)
		return
	}
	j.requests = append(j.requests, r)
	select {
	case j.bell <- struct{}{}:
	default:
	}
}

// refusal is the answer to a request that comes after the job's end.
func (j *Job) refusal(r *request) error {
	if r.action == Cancel && j.info.Status == Cancelled {
		return nil
	}
	return j.ended
}

func (j *Job) force(r *request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.forced = true; j.interrupt != nil && slices.Contains(j.requests, r) {
		j.interrupt(errInterrupted)
	}
}

// next returns the oldest request, or nil.
func (j *Job) next() *request {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.requests) == 0 {
		return nil
	}
	return j.requests[0]
}

// answer removes the oldest request.
func (j *Job) answer(err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.requests[0].done <- err
	j.requests = j.requests[1:]
}

// interruptible returns the context for one execution.
func (j *Job) interruptible(parent context.Context) (context.Context, context.CancelCauseFunc) {
	j.mu.Lock()
	defer j.mu.Unlock()
	ctx, interrupt := context.WithCancelCause(parent)
	if j.interrupt = interrupt; slices.ContainsFunc(j.requests, func(r *request) bool { return r.forced }) {
		interrupt(errInterrupted)
	}
	return ctx, interrupt
}

// show changes what the job says of itself.
func (j *Job) show(change func(*Info)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.info)
	close(j.changed)
	j.changed = make(chan struct{})
}

// end answers all requests from now on.
func (j *Job) end() {
	j.show(func(info *Info) {
		if j.ended = ErrClosed; info.Status == Completed || info.Status == Cancelled {
			j.ended = fmt.Errorf("job %q is %s", j.Name, info.Status)
		}
		for _, r := range j.requests {
			r.done <- j.refusal(r)
		}
		j.requests = nil
	})
}

// Info describes the job.
func (j *Job) Info() Info {
	j.mu.Lock()
	defer j.mu.Unlock()
	info := j.info
	if x := j.execution; x != nil {
		info.Counts, info.Watermark = info.Counts.Plus(x.Counts()), x.Watermark()
	}
	return info
}

// Wait returns when the job has ended or its member has closed. If it was
// suspended by a failure, that is returned as the cause.
func (j *Job) Wait(ctx context.Context) (cause, err error) {
	for {
		j.mu.Lock()
		info, ended, changed := j.info, j.ended, j.changed
		j.mu.Unlock()
		switch {
		case info.Status == Completed:
			return nil, nil
		case info.Status == Cancelled:
			return nil, ErrCancelled
		case info.Status == Suspended && info.Cause != nil:
			return info.Cause, nil
		case ended != nil:
			return nil, ended
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
