package exec

import (
	"slices"
	"sync/atomic"
	"time"
)

// A task times all its waits, so its busy time is known without a look at the clock for each batch.
// How its nodes divide that time is estimated from the batches that pacing has timed anyway.

// A wait is what a task can wait for.
type wait uint8

const (
	forInput wait = iota
	forRoom
	forCore
	// forSource may overlap the others, since a second goroutine serves a source's chain while it reads.
	forSource
	waits
)

// A taskSheet has what a task has recorded, and what has been read of that.
type taskSheet struct {
	waiting [waits]stopwatch
	ended   atomic.Int64 // by the clock, plus one

	elapsedRead lap
	waitsRead   [waits]lap
}

// A nodeSheet is a node's share of its task's time.
type nodeSheet struct {
	// working runs by the work clock, and includes the nodes that are fused behind this one.
	working stopwatch
	feeder  *node // the node that it is fused behind, or nil
	called  bool  // one of its hooks is running

	workingRead                  lap
	busy, backPressured, starved time.Duration
}

// startWork starts to time a call of the node.
func (n *node) startWork() { n.working.start(n.task.workClock()) }

// stopWork returns the time of a call, which also stands for so many that were not timed.
func (n *node) stopWork(untimed int) time.Duration {
	took := n.working.stop(n.task.workClock())
	if untimed > 0 {
		n.working.add(took * time.Duration(untimed))
	}
	for f := n.feeder; f != nil && f.feeder != nil && !f.called; f = f.feeder {
		f.working.add(took * time.Duration(1+untimed))
	}
	return took
}

// account divides the time since it was last called among the task's nodes.
func (t *task) account(now time.Duration) {
	if ended := t.ended.Load(); ended != 0 {
		now = time.Duration(ended - 1)
	}
	var waited [waits]time.Duration
	workClock := now
	for kind := range waits {
		reading := t.waiting[kind].read(now)
		if waited[kind] = t.waitsRead[kind].to(reading); kind != forSource {
			workClock -= reading
		}
	}
	elapsed := t.elapsedRead.to(now)
	blocked := min(waited[forRoom], elapsed)
	busy := max(0, elapsed-blocked-waited[forInput]-waited[forSource])
	stretch := float64(busy) / float64(max(1, busy-waited[forCore])) // waiting for a core slows all nodes alike

	within, behind := map[*node]float64{}, map[*node]float64{}
	for _, n := range slices.Backward(t.nodes[1:]) {
		within[n] = max(behind[n], stretch*float64(n.workingRead.to(n.working.read(workClock))))
		behind[n.feeder] += within[n]
	}
	within[t.nodes[0]] = float64(busy)
	for _, n := range t.nodes {
		if f := n.feeder; f != nil && behind[f] > within[f] { // estimates must fit into what is known
			within[n] *= within[f] / behind[f]
		}
		heldUp := time.Duration(min(behind[n], within[n]))
		own := time.Duration(within[n]) - heldUp
		if len(n.outlets) > 0 {
			heldUp += blocked
		}
		n.busy, n.backPressured, n.starved = n.busy+own, n.backPressured+heldUp, n.starved+max(0, elapsed-own-heldUp)
	}
}
