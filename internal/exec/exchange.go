package exec

import (
	"github.com/ramjet/ramjet/internal/flow"
)

// An exchange is one producer's end of an edge that is not fused.
type exchange struct {
	edge   *edge
	task   *task
	queues []*queue
	turn   int // the number of messages that have been dealt or unicast

	partition  flow.Partitioner
	partitions []uint16
	scatter    flow.Scatter

	_ flow.Gap
}

func (x *exchange) send(items flow.Items, stamps flow.Stamps) {
	if x.task.x.ctx.Err() != nil {
		panic(abort{})
	}
	all := flow.Selection{Hi: items.Len()}
	switch {
	case len(x.queues) == 1 || x.edge.Routing == flow.Broadcast:
		for _, q := range x.queues {
			x.sendTo(q, items, stamps, all)
		}
	case x.edge.Routing == flow.Partitioned:
		x.sendByKey(items, stamps)
	default:
		for all.Len() > 0 && (x.turn == 0 || !x.queue(x.turn-1).extend(items, stamps, all)) {
			all = x.next().push(x.task, items, stamps, all)
		}
	}
}

func (x *exchange) sendTo(q *queue, items flow.Items, stamps flow.Stamps, sel flow.Selection) {
	for sel.Len() > 0 && !q.extend(items, stamps, sel) {
		sel = q.push(x.task, items, stamps, sel)
	}
}

func (x *exchange) sendByKey(items flow.Items, stamps flow.Stamps) {
	if x.partition == nil {
		x.partition = x.edge.NewPartitioner()
	}
	x.partitions = flow.Resize(x.partitions, items.Len())
	// The key is the consumer's, and so is the blame if it panics.
	if !x.task.x.guard(x.edge.To, func() error { x.partition(items, x.partitions); return nil }) {
		panic(abort{})
	}
	for i, indexes := range x.scatter.ByOwner(x.partitions, len(x.queues)) {
		x.sendTo(x.queues[i], items, stamps, flow.At(indexes))
	}
}

func (x *exchange) queue(turn int) *queue { return x.queues[turn%len(x.queues)] }

// next returns the queue whose turn it is. Unicast passes over those that are full.
func (x *exchange) next() *queue {
	for range len(x.queues) - 1 {
		if x.edge.Routing != flow.Unicast || x.queue(x.turn).hasRoom() {
			break
		}
		x.turn++
	}
	x.turn++
	return x.queue(x.turn - 1)
}

func (x *exchange) signal(s flow.Signal) {
	switch {
	case s.IsWatermark():
		x.control(func(m *message) { m.watermark = s })
	case s.Kind == flow.Horizon:
		x.control(func(m *message) { m.horizon = s })
	case s.Kind == flow.TurnEnd:
		if x.edge.turns == passesTurns || x.edge.turns == readsTurns {
			x.control(func(m *message) { m.turnEnds++ })
		}
	case x.edge.turns == dealsTurns:
		x.next().pushNews(x.task, s)
	default:
		for _, q := range x.queues {
			q.pushNews(x.task, s)
		}
	}
}

func (x *exchange) barrier(b *barrier) { x.control(func(m *message) { m.barrier = b }) }
func (x *exchange) close()             { x.control(func(m *message) { m.last = true }) }

func (x *exchange) control(set func(*message)) {
	for _, q := range x.queues {
		q.control(set)
	}
}
