package ramjet

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/metrics"
)

// A Job is a submitted pipeline. Its methods are safe for concurrent use.
//
// Suspend and Restart first take a last snapshot, so that nothing is repeated. If ctx ends
// while they wait for it, they return, and the job goes on from the snapshot before.
//
// In a cluster the methods ask the coordinator, and wait through its change or an outage for as long as ctx lasts.
// An error that has come from there keeps its text, [core.StageError], [core.PanicError] and [core.MismatchError].
// [errors.Is] finds the innermost errors that it wrapped, by their type and text.
type Job struct{ job job.Handle }

// The values of JobInfo.Status. A job that is waiting for a retry is running.
const (
	StatusRunning   = job.Running
	StatusSuspended = job.Suspended
	StatusCompleted = job.Completed
	StatusCancelled = job.Cancelled
)

// These are returned by [Job.Wait].
var (
	ErrCancelled = job.ErrCancelled
	ErrClosed    = job.ErrClosed
)

// A SuspendedError says that a job has failed and its retries are used up. It keeps its last snapshot, and can be resumed.
type SuspendedError struct {
	// Cause is the failure of its last execution.
	Cause error
}

// Error includes the cause.
func (e *SuspendedError) Error() string { return "the job is suspended: " + e.Cause.Error() }

// Unwrap returns the cause.
func (e *SuspendedError) Unwrap() error { return e.Cause }

// Name returns the job's name.
func (j *Job) Name() string { return j.job.Name() }

// Wait returns nil when the job has completed, [ErrCancelled] when it has been cancelled, a [*SuspendedError]
// when its retries are used up, and [ErrClosed] when its member has closed. It waits through Suspend.
func (j *Job) Wait(ctx context.Context) error {
	cause, err := j.job.Wait(ctx)
	if cause != nil {
		return &SuspendedError{cause}
	}
	return err
}

// Cancel ends the job and deletes its snapshot. Transactional sinks keep what that snapshot held, and abort the rest.
func (j *Job) Cancel(ctx context.Context) error { return j.do(ctx, job.Cancel) }

// Suspend stops the job until Resume, also across restarts of its member.
func (j *Job) Suspend(ctx context.Context) error { return j.do(ctx, job.Suspend) }

// Resume has a suspended job go on from its last snapshot. It does not wait for that.
func (j *Job) Resume(ctx context.Context) error { return j.do(ctx, job.Resume) }

// Restart ends the job's execution, and has another begin.
func (j *Job) Restart(ctx context.Context) error { return j.do(ctx, job.Restart) }

// Snapshot takes a snapshot now, and returns when the sinks have committed.
func (j *Job) Snapshot(ctx context.Context) error { return j.do(ctx, job.Snapshot) }

// ExportSnapshot keeps a copy of the job's state under a new name, for JobConfig.FromSnapshot. A running
// job takes a snapshot for it and goes on, so suspend it first if another job is to take its place.
func (j *Job) ExportSnapshot(ctx context.Context, name string) error {
	if name == "" {
		return errors.New("the snapshot's name is empty")
	}
	return j.job.Do(ctx, job.Command{Action: job.Export, Export: name, ID: job.NewID()})
}

func (j *Job) do(ctx context.Context, action job.Action) error {
	return j.job.Do(ctx, job.Command{Action: action})
}

// JobInfo describes a job at one moment.
type JobInfo struct {
	// Definition and Guarantee are what it was submitted with.
	Definition string
	Guarantee  core.Guarantee
	// Status is [StatusRunning], [StatusSuspended], [StatusCompleted] or [StatusCancelled].
	Status string
	// Cause is why the job is suspended, or waiting for a retry.
	Cause error
	// Epoch rises with every execution.
	Epoch uint64
	// Late counts the items that came after their window had closed, and DeadLetters those set aside for an error.
	// Both go on from the snapshot that an execution starts from.
	Late, DeadLetters int64
	// Watermark is how far event time has got at the sinks, or the zero time.
	Watermark time.Time
	// Weaker has the sources and sinks that give less than the job asked for.
	Weaker map[string]core.Guarantee
	// Members has the IDs of the cluster's members that run the job, or last did. LeftOut says, by ID, why others do not.
	Members []string
	LeftOut map[string]string

	// Snapshots counts those that have been committed.
	Snapshots int64
	// SnapshotBytes is how much the last one wrote, and SnapshotPause the longest that it kept a processor from its input.
	SnapshotBytes int64
	SnapshotPause time.Duration
	// SnapshotAt is when it was committed, and SnapshotDuration how long after its start that was.
	SnapshotAt       time.Time
	SnapshotDuration time.Duration
}

// Info describes the job.
func (j *Job) Info(ctx context.Context) (JobInfo, error) {
	from, err := j.job.Info(ctx)
	if err != nil {
		return JobInfo{}, err
	}
	info := JobInfo{
		Status: from.Status, Cause: from.Cause, Epoch: from.Epoch, Weaker: maps.Clone(from.Weaker),
		Members: slices.Clone(from.Members), LeftOut: maps.Clone(from.LeftOut),
		Late: from.Counts[flow.LateItems], DeadLetters: from.Counts[flow.DeadLetters],
		Snapshots: from.Snapshots, SnapshotBytes: from.SnapshotBytes, SnapshotPause: from.SnapshotPause,
		SnapshotAt: from.SnapshotAt, SnapshotDuration: from.SnapshotDuration, Definition: from.Definition, Guarantee: from.Guarantee,
	}
	if from.Watermark != flow.NoWatermark {
		info.Watermark = time.UnixMilli(from.Watermark).UTC()
	}
	return info, nil
}

// Metrics returns the figures of the job's execution on all its members. Between executions, and while members do not
// answer, it returns the last reading.
func (j *Job) Metrics(ctx context.Context) (metrics.Job, error) { return j.job.Metrics(ctx) }

// Sample returns a few of the items that have passed along one of the edges in Metrics, the oldest first. Each call asks
// for fresh ones and waits up to a second for them; those that come later are in the next call's result.
func (j *Job) Sample(ctx context.Context, edge int) ([]metrics.Sample, error) {
	return j.job.Sample(ctx, edge)
}
