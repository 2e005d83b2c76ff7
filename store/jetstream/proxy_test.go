package jetstream

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// A proxy forwards loopback connections to a target while it is switched on.
type proxy struct {
	address string

	mu   sync.Mutex
	on   context.Context
	drop context.CancelFunc
}

func startProxy(t testing.TB, target string) *proxy {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	p := &proxy{address: listener.Addr().String()}
	p.set(true)
	var goroutines sync.WaitGroup
	goroutines.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			goroutines.Go(func() { p.forward(conn, target) })
		}
	})
	t.Cleanup(func() {
		check(t, listener.Close())
		p.set(false)
		goroutines.Wait()
	})
	return p
}

func (p *proxy) set(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if on && (p.on == nil || p.on.Err() != nil) {
		p.on, p.drop = context.WithCancel(context.Background())
	} else if !on {
		p.drop()
	}
}

func (p *proxy) forward(near net.Conn, target string) {
	p.mu.Lock()
	ctx, hangUp := context.WithCancel(p.on)
	p.mu.Unlock()
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = near.Close() })
	far, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = far.Close() })
	go func() {
		_, _ = io.Copy(near, far)
		hangUp()
	}()
	_, _ = io.Copy(far, near)
}

// A wiredCluster has a proxy for each peer's way to each other peer.
type wiredCluster struct {
	*testCluster
	wires map[[2]int]*proxy
}

func startWiredCluster(t testing.TB) wiredCluster {
	c := wiredCluster{planCluster(t, 3, Embedded{}), map[[2]int]*proxy{}}
	for from := range c.configs {
		config := &c.configs[from]
		config.Peers = nil
		for to := range c.configs {
			wire := startProxy(t, c.configs[to].Listen)
			c.wires[[2]int{from, to}], config.Peers = wire, append(config.Peers, wire.address)
		}
		config.Advertise = config.Peers[from]
		c.wires[[2]int{from, from}].set(false) // others learn this address, and must not get around their own wires
	}
	t.Cleanup(func() { // before the wires go
		for i := range c.stores {
			c.stop(i)
		}
	})
	c.start(0, 1, 2)
	return c
}

// connect joins a peer to the others, or cuts it off.
func (c wiredCluster) connect(peer int, on bool) {
	for ends, wire := range c.wires {
		if (ends[0] == peer) != (ends[1] == peer) {
			wire.set(on)
		}
	}
}

// kill stops a peer without a word to the others.
func (c wiredCluster) kill(peer int) {
	c.connect(peer, false)
	c.stop(peer)
	c.connect(peer, true)
}
