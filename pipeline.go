package ramjet

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/metrics"
)

// A Pipeline is a graph of stages. It can be run any number of times.
// Building it is not safe for concurrent use.
type Pipeline plan.Pipeline

func (p *Pipeline) def() *plan.Pipeline { return (*plan.Pipeline)(p) }
func (p *Pipeline) graph() *plan.Graph  { return p.def().Graph() }

// An Option changes how a pipeline runs, but not its results.
type Option struct{ apply func(*plan.Settings) }

// Parallelism sets the number of cores to plan for. The default is GOMAXPROCS.
// In a cluster, a job plans on all its members for the greatest of their numbers.
func Parallelism(cores int) Option { return Option{func(c *plan.Settings) { c.Parallelism = cores }} }

// BatchSize sets the most items that move between stages at a time. The default is 1,024.
func BatchSize(items int) Option { return Option{func(c *plan.Settings) { c.BatchSize = items }} }

// WithoutFusion runs every stage on goroutines of its own, which is slower but tells them apart in a profile.
func WithoutFusion() Option { return Option{func(c *plan.Settings) { c.NoFusion = true }} }

// WithoutMetrics leaves the stages' figures and samples out of [Job.Metrics].
func WithoutMetrics() Option { return Option{func(c *plan.Settings) { c.NoMetrics = true }} }

// CommitInterval sets how often [Pipeline.Run] commits transactional sinks. The default is a second.
func CommitInterval(d time.Duration) Option {
	return Option{func(c *plan.Settings) { c.CommitInterval = max(d, time.Millisecond) }}
}

// Logger sets where the pipeline logs. The default is [slog.Default].
func Logger(logger *slog.Logger) Option { return Option{func(c *plan.Settings) { c.Logger = logger }} }

// NewPipeline returns an empty pipeline.
func NewPipeline(opts ...Option) *Pipeline {
	p := &Pipeline{}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(p.def().Settings())
		}
	}
	return p
}

// ReadFrom adds a source.
func (p *Pipeline) ReadFrom[T any](src core.Source[T]) Stage[T] {
	def := core.SourceVertex[T]{Name: "source", Bounded: true, Err: errors.New("the source is nil")}
	if src != nil {
		def = src.SourceVertex()
	}
	node := &plan.Node{
		Stage: plan.NewStage(def.Name),
		Source: &plan.SourceTraits{
			Bounded: def.Bounded, Timestamped: def.Timestamped,
			Distributed: def.Distributed, PerCore: def.PerCore, LocalParallelism: def.LocalParallelism,
		},
		Build: func(dag *core.DAG, facts plan.Facts) core.Vertex { return dag.AddSource(def, facts.SourcePlan) },
	}
	if def.Rejects {
		node.Stage.Fallible = node
	}
	return p.add[T](node)
}

// Counter returns the pipeline's counter of that name, for its functions to add to.
// A job's metrics show the sum over its members, which starts at 0 in each execution.
func (p *Pipeline) Counter(name string) *metrics.Counter {
	settings := p.def().Settings()
	settings.Counters = cmp.Or(settings.Counters, &exec.Counters{})
	return settings.Counters.Named(name)
}

// Include adds a DAG of the Core API, to run beside the pipeline's stages, and returns p.
func (p *Pipeline) Include(dag *core.DAG) *Pipeline {
	p.def().Include(dag)
	return p
}

// Run runs the pipeline in this process until its sources end, something fails, or ctx is done.
// It keeps no snapshots. Transactional sinks commit at intervals once no bounded source is running, and at the end.
//
// Once it has failed or been cancelled it returns within a second, unless a
// destroy function takes longer. If a user's function ignores its context and
// has not returned by then, the error says so, and the clean-up follows when it does.
func (p *Pipeline) Run(ctx context.Context) error {
	layout, err := p.def().Compile()
	if err != nil {
		return err
	}
	return job.RunOnce(ctx, layout, cmp.Or(p.def().Settings().CommitInterval, time.Second))
}

// Explain describes how the pipeline would run: which stages are fused, their parallelism, and the edges between them.
func (p *Pipeline) Explain() (string, error) { return p.explain((*exec.Layout).Text) }

// ExplainDOT is Explain in Graphviz's DOT language.
func (p *Pipeline) ExplainDOT() (string, error) { return p.explain((*exec.Layout).DOT) }

func (p *Pipeline) explain(format func(*exec.Layout) string) (string, error) {
	layout, err := p.def().Compile()
	if err != nil {
		return "", err
	}
	return format(layout), nil
}

// add adds a node, and returns its output as a stage.
func (p *Pipeline) add[T any](node *plan.Node) Stage[T] {
	return Stage[T]{pipeline: p, flow: plan.Flow[T]{Node: p.graph().Add(node)}}
}

var errNilFunction = errors.New("a function is nil")

// newStage starts a stage, whose functions must not be nil.
func (p *Pipeline) newStage(name string, hasFunctions bool) *plan.Stage {
	stage := plan.NewStage(name)
	if !hasFunctions {
		p.graph().Mistake(stage, errNilFunction)
	}
	return stage
}

// running returns the Build function of a node that runs supplier whatever the facts.
func running(supplier core.Supplier[core.Processor]) func(*core.DAG, plan.Facts) core.Vertex {
	return runningFor(func(plan.Facts) core.Supplier[core.Processor] { return supplier })
}

func runningFor(supplier func(plan.Facts) core.Supplier[core.Processor]) func(*core.DAG, plan.Facts) core.Vertex {
	return func(dag *core.DAG, facts plan.Facts) core.Vertex { return dag.AddVertex("", supplier(facts)).Paced() }
}
