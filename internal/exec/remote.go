package exec

import (
	"fmt"
	"reflect"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/wake"
)

// remoteCredit is how many loaded messages of a flow may be on their way, or waiting on the consumer's member.
const remoteCredit = 16

// An outflow is the producer's half of a queue to another member. The connection's writer stands in for the consumer.
// The producer encodes its items itself, so that this work is spread over the cores.
type outflow struct {
	*queue
	credit  atomic.Int32
	allowed func(*message) bool
}

func (p *peer) addOutflow(e *edge) *queue {
	standIn := &inlet{edge: e}
	standIn.pace.start(e.to.Paced, p.x.layout.config.BatchSize)
	out := &outflow{queue: newQueue(standIn, newParcel(p.x, e), p.bell)}
	out.credit.Store(remoteCredit)
	out.allowed = func(m *message) bool { return !m.loaded() || e.buffered || out.credit.Load() > 0 }
	p.out = append(p.out, out)
	return out.queue
}

// next returns the first message, if there is one and it may be sent.
func (o *outflow) next() *message {
	m := o.take(o.allowed)
	if m != nil && m.loaded() {
		o.credit.Add(-1)
	}
	return m
}

// grant takes credit back, with the size of batch that the consumer now wants.
func (o *outflow) grant(credit, batchSize int32) {
	o.to.pace.items.Store(batchSize)
	if o.credit.Add(credit) <= credit {
		wake.Ring(o.bell)
	}
}

// An inflow is the consumer's half of a queue from another member. Items wait in it as bytes, which the consumer decodes.
type inflow struct {
	*queue
	peer *peer
	owed atomic.Int32 // credit
}

func (p *peer) addInflow(q *queue) {
	q.like, q.from = newParcel(p.x, q.to.edge), &inflow{queue: q, peer: p}
	p.in = append(p.in, q.from)
}

// receive queues the message that a frame begins. Control signals that come alone join the last message, as they need no credit.
func (in *inflow) receive(r *frameReader, f frame) {
	m := in.empty()
	switch r.message(f, m); {
	case r.err != nil:
	case m.loaded():
		in.post(m)
	default:
		in.control(m.addControlTo)
		in.recycle(m)
	}
}

// unpack returns a loaded message's items, and gives its credit back: with the next write, or once half of all credit is owed.
func (in *inflow) unpack(m *message) (items flow.Items) {
	if in.owed.Add(1) == remoteCredit/2 {
		wake.Ring(in.peer.bell)
	}
	p := m.items.(*parcel)
	in.to.node.call(func() (err error) {
		items, err = p.carrier.Decode(p.data, p.count)
		return err
	})
	return items
}

// A parcel is a batch in its encoded form. It implements [flow.Items], so that it can be queued as one.
type parcel struct {
	x       *Execution
	edge    *edge
	carrier flow.Carrier // shared by the parcels of a queue

	data  []byte
	count int
}

func newParcel(x *Execution, e *edge) *parcel {
	carrier, _ := e.NewCarrier() // the layout has checked it
	return &parcel{x: x, edge: e, carrier: carrier}
}

func (p *parcel) Len() int           { return p.count }
func (p *parcel) Type() reflect.Type { return p.edge.Items.Type() }
func (p *parcel) New() flow.Items    { return &parcel{x: p.x, edge: p.edge, carrier: p.carrier} }
func (p *parcel) Reset()             { p.data, p.count = p.data[:0], 0 }

// Append unwinds the producer's task if an item cannot be encoded.
func (p *parcel) Append(from flow.Items, sel flow.Selection) {
	data, err := p.carrier.Encode(p.data, from, sel)
	if err != nil {
		p.x.fail(p.edge.To.Blame(fmt.Errorf("sending its input to another member: %w", err)), false)
		panic(abort{})
	}
	p.data, p.count = data, p.count+sel.Len()
}
