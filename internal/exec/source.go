package exec

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/wake"
)

// readSource reads until the source ends. A read may block, and the chain's processors must
// still be woken and barriers passed on time, so a second goroutine serves those meanwhile.
// The chain belongs to whichever of the two holds the lock.
func (t *task) readSource(source *node) {
	chain := &chainLock{turn: make(chan struct{}, 1)}
	resting := make(chan struct{}, 1) // rung when there is work that must wait for the end of a read
	t.reading = true
	defer t.wake() // for a commit that came during the last read
	defer func() { t.reading = false }()
	defer t.serveBeside(chain, resting)()
	timer := time.NewTimer(0)
	defer timer.Stop()
	progress, done, halted := t.betweenReads(chain, false)
	meter := newSourceMeter(t)
	defer meter.end()
	for rests := (backOff{}); !done; progress, done, halted = t.betweenReads(chain, !halted) {
		timed := meter.start(progress)
		var rested <-chan time.Time
		switch {
		case halted:
		case progress:
			rests = backOff{}
		default:
			timer.Reset(rests.next(source.vertex.Bounded))
			rested = timer.C
		}
		if halted || rested != nil {
			select {
			case <-rested:
			case <-resting:
			case <-t.x.ctx.Done():
			}
			rests.ended = time.Now()
		}
		if !halted {
			source.call(source.hooks.Read)
		}
		if timed {
			meter.stop(halted || rested != nil)
		}
	}
}

// betweenReads sends what the source has read, and serves what was waiting for it.
func (t *task) betweenReads(chain *chainLock, hasRead bool) (progress, done, halted bool) {
	chain.lock()
	defer chain.unlock()
	source := t.nodes[0]
	t.reading, progress = false, true
	source.call(func() error {
		if hasRead && !source.halted {
			progress, done = source.hooks.Release()
		}
		return nil
	})
	if !done {
		t.serveSource()
		source.commitIfDue()
	}
	t.reading = !source.halted
	return progress, done, source.halted
}

// serveSource does all that a source's task does apart from reading. The state of a source
// that has any is only known between reads, but for others a barrier need not wait.
func (t *task) serveSource() {
	t.serveWakes()
	source := t.nodes[0]
	if b := t.x.barrier.Load(); b != nil && b != source.passed {
		if waits := source.hooks.PreparesBetweenReads || b.Saves && source.hooks.Save != nil; !waits || !t.reading {
			source.passBarrier(b)
		}
	}
	t.flush()
}

func (t *task) serveBeside(chain *chainLock, resting chan struct{}) (stop func()) {
	serve := func() error {
		chain.lock()
		defer chain.unlock()
		t.serveSource()
		if source := t.nodes[0]; source.commitDue.Load() != nil || t.x.barrier.Load() != source.passed {
			wake.Ring(resting)
		}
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

// A chainLock is not a mutex because it is held while user code sleeps, and
// waiting for a mutex would stop the clock of a testing/synctest bubble.
type chainLock struct {
	wanting atomic.Int32
	turn    chan struct{}
}

func (l *chainLock) lock() {
	if l.wanting.Add(1) > 1 {
		<-l.turn
	}
}

func (l *chainLock) unlock() {
	if l.wanting.Add(-1) > 0 {
		l.turn <- struct{}{}
	}
}
