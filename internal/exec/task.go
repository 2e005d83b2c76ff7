package exec

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

const (
	// yieldEvery is far below the 10 ms after which Go would preempt a task.
	yieldEvery = 200 * time.Microsecond
	// flushEvery bounds how long a task that is never out of input goes without a flush.
	flushEvery = 100 * time.Millisecond
	// A task prefers the feeds that lag in event time, which keeps its producers in step and
	// few windows open. Every fairRound'th round it serves them all, so that none starves.
	fairRound = 8
)

// A task runs one copy of a chain of fused processors.
type task struct {
	x          *Execution
	nodes      []*node // the head first
	feeds      []*feed
	sideInputs []*inlet // the unfused inlets of nodes other than the head

	bell    chan struct{} // rung when a queue has a message or a node is woken
	woken   atomic.Bool
	reading bool // the source is in its Read hook, or about to be

	now, waited        time.Duration // the clock's last reading, and how much of it was not spent working
	yielded, flushedAt time.Duration

	metered bool
	taskSheet

	_ flow.Gap
}

// A feed is a source of messages that is read once its gate's inlets are done.
type feed struct {
	reader reader
	edge   *edge
	gate   []*inlet
}

type reader interface {
	deliverNext() bool
	// lags reports whether the reader's producer is among those that hold event time back.
	lags() bool
}

func allDone(inlets []*inlet) bool {
	return !slices.ContainsFunc(inlets, func(in *inlet) bool { return !in.done })
}

func (t *task) run(creators map[*vertex]func(flow.Host) (flow.Hooks, error)) {
	defer t.close()
	defer func() { t.ended.Store(int64(t.x.clock()) + 1) }()
	head := t.nodes[0]
	t.x.guard(head.vertex.Vertex, func() error {
		t.start(creators)
		if len(head.inlets) == 0 {
			t.readFeeds(func() bool { return allDone(t.sideInputs) })
			if head.vertex.Source && !head.finishedBefore {
				t.readSource(head)
			}
			head.complete()
		}
		t.readFeeds(func() bool { return head.completed })
		if slices.ContainsFunc(t.nodes, func(n *node) bool { return n.hooks.Commit != nil }) {
			t.readFeeds(t.x.released.Load)
		}
		return nil
	})
}

// start brings the task to where input may move. Each step waits until all tasks, on all members, have taken the one before. So
// nothing is touched outside unless the whole snapshot fits, and a sink that cannot open costs no input.
func (t *task) start(creators map[*vertex]func(flow.Host) (flow.Hooks, error)) {
	for _, n := range t.nodes {
		// Not n.call: that another processor has failed to open is no reason to skip this one.
		if !t.x.guard(n.vertex.Vertex, func() error { return n.open(creators[n.vertex]) }) {
			panic(abort{})
		}
		if n.hooks.Commit != nil {
			t.x.commits.Store(true)
		}
	}
	t.x.opened.arrive()
	t.await(forInput, t.x.opened.passed)
	t.await(forInput, t.x.openedElsewhere.passed)
	for _, n := range t.nodes {
		n.call(n.hooks.Start)
	}
	if b := t.x.firstBarrier; b != nil { // nothing has moved, so it need not travel
		for _, n := range t.nodes {
			t.x.report(b, n, n.cut(b.Saves))
		}
	}
	t.x.started.arrive()
	t.await(forInput, t.x.proceed)
}

func (t *task) close() {
	for _, n := range slices.Backward(t.nodes) {
		defer n.close()
	}
}

func (t *task) readFeeds(finished func() bool) {
	for round := 1; !finished(); round++ {
		woken := t.serveWakes()
		t.weighIfDue(t.now)
		busy := round%fairRound != 0 && t.deliver(reader.lags) || t.deliver(nil) || woken
		if !busy || t.now-t.flushedAt > flushEvery {
			t.flush()
		}
		if !busy {
			t.await(forInput, t.bell)
		}
	}
}

// deliver takes a message from each feed that is open and wanted.
func (t *task) deliver(wanted func(reader) bool) (delivered bool) {
	for _, f := range t.feeds {
		if (wanted == nil || wanted(f.reader)) && allDone(f.gate) && f.reader.deliverNext() {
			delivered = true
		}
	}
	return delivered
}

func (t *task) serveWakes() bool {
	if !t.woken.Load() {
		return false
	}
	t.woken.Store(false)
	t.weighIfDue(t.x.clock())
	for _, n := range t.nodes {
		if n.woken.Swap(false) && !n.completed && !n.halted {
			n.call(n.hooks.Woken)
		}
		if !n.vertex.Source || !t.reading {
			n.commitIfDue()
		}
	}
	return true
}

func (t *task) flush() {
	t.flushedAt = t.now
	for _, n := range t.nodes {
		n.flush()
	}
}

func (t *task) ring() { wake.Ring(t.bell) }

// wake has the task look at its nodes' requests.
func (t *task) wake() {
	t.woken.Store(true)
	t.ring()
}

// await blocks until the bell rings. It unwinds the task if the execution stops first.
func (t *task) await(kind wait, bell <-chan struct{}) {
	t.pause(kind, func() {
		select {
		case <-bell:
		case <-t.x.ctx.Done():
			panic(abort{})
		}
	})
}

// workClock is a clock that stands still while the task waits.
func (t *task) workClock() time.Duration {
	t.now = t.x.clock()
	return t.now - t.waited
}

func (t *task) yieldIfDue() {
	if t.now-t.yielded > yieldEvery {
		t.pause(forCore, runtime.Gosched)
	}
}

func (t *task) pause(kind wait, block func()) {
	t.waiting[kind].start(t.x.clock())
	block()
	t.now = t.x.clock()
	t.waited += t.waiting[kind].stop(t.now)
	t.yielded = t.now
}
