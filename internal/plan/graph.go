// Package plan turns a pipeline's stages into a DAG of the Core API.
//
// It finds every mistake in the pipeline, gives each step its parallelism, and
// chooses edges that keep the order of each source partition wherever a result
// could depend on it. Steps that it joins one to one are fused by the executor.
package plan

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/operator"
)

// A Graph is a pipeline under construction.
type Graph struct {
	nodes    []*Node
	mistakes []mistake
}

type mistake struct {
	stage *Stage
	err   error
}

// A Stage is what one call in the user's program added. It compiles to one or more nodes.
type Stage struct {
	Name        string
	Named       bool // by the user, and so not to be changed
	Parallelism int  // 0 unless the user has set it
	// Fallible is the node whose failed items are the stage's dead letters, or nil.
	Fallible *Node
	site     string
}

// NewStage returns a stage that was added by the user's code that is now running.
func NewStage(name string) *Stage { return &Stage{Name: name, site: flow.CallSite()} }

// Mistake records err, unless it is nil, to be reported when the pipeline is run.
func (g *Graph) Mistake(stage *Stage, err error) {
	if err != nil {
		g.mistakes = append(g.mistakes, mistake{stage, err})
	}
}

// Add adds a node.
func (g *Graph) Add(n *Node) *Node {
	g.nodes = append(g.nodes, n)
	return n
}

// A Node compiles to a vertex.
type Node struct {
	Stage *Stage
	// Part tells the stage's other nodes from its main one, whose Part is "".
	Part   string
	Layout Layout
	Inputs []Input
	Time   TimeEffect
	// Source describes a source to the planner.
	Source *SourceTraits
	// Watermarks is set if the node makes watermarks from its source's partitions.
	Watermarks *core.EventTimePolicy

	IsSink bool
	// Unfused gives the node goroutines of its own.
	Unfused bool
	// Shuffles says that the node does not keep its input's order, unless Facts.KeepPartitions.
	Shuffles bool
	// Holds says that results can wait in the node's state.
	Holds bool
	// Sparse says that the node emits too little for spreading it over the cores to pay.
	Sparse bool

	// Check returns what is wrong with the node's place in the pipeline. It may be nil.
	Check func(Facts) error
	// Skip says that the node has nothing to do, and its first input stands for it. It may be nil.
	Skip func(Facts) bool
	// BuildWithProducer, if it is not nil, adds a vertex that does the work of the node's one producer too.
	// It passes that one's failures to blame.
	BuildWithProducer func(dag *core.DAG, blame func(error) error) core.Vertex
	// AfterJob is as for a [core.Vertex].
	AfterJob func(core.Context) error
	// Build adds the node's vertex.
	Build func(dag *core.DAG, facts Facts) core.Vertex
}

// Layout says how many processors a node has, unless the user says otherwise.
type Layout uint8

const (
	// Spread nodes take any share of the input, and are spread over the cores.
	Spread Layout = iota
	// Follow nodes have as many processors as their producer.
	Follow
	// Whole nodes get all of a source partition at one processor.
	Whole
	// ByKey nodes have a processor per core.
	ByKey
	// Single nodes have one processor in the whole cluster.
	Single
	// Replica nodes have one processor on each of their consumer's members, which gets all the input.
	Replica
)

// TimeEffect says what a node does to event times.
type TimeEffect uint8

const (
	// KeepsTime nodes emit event times if they receive them.
	KeepsTime TimeEffect = iota
	// ForgetsNativeTime nodes do so too, but drop a source's timestamps that are not event times.
	ForgetsNativeTime
	// SetsTime nodes give their items event times.
	SetsTime
	// DropsTime nodes emit items that have none.
	DropsTime
)

// SourceTraits are the fields of a [core.SourceVertex] that planning depends on.
type SourceTraits struct {
	Bounded, Timestamped, Distributed bool
	PerCore                           func(core.SourcePlan) bool
	LocalParallelism                  int
}

// Facts are what planning has found out about a node.
type Facts struct {
	// These describe the input.
	Unbounded   bool
	Timed       bool // all items have event times
	PartlyTimed bool // some have
	Native      bool // all carry timestamps of their source's, which are not yet event times

	// SourcePlan says what the nodes downstream need.
	core.SourcePlan
}

// KeepPartitions says that watermarks are made downstream, so that each partition's order must hold.
func (f Facts) KeepPartitions() bool { return f.EventTime != nil }

// A Flow is one output of a node.
type Flow[T any] struct {
	Node   *Node
	Output int
	// Rebalanced flows go to any processor of the next node, in any order.
	Rebalanced bool
}

// An Input connects a flow to a node.
type Input struct {
	from       *Node
	output     int
	port       int
	rebalanced bool
	keyed      bool
	table      bool
	order      orderNeed

	connect func(dag *core.DAG, from core.Vertex, output int, to core.Vertex, port int, e edge)
	relay   core.Supplier[core.Processor]
	// newCarrier is set for items that the codec cannot encode by itself.
	newCarrier func() (flow.Carrier, error)
}

// orderNeed says whether a node's results depend on the order of an input.
type orderNeed uint8

const (
	passesOrder orderNeed = iota // if its consumers' results do
	needsOrder
	ignoresOrder
)

// To returns the flow as the input with the given number.
func (f Flow[T]) To(port int) Input { return f.input(port, nil) }

// ByKey is To for a node whose processors each own some of the keys. With a nil key there is one processor.
func (f Flow[T]) ByKey[K comparable](port int, key func(T) K) Input {
	if key == nil {
		return f.To(port)
	}
	return f.input(port, func(e core.Edge[T]) { e.Partitioned(key) })
}

// ByOwner is ByKey for items that name their processor.
func (f Flow[T]) ByOwner(port int, owner func(T) int, newCarrier func() (flow.Carrier, error)) Input {
	in := f.input(port, func(e core.Edge[T]) { e.PartitionedBy(owner) })
	in.newCarrier = newCarrier
	return in
}

func (f Flow[T]) input(port int, partition func(core.Edge[T])) Input {
	return Input{
		from: f.Node, output: f.Output, port: port, rebalanced: f.Rebalanced, keyed: partition != nil,
		relay: operator.Peek[T](nil),
		connect: func(dag *core.DAG, from core.Vertex, output int, to core.Vertex, port int, spec edge) {
			e := dag.AddEdge(from, core.Output[T](output), to, core.Input[T](port))
			switch spec.routing {
			case flow.Partitioned:
				partition(e)
			case flow.Broadcast:
				e.Broadcast()
			case flow.AllToOne:
				e.AllToOne()
			case flow.Isolated:
				e.Isolated()
			case flow.Unicast:
			}
			e.Priority(spec.priority)
			if spec.local {
				e.Local()
			}
			if spec.ordered {
				e.Ordered()
			}
			if spec.unfused {
				e.Unfused()
			}
		},
	}
}

// InOrder says whether the node's own results depend on the input's order.
// Without it, the order matters only if it matters further on.
func (in Input) InOrder(matters bool) Input {
	in.order = ignoresOrder
	if matters {
		in.order = needsOrder
	}
	return in
}

// AsTable has every processor read all of the input before any other.
func (in Input) AsTable() Input {
	in.table, in.order = true, ignoresOrder
	return in
}
