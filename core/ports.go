package core

import (
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// An Input is the number and item type of one of a vertex's inputs. The
// processor and the DAG's edges use the same value, as in
//
//	const payments = core.Input[Payment](1)
type Input[T any] int

// An Output is the number and item type of one of a vertex's outputs.
// A source's items leave by output 0, and a sink's arrive by input 0.
type Output[T any] int

// Ports connect a processor to its vertex's edges. Except for Wake, the
// methods may be used only within the engine's calls to the processor.
type Ports struct {
	Context Context

	host      flow.Host
	inputs    map[int]flow.Input
	emitters  []interface{ flush() }
	partition *flow.Partition // of the batch that is being received
	err       error

	_ flow.Gap
}

// Receive has the input's batches delivered to handle. No batch is empty. Call it in Open.
func (p *Ports) Receive[T any](input Input[T], handle func(Batch[T]) error) {
	p.inputs[int(input)] = flow.Input{
		Like: &flow.Slice[T]{},
		Receive: func(items flow.Items, lo, hi int, stamps Stamps) error {
			p.partition = stamps.Partition
			return p.settle(handle(Batch[T]{items.(*flow.Slice[T]).Items[lo:hi:hi], stamps}))
		},
	}
}

// Emitter returns the means to emit on an output. Call it in Open.
// What is emitted on an output that has no edge is dropped.
func (p *Ports) Emitter[T any](output Output[T]) *Emitter[T] {
	e := &Emitter[T]{ports: p, limit: p.BatchSize()}
	var err error
	e.output, err = p.host.Output(int(output), &e.lent)
	p.err = errors.Join(p.err, err)
	p.emitters = append(p.emitters, e)
	return e
}

// Forward sends a signal on all outputs, behind what has been emitted.
func (p *Ports) Forward(s Signal) {
	p.flush()
	p.host.Forward(s)
}

// Wake asks for a call of OnWake. Any goroutine may call it. Requests that are waiting are merged.
func (p *Ports) Wake() { p.host.Wake() }

// WakeAfter asks for a call of OnWake after d, in place of any earlier such request.
func (p *Ports) WakeAfter(d time.Duration) { p.host.WakeAfter(d) }

// BatchSize is the most items that a processor receives in one batch.
func (p *Ports) BatchSize() int { return p.host.BatchSize() }

// CountLate adds to the number of late items in the job's info.
func (p *Ports) CountLate(items int64) { p.host.Count(flow.LateItems, items) }

// settle ends a call to the processor that returned err.
func (p *Ports) settle(err error) error {
	if err == nil {
		p.flush()
	}
	return err
}

func (p *Ports) flush() {
	for _, e := range p.emitters {
		e.flush()
	}
}

// An Emitter sends items on one output. Its methods block while the consumers
// are behind. Once the job has failed or been cancelled they do not return,
// but unwind the processor's call with a panic that the engine recovers.
type Emitter[T any] struct {
	ports  *Ports
	output flow.Output
	lent   flow.Slice[T]
	items  []T
	times  []int64
	limit  int

	_ flow.Gap
}

// Emit lends a batch to the consumers; the caller may reuse its memory afterwards.
func (e *Emitter[T]) Emit(items []T, stamps Stamps) {
	e.flush()
	e.send(items, stamps)
}

// Add emits one item, by the end of the current call to the processor at the latest.
func (e *Emitter[T]) Add(item T) {
	if e.items = append(e.items, item); len(e.items) >= e.limit {
		e.flush()
	}
}

// AddAt is Add for an item with an event time. Use only one of the two on an emitter.
func (e *Emitter[T]) AddAt(item T, time int64) {
	e.times = append(e.times, time)
	e.Add(item)
}

// Consumers returns the number of processors that the output's first edge leads to, or 0 if it has no edge.
func (e *Emitter[T]) Consumers() int { return e.output.Consumers() }

func (e *Emitter[T]) flush() {
	if len(e.items) == 0 {
		return
	}
	items, times := e.items, e.times
	e.items, e.times = items[:0], times[:0]
	if len(times) == 0 {
		times = nil
	}
	e.send(items, Stamps{Times: times, Partition: e.ports.partition})
}

func (e *Emitter[T]) send(items []T, stamps Stamps) {
	if len(items) == 0 {
		return
	}
	if stamps.Times != nil && len(stamps.Times) != len(items) {
		panic(fmt.Sprintf("emitted %d items with %d event times", len(items), len(stamps.Times)))
	}
	e.lent.Items = items
	e.output.Send(&e.lent, stamps)
	e.lent.Items = nil
}
