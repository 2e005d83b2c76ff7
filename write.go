package ramjet

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/operator"
	"github.com/ramjet/ramjet/internal/plan"
)

// WriteTo ends the flow in a sink.
func (s Stage[T]) WriteTo(to core.Sink[T]) { s.pipeline.write(s.flow, to) }

func (p *Pipeline) write[T any](flow plan.Flow[T], to core.Sink[T]) {
	if side, ok := to.(sideSink[T]); ok && side.merged.pipeline == p {
		side.merged.take(flow)
		return
	}
	def := core.SinkVertex[T]{Name: "sink", Err: errors.New("the sink is nil")}
	if to != nil {
		def = to.SinkVertex()
	}
	node := &plan.Node{
		Stage: plan.NewStage(def.Name), Layout: plan.Whole, Inputs: []plan.Input{flow.To(0).InOrder(!def.OrderFree)},
		IsSink: true, Unfused: def.Buffered,
		Build: func(dag *core.DAG, _ plan.Facts) core.Vertex { return dag.AddSink(def) },
	}
	if def.Single {
		node.Layout = plan.Single
	} else if def.LocalParallelism > 0 {
		node.Layout, node.Stage.Parallelism = plan.Spread, def.LocalParallelism
	}
	p.graph().Add(node)
}

// Side returns a sink whose items come out of the stage, so dead letters and late items can be processed.
// Those two kinds have no event times there.
func (p *Pipeline) Side[T any]() (core.Sink[T], Stage[T]) {
	merged := p.merging[T]("side")
	return sideSink[T]{merged}, merged
}

type sideSink[T any] struct{ merged Stage[T] }

func (sideSink[T]) SinkVertex() core.SinkVertex[T] {
	return core.SinkVertex[T]{Name: "side", Err: errors.New("the sink was made by another pipeline's Side")}
}

// Collect runs the stage's pipeline as [Pipeline.Run] does and returns the stage's items.
// With an error, it returns those that had come.
func (s Stage[T]) Collect(ctx context.Context) ([]T, error) {
	var mu sync.Mutex // the run may end before a stuck processor does
	var items []T
	err := s.runInto(ctx, "collect", func(_ context.Context, batch []T) {
		mu.Lock()
		defer mu.Unlock()
		items = append(items, batch...)
	})
	mu.Lock()
	defer mu.Unlock()
	return slices.Clip(items), err
}

// All runs the stage's pipeline as [Pipeline.Run] does and yields the stage's items as they come.
// If the run fails, the last pair holds the error. Leaving the loop cancels the run.
func (s Stage[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		batches, ended := make(chan []T), make(chan struct{})
		var err error
		go func() {
			defer close(ended)
			err = s.runInto(ctx, "all", func(ctx context.Context, batch []T) {
				select {
				case batches <- slices.Clone(batch):
				case <-ctx.Done():
				}
			})
		}()
		defer func() {
			cancel()
			<-ended
		}()
		for {
			select {
			case batch := <-batches:
				for _, item := range batch {
					if !yield(item, nil) {
						return
					}
				}
			case <-ended:
				if err != nil {
					yield(*new(T), err)
				}
				return
			}
		}
	}
}

// runInto runs a copy of the pipeline in which the stage also goes to take.
func (s Stage[T]) runInto(ctx context.Context, name string, take func(context.Context, []T)) error {
	p := (*Pipeline)(s.pipeline.def().Clone())
	p.write(s.flow, core.SinkVertex[T]{Name: name, Supplier: operator.Drain(take), LocalParallelism: 1})
	return p.Run(ctx)
}
