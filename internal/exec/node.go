package exec

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
)

// A node is one processor in its task. It implements [flow.Host].
type node struct {
	scope
	task    *task
	hooks   flow.Hooks
	inlets  []*inlet
	outputs map[int]*output
	outlets []outlet // of all outputs

	watermark int64
	horizon   int64
	idle      bool
	unflushed bool
	completed bool
	closed    atomic.Bool
	woken     atomic.Bool
	alarm     *time.Timer
	shown     atomic.Int64 // watermark, for other goroutines
	counters  [flow.Counters]atomic.Int64
	holdback  flow.Holdback // guarded by mu
	scale     scale

	snapshotting
	nodeSheet

	_ flow.Gap
}

func (n *node) addInlet(e *edge) *inlet {
	in := &inlet{node: n, edge: e, watermark: flow.NoWatermark}
	in.pace.start(n.vertex.Paced, n.BatchSize())
	n.inlets = append(n.inlets, in)
	if e.isAwaited() {
		n.x.awaited.Add(1)
	}
	return in
}

func (n *node) Forward(s flow.Signal) {
	for _, out := range n.outlets {
		out.signal(s)
	}
}

func (n *node) Wake() {
	n.woken.Store(true)
	n.task.wake()
}

func (n *node) WakeAfter(d time.Duration) {
	if n.alarm == nil {
		n.alarm = time.AfterFunc(d, n.Wake)
	} else {
		n.alarm.Reset(d)
	}
}

func (n *node) Count(counter flow.Counter, by int64) { n.counters[counter].Add(by) }

func (n *node) counts() (counts flow.Counts) {
	for i := range counts {
		counts[i] = n.counters[i].Load()
	}
	return counts
}

func (n *node) Resumed() int64 {
	if saved := n.x.options.Saved[n.vertex.Name]; saved != nil {
		return saved.Watermark
	}
	return flow.NoWatermark
}

func (n *node) Clock() time.Duration { return n.x.clock() }
func (n *node) BatchSize() int       { return n.x.layout.config.BatchSize }

// open creates the processor and restores its state. A vertex that had finished with nothing to save gets none.
func (n *node) open(create func(flow.Host) (flow.Hooks, error)) (err error) {
	saved := n.x.options.Saved[n.vertex.Name]
	if saved != nil {
		n.horizon, n.finishedBefore = saved.Horizon, n.x.finished[n.vertex]
	}
	if create == nil {
		return nil
	}
	if n.hooks, err = create(n); err != nil {
		return err
	}
	n.resumes.Store(n.hooks.Save != nil)
	if err := n.bind(); err != nil || saved == nil || len(saved.Shares) == 0 {
		return err
	}
	if n.hooks.Restore == nil {
		return state.Mismatch("the snapshot has state for it, but it keeps none")
	}
	return n.hooks.Restore(*saved)
}

// bind checks that the processor fits its edges.
func (n *node) bind() error {
	for ordinal, o := range n.outputs {
		if !o.bound {
			return fmt.Errorf("output %d has an edge, but the processor made no emitter for it", ordinal)
		}
	}
	for _, in := range n.inlets {
		input, bound := n.hooks.Inputs[in.edge.Input]
		if !bound {
			return fmt.Errorf("input %d has an edge, but the processor does not receive from it", in.edge.Input)
		}
		if err := sameType("input", in.edge.Input, input.Like, in.edge.Items); err != nil {
			return err
		}
		in.receive = input.Receive
	}
	return nil
}

// call runs a hook unless it is nil, and unwinds the task if the hook fails or the execution has stopped.
func (n *node) call(hook func() error) {
	if hook == nil || n.feeder == nil || !n.task.metered { // a chain's head has all the time that others have not
		n.callUntimed(hook)
		return
	}
	n.startWork()
	n.called = true
	n.callUntimed(hook)
	n.called = false
	n.stopWork(0)
}

func (n *node) callUntimed(hook func() error) {
	if n.x.ctx.Err() != nil || hook != nil && !n.x.guard(n.vertex.Vertex, hook) {
		panic(abort{})
	}
}

func (n *node) signal(input int, s flow.Signal) {
	if n.hooks.Signal == nil {
		n.Forward(s)
		return
	}
	n.call(func() error { return n.hooks.Signal(input, s) })
}

// coalesce passes on the least watermark of the inlets that are neither idle
// nor done. If only idle ones are left, it passes on the greatest of all.
func (n *node) coalesce(input int) {
	least, greatest, idle := int64(math.MaxInt64), int64(flow.NoWatermark), true
	for _, in := range n.inlets {
		greatest = max(greatest, in.watermark)
		if !in.idle && !in.done {
			least, idle = min(least, in.watermark), false
		}
	}
	s := flow.Signal{Kind: flow.Watermark, Time: max(least, n.watermark)}
	if idle {
		s = flow.Signal{Kind: flow.Idle, Time: max(greatest, n.watermark)}
	}
	if s.Time != n.watermark || idle != n.idle {
		n.watermark, n.idle = s.Time, idle
		n.shown.Store(s.Time)
		n.signal(input, s)
	}
}

// inletDone completes the processor once it has no input left.
func (n *node) inletDone(input int) {
	open := func(in *inlet) bool { return !in.done }
	if n.hooks.InputDone != nil && !slices.ContainsFunc(n.inlets, func(in *inlet) bool { return open(in) && in.edge.Input == input }) {
		n.call(func() error { return n.hooks.InputDone(input) })
	}
	if slices.ContainsFunc(n.inlets, open) {
		n.coalesce(input)
		n.passBarrierIfAligned()
	} else {
		n.complete()
	}
}

func (n *node) complete() {
	if n.horizon != flow.NoWatermark {
		n.signal(0, flow.Signal{Kind: flow.Horizon, Time: n.horizon})
	}
	n.flush()
	n.call(n.hooks.Complete)
	n.completed = true
	final := n.cut(n.x.options.KeepsState)
	if n.hooks.Commit == nil { // otherwise it stays until the last snapshot has been committed
		n.close()
	}
	n.call(nil)
	n.x.reportFinal(n, final)
	for _, out := range n.outlets {
		out.close()
	}
}

func (n *node) flush() {
	if n.unflushed && n.hooks.Flush != nil {
		n.unflushed = false
		n.call(n.hooks.Flush)
	}
}

func (n *node) close() {
	if !n.completed {
		n.x.unfinished.Store(true)
	}
	if n.alarm != nil {
		n.alarm.Stop()
	}
	n.stopWeighing()
	n.end()
	n.hooks = flow.Hooks{} // lets go of the processor's state
	for _, in := range n.inlets {
		in.receive = nil
	}
	n.closed.Store(true)
}
