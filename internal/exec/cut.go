package exec

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

// A Cut is the state of all processors at one point of the input.
type Cut struct {
	Vertices []VertexCut
	// Final says that all processors had completed.
	Final bool
	// Pause is the longest that a processor stood still to save its state.
	Pause  time.Duration
	Counts flow.Counts

	nodes map[*node]*nodeCut
}

// A VertexCut is a vertex's part of a [Cut].
type VertexCut struct {
	*flow.Vertex
	// Processors has the parts that each of this member's processors saved.
	Processors [][]*flow.Part
	Finished   bool
	flow.EventTime
}

// coordination is an execution's part in cuts.
type coordination struct {
	firstBarrier *barrier
	barrier      atomic.Pointer[barrier] // the latest
	progress     chan struct{}           // rung when something that the owner may be waiting for has happened
	drained      chan struct{}

	awaited     atomic.Int64 // inlets that others wait for, and that are not done
	uncommitted atomic.Int64
	commits     atomic.Bool // some processor has a Commit hook
	released    atomic.Bool
	cutsAsked   int

	lock   sync.Mutex
	finals map[*node]*nodeCut
	newest *barrier // which may have come from another member before this one was asked to cut
}

func (c *coordination) initCuts(nodes []*node, options Options) {
	c.progress, c.drained, c.finals = make(chan struct{}, 1), make(chan struct{}), make(map[*node]*nodeCut, len(nodes))
	if len(nodes) == 0 {
		close(c.drained)
	}
	if options.FirstCut {
		c.firstBarrier = &barrier{CutOptions: CutOptions{Saves: options.FirstCutSaves}, cuts: map[*node]*nodeCut{}}
	}
}

func (x *Execution) report(b *barrier, n *node, cut *nodeCut) {
	x.lock.Lock()
	defer x.lock.Unlock()
	b.cuts[n] = cut
	wake.Ring(x.progress)
}

func (x *Execution) reportFinal(n *node, cut *nodeCut) {
	x.lock.Lock()
	defer x.lock.Unlock()
	for _, part := range cut.parts {
		part.Lasting = true
	}
	if x.finals[n] = cut; len(x.finals) == len(x.nodes) {
		close(x.drained)
	}
	wake.Ring(x.progress)
}

// Drained is closed when all processors have completed. The next cut is then the final one.
func (x *Execution) Drained() <-chan struct{} { return x.drained }

// Commits reports whether any processor waits for commits. It is known once the execution has started.
func (x *Execution) Commits() bool { return x.commits.Load() }

// Unsettled reports whether a sink may have prepared a transaction that it has not committed.
func (x *Execution) Unsettled() bool {
	return slices.ContainsFunc(x.nodes, func(n *node) bool { return n.unsettled.Load() })
}

// CanCut reports whether a barrier would get through now: none does while an edge waits for another.
func (x *Execution) CanCut() bool { return x.awaited.Load() == 0 }

// AwaitCanCut waits until CanCut is true.
func (x *Execution) AwaitCanCut() error { return x.awaitProgress(x.CanCut) }

// BoundedSource returns a bounded source that is still running, or nil.
// With unlessResumes, it passes over those that save their position.
func (x *Execution) BoundedSource(unlessResumes bool) *flow.Vertex {
	x.lock.Lock()
	defer x.lock.Unlock()
	for _, n := range x.nodes {
		if n.vertex.Bounded && !x.finished[n.vertex] && (!unlessResumes || !n.resumes.Load()) && x.finals[n] == nil {
			return n.vertex.Vertex
		}
	}
	return nil
}

// CutOptions say what a cut is for.
type CutOptions struct {
	// Saves has processors save their state. It needs Options.KeepsState.
	Saves bool
	// Halts stops all processing at the barrier, for good.
	Halts bool
}

// Cut sends a barrier from the sources and waits until it has passed all processors. CanCut must be true.
// In a cluster that holds for all members, and each must cut before any cuts again.
func (x *Execution) Cut(options CutOptions) (*Cut, error) {
	x.cutsAsked++
	b := x.barrierNumbered(x.cutsAsked, options)
	x.barrier.Store(b)
	for _, t := range x.tasks {
		if t.nodes[0].vertex.Source {
			t.wake()
		}
	}
	return x.awaitCut(b)
}

func (x *Execution) barrierNumbered(number int, options CutOptions) *barrier {
	x.lock.Lock()
	defer x.lock.Unlock()
	if x.newest == nil || x.newest.number != number {
		x.newest = &barrier{number: number, CutOptions: options, cuts: map[*node]*nodeCut{}}
	}
	return x.newest
}

// awaitCut waits until each processor has passed the barrier, or has completed without it.
// Its consumers then had all its output before they passed the barrier themselves.
func (x *Execution) awaitCut(b *barrier) (*Cut, error) {
	if err := x.awaitProgress(func() bool {
		x.lock.Lock()
		defer x.lock.Unlock()
		return !slices.ContainsFunc(x.nodes, func(n *node) bool { return b.cuts[n] == nil && x.finals[n] == nil })
	}); err != nil {
		return nil, err
	}
	x.lock.Lock()
	defer x.lock.Unlock()
	cut := &Cut{Final: len(b.cuts) == 0, nodes: b.cuts}
	b.cuts = nil // the nodes keep the barrier, but the state is the caller's
	for _, n := range x.nodes {
		if n.index < n.vertex.members {
			cut.Vertices = append(cut.Vertices, VertexCut{Vertex: n.vertex.Vertex, Finished: true, EventTime: flow.EventTime{Watermark: math.MaxInt64, Horizon: flow.NoWatermark}})
		}
		v, part := &cut.Vertices[len(cut.Vertices)-1], cut.nodes[n]
		if part != nil {
			v.Finished, cut.Pause = v.Finished && n.finishedBefore, max(cut.Pause, part.pause)
		} else {
			part = x.finals[n]
			cut.nodes[n] = part
		}
		cut.Counts = cut.Counts.Plus(part.counts)
		if b.Saves && part.unsaved != nil {
			return nil, part.unsaved
		}
		v.Processors = append(v.Processors, part.parts)
		v.Watermark, v.Horizon = min(v.Watermark, part.time.Watermark), max(v.Horizon, part.time.Horizon)
	}
	return cut, nil
}

// Commit tells the processors that the cut is safe, and waits until they have acted on that.
// It is CommitSinks and then CommitSources.
func (x *Execution) Commit(cut *Cut, acknowledge bool) error {
	if err := x.CommitSinks(cut); err != nil {
		return err
	}
	return x.CommitSources(cut, acknowledge)
}

// CommitSinks tells all processors but the sources.
func (x *Execution) CommitSinks(cut *Cut) error {
	return x.commit(cut, func(v *vertex) bool { return !v.Source })
}

// CommitSources tells the sources that are InStore, and with acknowledge all. The sinks of all members must have committed.
func (x *Execution) CommitSources(cut *Cut, acknowledge bool) error {
	return x.commit(cut, func(v *vertex) bool { return v.Source && (acknowledge || v.InStore) })
}

func (x *Execution) commit(cut *Cut, told func(*vertex) bool) error {
	for n, part := range cut.nodes {
		if part.commits && told(n.vertex) {
			x.uncommitted.Add(1)
			n.commitDue.Store(part)
			n.task.wake()
		}
	}
	return x.awaitProgress(func() bool { return x.uncommitted.Load() == 0 })
}

// Release lets the processors that were waiting for the final commit close.
func (x *Execution) Release() {
	x.released.Store(true)
	x.disconnect()
	for _, t := range x.tasks {
		t.ring()
	}
}

func (x *Execution) awaitProgress(reached func() bool) error {
	for !reached() {
		select {
		case <-x.progress:
		case <-x.ctx.Done():
			return ErrStopped
		}
	}
	return nil
}

// AwaitBoundedSources waits until all bounded sources have ended.
func (x *Execution) AwaitBoundedSources() error {
	return x.awaitProgress(func() bool { return x.BoundedSource(false) == nil })
}
