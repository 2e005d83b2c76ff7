package exec

import (
	"slices"
	"sync"
	"time"
)

// The pause after a read that gave nothing doubles from the first of these to the second.
const (
	firstBackOff = 25 * time.Microsecond
	lastBackOff  = 5 * time.Millisecond
)

// readSource reads until the source ends. A read may block, and the chain's
// processors must still be woken on time, so a second goroutine serves them
// meanwhile. The chain belongs to whichever of the two holds the lock.
func (t *task) readSource(source *node) {
	var chain chainLock
	if slices.ContainsFunc(t.nodes, func(n *node) bool { return n.hooks.Woken != nil }) {
		chain = make(chainLock, 1)
		defer t.serveWakesBeside(chain)()
	}
	release := func() (progress, done bool) {
		chain.lock()
		defer chain.unlock()
		source.call(func() error {
			progress, done = source.hooks.Release()
			return nil
		})
		t.serveWakes()
		t.flush()
		return progress, done
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for backOff := time.Duration(0); ; {
		source.call(source.hooks.Read)
		switch progress, done := release(); {
		case done:
			return
		case progress:
			backOff = 0
		default:
			backOff = min(max(2*backOff, firstBackOff), lastBackOff)
			timer.Reset(backOff)
			select {
			case <-timer.C:
			case <-t.x.ctx.Done():
			}
		}
	}
}

func (t *task) serveWakesBeside(chain chainLock) (stop func()) {
	serve := func() error {
		chain.lock()
		defer chain.unlock()
		t.serveWakes()
		t.flush()
		return nil
	}
	stopped := make(chan struct{})
	var server sync.WaitGroup
	server.Go(func() {
		for t.x.guard(t.nodes[0].vertex.Vertex, serve) {
			select {
			case <-t.bell:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		server.Wait()
	}
}

// A chainLock is nil if only one goroutine runs the chain. It is not a mutex because it is held
// while user code sleeps, and waiting for a mutex would stop the clock of a testing/synctest bubble.
type chainLock chan struct{}

func (l chainLock) lock() {
	if l != nil {
		l <- struct{}{}
	}
}

func (l chainLock) unlock() {
	if l != nil {
		<-l
	}
}
