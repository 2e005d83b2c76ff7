package core_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

const (
	readings = core.Input[float64](0)
	limits   = core.Input[int](1)
	alarms   = core.Output[string](0)
	counts   = core.Output[int](1)
)

// A watchdog has two inputs and two outputs, each of its own type.
type watchdog struct {
	limit, seen int
	counts      *core.Emitter[int]
}

func (w *watchdog) Open(ports *core.Ports) error {
	raise := ports.Emitter(alarms)
	w.counts = ports.Emitter(counts)
	ports.Receive(limits, func(b core.Batch[int]) error {
		w.limit = b.Items[len(b.Items)-1]
		return nil
	})
	ports.Receive(readings, func(b core.Batch[float64]) error {
		for _, reading := range b.Items {
			if w.seen++; reading > float64(w.limit) {
				raise.Add(fmt.Sprintf("%.1f is over %d", reading, w.limit))
			}
		}
		return nil
	})
	return nil
}

func (w *watchdog) Complete() error {
	w.counts.Add(w.seen)
	return nil
}

func ExampleDAG() {
	var dag core.DAG
	dog := dag.AddVertex("watchdog", core.PerProcessor(func(core.Context) (core.Processor, error) { return &watchdog{}, nil })).LocalParallelism(1)
	dag.AddEdge(dag.AddSource(source.Items(19.5, 31.5, 24), core.SourcePlan{}).Named("readings"), core.Output[float64](0), dog, readings)
	dag.AddEdge(dag.AddSource(source.Items(30), core.SourcePlan{}).Named("limits"), core.Output[int](0), dog, limits).Broadcast().Priority(-1)
	dag.AddEdge(dog, alarms, dag.AddSink(sink.Writer[string](os.Stdout)).Named("alarms"), core.Input[string](0))
	dag.AddEdge(dog, counts, dag.AddSink(sink.Writer[int](os.Stdout)).Named("counts"), core.Input[int](0))

	if err := ramjet.NewPipeline().Include(&dag).Run(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Unordered output:
	// 31.5 is over 30
	// 3
}
