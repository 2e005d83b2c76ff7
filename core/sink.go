package core

import (
	"errors"

	"github.com/ramjet/ramjet/access"
)

// A Sink is where a flow of T ends. Package sink has the built-in ones and a builder.
type Sink[T any] interface{ SinkVertex() SinkVertex[T] }

// A SinkVertex describes a sink to the planner. It is itself a [Sink].
type SinkVertex[T any] struct {
	Name string
	// Supplier makes processors that receive on Input[T](0).
	Supplier Supplier[Processor]
	// LocalParallelism is the number of processors on each member. With 0, the planner uses
	// as many as it can without splitting a source partition's items between them.
	LocalParallelism int
	// Single gives the sink one processor in the whole cluster, in place of LocalParallelism.
	// In a submitted job, items that come from other members must then be encodable as state is.
	Single bool
	// OrderFree says that the order of the items does not matter.
	OrderFree bool
	// Buffered says that the processors are [Flusher]s. They get goroutines of their own, so that
	// items gather during a flush.
	Buffered bool
	// Transactional says that the processors are [Committer]s, which give exactly-once. When they start,
	// they commit the transactions that they restored, and abort all others of the job's earlier executions.
	Transactional bool
	// Idempotent says that writing an item again changes nothing, which gives exactly-once too.
	Idempotent bool
	// Permissions are what the job's submitter needs.
	Permissions []access.Permission
	// AfterJob is as for a [Vertex].
	AfterJob func(member Context) error
	// Err is a mistake in the sink's definition. It is reported before anything runs.
	Err error
}

// SinkVertex implements [Sink].
func (v SinkVertex[T]) SinkVertex() SinkVertex[T] { return v }

// AddSink adds a vertex for a sink, under the sink's name.
func (d *DAG) AddSink[T any](sink Sink[T]) Vertex {
	def := sink.SinkVertex()
	v := d.AddVertex(def.Name, def.Supplier).Paced().AfterJob(def.AfterJob)
	if def.Single {
		v.Single()
	} else if def.LocalParallelism != 0 {
		v.LocalParallelism(def.LocalParallelism)
	}
	v.def.Err, v.def.Transactional = errors.Join(def.Err, v.def.Err), def.Transactional
	if v.def.Permissions = def.Permissions; !def.Transactional && !def.Idempotent {
		v.def.Guarantee = AtLeastOnce
	}
	return v
}
