package core

import (
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// A sourceDriver calls a source processor, and emits its items and the news of its partitions.
type sourceDriver[T any] struct {
	processor SourceProcessor[T]
	ports     *Ports
	out       gatherer[T]
	rejecter  Rejecter

	// Written by read, which may run beside onWake.
	box  Outbox[T]
	done bool

	// announces is set if a later vertex makes watermarks. Only then do the other fields matter.
	announces, announced bool
	open                 map[*flow.Partition]time.Duration // when each was last reported caught up
	heartbeat            time.Duration                     // the least time between such reports; 0 for none
	fills, fillsAtWake   int
	behind               bool // as the last fill said
}

// heartbeatsPerTimeout bounds how late an idle partition is noticed.
const heartbeatsPerTimeout = 8

func newSourceDriver[T any](processor SourceProcessor[T], ports *Ports, plan SourcePlan) *sourceDriver[T] {
	d := &sourceDriver[T]{
		processor: processor, ports: ports,
		out: gatherer[T]{out: ports.Emitter(Output[T](0))}, rejecter: ports.Rejecter(),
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
	hooks := flow.Hooks{Read: d.read, Release: d.release, Woken: d.onWake}
	if d.announces {
		d.ports.Wake()
	}
	addRecoveryHooks(&hooks, d.processor, d.ports)
	prepare := hooks.Prepare
	hooks.PreparesBetweenReads = prepare != nil
	hooks.Prepare = func() error {
		if d.out.stop(); prepare != nil {
			return prepare()
		}
		return nil
	}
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
			d.out.flush()
			_ = d.rejecter.Reject(e.rejected.batch, 0, e.rejected.cause) // the outbox has checked that they are taken
			progress = true
		case e.signal.Kind != 0:
			d.signal(e.signal)
		default:
			d.out.emit(e.batch)
			progress = true
		}
	}
	d.behind = d.box.behind
	if d.box.reset(); d.done || !progress {
		d.out.stop()
	}
	if d.done {
		d.signalAll(flow.PartitionClosed)
	} else if !progress && !d.behind {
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
	d.out.stop()
	d.announce()
	if d.heartbeat > 0 {
		if d.fills == d.fillsAtWake && len(d.open) == 1 && !d.behind {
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
	d.out.flush()
	d.ports.Forward(s)
}
