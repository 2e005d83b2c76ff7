package exec

import (
	"fmt"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/flow"
)

// An outlet is a producer's end of an edge.
type outlet interface {
	send(items flow.Items, stamps flow.Stamps)
	signal(flow.Signal)
	barrier(*barrier)
	close()
}

// An output implements [flow.Output].
type output struct {
	edges   []*edge
	outlets []outlet
	bound   bool // the processor has made an emitter for it

	metered bool
	sent    atomic.Int64
	tap     atomic.Pointer[tap] // set while a sample is wanted

	_ flow.Gap
}

func (o *output) Send(items flow.Items, stamps flow.Stamps) {
	if o.metered {
		o.sent.Add(int64(items.Len()))
		if o.tap.Load() != nil {
			o.tap.Swap(nil).take(items, stamps)
		}
	}
	for _, out := range o.outlets {
		out.send(items, stamps)
	}
}

func (o *output) Consumers() int {
	if len(o.edges) == 0 {
		return 0
	}
	_, consumers := o.edges[0].ends()
	return consumers
}

func (n *node) addOutlet(e *edge, out outlet) {
	if n.outputs[e.Output] == nil {
		n.outputs[e.Output] = &output{metered: n.task.metered}
	}
	o := n.outputs[e.Output]
	o.edges, o.outlets = append(o.edges, e), append(o.outlets, out)
	n.outlets = append(n.outlets, out)
}

func (n *node) Output(ordinal int, like flow.Items) (flow.Output, error) {
	o := n.outputs[ordinal]
	if o == nil || o.bound {
		return &output{}, nil
	}
	o.bound = true
	for _, e := range o.edges {
		if err := sameType("output", ordinal, like, e.Items); err != nil {
			return o, err
		}
	}
	return o, nil
}

func sameType(port string, ordinal int, processor, edge flow.Items) error {
	if processor.Type() != edge.Type() {
		return fmt.Errorf("%s %d is of type %v, but its edge carries %v", port, ordinal, processor.Type(), edge.Type())
	}
	return nil
}
