package job

import (
	"context"
	"encoding/json"
	"net"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/flow"
)

// A post is a part on a member of a cluster, from its enlistment to its end. A member has at most one for each job.
type post struct {
	*part
	members     []cluster.Member
	coordinator string
	accepted    []chan net.Conn // by member
	claimed     chan struct{}   // is sent to by the order to run, if that comes before the post is given up
	ran, ended  chan struct{}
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
	check := time.NewTicker(c.Node.Lease())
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

// A dataHeader opens the connection between two parts. The later member dials.
type dataHeader struct {
	Job  flow.Job
	From int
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
