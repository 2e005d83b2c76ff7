package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Pipeline is all that a user has built. The public type of that name is defined as this one.
type Pipeline struct {
	graph    Graph
	dags     []*core.DAG
	settings Settings
}

// Settings say how a pipeline runs.
type Settings struct {
	exec.Config
	CommitInterval time.Duration
}

// Graph returns the pipeline's stages.
func (p *Pipeline) Graph() *Graph { return &p.graph }

// Settings returns the pipeline's settings, for reading or changing.
func (p *Pipeline) Settings() *Settings { return &p.settings }

// Include adds a DAG that runs beside the stages.
func (p *Pipeline) Include(dag *core.DAG) { p.dags = append(p.dags, dag) }

// Clone returns a pipeline to which stages can be added without changing p.
func (p *Pipeline) Clone() *Pipeline {
	clone := *p
	clone.graph = Graph{nodes: slices.Clone(p.graph.nodes), mistakes: slices.Clone(p.graph.mistakes)}
	return &clone
}

// Compile returns the pipeline's layout, or all its mistakes.
func (p *Pipeline) Compile() (*exec.Layout, error) {
	settings := p.settings
	settings.Config = settings.WithDefaults()
	config := settings.Config
	if config.Parallelism < 1 || config.BatchSize < 1 {
		return nil, fmt.Errorf("the parallelism is %d and the batch size %d; both must be at least 1", config.Parallelism, config.BatchSize)
	}
	dag := &core.DAG{}
	mistakes := p.graph.compile(dag, settings)
	graph := (*flow.Graph)(dag)
	for _, included := range p.dags {
		graph.Include((*flow.Graph)(included))
	}
	if len(graph.Vertices()) == 0 && len(mistakes) == 0 {
		return nil, errors.New("the pipeline is empty")
	}
	layout, more := exec.NewLayout(graph, config)
	return layout, joinDistinct(append(mistakes, more...))
}

// joinDistinct joins errors without repeats, as the vertices of one stage may each report the same mistake.
func joinDistinct(errs []error) error {
	seen := map[string]bool{}
	return errors.Join(slices.DeleteFunc(errs, func(err error) bool {
		repeated := seen[err.Error()]
		seen[err.Error()] = true
		return repeated
	})...)
}
