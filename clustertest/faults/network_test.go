//go:build unix

package faults

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
)

// A network carries all traffic between members. What crosses a cut waits, as it would in TCP, until that heals.
type network struct {
	t        *testing.T
	ctx      context.Context
	routines sync.WaitGroup

	mu       sync.Mutex
	isolated []*node
	healed   chan struct{}
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, ctx: t.Context()}
	t.Cleanup(n.routines.Wait)
	return n
}

// isolate cuts some nodes off from the rest, but not from each other.
func (n *network) isolate(nodes ...*node) (heal func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.isolated, n.healed = nodes, make(chan struct{})
	return func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.isolated = nil
		close(n.healed)
	}
}

func (n *network) awaitWay(from, to *node) {
	n.mu.Lock()
	cut, healed := slices.Contains(n.isolated, from) != slices.Contains(n.isolated, to), n.healed
	n.mu.Unlock()
	if cut {
		select {
		case <-healed:
		case <-n.ctx.Done():
		}
	}
}

// wire returns an address whose connections lead from a node to wherever route says. With no node, they end at once.
func (n *network) wire(from *node, route func(net.Conn) (*node, string)) string {
	listener, err := new(net.ListenConfig).Listen(n.ctx, "tcp", "127.0.0.1:0")
	check(n.t, err)
	context.AfterFunc(n.ctx, func() { _ = listener.Close() })
	n.routines.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			n.routines.Go(func() { n.carry(near, from, route) })
		}
	})
	return listener.Addr().String()
}

func (n *network) carry(near net.Conn, from *node, route func(net.Conn) (*node, string)) {
	ctx, hangUp := context.WithCancel(n.ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = near.Close() })
	to, address := route(near)
	if to == nil {
		return
	}
	n.awaitWay(from, to)
	far, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = far.Close() })
	relay := func(dst, src net.Conn) {
		defer hangUp()
		_, _ = io.Copy(dst, readerFunc(func(p []byte) (int, error) {
			defer n.awaitWay(from, to)
			return src.Read(p)
		}))
	}
	n.routines.Go(func() { relay(near, far) })
	relay(far, near)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// addressSize is the length of the padded address that starts a connection to a node's exchange.
const addressSize = 32
