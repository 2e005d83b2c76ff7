package core

import (
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// A DAG is a graph of vertices and edges. Its zero value is empty. Building one
// never fails: its mistakes are reported together when it is run or explained.
type DAG flow.Graph

// A Vertex is a step of a DAG that runs as one or more processors.
type Vertex struct{ def *flow.Vertex }

// AddVertex adds a vertex, with one processor per core on each member. Its name must be unique in the DAG.
func (d *DAG) AddVertex(name string, supplier Supplier[Processor]) Vertex {
	v := d.add(name)
	v.def.Supply = supply(supplier, hooksOf)
	if supplier == nil {
		v.def.Err = errNilSupplier
	}
	return v
}

var errNilSupplier = errors.New("the supplier is nil")

func (d *DAG) add(name string) Vertex {
	def := &flow.Vertex{Name: name, Stage: name, Site: flow.CallSite()}
	(*flow.Graph)(d).AddVertex(def)
	return Vertex{def}
}

// Single gives the vertex one processor in the whole cluster.
func (v Vertex) Single() Vertex {
	v.def.Parallelism, v.def.Confined = 1, true
	return v
}

// LocalParallelism sets the number of processors on each member. A source that is single and not Distributed stays on one member.
func (v Vertex) LocalParallelism(n int) Vertex {
	v.def.Parallelism, v.def.Confined = n, v.def.Indivisible
	if n < 1 {
		v.def.Err = fmt.Errorf("the local parallelism is %d; it must be at least 1", n)
	}
	return v
}

// Paced has the engine size the vertex's batches to about a millisecond of
// work, so that a slow processor shares its load and reacts promptly. It suits
// a processor whose cost is per item, and not one whose cost is per batch.
func (v Vertex) Paced() Vertex {
	v.def.Paced = true
	return v
}

// HoldsResults says that results can wait in the processors' state, as they do in an open window.
// Unless snapshots are durable, sources then acknowledge their input only when the job completes.
func (v Vertex) HoldsResults() Vertex {
	v.def.Holds = true
	return v
}

// AfterJob has fn run on one member when the job has completed or been cancelled, unless fn is nil.
// If that member dies meanwhile, fn runs again.
func (v Vertex) AfterJob(fn func(member Context) error) Vertex {
	if fn != nil {
		v.def.AfterJob = func(scope flow.Scope) error { return fn(newContext(scope)) }
	}
	return v
}

// Named sets the vertex's name.
func (v Vertex) Named(name string) Vertex {
	v.def.Name, v.def.Stage = name, name
	return v
}

// PartOf has the vertex's errors, dead letters and context name a stage, which was added at site.
func (v Vertex) PartOf(stage, site string) Vertex {
	v.def.Stage, v.def.Site = stage, site
	return v
}

// An Edge carries items of T from one vertex to another. By default it is
// unicast: each item goes to any one processor of the next vertex.
//
// In a cluster, an edge that is neither Isolated nor Local leads to the processors
// of all members. So in a submitted job, its items must be encodable as state is.
type Edge[T any] struct{ def *flow.Edge }

// AddEdge connects an output to an input. An output with several edges sends
// every item on each, and an input with several receives from all.
func (d *DAG) AddEdge[T any](from Vertex, output Output[T], to Vertex, input Input[T]) Edge[T] {
	def := &flow.Edge{From: from.def, Output: int(output), To: to.def, Input: int(input), Items: &flow.Slice[T]{}, NewCarrier: codec.NewCarrier[T]}
	(*flow.Graph)(d).AddEdge(def)
	return Edge[T]{def}
}

// Partitioned sends all items with equal keys to the same processor.
func (e Edge[T]) Partitioned[K comparable](key func(T) K) Edge[T] {
	keys, err := codec.KeyOf[K]()
	e.def.Routing, e.def.Err = flow.Partitioned, err
	e.def.NewPartitioner = func() flow.Partitioner {
		var scratch []K
		return func(items flow.Items, partitions []uint16) {
			scratch = flow.Map(scratch, items.(*flow.Slice[T]).Items, key)
			keys.Partitions(scratch, partitions)
		}
	}
	return e
}

// PartitionedBy sends an item to the processor whose global index is
// partition(item) modulo the parallelism. partition returns 0 to 270.
func (e Edge[T]) PartitionedBy(partition func(T) int) Edge[T] {
	e.def.Routing = flow.Partitioned
	e.def.NewPartitioner = func() flow.Partitioner {
		return func(items flow.Items, partitions []uint16) {
			for i, item := range items.(*flow.Slice[T]).Items {
				p := partition(item)
				if p < 0 || p >= flow.KeyPartitions {
					panic(fmt.Sprintf("partition %d is not in 0 to %d", p, flow.KeyPartitions-1))
				}
				partitions[i] = uint16(p)
			}
		}
	}
	return e
}

// Broadcast sends every item to every processor.
func (e Edge[T]) Broadcast() Edge[T] { return e.route(flow.Broadcast) }

// AllToOne sends every item to the first processor.
func (e Edge[T]) AllToOne() Edge[T] { return e.route(flow.AllToOne) }

// Isolated gives each producer consumers of its own, on its member. With as many consumers as
// producers, the two vertices are fused: one goroutine runs both. With more,
// each producer deals its batches to its consumers in turn. With fewer,
// producer i feeds consumer i modulo their number.
func (e Edge[T]) Isolated() Edge[T] { return e.route(flow.Isolated) }

func (e Edge[T]) route(routing flow.Routing) Edge[T] {
	e.def.Routing = routing
	return e
}

// Ordered restores the order of batches that an earlier isolated edge dealt
// out: the consumers read the producers in the same turn. If this edge too is
// isolated it does not deal: all that came from one processor goes to one consumer.
func (e Edge[T]) Ordered() Edge[T] {
	e.def.Ordered = true
	return e
}

// Priority has the consumer read this edge to its end before any edge with a
// higher number. The default is 0. Where waiting would deadlock, as when both
// edges come from one source, the later edge's items are buffered in memory.
func (e Edge[T]) Priority(priority int) Edge[T] {
	e.def.Priority = priority
	return e
}

// Local has a unicast, broadcast or all-to-one edge lead only to the processors on the producer's member.
func (e Edge[T]) Local() Edge[T] {
	e.def.Local = true
	return e
}

// Unfused runs the consumer on a goroutine of its own even where it could be fused with the producer.
func (e Edge[T]) Unfused() Edge[T] {
	e.def.Unfused = true
	return e
}
