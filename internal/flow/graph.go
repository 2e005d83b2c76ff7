package flow

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/connections"
	"github.com/ramjet/ramjet/metrics"
)

// KeyPartitions is the number of partitions that keys hash to.
// Partition p belongs to processor p mod the vertex's parallelism.
const KeyPartitions = 271

// DeadLetterOutput is the ordinal of the output for items that a vertex failed on.
const DeadLetterOutput = -1

// A Graph is a DAG with its types erased.
type Graph struct {
	vertices []*Vertex
	edges    []*Edge
}

// AddVertex adds v to the graph.
func (g *Graph) AddVertex(v *Vertex) { g.vertices = append(g.vertices, v) }

// AddEdge adds e to the graph.
func (g *Graph) AddEdge(e *Edge) { g.edges = append(g.edges, e) }

// Include adds other's vertices and edges.
func (g *Graph) Include(other *Graph) {
	g.vertices, g.edges = append(g.vertices, other.vertices...), append(g.edges, other.edges...)
}

// Vertices returns the vertices in the order in which they were added.
func (g *Graph) Vertices() []*Vertex { return g.vertices }

// Edges returns the edges in the order in which they were added.
func (g *Graph) Edges() []*Edge { return g.edges }

// A Vertex is a step that runs as one or more parallel processors.
type Vertex struct {
	Name string
	// Stage and Site name the vertex in errors: what the user calls it, and the file and line that added it.
	Stage, Site string
	// Parallelism is the number of processors per member; 0 means one per core.
	Parallelism int
	// Confined is set if only the execution's first member has any.
	Confined bool
	// Indivisible is set for a source of which each member would read all, so that it stays confined.
	Indivisible bool
	// Source is set if the processors have a Read hook, and no inputs.
	Source bool
	// Paced is set if the cost of a batch follows its size, so that slow processors should get small ones.
	Paced bool
	// Anonymous is set if the name was generated, and so may mean another stage in a changed program.
	Anonymous bool
	// Bounded is set for a source that ends by itself.
	Bounded bool
	// Holds is set if results can wait in the processors' state.
	Holds bool
	// Transactional is set for a sink that may leave prepared transactions behind.
	Transactional bool
	// InStore is set for a source whose input is lost only if the snapshots are too, so that it may always acknowledge.
	InStore bool
	// Guarantee is the most that a source or sink can give.
	Guarantee Guarantee
	// Permissions are what the job's submitter needs.
	Permissions []access.Permission
	// Note is what Explain says of the vertex, beside its name.
	Note string
	// Err is a mistake in the vertex's definition.
	Err error
	// Supply runs once per member and execution, and what it returns once per processor.
	Supply func(member Scope) (func(Host) (Hooks, error), error)
	// AfterJob, unless it is nil, runs on one member when the job has completed or been cancelled.
	AfterJob func(member Scope) error
}

// Blame attributes an error to the vertex.
func (v *Vertex) Blame(cause error) error {
	if other, ok := cause.(Absorbed); ok { //nolint:errorlint // only if the processor itself says so
		return other.StageError
	}
	return &StageError{Stage: v.Stage, Site: v.Site, Err: cause}
}

// Absorbed is how a processor reports the failure of another stage, whose work it does too.
type Absorbed struct{ *StageError }

// A StageError is a failure or a mistake in one stage of a pipeline or one vertex of a DAG.
type StageError struct {
	Stage string
	Site  string // the file and line that added the stage
	Err   error
}

func (e *StageError) Error() string { return fmt.Sprintf("stage %q (%s): %v", e.Stage, e.Site, e.Err) }
func (e *StageError) Unwrap() error { return e.Err }

// Routing says which processors of the next vertex get an item.
type Routing uint8

// The routings are described on the methods of core.Edge.
const (
	Unicast Routing = iota
	Partitioned
	Broadcast
	AllToOne
	Isolated
)

func (r Routing) String() string {
	return [...]string{"unicast", "partitioned", "broadcast", "all-to-one", "isolated"}[r]
}

// An Edge carries one output of a vertex to one input of another.
type Edge struct {
	From, To      *Vertex
	Output, Input int
	// Items is an empty slice of the type that the edge carries.
	Items   Items
	Routing Routing
	// NewPartitioner is called once per producer of a Partitioned edge.
	NewPartitioner   func() Partitioner
	Priority         int
	Ordered, Unfused bool
	// Local is set if the items stay on their member.
	Local bool
	// NewCarrier fails if the items cannot be sent to another member.
	NewCarrier func() (Carrier, error)
	// Err is a mistake in the edge's definition.
	Err error
}

// A Partitioner writes each item's key partition to partitions.
type Partitioner func(items Items, partitions []uint16)

// A Carrier turns an edge's items into bytes and back. One goroutine uses it.
type Carrier interface {
	// Encode appends the selected items to dst.
	Encode(dst []byte, items Items, sel Selection) ([]byte, error)
	// Decode returns the n items of one or more calls of Encode. They are valid until the next call.
	Decode(src []byte, n int) (Items, error)
}

// A Scope is the lifetime of a processor, or of a vertex on a member.
type Scope interface {
	// Context is cancelled when the execution ends.
	Context() context.Context
	Place() Place
	Logger() *slog.Logger
	// Defer runs fn when the scope ends, in reverse order.
	Defer(fn func() error)
	// Go runs fn beside the scope, which cancels and awaits it before it ends.
	Go(fn func(context.Context) error)
	// Once returns what create returned for the first call with this key on this member in this execution.
	// The scope that create gets ends with the execution.
	Once(key any, create func(Scope) (any, error)) (any, error)
	// Gather waits until all the vertex's members have called it as often as this one, and returns their data by member.
	// Any scope of the vertex may call it, at any time in the execution.
	Gather(ctx context.Context, data []byte) ([][]byte, error)
	// Counter returns one of the user's, and Progress the vertex's on this member.
	Counter(name string) *metrics.Counter
	Progress() *Progress
}

// A Place says where a processor runs. For a member's scope, Index is that of its first processor.
type Place struct {
	Job
	Stage string
	// Index and Parallelism count the processors of all the vertex's members. Processor i is on member i mod Members.
	Index, Parallelism int
	Members            int
	// MemberIDs is nil outside a cluster.
	MemberIDs []string
	// MemberName is that of this member.
	MemberName string
	// Submitted says that the job must be able to run on a cluster.
	Submitted  bool
	Settling   bool
	Restored   bool
	KeepsState bool
	// Grid is the member's *grid.Grid, or nil.
	Grid        any
	Connections *connections.Registry
}

// A Job is what all the processors of an execution have in common.
type Job struct {
	// ID tells the job from others that had or will have its name.
	Name, ID  string
	Epoch     uint64
	Guarantee Guarantee
}

// A Host is the executor's side of one processor. Except for Wake, its methods
// may be called only while the processor is being created or from its hooks.
type Host interface {
	Scope
	// Output returns the edges that leave an output; like is an empty slice of the type that will be sent.
	Output(ordinal int, like Items) (Output, error)
	// Forward sends a signal on all outputs.
	Forward(Signal)
	// Wake asks for a call of the Woken hook. Any goroutine may call it.
	Wake()
	// WakeAfter calls Wake after d. It replaces an earlier request.
	WakeAfter(d time.Duration)
	// Resumed is the watermark that the vertex had reached in an earlier execution, or NoWatermark.
	Resumed() int64
	// Clock is the time since the execution began.
	Clock() time.Duration
	// Count adds to one of the execution's counters.
	Count(counter Counter, n int64)
	// ShowHoldback replaces what the processor's watermark is said to wait for.
	ShowHoldback(Holdback)
	// BatchSize is the most items that a batch should hold.
	BatchSize() int
}

// An Output delivers batches. If the execution has failed, Send unwinds the calling processor by panic.
type Output interface {
	Send(items Items, stamps Stamps)
	// Consumers is the parallelism of the vertex behind the first edge, or 0 if there is no edge.
	Consumers() int
}

// An Input takes items lo to hi-1 of a batch, with their stamps.
type Input struct {
	Like    Items
	Receive func(items Items, lo, hi int, stamps Stamps) error
}

// Hooks are a processor as the executor sees it. They are never called at the same time,
// except that Read may be running during Woken and, unless PreparesBetweenReads, Prepare. Any of them may be nil.
type Hooks struct {
	Inputs map[int]Input
	// Read fills a source's buffer. It may block, and must not use the Host. Release then sends what was read.
	Read    func() error
	Release func() (progress, done bool)
	// PreparesBetweenReads has every barrier wait for Read to return, and not only those that call Save.
	PreparesBetweenReads bool
	// Signal takes over the forwarding of signals. Watermarks are those of all inputs together.
	Signal    func(input int, s Signal) error
	InputDone func(input int) error
	Woken     func() error
	// Flush is called when the processor has had input and its task has no more ready.
	Flush    func() error
	Complete func() error
	// Held returns the state that counts towards the memory budget. It is called between the other hooks.
	Held func() []any

	// Restore comes first, if there is a snapshot. Start follows once all processors are restored, and before any input.
	Restore func(SavedVertex) error
	Start   func() error
	// Prepare and then Save are called at each barrier, and after Complete. Prepare may emit.
	Prepare func() error
	Save    func() ([]*Part, error)
	// Commit is called when a snapshot that holds everything prepared so far has been committed.
	Commit func() error
}
