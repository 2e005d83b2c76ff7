package core_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/ramjettest"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func TestMain(m *testing.M) { testmain.Run(m) }

const (
	in  = core.Input[int](0)
	out = core.Output[int](0)
)

// opening is a processor that has only Open.
type opening func(*core.Ports)

func (o opening) Open(ports *core.Ports) error { o(ports); return nil }

func opens(open func(*core.Ports)) core.Supplier[core.Processor] {
	return core.PerProcessor(func(core.Context) (core.Processor, error) { return opening(open), nil })
}

// A tally notes what each processor of a vertex receives.
type tally struct {
	mu    sync.Mutex
	items [][]int
}

func (t *tally) add(dag *core.DAG, processors int) core.Vertex {
	t.items = make([][]int, processors)
	return dag.AddVertex("tally", opens(func(ports *core.Ports) {
		ports.Receive(in, func(b core.Batch[int]) error {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.items[ports.Context.GlobalIndex] = append(t.items[ports.Context.GlobalIndex], b.Items...)
			return nil
		})
	})).LocalParallelism(processors)
}

// counting has two processors, of which one emits the even numbers below n and the other the odd ones.
func counting(n int) core.Source[int] {
	return source.Batch("numbers", func(c core.Context) (*int, error) { return new(c.GlobalIndex), nil }).
		FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[int]) error {
			for ; buf.Len() < 10 && *next < n; *next += 2 {
				buf.Add(*next)
			}
			if *next >= n {
				buf.Close()
			}
			return nil
		}).Distributed(2)
}

func run(t *testing.T, dag *core.DAG) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return ramjet.NewPipeline(ramjet.BatchSize(16)).Include(dag).Run(ctx)
}

func TestRouting(t *testing.T) {
	const n = 3000
	for name, c := range map[string]struct {
		consumers int
		route     func(core.Edge[int]) core.Edge[int]
		copies    int
		// ownerIs says what an item's consumer must follow from; nil means anything.
		ownerIs func(item int) int
		busy    int // consumers that must get something
	}{
		"unicast": {3, func(e core.Edge[int]) core.Edge[int] { return e }, 1, nil, 3},
		"partitioned": {3, func(e core.Edge[int]) core.Edge[int] {
			return e.Partitioned(func(n int) string { return fmt.Sprint(n % 50) })
		}, 1, func(n int) int { return n % 50 }, 3},
		"partitioned by":  {3, func(e core.Edge[int]) core.Edge[int] { return e.PartitionedBy(func(n int) int { return n % 6 }) }, 1, func(n int) int { return n % 3 }, 3},
		"broadcast":       {3, core.Edge[int].Broadcast, 3, nil, 3},
		"all to one":      {3, core.Edge[int].AllToOne, 1, func(int) int { return 0 }, 1},
		"isolated, fused": {2, core.Edge[int].Isolated, 1, func(n int) int { return n % 2 }, 2},
		"isolated, dealt": {4, core.Edge[int].Isolated, 1, nil, 4},
	} {
		t.Run(name, func(t *testing.T) {
			var dag core.DAG
			var got tally
			c.route(dag.AddEdge(dag.AddSource(counting(n), core.SourcePlan{}), out, got.add(&dag, c.consumers), in))
			if err := run(t, &dag); err != nil {
				t.Fatal(err)
			}
			copies, owners, busy := make([]int, n), map[int]int{}, 0
			for consumer, items := range got.items {
				busy += min(len(items), 1)
				for _, item := range items {
					if copies[item]++; c.ownerIs != nil {
						if owner, seen := owners[c.ownerIs(item)]; seen && owner != consumer {
							t.Fatalf("%d went to consumer %d, and its like to %d", item, consumer, owner)
						}
						owners[c.ownerIs(item)] = consumer
					}
					if strings.HasPrefix(name, "isolated") && item%2 != consumer%2 {
						t.Fatalf("%d went to consumer %d", item, consumer)
					}
				}
			}
			if slices.Min(copies) != c.copies || slices.Max(copies) != c.copies || busy != c.busy {
				t.Fatalf("items came %d to %d times, at %d consumers", slices.Min(copies), slices.Max(copies), busy)
			}
		})
	}
}

func TestPriorityIsReadFirstEvenFromTheSameSource(t *testing.T) {
	const n, first = 20_000, core.Input[int](1)
	var dag core.DAG
	numbers, seenFirst := dag.AddSource(counting(n), core.SourcePlan{}), 0
	checker := dag.AddVertex("checker", opens(func(ports *core.Ports) {
		ports.Receive(first, func(b core.Batch[int]) error { seenFirst += len(b.Items); return nil })
		ports.Receive(in, func(core.Batch[int]) error {
			if seenFirst != n {
				return fmt.Errorf("the later edge was read after only %d items of the first", seenFirst)
			}
			return nil
		})
	})).LocalParallelism(1)
	dag.AddEdge(numbers, out, checker, in).Priority(1)
	dag.AddEdge(numbers, out, checker, first)
	if err := run(t, &dag); err != nil {
		t.Fatal(err)
	}
}

func TestMistakesInADAG(t *testing.T) {
	passes := opens(func(ports *core.Ports) {
		ports.Emitter(out)
		ports.Receive(in, func(core.Batch[int]) error { return nil })
	})
	for message, build := range map[string]func(dag *core.DAG, src, v core.Vertex){
		"leads back to it":            func(dag *core.DAG, _, v core.Vertex) { dag.AddEdge(v, out, v, in) },
		"a source has no inputs":      func(dag *core.DAG, src, v core.Vertex) { dag.AddEdge(v, out, src, in) },
		"another stage has this name": func(dag *core.DAG, _, _ core.Vertex) { dag.AddVertex("v", passes) },
		"not a vertex of its DAG":     func(dag *core.DAG, src, _ core.Vertex) { dag.AddEdge(src, out, core.Vertex{}, in) },
		"the supplier is nil":         func(dag *core.DAG, _, _ core.Vertex) { dag.AddVertex("w", nil) },
		"does not receive from it":    func(dag *core.DAG, src, v core.Vertex) { dag.AddEdge(src, out, v, core.Input[int](7)) },
		"made no emitter for it":      func(dag *core.DAG, src, v core.Vertex) { dag.AddEdge(src, core.Output[int](7), v, in) },
		"is of type int, but its edge carries string": func(dag *core.DAG, src, v core.Vertex) {
			dag.AddEdge(src, core.Output[string](0), v, core.Input[string](0))
		},
		"depend on an address": func(dag *core.DAG, src, v core.Vertex) {
			dag.AddEdge(src, out, v, in).Partitioned(func(n int) *int { return &n })
		},
	} {
		var dag core.DAG
		build(&dag, dag.AddSource(counting(10), core.SourcePlan{}), dag.AddVertex("v", passes))
		if err := run(t, &dag); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}

func TestLifeOfSuppliers(t *testing.T) {
	var mu sync.Mutex
	var log []string
	note := func(event string) error {
		mu.Lock()
		defer mu.Unlock()
		log = append(log, event)
		return nil
	}
	var dag core.DAG
	dag.AddVertex("v", core.MetaSupplier(
		func(job core.Context) ([]string, error) {
			return slices.Repeat([]string{"share"}, job.MemberCount), note("split")
		},
		func(member core.Context, share string) (func(core.Context) (core.Processor, error), error) {
			member.Defer(func() error { return note("member ends") })
			return func(processor core.Context) (core.Processor, error) {
				processor.Defer(func() error { return note("processor ends") })
				return opening(func(*core.Ports) {}), note("create")
			}, note("supply " + share)
		})).LocalParallelism(2)
	err := run(t, &dag)
	if want := "split, supply share, create, create, processor ends, processor ends, member ends"; err != nil || strings.Join(log, ", ") != want {
		t.Fatalf("%v: %q", err, log)
	}
}

// A clock emits each watermark, and counts the items of each key in state that survives a restart.
type clock struct {
	out    *core.Emitter[int]
	counts map[int]int
}

func (c *clock) Open(ports *core.Ports) error {
	c.out, c.counts = ports.Emitter(out), map[int]int{}
	ports.Receive(in, func(b core.Batch[int]) error {
		for _, key := range b.Items {
			c.counts[key]++
			c.out.Add(c.counts[key])
		}
		return nil
	})
	return nil
}

func (c *clock) OnWatermark(watermark int64) error { c.out.Add(-int(watermark)); return nil }

func (c *clock) Save(to *core.StateWriter) error {
	var keys, counts []int
	for key, count := range c.counts {
		keys, counts = append(keys, key), append(counts, count)
	}
	to.PutKeyed("counts", keys, counts)
	return nil
}

func (c *clock) Restore(from *core.StateReader) error {
	keys, counts, err := from.Keyed[int, int]("counts")
	for i, key := range keys {
		c.counts[key] = counts[i]
	}
	return err
}

var clocks = core.PerProcessor(func(core.Context) (core.Processor, error) { return &clock{}, nil })

func TestKeyedStateAndWatermarksSurviveRestarts(t *testing.T) {
	ramjettest.Processor(clocks).Send(in, 7, 8, 7).Watermark(time.UnixMilli(50)).Send(in, 8, 7).Want(out, 1, 1, 2, -50, 2, 3).Check(t)
}

func TestTimestampedSourceGivesWatermarks(t *testing.T) {
	var dag core.DAG
	src := source.TimestampedStream("times", func(core.Context) (*[]int64, error) { return &[]int64{10, 20, 17}, nil }).
		FillBuffer(func(_ context.Context, times *[]int64, buf *source.TimestampedBuffer[int]) error {
			if buf.Add(0, time.UnixMilli((*times)[0])); len(*times) == 1 {
				buf.Close()
			}
			*times = (*times)[1:]
			return nil
		})
	v := dag.AddVertex("clock", clocks).LocalParallelism(1)
	dag.AddEdge(dag.AddTimestampedSource(src, core.EventTimePolicy{AllowedLag: 5 * time.Millisecond}), out, v, in)
	dag.AddEdge(v, out, dag.AddSink(ramjettest.AssertOrdered(1, -5, 2, -15, 3)), in)
	if err := run(t, &dag); err != nil {
		t.Fatal(err)
	}
}

func TestProcessorAsAStage(t *testing.T) {
	counts, err := ramjet.NewPipeline(ramjet.Parallelism(4)).ReadFrom(source.Items(5, 5, 6)).Map(func(n int) int { return n }).
		Transform[int]("count", clocks).Collect(t.Context())
	if err != nil || !slices.Equal(counts, []int{1, 2, 1}) {
		t.Fatal(counts, err)
	}
}

func TestHelperGoroutineFailsTheJob(t *testing.T) {
	errHelper := errors.New("helper")
	var dag core.DAG
	v := dag.AddVertex("v", opens(func(ports *core.Ports) {
		ports.Receive(in, func(core.Batch[int]) error { return nil })
		ports.Context.Go(func(context.Context) error { panic(errHelper) })
	}))
	dag.AddEdge(dag.AddSource(source.Channel(make(chan int)), core.SourcePlan{}), out, v, in)
	dag.AddSink(sink.Discard[int]())
	if err := run(t, &dag); !errors.Is(err, errHelper) {
		t.Fatalf("got %v", err)
	}
}
