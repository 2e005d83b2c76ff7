package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/alecthomas/kong"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/api"
)

type jobFlags struct {
	JobName          string        `placeholder:"NAME" help:"The job's name, if not its definition's."`
	Guarantee        string        `enum:"exactly-once,at-least-once,none" default:"exactly-once" help:"One of ${enum}."`
	SnapshotInterval time.Duration `placeholder:"10s" help:"Time between snapshots, and so between commits of results."`
	FromSnapshot     string        `placeholder:"NAME" help:"Start from an exported snapshot."`
	DropState        []string      `placeholder:"STAGE" help:"Stages whose state in that snapshot is not wanted."`
	JobRetries       *uint16       `placeholder:"N" help:"Restarts in a row before the job gives up: 8 for submit, 3 for a durable run, else 0."`
}

// noRetries is as JobConfig has it, where 0 is the default.
const noRetries = -1

func (f jobFlags) config(definition string, retries int) ramjet.JobConfig {
	if f.JobRetries != nil {
		retries = cmp.Or(int(*f.JobRetries), noRetries)
	}
	return ramjet.JobConfig{
		Name: cmp.Or(f.JobName, definition), Guarantee: api.Guarantees[f.Guarantee], SnapshotInterval: f.SnapshotInterval,
		FromSnapshot: f.FromSnapshot, DropState: f.DropState, Retries: retries,
	}
}

type runCommand struct {
	Job    jobFlags    `embed:"" group:"job"`
	Anew   bool        `group:"job" help:"Start from the beginning, even if the data directory has this job."`
	Member memberFlags `embed:"" group:"member"`
	kong.Plugins

	console string // by default
}

func (c *runCommand) run(ctx context.Context, s *session) error {
	if s.job == nil {
		return errNoJobs
	}
	cfg, err := s.configure(c.Member, c.console)
	if err != nil {
		return err
	}
	r := &run{session: s, anew: c.Anew, config: c.Job.config(s.job.name, noRetries)}
	if cfg.Store != nil {
		r.ledger, r.config = &ledger{Opener: cfg.Store}, c.Job.config(s.job.name, 3)
		cfg.Store = r.ledger
	}
	cfg.Logger = slog.New(withoutFailure{Handler: cfg.Logger.Handler(), job: r.config.Name})
	return r.conclude(s.host(ctx, cfg, r.work))
}

// A run is a job in the process's own member.
type run struct {
	*session
	config ramjet.JobConfig
	anew   bool
	ledger *ledger // nil unless the member is durable

	submitted *ramjet.Job
	last      summary
	outcome   error // of waiting for the job
}

func (r *run) work(ctx context.Context, m *ramjet.Member) (err error) {
	if r.submitted, err = r.submit(ctx, m); r.submitted == nil {
		return err
	}
	stop := r.watch(ctx, r.config.Name, func(ctx context.Context) (summary, error) { return summarize(ctx, r.submitted) })
	r.outcome = r.submitted.Wait(ctx)
	stop()
	r.last = summary{Name: r.config.Name}
	r.takeReading()
	return nil
}

func (r *run) takeReading() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if reading, err := summarize(ctx, r.submitted); err == nil {
		r.last = reading
	}
}

// submit starts or resumes the job. It returns nil, nil if there is nothing left to do.
func (r *run) submit(ctx context.Context, m *ramjet.Member) (*ramjet.Job, error) {
	name := r.config.Name
	earlier, info, err := lookUp(ctx, m, name)
	if err != nil {
		return nil, err
	}
	unfinished := info.Status == ramjet.StatusRunning || info.Status == ramjet.StatusSuspended
	resuming := !r.anew && (unfinished || info.Status == ramjet.StatusCompleted && hasRunSinceStart(ctx, m, earlier))
	switch {
	case r.anew && unfinished:
		if err := earlier.Cancel(ctx); err != nil {
			return nil, err
		}
	case !r.anew && !resuming && info.Status == ramjet.StatusCompleted:
		return nil, r.alreadyCompleted(ctx, info)
	}
	r.config.Again = r.anew
	job, err := r.job.Submit(ctx, m, r.config)
	if resuming && errors.Is(err, ramjet.ErrNameTaken) {
		return nil, api.Conflict.Errorf("job %q was started with other arguments, and had not finished. Give those to resume it; "+
			"or --anew to drop it, or --job-name to run beside it", name)
	}
	if err == nil && r.ledger != nil {
		err = r.ledger.note(ctx, name, r.job)
	}
	if err == nil && resuming && info.Status == ramjet.StatusSuspended {
		err = job.Resume(ctx)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("job %q cannot start: %w", name, err)
	case resuming && info.Guarantee != core.NoGuarantee:
		r.note("Resuming job %q where it stopped.", name)
	case earlier != nil:
		r.note("Starting job %q from the beginning. What it wrote before stays.", name)
	case r.ledger != nil:
		r.note("Starting job %q.", name)
	}
	return job, nil
}

// hasRunSinceStart finds a job that a member on its own resumed as it started, and that may have completed since.
func hasRunSinceStart(ctx context.Context, m *ramjet.Member, job *ramjet.Job) bool {
	figures, err := job.Metrics(ctx)
	return err == nil && figures.Epoch != 0 && m.Members() == nil
}

// lookUp returns a nil job if there is none of that name.
func lookUp(ctx context.Context, m *ramjet.Member, name string) (job *ramjet.Job, info ramjet.JobInfo, err error) {
	if job, err = m.Job(ctx, name); errors.Is(err, ramjet.ErrNotFound) {
		return nil, info, nil
	}
	if err == nil {
		info, err = job.Info(ctx)
	}
	return job, info, err
}

// alreadyCompleted is a success only if the work that is asked for is what has been done.
func (r *run) alreadyCompleted(ctx context.Context, info ramjet.JobInfo) (err error) {
	name, same := r.config.Name, false
	if r.ledger != nil {
		if same, err = r.ledger.has(ctx, name, r.job); err != nil {
			return err
		}
	}
	if !same {
		return api.Conflict.Errorf("a job named %q has already completed, and not as a run with these arguments. Give --anew or --job-name to run this one", name)
	}
	r.note("Job %q has already completed, so nothing is repeated. Give --anew to run it again.", name)
	return r.print(summary{Name: name, Status: info.Status, Late: info.Late, DeadLetters: info.DeadLetters}, "")
}

// conclude comes after the member has closed, with the error of that and of its servers.
func (r *run) conclude(hosting error) error {
	if r.submitted == nil {
		return hosting
	}
	r.takeReading() // a member on its own still answers, and now has the last snapshot's figures
	var err error
	name := r.config.Name
	switch suspended, hasFailed := errors.AsType[*ramjet.SuspendedError](r.outcome); {
	case r.outcome == nil || r.last.Status == ramjet.StatusCompleted:
		r.last.Status = ramjet.StatusCompleted
	case hasFailed:
		r.last.Status, err = string(failed), failed.Errorf("job %q has failed: %v", name, suspended.Cause)
	case errors.Is(r.outcome, context.Canceled):
		if r.last.Status = statusStopped; !r.last.stream && hosting == nil {
			err = interrupted.Errorf("job %q was stopped before the end of its input", name)
		}
	default:
		err = fmt.Errorf("job %q: %w", name, r.outcome)
	}
	err = errors.Join(err, hosting, r.screen.conclude(r.last))
	if r.ledger != nil && r.config.Guarantee != core.NoGuarantee && (r.last.Status == statusStopped || r.last.Status == string(failed)) {
		r.note("The same command resumes it.")
	}
	return err
}
