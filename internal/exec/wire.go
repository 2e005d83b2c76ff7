package exec

import (
	"slices"

	"github.com/ramjet/ramjet/internal/flow"
)

// wire makes the execution's tasks and nodes, and the links and queues between them.
func (x *Execution) wire() {
	nodes := map[*vertex][]*node{}
	for _, v := range x.layout.vertices {
		for i := range v.parallelism {
			n := &node{scope: scope{x: x, vertex: v, index: i}, outputs: map[int]*output{}, watermark: flow.NoWatermark, horizon: flow.NoWatermark}
			n.shown.Store(flow.NoWatermark)
			x.nodes = append(x.nodes, n)
			if v.head == v {
				n.task = &task{x: x, bell: make(chan struct{}, 1)}
				x.tasks = append(x.tasks, n.task)
			} else {
				n.task = nodes[v.head][i].task
			}
			n.task.nodes = append(n.task.nodes, n)
			nodes[v] = append(nodes[v], n)
		}
	}
	for _, e := range x.layout.edges {
		if e.fused {
			for i, producer := range nodes[e.from] {
				producer.addOutlet(e, nodes[e.to][i].addInlet(e))
			}
		} else {
			wireExchange(e, nodes[e.from], nodes[e.to])
		}
	}
	for _, t := range x.tasks {
		t.setGates()
	}
}

func wireExchange(e *edge, producers, consumers []*node) {
	type turnGroup struct{ dealer, consumer int }
	groups := map[turnGroup]*turnReader{}
	for i, producer := range producers {
		out := &exchange{edge: e, task: producer.task}
		for _, c := range e.consumersOf(i) {
			q := newQueue(consumers[c].addInlet(e))
			out.queues = append(out.queues, q)
			t := consumers[c].task
			if e.turns != readsTurns {
				t.feeds = append(t.feeds, &feed{reader: q, edge: e})
				continue
			}
			group := turnGroup{i % e.from.dealers, c}
			if groups[group] == nil {
				groups[group] = &turnReader{}
				t.feeds = append(t.feeds, &feed{reader: groups[group], edge: e})
			}
			groups[group].add(q)
		}
		producer.addOutlet(e, out)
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
