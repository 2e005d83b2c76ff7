package core

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"

	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

// Context tells a supplier or a processor where it runs. It is cancelled when the execution ends.
type Context struct {
	context.Context
	JobName, StageName string
	// JobID tells the job from others that had or will have its name. It has only letters and digits.
	JobID string
	// Epoch rises with every execution of the job, so it can serve as a fencing token.
	Epoch uint64
	// Settling says that the job has ended without completing, and that its
	// transactional sinks are started only to commit and abort what it left.
	Settling bool
	// Restored says that the execution started from a snapshot.
	Restored bool
	// Snapshots says that the job keeps snapshots, so that a later execution may go on from this one.
	Snapshots bool
	Guarantee Guarantee
	// GlobalIndex is LocalIndex*MemberCount + MemberIndex, and every member has the same LocalParallelism.
	GlobalIndex, TotalParallelism int
	LocalIndex, LocalParallelism  int
	// MemberIndex and MemberCount count the members that run the vertex: all of the execution's, or only
	// its first. The latter holds for a single processor, and for the stages that get input only from that member.
	MemberIndex, MemberCount int
	// MemberIDs are those members' IDs in the cluster, by index. It is nil outside a cluster and in Pipeline.Run.
	MemberIDs []string
	// MemberName is this member's Config.Name. Unlike its ID and index, it is the same after a restart.
	MemberName string
	// Grid is the member's grid. It is nil in a pipeline that belongs to no member.
	Grid   *grid.Grid
	Logger *slog.Logger

	scope flow.Scope
}

func newContext(scope flow.Scope) Context {
	place := scope.Place()
	g, _ := place.Grid.(*grid.Grid)
	return Context{
		Context: scope.Context(),
		JobName: place.Name, StageName: place.Stage, JobID: place.ID, Epoch: place.Epoch, Guarantee: place.Guarantee,
		Restored: place.Restored, Settling: place.Settling, Snapshots: place.KeepsState, Grid: g, MemberName: place.MemberName,
		GlobalIndex: place.Index, TotalParallelism: place.Parallelism,
		LocalIndex: place.Index / place.Members, LocalParallelism: place.Parallelism / place.Members,
		MemberIndex: place.Index % place.Members, MemberCount: place.Members, MemberIDs: slices.Clone(place.MemberIDs),
		Logger: scope.Logger(),
		scope:  scope,
	}
}

// Defer runs fn once, however the execution ends: for a processor's context
// when the processor has closed, and for a member's when all processors have.
// Deferred functions run in reverse order. An error from one fails the job.
func (c Context) Defer(fn func() error) { c.scope.Defer(fn) }

// Go runs fn on a goroutine of its own. An error or a panic fails the job.
// fn's context is cancelled, and fn awaited, before the processor closes.
func (c Context) Go(fn func(context.Context) error) { c.scope.Go(fn) }

// Once calls create once per member and execution for each key, whichever
// vertex asks, and gives every caller the result. What create defers runs
// when the execution ends.
func (c Context) Once[K comparable, V any](key K, create func(member Context) (V, error)) (V, error) {
	value, err := c.scope.Once(key, func(scope flow.Scope) (any, error) { return create(newContext(scope)) })
	typed, _ := value.(V)
	return typed, err
}

// Counter returns the job's counter of that name, which is shown with its metrics. It starts at 0 in each execution.
func (c Context) Counter(name string) *metrics.Counter { return c.scope.Counter(name) }

// Progress returns the means by which a bounded source says how far it is. The figures of all its processors are added up.
func (c Context) Progress() Progress { return c.scope.Progress() }

// Progress is safe for concurrent use.
type Progress interface {
	// Expect adds to the size of the input, in a unit of the source's choice.
	Expect(n int64)
	// Advance adds to what has been read.
	Advance(n int64)
}

// A Supplier runs once per member and execution, and what it returns once per processor.
type Supplier[P any] func(member Context) (func(Context) (P, error), error)

// PerProcessor returns a supplier for processors that share nothing.
func PerProcessor[P any](create func(Context) (P, error)) Supplier[P] {
	return func(Context) (func(Context) (P, error), error) { return create, nil }
}

// supply erases a supplier's type. It closes each processor that is an [io.Closer].
func supply[P any](supplier Supplier[P], adapt func(P, *Ports) (flow.Hooks, error)) func(flow.Scope) (func(flow.Host) (flow.Hooks, error), error) {
	return func(member flow.Scope) (func(flow.Host) (flow.Hooks, error), error) {
		create, err := supplier(newContext(member))
		return func(host flow.Host) (flow.Hooks, error) {
			ports := &Ports{Context: newContext(host), host: host, inputs: map[int]flow.Input{}}
			processor, err := create(ports.Context)
			if err != nil {
				return flow.Hooks{}, err
			}
			if closer, ok := any(processor).(io.Closer); ok {
				host.Defer(closer.Close)
			}
			hooks, err := adapt(processor, ports)
			return hooks, errors.Join(err, ports.err)
		}, err
	}
}

// A StageError is a failure or a mistake in one stage or vertex. Its fields
// are Stage, Site (the file and line that added the stage) and Err, the cause.
type StageError = flow.StageError

// A PanicError is the cause of a job's failure when user code panicked. Its
// fields are Value, At (the file and line that panicked) and Stack.
type PanicError = flow.PanicError
