package core

import (
	"context"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Source is where a flow of T starts. Package source has the built-in ones and a builder.
type Source[T any] interface{ SourceVertex() SourceVertex[T] }

// A SourceProcessor is what every source compiles to.
type SourceProcessor[T any] interface {
	// Fill adds what is ready to out, and reports whether the input has ended. It may block until ctx is done.
	// The items move on when it returns. After a call that adds none, the engine backs off from 25 µs
	// to 5 ms, and in a silence of over 160 ms to a 32nd of its length, at most 50 ms.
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
	// Permissions are what the job's submitter needs.
	Permissions []access.Permission
	// Note is for Explain to show, such as where the source's work is done.
	Note string
	// Rejects says that the source uses [Outbox.Reject].
	Rejects bool
	// LocalParallelism is the number of processors on each member; 0 means one in the whole cluster,
	// unless PerCore says otherwise, or the source is Distributed and the user sets a number.
	LocalParallelism int
	// Distributed says that the processors divide the input among themselves, so that any number may run.
	Distributed bool
	// PerCore, unless it is nil, says whether to have a processor per core on each member, instead of LocalParallelism.
	PerCore func(SourcePlan) bool
	// InStore says that the input is kept with the job's snapshots, so a [Committer] is told of every one.
	InStore bool
	// AfterJob is as for a [Vertex].
	AfterJob func(member Context) error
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
	v := d.add(def.Name).Single().AfterJob(def.AfterJob)
	if def.LocalParallelism > 0 {
		v.LocalParallelism(def.LocalParallelism)
	}
	v.def.Indivisible = v.def.Confined && !def.Distributed
	v.def.Source, v.def.Bounded, v.def.InStore, v.def.Err = true, def.Bounded, def.InStore, def.Err
	v.def.Note, v.def.Permissions = def.Note, def.Permissions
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
