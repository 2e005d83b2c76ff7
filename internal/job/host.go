package job

import (
	"context"
	"errors"
	"net"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
)

// An offer says whether a member can run a job.
type offer struct {
	traits
	Leaving, Undefined bool
}

// An enlistment gives a member its part.
type enlistment struct {
	assignment
	Spec        Spec
	Members     []cluster.Member
	Self        int
	Parallelism int
}

// A dispatch is an order for a member's part of one execution.
type dispatch struct {
	Job   flow.Job
	Order order
}

type lastWork struct {
	Job  flow.Job
	Spec Spec
}

func (c *Cluster) serveAsHost() {
	c.serve(offerMethod, c.offer)
	c.serve(enlistMethod, c.enlist)
	c.serve(orderMethod, c.obey)
	c.serve(leaverMethod, c.awaitLeaving)
	c.serve(afterJobMethod, c.afterJob)
	c.serve(cherishedMethod, func(ctx context.Context, _ string, _ struct{}) ([]string, error) { return c.inherited.cherished(ctx) })
}

var errUndefined = errors.New("the job's definition is not in Config.Jobs")

func (c *Cluster) layout(spec Spec, placement Placement) (*exec.Layout, error) {
	build := c.Builds[spec.Definition]
	if build == nil {
		return nil, errUndefined
	}
	return build.layout(spec.Args, placement)
}

func (c *Cluster) offer(_ context.Context, _ string, spec Spec) (offer, error) {
	if o := (offer{Leaving: c.leaving.Err() != nil, Undefined: c.Builds[spec.Definition] == nil}); o != (offer{}) {
		return o, nil
	}
	layout, err := c.layout(spec, Placement{})
	if err != nil {
		return offer{}, err
	}
	return offer{traits: traitsOf(layout)}, nil
}

// heeds refuses work from a member that is not the coordinator.
func (c *Cluster) heeds(from string) error {
	if view, _ := c.Node.View(); view.Coordinator != from {
		return outage("%s knows of another coordinator", label(c.Node.Self()))
	}
	return nil
}

func (c *Cluster) enlist(ctx context.Context, from string, e enlistment) (none struct{}, err error) {
	if err := c.heeds(from); err != nil {
		return none, err
	}
	ids := flow.Map(nil, e.Members, func(m cluster.Member) string { return m.ID })
	layout, err := c.layout(e.Spec, Placement{exec.Roster{MemberIDs: ids, Self: e.Self}, e.Parallelism})
	if err != nil {
		return none, err
	}
	p := &post{
		part: newPart(e.assignment, layout, c.Store), members: e.Members, coordinator: from,
		accepted: flow.Map(nil, ids, func(string) chan net.Conn { return make(chan net.Conn, 1) }),
		claimed:  make(chan struct{}), ran: make(chan struct{}), ended: make(chan struct{}),
	}
	p.self, p.archive.shared = e.Self, len(ids) > 1
	p.connect = func(ctx context.Context, member int) (net.Conn, error) { return c.connect(ctx, p, member) }
	for {
		earlier, err := c.install(p)
		if earlier == nil {
			return none, err
		}
		earlier.halt(outage("a later execution has begun"))
		select {
		case <-earlier.ended:
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

func (c *Cluster) obey(ctx context.Context, _ string, d dispatch) (report, error) {
	c.mu.Lock()
	p := c.postOf(d.Job)
	c.mu.Unlock()
	switch {
	case p == nil && d.Order.Step == runStep:
	case p == nil && (d.Order.Step == haltStep || d.Order.Step == releaseStep):
		return report{}, nil
	case p == nil:
		return report{}, exec.ErrStopped
	case d.Order.Step != runStep:
		return p.obey(ctx, d.Order)
	default:
		select {
		case p.claimed <- struct{}{}:
			defer close(p.ran)
			return p.obey(ctx, d.Order)
		case <-p.ended:
		}
	}
	return report{}, outage("%s has given up its part of the execution", label(c.Node.Self()))
}

// awaitLeaving returns when the member wants its parts to end.
func (c *Cluster) awaitLeaving(ctx context.Context, _ string, _ struct{}) (none struct{}, err error) {
	select {
	case <-c.leaving.Done():
		return none, c.life.Err()
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (c *Cluster) afterJob(ctx context.Context, from string, work lastWork) (none struct{}, err error) {
	if err := c.heeds(from); err != nil {
		return none, err
	}
	layout, err := c.layout(work.Spec, Placement{})
	if err != nil {
		return none, err
	}
	return none, soloist{c.Store, layout}.afterJob(ctx, work.Job)
}
