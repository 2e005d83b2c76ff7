package ramjet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/job"
)

// A JobConfig says how a job runs. Its zero value is exactly-once.
type JobConfig struct {
	// Name is the definition's by default. Only one job of a name is live at a time.
	Name string
	// Guarantee says how often a result may take effect across failures. With [core.NoGuarantee] there are no snapshots.
	Guarantee core.Guarantee
	// SnapshotInterval is the time from one snapshot's end to the next one's start. The default is 10 seconds.
	SnapshotInterval time.Duration
	// FromSnapshot names an exported snapshot to start from. State goes to the stages of the same
	// name. If the program has changed, stages that have state must be Named.
	FromSnapshot string
	// DropState lists the stages whose state in that snapshot is not wanted.
	DropState []string
	// Again starts a new job even if one of this name has completed that this Submit would otherwise
	// return: one that was running when the member started, or that other members have submitted.
	Again bool
	// Retries is how often in a row a job that fails is restarted before it is suspended. The default is 8; -1 means never.
	// In a cluster, the loss of a member or an outage of the store does not count.
	Retries int
	// RetryDelay is the wait before the first retry. It doubles each time, up to a minute. The default is 250 ms.
	RetryDelay time.Duration
}

// A job's name is part of its record's key, and its arguments share that record with its snapshot's description.
const maxJobName, maxJobArgs = 500, 2 << 20

func (c JobConfig) spec(definition string) (job.Spec, error) {
	spec := job.Spec{
		Name: cmp.Or(c.Name, definition), Definition: definition, Guarantee: c.Guarantee,
		SnapshotInterval: cmp.Or(c.SnapshotInterval, 10*time.Second),
		Retries:          cmp.Or(c.Retries, 8), RetryDelay: cmp.Or(c.RetryDelay, 250*time.Millisecond),
	}
	switch {
	case definition == "":
		return spec, errors.New("the job's definition has no name")
	case len(spec.Name) > maxJobName:
		return spec, fmt.Errorf("the job's name has %d bytes, and the limit is %d", len(spec.Name), maxJobName)
	case c.Guarantee < core.ExactlyOnce || c.Guarantee > core.NoGuarantee:
		return spec, fmt.Errorf("there is no guarantee %d", int(c.Guarantee))
	case c.SnapshotInterval < 0 || c.RetryDelay < 0:
		return spec, errors.New("SnapshotInterval and RetryDelay must not be negative")
	case len(c.DropState) > 0 && c.FromSnapshot == "":
		return spec, errors.New("DropState needs FromSnapshot")
	case c.FromSnapshot != "" && c.Guarantee == core.NoGuarantee:
		return spec, errors.New("a job with NoGuarantee has no snapshots, so it cannot start from one")
	}
	return spec, nil
}

// ErrNameTaken is wrapped by the error of [Member.Submit] if a live job has the name, and another definition or other arguments.
var ErrNameTaken = job.ErrNameTaken

// Submit starts a job, which outlives ctx. It returns once the job's sources have fixed where they start, or
// its first execution has failed and will be retried. A mistake in the pipeline, state that cannot be
// saved, and a snapshot that does not fit are returned as errors, and nothing has then been read or written.
//
// Submitting again under the name of a live job with the same arguments returns that job. So a
// program that submits its job each time it starts goes on where it was stopped or killed.
//
// If ctx has an [access.Caller], that needs the permission to submit under the job's name and under
// the definition's, to read FromSnapshot, and all that the job's stages need.
//
// In a cluster the job runs on all the members that have this one's executable and the definition,
// which must be in Config.Jobs. It outlives this member. Every member may submit a batch job as it starts, and
// it runs once: a member's first Submit of a name also returns a job with the same arguments that has completed,
// unless that had ended, and all who submitted it had left, before the member started. See JobConfig.Again.
func (m *Member) Submit[A any](ctx context.Context, def *JobDefinition[A], args A, cfg JobConfig) (*Job, error) {
	if def == nil || def.build == nil {
		return nil, errors.New("the job's definition is nil, or has no build function")
	}
	spec, err := cfg.spec(def.name)
	if err == nil {
		err = checkSubmitter(ctx, spec, cfg.FromSnapshot)
	}
	if err != nil {
		return nil, err
	}
	if spec.Args, err = encodeArgs(args); err != nil {
		return nil, fmt.Errorf("the job's arguments cannot be stored: %w", err)
	}
	if size := len(spec.Args.Data); size > maxJobArgs {
		return nil, fmt.Errorf("the job's arguments have %d bytes, and the limit is %d; put large data in a map or a file", size, maxJobArgs)
	}
	build := def.builder(m)
	layout, err := build(spec.Args, job.Placement{})
	if err == nil {
		err = checkStages(ctx, layout)
	}
	if err != nil {
		return nil, err
	}
	submitted, err := m.jobs.Submit(ctx, job.Submission{
		Application: job.Application{Spec: spec, FromSnapshot: cfg.FromSnapshot, DropState: cfg.DropState},
		Build:       build,
		Again:       cfg.Again,
		SameArgs: func(other job.Args) bool {
			ours, _ := decodeArgs[A](spec.Args)
			theirs, err := decodeArgs[A](other)
			return err == nil && reflect.DeepEqual(ours, theirs)
		},
	})
	if err != nil {
		return nil, err
	}
	return &Job{submitted}, nil
}
