package exec

import (
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

// An inlet is a consumer's end of an edge, from one producer. If the edge is fused it is also the producer's outlet.
type inlet struct {
	node    *node
	edge    *edge
	receive func(items flow.Items, lo, hi int, stamps flow.Stamps) error
	pace    pace

	watermark  int64
	idle, done bool
	aligned    bool // it has brought the barrier, and is not read until all inlets have

	_ flow.Gap
}

func (in *inlet) send(items flow.Items, stamps flow.Stamps) {
	n, t := in.node, in.node.task
	if in.receive == nil { // the vertex finished in an earlier execution
		return
	}
	for lo, end := 0, items.Len(); lo < end; {
		hi := min(end, lo+in.pace.size())
		n.unflushed = true
		timed := in.pace.wantsTiming()
		if timed {
			n.startWork()
		}
		n.called = true
		n.callUntimed(func() error { return in.receive(items, lo, hi, stamps.Range(lo, hi)) })
		n.called = false
		if timed {
			in.pace.record(hi-lo, n.stopWork(in.pace.skipped))
			n.mayHaveGrown(t.now)
			t.yieldIfDue()
		}
		lo = hi
	}
}

func (in *inlet) signal(s flow.Signal) {
	switch {
	case s.IsWatermark():
		in.watermark, in.idle = s.Time, s.Kind == flow.Idle
		in.node.coalesce(in.edge.Input)
	case s.Kind == flow.Horizon:
		in.node.horizon = max(in.node.horizon, s.Time)
	case s.Kind != flow.TurnEnd || in.edge.turns != ignoresTurns:
		in.node.signal(in.edge.Input, s)
	}
}

func (in *inlet) barrier(b *barrier) {
	in.aligned, in.node.aligning = true, b
	in.node.passBarrierIfAligned()
}

func (in *inlet) close() {
	if in.done = true; in.edge.isAwaited() && in.node.x.awaited.Add(-1) == 0 {
		wake.Ring(in.node.x.progress)
	}
	in.node.inletDone(in.edge.Input)
}
