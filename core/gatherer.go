package core

import (
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

const (
	// A source is in a burst once burstFills fills of fewer than smallFill items have come within burstTime.
	smallFill  = 32
	burstFills = 64
	burstTime  = 500 * time.Microsecond
)

// A gatherer joins the tiny fills of a source that is in a burst, since each batch has a cost of its own.
// The engine cannot know whether the next fill will block, so the end of a burst may wait for burstTime.
// Outside a burst, nothing waits.
type gatherer[T any] struct {
	out    *Emitter[T]
	items  []T
	stamps flow.StampBuffer

	fills    int // tiny ones since began
	began    time.Duration
	bursting bool
}

func (g *gatherer[T]) emit(b Batch[T]) {
	if len(b.Items) >= smallFill || !g.inBurst() {
		g.flush()
		g.out.Emit(b.Items, b.Stamps)
		return
	}
	if len(g.items) == 0 || !g.stamps.Accepts(b.Stamps) {
		if len(g.items) == 0 {
			g.out.ports.WakeAfter(burstTime)
		}
		g.flush()
		g.stamps.Restart(b.Stamps)
	}
	g.stamps.Append(b.Stamps, flow.Selection{Hi: len(b.Items)})
	if g.items = append(g.items, b.Items...); len(g.items)+smallFill > g.out.limit {
		g.flush()
	}
}

func (g *gatherer[T]) inBurst() bool {
	if !g.bursting {
		if g.fills%burstFills == 0 {
			now := g.out.ports.host.Clock()
			g.bursting, g.began = g.fills > 0 && now-g.began < burstTime, now
		}
		g.fills++
	}
	return g.bursting
}

func (g *gatherer[T]) flush() {
	if items := g.items; len(items) > 0 {
		g.items = items[:0]
		g.out.Emit(items, g.stamps.Stamps)
	}
}

// stop ends a burst.
func (g *gatherer[T]) stop() {
	g.flush()
	g.bursting, g.fills = false, 0
}
