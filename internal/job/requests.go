package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/flow"
)

// An admission identifies a job.
type admission struct {
	ID   string
	Spec Spec
}

type jobRequest struct {
	Name, ID string
	Command  Command
}

// A jobStatus is an [Info] that can be sent.
type jobStatus struct {
	Info  Info
	Cause carried
}

func (c *Cluster) serveAsCoordinator() {
	c.serveInOffice(submitMethod, func(ctx context.Context, m *Manager, p petition) (a admission, err error) {
		r, err := m.submit(ctx, p, c.muster)
		if err != nil {
			return a, err
		}
		return admission{r.id, r.spec}, r.awaitStart(ctx)
	})
	c.serveInOffice(findMethod, func(ctx context.Context, m *Manager, name string) (a admission, err error) {
		r, err := m.find(ctx, name)
		if err != nil {
			return a, err
		}
		return admission{r.id, r.spec}, nil
	})
	c.serveForJob(doMethod, func(ctx context.Context, j *front, command Command) (none struct{}, err error) {
		return none, j.Do(ctx, command)
	})
	c.serveForJob(infoMethod, func(ctx context.Context, j *front, _ Command) (jobStatus, error) {
		info, err := j.Info(ctx)
		return jobStatus{info, carried{info.Cause}}, err
	})
	c.serveForJob(waitMethod, func(ctx context.Context, j *front, _ Command) (jobStatus, error) {
		info, err := j.await(ctx, j.atRest)
		return jobStatus{info, carried{info.Cause}}, err
	})
}

// serveInOffice registers a method that needs the manager. Once that has stopped, any error is an outage.
func (c *Cluster) serveInOffice[Q, A any](m method[Q, A], answer func(context.Context, *Manager, Q) (A, error)) {
	c.serve(m, func(ctx context.Context, _ string, question Q) (a A, err error) {
		c.mu.Lock()
		manager := c.manager
		c.mu.Unlock()
		if manager == nil {
			return a, outage("the coordinator is not ready")
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(manager.life, cancel)()
		if a, err = answer(ctx, manager, question); errors.Is(err, ErrClosed) || err != nil && manager.life.Err() != nil {
			err = outage("the coordinator has stepped down")
		}
		return a, err
	})
}

func (c *Cluster) serveForJob[A any](m method[jobRequest, A], answer func(context.Context, *front, Command) (A, error)) {
	c.serveInOffice(m, func(ctx context.Context, manager *Manager, request jobRequest) (a A, err error) {
		r, err := manager.find(ctx, request.Name)
		if err != nil {
			return a, err
		}
		j, err := r.identified(request.ID)
		if err != nil {
			return a, err
		}
		return answer(ctx, j, request.Command)
	})
}

// identified returns the job, or what is remembered of an earlier one of its name.
func (j *front) identified(id string) (*front, error) {
	if id == j.id {
		return j, nil
	}
	i := slices.IndexFunc(j.earlier, func(o outcome) bool { return o.ID == id })
	if i < 0 {
		return nil, fmt.Errorf("job %q has ended, and later ones have taken its name: %w", j.Name(), ErrNotFound)
	}
	earlier := &front{spec: Spec{Name: j.Name()}, info: Info{Status: j.earlier[i].Status, Watermark: flow.NoWatermark}, changed: make(chan struct{})}
	earlier.end()
	return earlier, nil
}

// request calls whichever member is the coordinator, and repeats the call through outages.
func (c *Cluster) request[Q, A any](ctx context.Context, m method[Q, A], question Q) (answer A, err error) {
	const mostDelay = 200 * time.Millisecond
	for tries := 1; ; tries++ {
		view, _ := c.Node.View()
		inOffice, stop := c.while(ctx, func(now *cluster.View) bool { return now.Epoch == view.Epoch })
		last := err
		if coordinator, found := view.Member(view.Coordinator); found {
			answer, err = c.call(inOffice, coordinator, m, question)
		} else {
			err = outage("the cluster has no coordinator")
		}
		settled := err == nil || !isOutage(err) && inOffice.Err() == nil
		if isOutage(err) {
			last = err
		}
		if !settled {
			c.Node.Refresh()
			pause(inOffice, doubled(5*time.Millisecond, tries, mostDelay))
		}
		switch stop(); {
		case settled:
			return answer, err
		case c.life.Err() != nil:
			return answer, ErrClosed
		case ctx.Err() != nil && last != nil:
			return answer, fmt.Errorf("%w; before that: %s", ctx.Err(), last.Error())
		case ctx.Err() != nil:
			return answer, ctx.Err()
		}
		err = last
	}
}

// Submit implements [Service].
func (c *Cluster) Submit(ctx context.Context, s Submission) (Handle, error) {
	if c.Builds[s.Definition] == nil {
		return nil, fmt.Errorf("the definition %q is not in Config.Jobs, where a cluster's members need it to build the job", s.Definition)
	}
	var a admission
	if err := c.inherited.submit(s, c.Node.Self().Build, func(p petition) (id string, spec Spec, err error) {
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

// A remoteJob is a [Handle] on a member of a cluster.
type remoteJob struct {
	cluster  *Cluster
	name, id string
	final    atomic.Pointer[Info] // once the job is known to be over
}

func (j *remoteJob) Name() string { return j.name }

func (j *remoteJob) Do(ctx context.Context, command Command) error {
	_, err := j.cluster.request(ctx, doMethod, jobRequest{j.name, j.id, command})
	return err
}

func (j *remoteJob) Info(ctx context.Context) (Info, error) { return j.status(ctx, infoMethod) }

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
