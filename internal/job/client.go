package job

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/metrics"
)

// request calls whichever member is the coordinator, and repeats the call through outages.
func (c *Cluster) request[Q, A any](ctx context.Context, m method[Q, A], question Q) (answer A, err error) {
	const firstDelay, mostDelay = 5 * time.Millisecond, 200 * time.Millisecond
	var lastOutage error
	for tries := 1; ; tries++ {
		view, _ := c.Node.View()
		inOffice, stop := c.while(ctx, func(now *cluster.View) bool { return now.Epoch == view.Epoch })
		if coordinator, found := view.Member(view.Coordinator); found {
			answer, err = c.call(inOffice, coordinator, m, question)
		} else {
			err = outage("the cluster has no coordinator")
		}
		switch {
		case isOutage(err):
			lastOutage = err
			c.Node.Refresh()
			wake.After(inOffice, doubled(firstDelay, tries, mostDelay))
		case err == nil || inOffice.Err() == nil:
			stop()
			return answer, err
		}
		switch stop(); {
		case c.life.Err() != nil:
			return answer, ErrClosed
		case ctx.Err() != nil && lastOutage != nil:
			return answer, fmt.Errorf("%w; before that: %s", ctx.Err(), lastOutage.Error())
		case ctx.Err() != nil:
			return answer, ctx.Err()
		}
	}
}

// Submit implements [Service].
func (c *Cluster) Submit(ctx context.Context, s Submission) (Handle, error) {
	if c.Builds[s.Definition] == nil {
		return nil, fmt.Errorf("the definition %q is not in Config.Jobs, where a cluster's members need it to build the job", s.Definition)
	}
	var a admission
	if err := c.inherited.submit(ctx, c, s, c.Node.Self(), func(p petition) (id string, spec Spec, err error) {
		if a, err = c.request(ctx, submitMethod, p); err != nil && ctx.Err() != nil {
			err = fmt.Errorf("job %q may have been submitted, but has not started yet: %w", s.Name, err)
		}
		return a.ID, a.Spec, err
	}); err != nil {
		return nil, err
	}
	return &remoteJob{cluster: c, name: s.Name, id: a.ID}, nil
}

// Job implements [Service].
func (c *Cluster) Job(ctx context.Context, name string) (Handle, error) {
	a, err := c.request(ctx, findMethod, name)
	if err != nil {
		return nil, err
	}
	return &remoteJob{cluster: c, name: name, id: a.ID}, nil
}

// Jobs implements [Service].
func (c *Cluster) Jobs(ctx context.Context) ([]Handle, error) {
	all, err := c.request(ctx, listMethod, struct{}{})
	return flow.Map(nil, all, func(a admission) Handle { return &remoteJob{cluster: c, name: a.Spec.Name, id: a.ID} }), err
}

// A remoteJob is a [Handle] on a member of a cluster.
type remoteJob struct {
	cluster  *Cluster
	name, id string
	final    atomic.Pointer[Info] // once the job is known to be over
}

func (j *remoteJob) Name() string { return j.name }

func (j *remoteJob) Do(ctx context.Context, command Command) error {
	_, err := j.cluster.request(ctx, doMethod, jobRequest{Name: j.name, ID: j.id, Command: command})
	return err
}

func (j *remoteJob) Info(ctx context.Context) (Info, error) { return j.status(ctx, infoMethod) }

func (j *remoteJob) Metrics(ctx context.Context) (metrics.Job, error) {
	return j.cluster.request(ctx, metricsMethod, jobRequest{Name: j.name, ID: j.id})
}

func (j *remoteJob) Sample(ctx context.Context, edge int) ([]metrics.Sample, error) {
	return j.cluster.request(ctx, sampleMethod, jobRequest{Name: j.name, ID: j.id, Edge: edge})
}

func (j *remoteJob) Wait(ctx context.Context) (cause, err error) {
	info, err := j.status(ctx, waitMethod)
	if err != nil {
		return nil, err
	}
	return info.outcome()
}

func (j *remoteJob) status(ctx context.Context, m method[jobRequest, jobStatus]) (Info, error) {
	if final := j.final.Load(); final != nil {
		return *final, nil
	}
	s, err := j.cluster.request(ctx, m, jobRequest{Name: j.name, ID: j.id})
	if s.Info.Cause = s.Cause.err; err == nil && isOver(s.Info.Status) {
		j.final.Store(&s.Info)
	}
	return s.Info, err
}
