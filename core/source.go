package core

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// A Source is where a flow of T starts. Package source has the built-in ones and a builder.
type Source[T any] interface{ SourceVertex() SourceVertex[T] }

// A SourceProcessor is what every source compiles to.
type SourceProcessor[T any] interface {
	// Fill adds what is ready to out, and reports whether the input has ended. It may block until ctx is done.
	// The items move on when it returns. After a call that adds none, the engine backs off from 25 µs to 5 ms.
	Fill(ctx context.Context, out *Outbox[T]) (done bool, err error)
	// Close is called exactly once, however the execution ends.
	Close() error
}

// A SourceVertex describes a source to the planner. It is itself a [Source].
type SourceVertex[T any] struct {
	Name string
	// Supplier is told what the rest of the job needs from the source.
	Supplier func(SourcePlan) Supplier[SourceProcessor[T]]
	// Bounded sources end. They have no watermarks, and so no late items.
	Bounded bool
	// Timestamped sources give every item an event time of their own.
	Timestamped bool
	// Resumes says that the processors are [Snapshotter]s. It is only for Explain, which names the streams that are not.
	Resumes bool
	// Rejects says that the source uses [Outbox.Reject].
	Rejects bool
	// LocalParallelism is the number of processors on each member; 0 means one in all.
	LocalParallelism int
	// Distributed says that the processors divide the input among themselves, so that any number may run.
	Distributed bool
	// Splittable asks for a processor per core where the plan is OrderFree.
	Splittable bool
	// Err is a mistake in the source's definition. It is reported before anything runs.
	Err error
}

// SourceVertex implements [Source].
func (v SourceVertex[T]) SourceVertex() SourceVertex[T] { return v }

// A SourcePlan says what the rest of the job needs from a source.
type SourcePlan struct {
	// EventTime is set if watermarks are made from the source's partitions, by [GenerateWatermarks].
	EventTime *EventTimePolicy
	// OrderFree says that no result depends on the order of the items.
	OrderFree bool
	// Positions says that a later stage can fail on an item, and would like to say where it came from.
	Positions bool
}

// AddSource adds a vertex for a source, under the source's name.
func (d *DAG) AddSource[T any](source Source[T], plan SourcePlan) Vertex {
	def := source.SourceVertex()
	v := d.add(def.Name).LocalParallelism(max(def.LocalParallelism, 1))
	v.def.Source, v.def.Bounded, v.def.Err = true, def.Bounded, def.Err
	if !def.Bounded && !def.Resumes {
		v.def.Guarantee = NoGuarantee
	}
	if def.Err != nil {
		return v
	}
	var supplier Supplier[SourceProcessor[T]]
	if def.Supplier != nil {
		supplier = def.Supplier(plan)
	}
	if supplier == nil {
		v.def.Err = errNilSupplier
	}
	v.def.Supply = supply(supplier, func(processor SourceProcessor[T], ports *Ports) (flow.Hooks, error) {
		return newSourceDriver(processor, ports, plan).hooks(), nil
	})
	return v
}

// A sourceDriver calls a source processor, and emits its items and the news of its partitions.
type sourceDriver[T any] struct {
	processor SourceProcessor[T]
	ports     *Ports
	out       *Emitter[T]
	rejecter  Rejecter

	// Written by read, which may run beside onWake.
	box  Outbox[T]
	done bool

	// announces is set if a later vertex makes watermarks. Only then do the other fields matter.
	announces, announced bool
	open                 map[*flow.Partition]time.Duration // when each was last reported caught up
	heartbeat            time.Duration                     // the least time between such reports; 0 for none
	fills, fillsAtWake   int
}

// heartbeatsPerTimeout bounds how late an idle partition is noticed.
const heartbeatsPerTimeout = 8

func newSourceDriver[T any](processor SourceProcessor[T], ports *Ports, plan SourcePlan) *sourceDriver[T] {
	d := &sourceDriver[T]{
		processor: processor, ports: ports,
		out: ports.Emitter(Output[T](0)), rejecter: ports.Rejecter(),
		announces: plan.EventTime != nil, open: map[*flow.Partition]time.Duration{},
		fillsAtWake: -1,
	}
	d.box.init(d.rejecter.out.Consumers() > 0)
	if d.announces && plan.EventTime.IdleAfter > 0 {
		d.heartbeat = max(plan.EventTime.IdleAfter/heartbeatsPerTimeout, time.Millisecond)
	}
	return d
}

func (d *sourceDriver[T]) hooks() flow.Hooks {
	hooks := flow.Hooks{Read: d.read, Release: d.release}
	if d.announces {
		hooks.Woken = d.onWake
		d.ports.Wake()
	}
	addRecoveryHooks(&hooks, d.processor, d.ports)
	return hooks
}

func (d *sourceDriver[T]) read() (err error) {
	d.done, err = d.processor.Fill(d.ports.Context.Context, &d.box)
	return err
}

func (d *sourceDriver[T]) release() (progress, done bool) {
	d.announce()
	d.fills++
	d.box.cut()
	for _, s := range d.box.openings {
		d.signal(s)
	}
	for i := range d.box.entries {
		switch e := &d.box.entries[i]; {
		case e.rejected != nil:
			_ = d.rejecter.Reject(e.rejected.batch, 0, e.rejected.cause) // the outbox has checked that they are taken
			progress = true
		case e.signal.Kind != 0:
			d.signal(e.signal)
		default:
			d.out.Emit(e.batch.Items, e.batch.Stamps)
			progress = true
		}
	}
	d.box.reset()
	if d.done {
		d.signalAll(flow.PartitionClosed)
	} else if !progress {
		d.signalAll(flow.PartitionCaughtUp)
	}
	return progress, d.done
}

// announce has the unnamed partition hold time back until the processor has said what it reads.
func (d *sourceDriver[T]) announce() {
	if d.announces && !d.announced {
		d.announced = true
		d.signal(Signal{Kind: flow.PartitionOpened, Partition: d.box.unnamed})
		d.ports.Forward(Signal{Kind: flow.Watermark, Time: flow.PartitionsKnown})
	}
}

// onWake lets a processor go idle while it blocks in Fill. With several
// partitions that would be a guess, as it may be waiting for only one of them.
func (d *sourceDriver[T]) onWake() error {
	d.announce()
	if d.heartbeat > 0 {
		if d.fills == d.fillsAtWake && len(d.open) == 1 {
			d.signalAll(flow.PartitionCaughtUp)
		}
		d.fillsAtWake = d.fills
		d.ports.WakeAfter(d.heartbeat)
	}
	return nil
}

func (d *sourceDriver[T]) signalAll(kind flow.SignalKind) {
	for partition := range d.open {
		d.signal(Signal{Kind: kind, Partition: partition})
	}
}

func (d *sourceDriver[T]) signal(s Signal) {
	if !d.announces {
		return
	}
	switch s.Kind {
	case flow.PartitionOpened:
		d.open[s.Partition] = -d.heartbeat
	case flow.PartitionClosed:
		delete(d.open, s.Partition)
	case flow.PartitionCaughtUp:
		s.Clock = d.ports.host.Clock()
		if d.heartbeat == 0 || s.Clock-d.open[s.Partition] < d.heartbeat {
			return
		}
		d.open[s.Partition] = s.Clock
	}
	d.ports.Forward(s)
}
