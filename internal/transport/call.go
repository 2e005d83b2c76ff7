package transport

import (
	"context"
	"sync"
)

// A route has one connection, so a busy service holds up no other.
type route struct{ address, service string }

// A caller is the dialling end of a route's link.
type caller struct {
	*link
	connected chan struct{} // closed when dialling is over
	refusal   error         // why it failed

	mu      sync.Mutex
	last    uint64
	pending map[uint64]chan<- reply
}

type reply struct {
	kind frameKind
	data []byte
}

// Call sends a request to a service and returns the response. It keeps no hold
// on the request, and connects if need be.
//
// It fails with [ErrUnreachable], [ErrBroken], [ErrTooLarge] or a [RemoteError],
// and within about 10 s if the peer falls silent. When ctx ends it returns that
// error at once, and the request may have been delivered.
func (e *Endpoint) Call(ctx context.Context, address, service string, request []byte) ([]byte, error) {
	if len(request) > MaxMessageSize {
		return nil, tooLarge("request", len(request), MaxMessageSize)
	}
	c, err := e.callerFor(ctx, route{address, service})
	if err != nil {
		return nil, err
	}
	replies := make(chan reply, 1)
	call := c.expect(replies)
	if err := c.send(ctx, messageFrame, call, request); err != nil {
		if c.abandon(call); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, failure(ErrUnreachable, address, err)
	}
	select {
	case r := <-replies:
		return r.result()
	case <-ctx.Done():
		c.abandon(call)
		return nil, ctx.Err()
	case <-c.life.Done():
		if len(replies) > 0 {
			return (<-replies).result()
		}
		if e.life.Err() != nil {
			return nil, failure(ErrBroken, address, errClosed)
		}
		return nil, failure(ErrBroken, address, context.Cause(c.life))
	}
}

func (r reply) result() ([]byte, error) {
	if r.kind != messageFrame {
		return nil, &RemoteError{string(r.data)}
	}
	return r.data, nil
}

// callerFor returns a route's connected caller. Calls share one attempt to
// dial, which outlasts any that gives up.
func (e *Endpoint) callerFor(ctx context.Context, r route) (*caller, error) {
	e.mu.Lock()
	if e.life.Err() != nil {
		e.mu.Unlock()
		return nil, failure(ErrUnreachable, r.address, errClosed)
	}
	c := e.callers[r]
	if c == nil || c.life.Err() != nil {
		c = &caller{link: newLink(e.life), connected: make(chan struct{}), pending: map[uint64]chan<- reply{}}
		e.callers[r] = c
		e.goroutines.Go(func() { e.runCaller(r, c) })
	}
	e.mu.Unlock()
	select {
	case <-c.connected:
		return c, c.refusal
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (e *Endpoint) runCaller(r route, c *caller) {
	conn, err := e.connect(e.life, r.address, purpose{service: r.service})
	if c.refusal = err; err != nil {
		c.fail(err)
	}
	close(c.connected)
	if err == nil {
		c.run(conn, c.deliver)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.callers[r] == c {
		delete(e.callers, r)
	}
}

// expect numbers a call, and sends its reply to replies.
func (c *caller) expect(replies chan<- reply) uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last++
	c.pending[c.last] = replies
	return c.last
}

// take returns where a call's reply goes, once, and nil after that.
func (c *caller) take(call uint64) chan<- reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	replies := c.pending[call]
	delete(c.pending, call)
	return replies
}

func (c *caller) abandon(call uint64) {
	if c.take(call) != nil {
		c.enqueue(cancelFrame, call, nil)
	}
}

func (c *caller) deliver(kind frameKind, call uint64, data []byte) {
	if replies := c.take(call); replies != nil {
		replies <- reply{kind, data}
	}
}
