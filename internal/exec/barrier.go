package exec

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
	"github.com/ramjet/ramjet/internal/wake"
)

// A barrier divides every flow into before and after. A processor that has had it on all its inlets makes its part of a cut.
type barrier struct {
	number int // counts the execution's cuts after the first, alike on all members
	CutOptions

	// Guarded by coordination.lock.
	cuts map[*node]*nodeCut
}

// A nodeCut is one processor at a barrier, or at its end.
type nodeCut struct {
	sequence int // counts the node's cuts
	parts    []*flow.Part
	unsaved  error // why a completed processor's state could not be saved, which matters only if it is asked for
	time     flow.EventTime
	commits  bool
	pause    time.Duration
	counts   flow.Counts
}

// snapshotting is a node's part in cuts.
type snapshotting struct {
	aligning, passed *barrier
	cuts             int
	halted           bool
	finishedBefore   bool        // in an earlier execution
	resumes          atomic.Bool // it has a Save hook
	commitDue        atomic.Pointer[nodeCut]
	unsettled        atomic.Bool // it may have prepared a transaction that it has not committed
}

func (n *node) passBarrierIfAligned() {
	if n.aligning != nil && !slices.ContainsFunc(n.inlets, func(in *inlet) bool { return !in.aligned && !in.done }) {
		n.passBarrier(n.aligning)
	}
}

func (n *node) passBarrier(b *barrier) {
	cut := n.cut(b.Saves)
	n.aligning, n.passed, n.halted = nil, b, b.Halts
	for _, in := range n.inlets {
		in.aligned = false
	}
	n.x.report(b, n, cut)
	for _, out := range n.outlets {
		out.barrier(b)
	}
}

func (n *node) cut(saves bool) *nodeCut {
	n.flush()
	n.unsettled.Store(n.vertex.Transactional)
	n.call(n.hooks.Prepare)
	n.cuts++
	cut := &nodeCut{sequence: n.cuts, time: flow.EventTime{Watermark: max(n.watermark, n.Resumed()), Horizon: n.horizon}, counts: n.counts(), commits: n.hooks.Commit != nil}
	if saves && n.hooks.Save != nil {
		start := n.x.clock()
		n.call(func() (err error) {
			if cut.parts, err = n.hooks.Save(); n.completed && errors.As(err, new(*state.MismatchError)) {
				cut.unsaved, err = n.vertex.Blame(err), nil
			}
			return err
		})
		cut.pause = n.x.clock() - start
	}
	return cut
}

// commitIfDue passes on that a cut has been committed. If the node has completed
// since, it has prepared more than that cut holds, and waits for the next.
func (n *node) commitIfDue() {
	if n.commitDue.Load() == nil {
		return
	}
	if n.commitDue.Swap(nil).sequence == n.cuts {
		n.call(n.hooks.Commit)
		n.unsettled.Store(false)
	}
	if n.x.uncommitted.Add(-1) == 0 {
		wake.Ring(n.x.progress)
	}
}
