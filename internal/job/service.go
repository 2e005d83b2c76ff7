package job

import (
	"context"
	"errors"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

// ErrNotFound is wrapped by the error for a job or an export that does not exist.
var ErrNotFound = errors.New("not found")

// A Service is a member's way to its store's jobs.
type Service interface {
	// Submit starts a job, or returns the live one that has its name. It waits until the first execution has started or failed to.
	Submit(context.Context, Submission) (Handle, error)
	// Job returns the latest job of a name.
	Job(ctx context.Context, name string) (Handle, error)
	// Jobs returns the latest of each name, in the order of the names. See mostEnded for how long those that have ended stay.
	Jobs(context.Context) ([]Handle, error)
	// Close has the member's jobs take a last snapshot and stop, or move. They stay running in the store.
	Close()
	// Abandon stops them at once.
	Abandon()
	keeper
}

// These errors end a wait.
var (
	ErrCancelled = errors.New("the job was cancelled")
	ErrClosed    = errors.New("the member has closed")
)

// A Handle is a job as any member's program sees it.
type Handle interface {
	Name() string
	// Do has the job act, and waits until it has. If ctx ends first, the job still acts, but no longer waits for a last snapshot.
	Do(ctx context.Context, command Command) error
	Info(ctx context.Context) (Info, error)
	Metrics(ctx context.Context) (metrics.Job, error)
	Sample(ctx context.Context, edge int) ([]metrics.Sample, error)
	// Wait returns when the job has ended or the member has closed. If it was suspended by a failure, that is returned as the cause.
	Wait(ctx context.Context) (cause, err error)
}

// Info describes a job at one moment.
type Info struct {
	Definition string
	Guarantee  flow.Guarantee
	Status     string
	Cause      error `json:"-"`
	Epoch      uint64
	Counts     flow.Counts
	Watermark  int64
	Weaker     map[string]flow.Guarantee
	// Members are the IDs of those that run the execution, and LeftOut says why the others do not.
	Members []string
	LeftOut map[string]string

	Snapshots        int64
	SnapshotBytes    int64
	SnapshotPause    time.Duration
	SnapshotDuration time.Duration
	SnapshotAt       time.Time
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

// A Command is an action with its arguments.
type Command struct {
	Action Action
	// Export is the name of an export, and ID tells a repeat of the command from a clash of names.
	Export, ID string
}
