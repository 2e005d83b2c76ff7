package exec

import (
	"slices"

	"github.com/ramjet/ramjet/internal/flow"
)

// wire makes this member's tasks and nodes, and the links and queues between them and to other members.
func (x *Execution) wire() {
	x.peers = map[int]*peer{}
	for member := range x.layout.config.size() {
		if member != x.layout.config.Self {
			x.peers[member] = newPeer(x, member)
		}
	}
	nodes := map[*vertex][]*node{}
	x.progressOf = map[*vertex]*flow.Progress{}
	for _, v := range x.layout.vertices {
		x.progressOf[v] = &flow.Progress{}
		for i := 0; i < v.parallelism && x.hosts(v); i++ {
			n := &node{outputs: map[int]*output{}, watermark: flow.NoWatermark, horizon: flow.NoWatermark}
			n.x, n.vertex, n.index = x, v, i*v.members+x.layout.config.Self
			n.shown.Store(flow.NoWatermark)
			x.nodes = append(x.nodes, n)
			if v.head == v {
				n.task = &task{x: x, metered: !x.layout.config.NoMetrics, bell: make(chan struct{}, 1)}
				x.tasks = append(x.tasks, n.task)
			} else {
				n.task = nodes[v.head][i].task
			}
			n.task.nodes = append(n.task.nodes, n)
			nodes[v] = append(nodes[v], n)
		}
	}
	for _, e := range x.layout.edges {
		switch producers, consumers := nodes[e.from], nodes[e.to]; {
		case e.fused:
			for i, producer := range producers {
				producer.addOutlet(e, consumers[i].addInlet(e))
				consumers[i].feeder = producer
			}
		case e.crosses:
			x.wireExchange(e, amongAll(e.from, producers), amongAll(e.to, consumers))
		case len(producers) > 0:
			x.wireExchange(e, producers, consumers)
		default:
			wireEnded(e, consumers)
		}
	}
	for _, t := range x.tasks {
		t.setGates()
	}
}

// amongAll returns a vertex's nodes by their global indexes, with nil for those of other members.
func amongAll(v *vertex, here []*node) []*node {
	all := make([]*node, v.total())
	for _, n := range here {
		all[n.index] = n
	}
	return all
}

// wireExchange makes a queue for each pair of a producer and a consumer, or this member's half of it.
// All members go through the pairs in one order, which numbers the flows on each connection.
func (x *Execution) wireExchange(e *edge, producers, consumers []*node) {
	type turnGroup struct{ dealer, consumer int }
	groups, dealers := map[turnGroup]*turnReader{}, e.from.dealers*len(producers)/e.from.parallelism
	for i, producer := range producers {
		var queues []*queue
		for _, c := range e.consumersOf(i) {
			if consumers[c] == nil {
				if producer != nil {
					queues = append(queues, x.peers[c%e.to.members].addOutflow(e))
				}
				continue
			}
			t := consumers[c].task
			q := newQueue(consumers[c].addInlet(e), e.Items, t.bell)
			if e.buffered {
				consumers[c].scale.buffers = append(consumers[c].scale.buffers, q)
			}
			if queues = append(queues, q); producer == nil {
				x.peers[i%e.from.members].addInflow(q)
			}
			if e.turns != readsTurns {
				t.feeds = append(t.feeds, &feed{reader: q, edge: e})
				continue
			}
			group := turnGroup{i % dealers, c}
			if groups[group] == nil {
				groups[group] = &turnReader{}
				t.feeds = append(t.feeds, &feed{reader: groups[group], edge: e})
			}
			groups[group].add(q)
		}
		if producer != nil {
			producer.addOutlet(e, &exchange{edge: e, task: producer.task, queues: queues})
		}
	}
}

// wireEnded gives an input that ends at once to the consumers of an edge whose items all stay on another member.
func wireEnded(e *edge, consumers []*node) {
	for _, n := range consumers {
		q := newQueue(n.addInlet(e), e.Items, n.task.bell)
		q.control(func(m *message) { m.last = true })
		n.task.feeds = append(n.task.feeds, &feed{reader: q, edge: e})
	}
}

// setGates has each feed wait for the edges of higher priority. What feeds the
// chain's head also waits for the side inputs of the vertices fused behind it.
func (t *task) setGates() {
	for _, n := range t.nodes[1:] {
		for _, in := range n.inlets {
			if !in.edge.fused {
				t.sideInputs = append(t.sideInputs, in)
			}
		}
	}
	for _, f := range t.feeds {
		n := t.nodes[slices.IndexFunc(t.nodes, func(n *node) bool { return n.vertex == f.edge.to })]
		for _, in := range n.inlets {
			if in.edge.Priority < f.edge.Priority {
				f.gate = append(f.gate, in)
			}
		}
		if n == t.nodes[0] && !f.edge.isAwaited() {
			f.gate = append(f.gate, t.sideInputs...)
		}
	}
}
