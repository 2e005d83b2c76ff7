package operator

import (
	"math/rand/v2"

	"github.com/ramjet/ramjet/internal/flow"
)

// timelines holds each slot's items in order of time, and of arrival within one instant.
// Each slot has a treap, so any order of arrival costs O(log n), and all share one pool of nodes.
type timelines[T any] struct {
	nodes []timelineNode[T] // node 0 stands for none
	roots []int32
	free  []int32
}

type timelineNode[T any] struct {
	time        int64
	left, right int32
	priority    uint32
	matched     bool
	item        T
}

func (t *timelines[T]) grow(slots int) { t.roots = flow.Cover(t.roots, slots) }

func (t *timelines[T]) empty(slot int32) bool { return t.roots[slot] == 0 }

func (t *timelines[T]) add(slot int32, time int64, item T, matched bool) {
	node := timelineNode[T]{time: time, priority: rand.Uint32(), matched: matched, item: item}
	var id int32
	if last := len(t.free) - 1; last >= 0 {
		id, t.free = t.free[last], t.free[:last]
		t.nodes[id] = node
	} else {
		t.nodes = append(flow.Outgrow(flow.Cover(t.nodes, 1), 1), node)
		id = int32(len(t.nodes) - 1)
	}
	link := &t.roots[slot]
	for *link != 0 && t.nodes[*link].priority > node.priority {
		if above := &t.nodes[*link]; time < above.time {
			link = &above.left
		} else {
			link = &above.right
		}
	}
	// The subtree at link is split by time to become the new node's children.
	rest, left, right := *link, &t.nodes[id].left, &t.nodes[id].right
	for *link = id; rest != 0; {
		if n := &t.nodes[rest]; n.time <= time {
			*left, left, rest = rest, &n.right, n.right
		} else {
			*right, right, rest = rest, &n.left, n.left
		}
	}
	*left, *right = 0, 0
}

// appendBetween appends the nodes of a tree whose times are from lo to hi, in order.
func (t *timelines[T]) appendBetween(ids []int32, root int32, lo, hi int64) []int32 {
	for root != 0 {
		n := &t.nodes[root]
		if n.time >= lo {
			ids = t.appendBetween(ids, n.left, lo, hi)
		}
		if n.time > hi {
			break
		}
		if n.time >= lo {
			ids = append(ids, root)
		}
		root = n.right
	}
	return ids
}

// takeFirst removes a slot's earliest item.
func (t *timelines[T]) takeFirst(slot int32) timelineNode[T] {
	link := &t.roots[slot]
	for t.nodes[*link].left != 0 {
		link = &t.nodes[*link].left
	}
	id := *link
	first := t.nodes[id]
	*link, t.nodes[id], t.free = first.right, timelineNode[T]{}, append(t.free, id)
	return first
}
