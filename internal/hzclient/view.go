package hzclient

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/hzproto"
)

// A view is what the client knows of one life of the cluster. The client's lock guards its contents.
type view struct {
	cluster    hzproto.UUID
	members    []hzproto.Member
	partitions []ownership // its length never changes

	membersVersion, partitionsVersion int32
}

type ownership struct {
	owner hzproto.UUID
	moves int
}

func newView(welcome hzproto.Welcome) *view {
	return &view{cluster: welcome.Cluster, partitions: make([]ownership, welcome.PartitionCount)}
}

// listen has a member report the view, unless one does. The view only shortens routes, so a failure can wait for the next call.
func (c *Client) listen(ctx context.Context) {
	c.mu.Lock()
	conn := c.anyConnection()
	if c.listener.isOpen() || conn == nil {
		c.mu.Unlock()
		return
	}
	c.listener, c.view.membersVersion, c.view.partitionsVersion = conn, math.MinInt32, math.MinInt32
	c.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, c.cfg.ConnectTimeout)
	defer cancel()
	_, err := conn.call(ctx, hzproto.AddClusterViewListener, &hzproto.None{})
	if err == nil { // a cluster that has no data yet has no owners either
		_, err = conn.call(ctx, hzproto.TriggerPartitionAssignment, &hzproto.None{})
	}
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.listener = nil
	}
}

func (c *Client) onEvent(from *connection, m hzproto.Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if from != c.listener || !from.isOpen() {
		return nil
	}
	switch m.Type() {
	case hzproto.MembersChanged.Type:
		return c.setMembers(m)
	case hzproto.PartitionsChanged.Type:
		return c.view.setOwners(m)
	}
	return nil
}

// setMembers also gives up on those that have left, since one that hangs would not close its connection.
func (c *Client) setMembers(m hzproto.Message) error {
	var news hzproto.MembersView
	if err := hzproto.MembersChanged.Read(m, &news); err != nil || news.Version <= c.view.membersVersion {
		return err
	}
	c.view.members, c.view.membersVersion = news.Members, news.Version
	for id, conn := range c.connections {
		if conn != c.listener && !slices.ContainsFunc(news.Members, func(member hzproto.Member) bool { return member.UUID == id }) {
			conn.close(errors.New("it has left the cluster"))
		}
	}
	c.nudge()
	return nil
}

func (v *view) setOwners(m hzproto.Message) error {
	var news hzproto.PartitionsView
	if err := hzproto.PartitionsChanged.Read(m, &news); err != nil || news.Version <= v.partitionsVersion {
		return err
	}
	v.partitionsVersion = news.Version
	for _, owned := range news.Owned {
		for _, id := range owned.Value {
			if id < 0 || int(id) >= len(v.partitions) {
				return fmt.Errorf("%w: there is no partition %d", hzproto.ErrMalformed, id)
			}
			p := &v.partitions[id]
			if p.owner != owned.Key && p.owner != (hzproto.UUID{}) {
				p.moves++
			}
			p.owner = owned.Key
		}
	}
	return nil
}

// ErrNewCluster says that all members have been restarted, so that nothing read from them before still holds.
var ErrNewCluster = errors.New("the cluster has been replaced by a new one, which has other data")

// route returns the connection to a partition's owner, or else any, as every member forwards. Without one it returns why.
func (c *Client) route(in *view, partition int) (*connection, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
		return nil, errClosed
	case in != c.view:
		return nil, ErrNewCluster
	}
	if partition != hzproto.AnyPartition {
		if conn := c.connections[in.partitions[partition].owner]; conn.isOpen() {
			return conn, nil
		}
	}
	if conn := c.anyConnection(); conn != nil {
		return conn, nil
	}
	return nil, fmt.Errorf("no member is connected: %w", c.lastFailure)
}
