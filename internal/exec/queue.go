package exec

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

// queueCredit is how many messages a producer may have waiting for one consumer.
const queueCredit = 8

// A message is a batch or a partition's signal, or neither, and then the control signals that follow it.
type message struct {
	next   *message
	items  flow.Items
	stamps flow.StampBuffer
	news   flow.Signal

	turnEnds  int
	watermark flow.Signal
	horizon   flow.Signal
	barrier   *barrier // nothing joins a message after this
	last      bool
}

func (m *message) reset() {
	m.items.Reset()
	*m = message{items: m.items, stamps: m.stamps}
}

// addControlTo puts the message's control signals behind those of an earlier one, which has no barrier.
func (m *message) addControlTo(earlier *message) {
	earlier.turnEnds += m.turnEnds
	earlier.watermark, earlier.horizon = cmp.Or(m.watermark, earlier.watermark), cmp.Or(m.horizon, earlier.horizon)
	earlier.barrier, earlier.last = m.barrier, m.last
}

func (m *message) loaded() bool { return m.items.Len() > 0 || m.news.Kind != 0 }

// A queue carries messages from one producer to one consumer.
//
// What is sent is visible at once, and joins the last message if the consumer
// has not taken that yet. So batches fill up under load, and no timer or flush
// is needed when there is none. Control signals ride on the last message and
// need no credit. Items may thereby pass a watermark, which only delays it.
type queue struct {
	to   *inlet
	like flow.Items    // what a message holds
	bell chan struct{} // the consumer's
	from *inflow       // nil unless the producer is on another member
	room chan struct{}
	size atomic.Int32

	mu         sync.Mutex
	head, tail *message
	free       *message

	spent *message // the consumer's, until it takes the next

	_ flow.Gap
}

func newQueue(to *inlet, like flow.Items, bell chan struct{}) *queue {
	return &queue{to: to, like: like, bell: bell, room: make(chan struct{}, 1)}
}

func (q *queue) hasRoom() bool { return q.size.Load() < queueCredit || q.to.edge.buffered }

// extend adds all of the items to the last message, if they belong there.
func (q *queue) extend(items flow.Items, stamps flow.Stamps, sel flow.Selection) bool {
	if q.size.Load() == 0 {
		return false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	m := q.tail
	if m == nil || m.turnEnds > 0 || m.barrier != nil || m.items.Len() == 0 || m.items.Len()+sel.Len() > q.batchSize() || !m.stamps.Accepts(stamps) {
		return false
	}
	m.items.Append(items, sel)
	m.stamps.Append(stamps, sel)
	return true
}

func (q *queue) batchSize() int {
	if q.to.edge.buffered {
		return q.to.pace.most
	}
	return q.to.pace.size()
}

// push sends the first of the items in a new message, and returns the rest.
func (q *queue) push(from *task, items flow.Items, stamps flow.Stamps, sel flow.Selection) (rest flow.Selection) {
	m := q.reserve(from)
	rest = sel
	sel.Hi = min(sel.Hi, sel.Lo+q.batchSize())
	rest.Lo = sel.Hi
	m.items.Append(items, sel)
	m.stamps.Restart(stamps)
	m.stamps.Append(stamps, sel)
	q.post(m)
	return rest
}

func (q *queue) pushNews(from *task, s flow.Signal) {
	m := q.reserve(from)
	m.news = s
	q.post(m)
}

// reserve waits for credit and returns an empty message.
func (q *queue) reserve(from *task) *message {
	for !q.hasRoom() {
		from.await(forRoom, q.room)
	}
	return q.empty()
}

func (q *queue) empty() *message {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.blank()
}

// recycle takes back a message that was not posted.
func (q *queue) recycle(m *message) {
	m.reset()
	q.mu.Lock()
	defer q.mu.Unlock()
	m.next, q.free = q.free, m
}

func (q *queue) blank() *message {
	m := q.free
	if m == nil {
		return &message{items: q.like.New()}
	}
	q.free, m.next = m.next, nil
	return m
}

func (q *queue) post(m *message) {
	q.mu.Lock()
	q.link(m)
	q.mu.Unlock()
	wake.Ring(q.bell)
}

func (q *queue) link(m *message) {
	if q.tail == nil {
		q.head = m
	} else {
		q.tail.next = m
	}
	q.tail = m
	q.size.Add(1)
}

// control sets a control signal on the last message.
func (q *queue) control(set func(*message)) {
	q.mu.Lock()
	wasEmpty := q.tail == nil
	if wasEmpty || q.tail.barrier != nil {
		q.link(q.blank())
	}
	set(q.tail)
	q.mu.Unlock()
	if wasEmpty {
		wake.Ring(q.bell)
	}
}

// take returns the first message, if there is one and it is wanted. It is valid until the next call.
func (q *queue) take(wanted func(*message) bool) *message {
	if q.size.Load() == 0 || q.to.aligned {
		return nil
	}
	q.mu.Lock()
	m := q.head
	if wanted != nil && !wanted(m) {
		q.mu.Unlock()
		return nil
	}
	if q.head = m.next; q.head == nil {
		q.tail = nil
	}
	left := q.size.Add(-1)
	if q.spent != nil && left <= remoteCredit {
		q.spent.next, q.free = q.free, q.spent
	}
	q.spent = m
	q.mu.Unlock()
	if left == queueCredit/2 { // not sooner, so that a blocked producer wakes to several batches' work
		wake.Ring(q.room)
	}
	return m
}

func (q *queue) lags() bool { return q.to.watermark <= q.to.node.watermark }

func (q *queue) deliverNext() bool {
	m := q.take(nil)
	if m != nil {
		q.deliver(m)
	}
	return m != nil
}

// deliver hands a message to the consumer, and empties it.
func (q *queue) deliver(m *message) {
	in := q.to
	if in.edge.turns == dealsTurns && m.loaded() {
		m.turnEnds = 1
	}
	items := m.items
	if q.from != nil && m.loaded() {
		items = q.from.unpack(m)
	}
	if m.news.Kind != 0 {
		in.signal(m.news)
	}
	in.send(items, m.stamps.Stamps)
	if in.edge.turns != readsTurns {
		for range m.turnEnds {
			in.signal(flow.Signal{Kind: flow.TurnEnd})
		}
	}
	if m.watermark.Kind != 0 {
		in.signal(m.watermark)
	}
	if m.horizon.Kind != 0 {
		in.signal(m.horizon)
	}
	if m.barrier != nil {
		in.barrier(m.barrier)
	}
	if m.last {
		in.close()
	}
	m.reset()
}
