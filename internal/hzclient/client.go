package hzclient

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/wake"
)

// A Client reconnects by itself until it is closed. It is safe for concurrent use.
type Client struct {
	cfg hazelcast.ClientConfig
	id  hzproto.UUID

	ctx    context.Context
	cancel context.CancelCauseFunc
	tasks  sync.WaitGroup
	nudged chan struct{} // for maintain

	mu          sync.Mutex
	view        *view
	connections map[hzproto.UUID]*connection // by member; some may have closed
	listener    *connection                  // the one that reports changes of the view
	dials       map[string]*dialState        // by address
	lastFailure error
}

// A dialState spaces out the attempts at one address.
type dialState struct {
	busy bool
	next time.Time
	wait backoff
}

var errClosed = errors.New("the client is closed")

// Connect returns as soon as one of the addresses has answered, and tries each only once. ctx bounds only that.
func Connect(ctx context.Context, cfg hazelcast.ClientConfig) (*Client, error) {
	cfg, err := withDefaults(cfg)
	if err != nil {
		return nil, err
	}
	c := &Client{
		cfg: cfg, id: uuid.New(), nudged: make(chan struct{}, 1),
		connections: map[hzproto.UUID]*connection{}, dials: map[string]*dialState{},
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	if err := c.connectToAny(ctx); err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("cannot connect to %v: %w", cfg, err)
	}
	c.listen(ctx)
	c.tasks.Go(c.maintain)
	return c, nil
}

func (c *Client) connectToAny(ctx context.Context) error {
	outcomes := make(chan error, len(c.cfg.Addresses))
	c.mu.Lock()
	for _, address := range c.cfg.Addresses {
		c.startDial(address, func(err error) { outcomes <- err })
	}
	c.mu.Unlock()
	var failures, refusals []error
	for range c.cfg.Addresses {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-outcomes:
			if err == nil {
				return nil
			}
			if failures = append(failures, err); !MayPass(err) {
				refusals = append(refusals, err)
			}
		}
	}
	if len(refusals) > 0 { // a member that is down does not make a wrong password worth retrying
		return errors.Join(refusals...)
	}
	return errors.Join(failures...)
}

// startDial connects in the background. The caller holds the lock, and so does done.
func (c *Client) startDial(address string, done func(error)) {
	state := &dialState{busy: true}
	if last := c.dials[address]; last != nil {
		state.wait = last.wait
	}
	c.dials[address] = state
	c.tasks.Go(func() {
		conn, err := c.dial(c.ctx, address)
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil {
			err = c.adopt(conn)
		}
		if err != nil {
			c.lastFailure = err
		}
		state.busy, state.next = false, time.Now().Add(state.wait.next())
		done(err)
	})
}

// adopt puts an authenticated connection to use. Another cluster id means that the cluster has been started anew.
func (c *Client) adopt(conn *connection) (err error) {
	switch welcome := conn.welcome; {
	case c.ctx.Err() != nil:
		err = errClosed
	case c.connections[welcome.Member].isOpen():
		conn.close(errors.New("the member is already connected"))
		return nil
	case c.view != nil && welcome.Cluster == c.view.cluster:
	case c.anyConnection() != nil:
		err = fmt.Errorf("member %s belongs to another cluster than the others", conn.address)
	default:
		c.view = newView(welcome)
	}
	if err != nil {
		conn.close(err)
		return err
	}
	c.connections[conn.welcome.Member] = conn
	c.nudge()
	return nil
}

// anyConnection returns nil if none is open. The caller holds the lock.
func (c *Client) anyConnection() *connection {
	for member, conn := range c.connections {
		if conn.isOpen() {
			return conn
		}
		c.lastFailure = fmt.Errorf("member %s: %w", conn.address, conn.cause)
		delete(c.connections, member)
	}
	return nil
}

func (c *Client) nudge() { wake.Ring(c.nudged) }

// maintain keeps a connection to each member, and a listener on one of them.
func (c *Client) maintain() {
	tick := time.NewTicker(longestWait / 4)
	defer tick.Stop()
	for {
		c.dialMissing()
		c.listen(c.ctx)
		select {
		case <-c.ctx.Done():
			return
		case <-c.nudged:
		case <-tick.C:
		}
	}
}

func (c *Client) dialMissing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	var wanted []string
	if c.anyConnection() == nil {
		wanted = slices.Clone(c.cfg.Addresses)
	}
	for _, member := range c.view.members {
		if !c.cfg.OnlyAddresses && !c.connections[member.UUID].isOpen() {
			wanted = append(wanted, member.Address.String())
		}
	}
	now := time.Now()
	maps.DeleteFunc(c.dials, func(_ string, last *dialState) bool { return !last.busy && now.Sub(last.next) > longestWait })
	for _, address := range wanted {
		if last := c.dials[address]; last == nil || !last.busy && now.After(last.next) {
			c.startDial(address, func(error) {})
		}
	}
}

// Close fails the requests that are under way, and returns when the client's goroutines have ended.
func (c *Client) Close() error {
	c.cancel(errClosed)
	c.mu.Lock()
	for _, conn := range c.connections {
		conn.close(errClosed)
	}
	c.mu.Unlock()
	c.tasks.Wait()
	return nil
}
