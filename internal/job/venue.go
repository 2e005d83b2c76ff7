package job

import (
	"context"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
	"github.com/ramjet/ramjet/store"
)

// A Build makes a job's layout from its arguments.
type Build func(Args, Placement) (*exec.Layout, error)

// A Placement is what the members of an execution must agree on. With its zero value, a member decides alone.
type Placement struct {
	exec.Roster
	Parallelism int
}

// layout is the Build, with an error that says that trying again would not help.
func (b Build) layout(args Args, placement Placement) (*exec.Layout, error) {
	layout, err := b(args, placement)
	if err != nil {
		return nil, &state.MismatchError{Err: err}
	}
	return layout, nil
}

// A venue finds the members for a job's next execution. build is the executable that the job last ran in.
type venue func(ctx context.Context, spec Spec, build string) (crew, error)

// A crew is the members that have been found for an execution.
type crew interface {
	describe() casting
	// enlist gives each member its part.
	enlist(context.Context, assignment) ([]worker, error)
	// afterJob has one member run the stages' work after the job.
	afterJob(context.Context, flow.Job) error
	// awaitLeaver reports whether a member wants to leave, before ctx is done.
	awaitLeaver(ctx context.Context) bool
	// awaitJoiner reports whether another member could take part, before ctx is done. It tells of those that cannot.
	awaitJoiner(ctx context.Context, leftOut func(map[string]string)) bool
}

// A casting says who is in a crew, and what the runner must know of the layout, which it may not be able to build.
type casting struct {
	traits
	build   string
	members []string
	names   []string // of the members
	leftOut map[string]string
}

type traits struct {
	Transactional, HoldsResults, HasAfterJob bool
	Parallelism                              int
	Shape                                    uint64 // a hash
}

func traitsOf(layout *exec.Layout) traits {
	return traits{
		Transactional: slices.ContainsFunc(layout.Vertices(), func(v *flow.Vertex) bool { return v.Transactional }),
		HoldsResults:  holdsResults(layout), HasAfterJob: layout.HasAfterJob(), Parallelism: layout.Parallelism(),
		Shape: xxh3.HashString(layout.Shape()),
	}
}

// alone returns the venue of a member on its own, or nil if it has no Build.
func alone(s store.Store, build Build) venue {
	if build == nil {
		return nil
	}
	return func(_ context.Context, spec Spec, _ string) (crew, error) {
		layout, err := build.layout(spec.Args, Placement{})
		return soloist{s, layout}, err
	}
}

// A soloist is the crew of a member on its own.
type soloist struct {
	store  store.Store
	layout *exec.Layout
}

func (s soloist) describe() casting { return casting{traits: traitsOf(s.layout)} }

func (s soloist) enlist(_ context.Context, a assignment) ([]worker, error) {
	return []worker{newPart(a, s.layout, s.store).obey}, nil
}

func (s soloist) afterJob(ctx context.Context, job flow.Job) error {
	return afterJob(ctx, s.layout, exec.Options{Job: job, KeepsState: job.Guarantee != flow.NoGuarantee})
}

func (soloist) awaitLeaver(context.Context) bool                          { return false }
func (soloist) awaitJoiner(context.Context, func(map[string]string)) bool { return false }
