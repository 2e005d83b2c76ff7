package job

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/metrics"
)

// An admission identifies a job.
type admission struct {
	ID   string
	Spec Spec
}

type jobRequest struct {
	Name, ID string
	Command  Command
	Edge     int // to sample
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
	c.serveForJob(doMethod, func(ctx context.Context, j *front, request jobRequest) (none struct{}, err error) {
		return none, j.Do(ctx, request.Command)
	})
	c.serveForJob(infoMethod, func(ctx context.Context, j *front, _ jobRequest) (jobStatus, error) {
		info, err := j.Info(ctx)
		return jobStatus{info, carried{info.Cause}}, err
	})
	c.serveInOffice(listMethod, func(_ context.Context, m *Manager, _ struct{}) ([]admission, error) {
		return flow.Map(nil, m.all(), func(r *runner) admission { return admission{r.id, Spec{Name: r.Name()}} }), nil
	})
	c.serveForJob(metricsMethod, func(ctx context.Context, j *front, _ jobRequest) (metrics.Job, error) { return j.Metrics(ctx) })
	c.serveForJob(sampleMethod, func(ctx context.Context, j *front, request jobRequest) ([]metrics.Sample, error) {
		return j.Sample(ctx, request.Edge)
	})
	c.serveForJob(waitMethod, func(ctx context.Context, j *front, _ jobRequest) (jobStatus, error) {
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

func (c *Cluster) serveForJob[A any](m method[jobRequest, A], answer func(context.Context, *front, jobRequest) (A, error)) {
	c.serveInOffice(m, func(ctx context.Context, manager *Manager, request jobRequest) (a A, err error) {
		r, err := manager.find(ctx, request.Name)
		if err != nil {
			return a, err
		}
		j, err := r.identified(request.ID)
		if err != nil {
			return a, err
		}
		return answer(ctx, j, request)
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
