package ramjettest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet/core"
)

// A Script says what a processor of the Core API is given and what it must emit.
//
//	ramjettest.Processor(supplier).Send(in, 1, 2).Want(out, 1, 3).End().Want(totals, 3).Check(t)
type Script struct {
	supplier   core.Supplier[core.Processor]
	noRestarts bool
	wiring     []func(*performance)
	steps      []func(*performance)
}

// Processor starts a script for one of the supplier's processors.
func Processor(supplier core.Supplier[core.Processor]) *Script { return &Script{supplier: supplier} }

// Send gives items to an input. Their event time is the last Watermark, or 1970.
func (s *Script) Send[T any](input core.Input[T], items ...T) *Script {
	return s.send(input, nil, items)
}

// SendAt gives items with an event time to an input.
func (s *Script) SendAt[T any](input core.Input[T], at time.Time, items ...T) *Script {
	return s.send(input, &at, items)
}

func (s *Script) send[T any](input core.Input[T], at *time.Time, items []T) *Script {
	s.wiring = append(s.wiring, func(p *performance) { p.feedOf(input) })
	s.steps = append(s.steps, func(p *performance) {
		var millis int64
		if at != nil {
			millis = at.UnixMilli()
		} else if !p.watermark.IsZero() {
			millis = p.watermark.UnixMilli()
		}
		for batch := range slices.Chunk(items, p.batchSize) {
			p.feedOf(input).send(batch, slices.Repeat([]int64{millis}, len(batch)))
			p.betweenItems()
		}
	})
	return s
}

// Watermark moves the watermark of all inputs.
func (s *Script) Watermark(at time.Time) *Script {
	s.steps = append(s.steps, func(p *performance) {
		p.AdvanceTo(at)
		p.betweenItems()
	})
	return s
}

// End ends all inputs. A script that does not say so ends them after its last step.
func (s *Script) End() *Script {
	s.steps = append(s.steps, (*performance).end)
	return s
}

// Want checks what an output has had since the last Want for it. By the end, nothing else may have come.
func (s *Script) Want[T any](output core.Output[T], items ...T) *Script {
	s.wiring = append(s.wiring, func(p *performance) { p.collectorOf(output) })
	s.steps = append(s.steps, func(p *performance) { p.want(output, items) })
	return s
}

// WithoutRestarts is for a processor that is not meant to survive one.
func (s *Script) WithoutRestarts() *Script {
	s.noRestarts = true
	return s
}

// Check performs the script with whole batches, with one item to a batch, and with a snapshot and
// a restore into a new processor after every item. Each batch is wiped as soon as the processor has had it.
func (s *Script) Check(t testing.TB) {
	t.Helper()
	s.perform(t, &performance{mode: "with whole batches", batchSize: 1024})
	s.perform(t, &performance{mode: "with one item to a batch", batchSize: 1})
	if !s.noRestarts {
		s.perform(t, &performance{mode: "with a restart after each item", batchSize: 1, restarts: true})
	}
}

// A performance is one run of a script.
type performance struct {
	*Driver
	mode      string
	batchSize int
	restarts  bool

	dag       core.DAG
	processor core.Vertex
	ports     map[any]any // an Input's feed, or an Output's collector
	leftovers []func()
}

func (s *Script) perform(t testing.TB, p *performance) {
	t.Helper()
	p.Driver, p.ports = New(t), map[any]any{}
	p.prefix = "ramjettest: " + p.mode + ":"
	p.processor = p.dag.AddVertex("processor", s.supplier).LocalParallelism(1)
	p.Pipeline().Include(&p.dag)
	for _, step := range slices.Concat(s.wiring, s.steps) {
		step(p)
	}
	p.end()
	for _, check := range p.leftovers {
		check()
	}
}

func (p *performance) betweenItems() {
	if p.restarts {
		p.Restart()
	}
}

func (p *performance) end() {
	if p.layout == nil || p.x != nil {
		p.Finish()
	}
}

func (p *performance) feedOf[T any](input core.Input[T]) *feed[T] {
	if p.ports[input] == nil {
		f, name := p.newFeed[T](), fmt.Sprint("input ", int(input))
		lent := p.dag.AddVertex(name+"/lender", core.PerProcessor(func(core.Context) (core.Processor, error) { return lender[T]{}, nil })).LocalParallelism(1)
		p.dag.AddEdge(p.dag.AddTimestampedSource(f.source(name), core.EventTimePolicy{}), core.Output[T](0), lent, core.Input[T](0))
		p.dag.AddEdge(lent, core.Output[T](0), p.processor, input)
		p.ports[input] = f
	}
	return p.ports[input].(*feed[T])
}

func (p *performance) collectorOf[T any](output core.Output[T]) *collector[T] {
	if p.ports[output] == nil {
		c := &collector[T]{}
		p.dag.AddEdge(p.processor, output, p.dag.AddSink(c.sink()).Named(fmt.Sprint("output ", int(output))), core.Input[T](0))
		p.ports[output], p.leftovers = c, append(p.leftovers, func() { p.want(output, nil) })
	}
	return p.ports[output].(*collector[T])
}

func (p *performance) want[T any](output core.Output[T], items []T) {
	if err := compareOrdered(p.collectorOf(output).take(), items); err != nil {
		p.t.Fatalf("%s output %d: %v", p.prefix, int(output), err)
	}
}

// A lender holds the next processor to the terms on which batches are lent.
type lender[T any] struct{}

func (lender[T]) Open(ports *core.Ports) error {
	out := ports.Emitter(core.Output[T](0))
	ports.Receive(core.Input[T](0), func(b core.Batch[T]) error {
		items, stamps := slices.Clone(b.Items), b.Stamps
		stamps.Times = slices.Clone(b.Times)
		if out.Emit(items, stamps); !reflect.DeepEqual(items, b.Items) || !slices.Equal(stamps.Times, b.Times) {
			return errors.New("the processor has changed a batch that was lent to it")
		}
		clear(items)
		clear(stamps.Times)
		return nil
	})
	return nil
}
