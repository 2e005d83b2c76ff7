package job

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"time"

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

// A dataHeader opens the connection between two parts. The later member dials.
type dataHeader struct {
	Job  flow.Job
	From int
}

// A post is a part on a member of a cluster, from its enlistment to its end. A member has at most one for each job.
type post struct {
	*part
	members     []cluster.Member
	coordinator string
	accepted    []chan net.Conn // by member
	claimed     chan struct{}   // is sent to by the order to run, if that comes before the post is given up
	ran, ended  chan struct{}
}

func (c *Cluster) serveAsHost() {
	c.serve(offerMethod, c.offer)
	c.serve(enlistMethod, c.enlist)
	c.serve(orderMethod, c.obey)
	c.serve(leaverMethod, c.awaitLeaving)
	c.serve(afterJobMethod, c.afterJob)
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

// install adds a post, or returns the earlier one of its job, which must end first.
func (c *Cluster) install(p *post) (earlier *post, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch earlier = c.posts[p.Job.ID]; {
	case c.leaving.Err() != nil:
		return nil, outage("%s is leaving", label(c.Node.Self()))
	case earlier == nil:
		c.posts[p.Job.ID] = p
		c.goroutines.Go(func() { c.supervise(p) })
	case earlier.Job.Epoch >= p.Job.Epoch:
		return nil, outage("%s has a later execution", label(c.Node.Self()))
	}
	return earlier, nil
}

// claimTimeout is how long a post waits for the order to run.
const claimTimeout = 10 * time.Second

// supervise halts a part whose execution cannot go on, without waiting to be told, and removes its post when it has ended.
func (c *Cluster) supervise(p *post) {
	defer c.remove(p)
	intact, stop := c.while(p.halted, func(view *cluster.View) bool {
		return view.Coordinator == p.coordinator && c.Node.Self().ID == p.members[p.self].ID &&
			!slices.ContainsFunc(p.members, func(m cluster.Member) bool { return !inView(view, m.ID) })
	})
	defer stop()
	select {
	case <-p.claimed:
	case <-intact.Done():
		return
	case <-time.After(claimTimeout):
		return
	}
	check := time.NewTicker(c.Lease)
	defer check.Stop()
	for lapsed, changed := 0, intact.Done(); ; {
		select {
		case <-p.ran:
			return
		case <-changed:
			changed = nil
			p.halt(outage("the cluster has lost its coordinator, or a member that ran the job"))
		case <-check.C:
			if lapsed++; !c.leaseLapsed() {
				lapsed = 0
			} else if lapsed >= mostLapsed {
				p.halt(outage("%s is cut off from the store", label(p.members[p.self])))
			}
		}
	}
}

// mostLapsed is for how many leases a part outlasts its member's. That is longer than the store takes to elect a leader.
const mostLapsed = 4

// leaseLapsed reports whether the member has shards that it may not serve. The coordinator has some, unless the cluster is
// very large. Another member that is cut off is halted anyway, when the coordinator's call falls silent or is given up.
func (c *Cluster) leaseLapsed() bool {
	for shard := range cluster.Shards {
		if c.Node.Holds(shard) != 0 {
			return c.Node.Tenure(shard) == 0
		}
	}
	return false
}

func (c *Cluster) remove(p *post) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.posts, p.Job.ID)
	for _, accepted := range p.accepted {
		select {
		case conn := <-accepted:
			_ = conn.Close()
		default:
		}
	}
	p.halt(errHalted)
	close(p.ended)
}

// postOf returns nil if the member has no part in that execution, or no longer. The caller holds the lock.
func (c *Cluster) postOf(job flow.Job) *post {
	if p := c.posts[job.ID]; p != nil && p.Job.Epoch == job.Epoch {
		return p
	}
	return nil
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

func (c *Cluster) connect(ctx context.Context, p *post, member int) (net.Conn, error) {
	if member < p.self {
		header, err := json.Marshal(dataHeader{p.Job, p.self})
		if err != nil {
			return nil, err
		}
		return c.Endpoint.Open(ctx, p.members[member].Address, dataService, header)
	}
	select {
	case conn := <-p.accepted[member]:
		return conn, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// accept hands a connection to the part of the job and epoch that it names.
func (c *Cluster) accept(header []byte, conn net.Conn) {
	var h dataHeader
	err := json.Unmarshal(header, &h)
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.postOf(h.Job); err == nil && p != nil && h.From > p.self && h.From < len(p.accepted) {
		select {
		case p.accepted[h.From] <- conn:
			return
		default:
		}
	}
	_ = conn.Close()
}
