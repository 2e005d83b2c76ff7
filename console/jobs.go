package console

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/metrics"
)

func (c *call) job() (*ramjet.Job, error) { return c.member.Job(c.ctx, c.r.PathValue("job")) }

// describe returns a job as the caller may see it. One who may only submit or manage it gets its name and status.
func (c *call) describe(job *ramjet.Job) (api.Job, error) {
	info, err := job.Info(c.ctx)
	if err != nil {
		return api.Job{}, err
	}
	described := api.Job{Name: job.Name(), Status: info.Status}
	if c.caller.Has(access.Job(job.Name(), access.Read)) {
		described = describeInfo(job.Name(), info)
	}
	for _, action := range []access.Action{access.Sample, access.Manage} {
		if c.caller.Has(access.Job(job.Name(), action)) {
			described.May = append(described.May, string(action))
		}
	}
	return described, nil
}

func describeInfo(name string, info ramjet.JobInfo) api.Job {
	job := api.Job{
		Name: name, Definition: info.Definition, Status: info.Status, Guarantee: info.Guarantee.String(), Weaker: map[string]string{},
		Epoch: info.Epoch, Late: info.Late, DeadLetters: info.DeadLetters, Watermark: info.Watermark,
		Members: info.Members, LeftOut: info.LeftOut, Snapshots: snapshotsOf(info),
	}
	for stage, guarantee := range info.Weaker {
		job.Weaker[stage] = guarantee.String()
	}
	if info.Cause != nil {
		job.Cause = info.Cause.Error()
	}
	if failed, ok := errors.AsType[*core.StageError](info.Cause); ok {
		job.FailedStage = failed.Stage
	}
	return job
}

func snapshotsOf(info ramjet.JobInfo) api.Snapshots {
	return api.Snapshots{
		Count: info.Snapshots, At: info.SnapshotAt, Bytes: info.SnapshotBytes, Duration: info.SnapshotDuration, Pause: info.SnapshotPause,
	}
}

func (c *call) jobs() (list []api.Job, _ error) {
	all, err := c.member.Jobs(c.ctx)
	if err != nil {
		return nil, err
	}
	for _, job := range all {
		if !c.may(job.Name()) {
			continue
		}
		switch described, err := c.describe(job); {
		case err == nil:
			list = append(list, described)
		case !errors.Is(err, ramjet.ErrNotFound): // which means that it has just been replaced
			return nil, err
		}
	}
	return list, nil
}

func (c *call) status() (s api.Status, _ error) {
	job, err := c.job()
	if err == nil {
		s.Job, err = c.describe(job)
	}
	if err == nil {
		s.Metrics, err = job.Metrics(c.ctx)
	}
	if err != nil {
		return s, err
	}
	var earlier metrics.Job
	executing := s.Status == ramjet.StatusRunning && s.Cause == ""
	if c.history.watch(job.Name()); executing {
		earlier = c.history.before(job.Name(), s.Metrics)
	}
	if s.Rates = ratesBetween(earlier, s.Metrics); executing {
		s.Diagnosis = diagnose(s.Metrics, s.Rates)
	}
	return s, nil
}

func (c *call) jobMetrics() (metrics.Job, error) {
	job, err := c.job()
	if err != nil {
		return metrics.Job{}, err
	}
	return job.Metrics(c.ctx)
}

func (c *call) jobHistory() ([]api.Point, error) {
	var after time.Time
	if text := c.r.URL.Query().Get("after"); text != "" && after.UnmarshalText([]byte(text)) != nil {
		return nil, api.BadRequest.Errorf("after is %.100q, which is not a time in RFC 3339", text)
	}
	job, err := c.job()
	if err != nil {
		return nil, err
	}
	c.history.watch(job.Name())
	return c.history.points(job.Name(), after), nil
}

// longestWait is short enough for a proxy not to take the request for dead.
const longestWait = 20 * time.Second

func (c *call) wait() (outcome api.Outcome, _ error) {
	job, err := c.job()
	if err != nil {
		return outcome, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, longestWait)
	defer cancel()
	err = job.Wait(ctx)
	if suspended := errors.As(err, new(*ramjet.SuspendedError)); err != nil && !suspended && !errors.Is(err, ramjet.ErrCancelled) && ctx.Err() == nil {
		return outcome, err
	}
	outcome.Job, err = c.describe(job)
	outcome.Done = hasEnded(outcome.Status) || outcome.Status == ramjet.StatusSuspended && outcome.Cause != ""
	return outcome, err
}

func hasEnded(status string) bool {
	return status == ramjet.StatusCompleted || status == ramjet.StatusCancelled
}

func (c *call) samples() ([]metrics.Sample, error) {
	edge, err := strconv.ParseUint(c.r.PathValue("edge"), 10, 31)
	if err != nil {
		return nil, api.BadRequest.Errorf("the edge is %.100q, which is not one of the numbers in the job's metrics", c.r.PathValue("edge"))
	}
	job, err := c.job()
	if err != nil {
		return nil, err
	}
	return job.Sample(c.ctx, int(edge))
}

// A jobAction is a method of a job.
type jobAction func(*ramjet.Job, context.Context) error

func (do jobAction) serve(c *call) (api.Job, error) {
	job, err := c.job()
	if err == nil {
		err = do(job, c.ctx)
	}
	if err != nil {
		return api.Job{}, err
	}
	return c.describe(job)
}

func (c *call) export() (api.Export, error) {
	name := c.r.PathValue("snapshot")
	job, err := c.job()
	if err == nil {
		err = job.ExportSnapshot(c.ctx, name)
	}
	return api.Export{Name: name}, err
}

func (c *call) snapshots() (list []api.Export, _ error) {
	names, err := c.member.Snapshots(c.ctx)
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !c.may(name) }) {
		list = append(list, api.Export{Name: name})
	}
	return list, err
}

func (c *call) deleteSnapshot() (none struct{}, _ error) {
	return none, c.member.DeleteSnapshot(c.ctx, c.r.PathValue("snapshot"))
}
