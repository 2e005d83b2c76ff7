package exec

import (
	"math"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/memory"
)

const (
	// A working node looks at the heap this often, and less if weighing would take over one part in weighShare of its time.
	weighEvery, weighAtLeastEvery, weighShare = 20 * time.Millisecond, 250 * time.Millisecond, 100
	// An idle node is weighed after this long. If it holds much that is repeated, as another job may use up the budget.
	weighIdleEvery = time.Second
	// Less than one part in muchOf of the budget is not much.
	muchOf = 16
)

// A scale keeps a node's job within the memory budget. The node is weighed by its own task between calls,
// when its state is at rest, and only while the heap is large. A job only ever fails itself.
type scale struct {
	buffers []*queue // those of its queues that have no limit
	due     time.Duration
	alarm   *time.Timer
	alarmAt time.Duration // 0 unless the alarm is set
	booked  int64

	// A count checks the glances when the heap has grown past countAbove, or at recountAt.
	countAbove int64
	recountAt  time.Duration
	unseen     int64 // by how much the last count exceeded a glance
}

func (t *task) weighIfDue(now time.Duration) {
	for _, n := range t.nodes {
		n.weighIfDue(now)
	}
}

func (n *node) weighIfDue(now time.Duration) {
	s := &n.scale
	if s.alarmAt != 0 && now >= s.alarmAt {
		s.alarmAt, s.due = 0, 0
	}
	if now > max(s.due, weighEvery) {
		n.callUntimed(n.weigh)
	}
}

// mayHaveGrown is called when the node has had input, which may be its last for long.
func (n *node) mayHaveGrown(now time.Duration) {
	if n.hooks.Held != nil {
		n.weighIfDue(now)
		n.weighLater(now)
	}
}

// weighLater has the node weighed even if it is idle by then.
func (n *node) weighLater(now time.Duration) {
	if s := &n.scale; s.alarmAt == 0 {
		s.alarm, s.alarmAt = time.AfterFunc(weighIdleEvery, n.task.wake), now+weighIdleEvery
	}
}

func (n *node) weigh() error {
	s, account, began := &n.scale, &n.x.account, n.x.clock()
	if n.hooks.Held == nil && len(s.buffers) == 0 {
		n.stopWeighing()
		return nil
	}
	heap, limit := memory.Heap(), account.Budget.Limit()
	much := limit / muchOf
	if s.due = began + weighEvery; heap < much {
		n.book(0)
		return nil
	}
	glance := n.footprint(memory.Glance)
	n.book(glance + s.unseen)
	glanced := n.x.clock()
	s.due = max(s.due, glanced+min(weighShare*(glanced-began), weighAtLeastEvery))
	if heap > limit && (heap > s.countAbove || glanced > s.recountAt || account.Overdrawn()) {
		n.book(n.footprint(memory.Count))
		s.unseen, s.countAbove, s.recountAt = s.booked-glance, max(s.countAbove, heap+2*much), math.MaxInt64
		if max(s.unseen, -s.unseen) > much { // no glance will show when that has changed
			s.recountAt = glanced + weighShare*(n.x.clock()-glanced)
		}
		n.x.failIfOverdrawn()
	}
	if s.booked >= much {
		n.weighLater(began)
	}
	return nil
}

// book tells the job's account what the node holds.
func (n *node) book(bytes int64) {
	bytes = max(0, bytes)
	n.x.account.Add(n.vertex.Stage, bytes-n.scale.booked)
	n.scale.booked = bytes
}

func (n *node) stopWeighing() {
	n.book(0)
	if n.scale.due = math.MaxInt64; n.scale.alarm != nil {
		n.scale.alarm.Stop()
	}
}

func (x *Execution) failIfOverdrawn() {
	if stage, err := x.account.CloseIfOverdrawn(); err != nil {
		largest := slices.IndexFunc(x.layout.vertices, func(v *vertex) bool { return v.Stage == stage })
		x.fail(x.layout.vertices[largest].Blame(err), false)
	}
}

func (n *node) footprint(effort memory.Effort) int64 {
	var held []any
	if n.hooks.Held != nil {
		held = slices.Clip(n.hooks.Held())
	}
	for _, q := range n.scale.buffers {
		held = append(held, q.backlog())
	}
	return memory.Footprint(effort, held...)
}

// backlog stands for the messages that wait. It leaves out the last, which the producer may still add to.
func (q *queue) backlog() memory.Like {
	type load struct {
		items  flow.Items
		stamps *flow.StampBuffer
	}
	const samples = 64
	var first []load
	q.mu.Lock()
	defer q.mu.Unlock()
	for m := q.head; m != q.tail && len(first) < samples; m = m.next {
		first = append(first, load{m.items, &m.stamps})
	}
	return memory.Like{Sample: first, Len: max(0, int(q.size.Load())-1)}
}
