package ramjet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// steadyLease is long enough that no member is expelled.
const steadyLease = time.Minute

func TestMembers(t *testing.T) {
	if members := startMember(t, ramjet.Config{}).Members(); members != nil {
		t.Fatalf("a member on its own lists %v", members)
	}
	_, err := ramjet.Start(t.Context(), ramjet.Config{Listen: "127.0.0.1:0"})
	wantMessage(t, err, "the store is not shared")

	c := startCluster(t, 3, steadyLease, nil)
	var lines []string
	for _, m := range c.members[1].Members() {
		lines = append(lines, fmt.Sprint(m.Name, " ", m.Self, m.Coordinator))
	}
	wantEqual(t, lines, []string{"m0 false true", "m1 true false", "m2 false false"})
	c.leave(0)
	eventually(t, func() bool { members := c.last().Members(); return len(members) == 2 && members[0].Coordinator }, func() any { return c.last().Members() })
}

// A probe is a processor that does nothing but be created.
type probe struct{}

func (probe) Open(*core.Ports) error { return nil }

func TestProcessorsKnowTheirPlaces(t *testing.T) {
	var places bin[string]
	var splits atomic.Int64
	note := func(ctx core.Context, share string) (core.Processor, error) {
		places.add(fmt.Sprintf("%s %d/%d, %d/%d on %d/%d %d %s%s", ctx.StageName, ctx.GlobalIndex, ctx.TotalParallelism,
			ctx.LocalIndex, ctx.LocalParallelism, ctx.MemberIndex, ctx.MemberCount, len(ctx.MemberIDs), ctx.MemberName, share))
		return probe{}, nil
	}
	c := startCluster(t, 3, steadyLease, func(p *ramjet.Pipeline) {
		dag := &core.DAG{}
		dag.AddVertex("single", core.PerProcessor(func(ctx core.Context) (core.Processor, error) { return note(ctx, "") })).Single()
		dag.AddVertex("all", core.MetaSupplier(func(core.Context) ([]string, error) {
			splits.Add(1)
			return []string{"a", "b", "c"}, nil
		}, func(_ core.Context, share string) (func(core.Context) (core.Processor, error), error) {
			return func(ctx core.Context) (core.Processor, error) { return note(ctx, share) }, nil
		}))
		p.Include(dag)
	})
	awaitCompletion(t, c.submit(1, ramjet.JobConfig{}))
	want := []string{"single 0/1, 0/1 on 0/1 1 m0"}
	for i := range 9 { // all have as many processors as the one with three cores
		want = append(want, fmt.Sprintf("all %d/9, %d/3 on %d/3 3 m%d%c", i, i/3, i%3, i%3, 'a'+i%3))
	}
	wantSame(t, places.get(), want)
	wantEqual(t, []int64{splits.Load()}, []int64{1})
}

func TestRebalanceSpreadsOverMembersThatEachHaveOneService(t *testing.T) {
	var created, local, spread bin[string]
	names := service.Shared(func(ctx core.Context) (string, error) {
		created.add(ctx.MemberName)
		return ctx.MemberName, nil
	})
	where := func(_ context.Context, name string, _ int) (string, error) { return name, nil }
	c := startCluster(t, 3, steadyLease, func(p *ramjet.Pipeline) {
		numbers := p.ReadFrom(source.Items(expect.UpTo(5000)...))
		numbers.MapUsingService(names, where).GroupBy(identity[string]).Distinct().WriteTo(&local)
		numbers.Rebalance().MapUsingService(names, where).GroupBy(identity[string]).Distinct().WriteTo(&spread)
	})
	awaitCompletion(t, c.submit(2, ramjet.JobConfig{}))
	wantSame(t, created.get(), []string{"m0", "m1", "m2"})
	wantSame(t, local.get(), []string{"m0"})
	wantSame(t, spread.get(), []string{"m0", "m1", "m2"})
}

func TestRunStaysOnItsMember(t *testing.T) {
	p := startCluster(t, 2, steadyLease, nil).last().NewPipeline()
	place := service.Shared(func(ctx core.Context) (string, error) {
		return fmt.Sprint(ctx.MemberName, ctx.MemberCount, ctx.MemberIDs), nil
	})
	wantEqual(t, collect(t, p.ReadFrom(source.Items(expect.UpTo(100)...)).Rebalance().
		MapUsingService(place, func(_ context.Context, at string, _ int) (string, error) { return at, nil }).
		GroupBy(identity[string]).Distinct()), []string{"m11 []"})
}

func TestSubmitRefusesWhatCannotCrossMembersEvenOnOne(t *testing.T) {
	type secret struct{ n int }
	secrets := func(p *ramjet.Pipeline) ramjet.Stage[secret] {
		return p.ReadFrom(source.Items(1)).Map(func(n int) secret { return secret{n} })
	}
	single := sink.Discard[secret]().SinkVertex()
	single.Single = true
	supplier := core.PerProcessor(func(core.Context) (core.Processor, error) { return probe{}, nil })
	for want, build := range map[string]func(*ramjet.Pipeline){
		`"peek"`: func(p *ramjet.Pipeline) { ends(secrets(p).Rebalance().Peek(func(secret) {}))() },
		"field n is unexported": func(p *ramjet.Pipeline) {
			p.ReadFrom(source.Items(1)).Rebalance().Map(func(n int) secret { return secret{n} }).WriteTo(single)
		},
		"shares cannot be encoded": func(p *ramjet.Pipeline) {
			dag := &core.DAG{}
			dag.AddVertex("v", core.MetaSupplier(func(core.Context) ([]secret, error) { return make([]secret, 1), nil },
				func(member core.Context, _ secret) (func(core.Context) (core.Processor, error), error) {
					return supplier(member)
				}))
			p.Include(dag)
		},
		"cannot reach": func(p *ramjet.Pipeline) {
			dag := &core.DAG{}
			dag.AddEdge(dag.AddVertex("all", supplier), core.Output[int](0), dag.AddVertex("one", supplier).Single(), 0).Local()
			p.Include(dag)
		},
	} {
		_, err := startMember(t, ramjet.Config{}).Submit(t.Context(), define(build), struct{}{}, ramjet.JobConfig{})
		wantMessage(t, err, want)
	}
	awaitCompletion(t, submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{}, func(p *ramjet.Pipeline) { secrets(p).WriteTo(single) }))
}

func TestSubmitRefusesWhatTheMembersDoNotShare(t *testing.T) {
	c := startCluster(t, 1, steadyLease, func(p *ramjet.Pipeline) { ends(p.ReadFrom(source.Items(1)).GroupBy(identity[int]).Distinct())() })
	other := ramjet.Define("other", func(p *ramjet.Pipeline, _ int) error { ends(p.ReadFrom(source.Items(1)))(); return nil })
	_, err := c.last().Submit(t.Context(), other, 0, ramjet.JobConfig{})
	wantMessage(t, err, `"other" is not in Config.Jobs`)

	c.join(func(cfg *ramjet.Config, _ *rig.Rig) {
		cfg.Jobs = []ramjet.Definition{define(func(p *ramjet.Pipeline) { ends(p.ReadFrom(source.Items("1")).GroupBy(identity[string]).Distinct())() })}
	})
	_, err = c.members[0].Submit(t.Context(), c.def, struct{}{}, ramjet.JobConfig{})
	wantMessage(t, err, "built different pipelines")
	_, err = c.last().Job(t.Context(), "test")
	wantIs(t, err, ramjet.ErrNotFound)
}

func TestFailureOnAnotherMemberKeepsItsMeaning(t *testing.T) {
	var panics atomic.Bool
	failing := service.Shared(func(ctx core.Context) (bool, error) { return ctx.MemberName == "m1", nil })
	c := startCluster(t, 3, steadyLease, func(p *ramjet.Pipeline) {
		ends(p.ReadFrom(endless(nil)).Rebalance().MapUsingService(failing, func(_ context.Context, fails bool, n int) (int, error) {
			switch {
			case !fails:
				return n, nil
			case panics.Load():
				panic("worse")
			}
			return 0, fmt.Errorf("on m1: %w", errBroken)
		}).Named("call"))()
	})
	job := c.submit(2, ramjet.JobConfig{Retries: 1, RetryDelay: 1})
	for range 2 { // the second coordinator has the cause from the store
		err := job.Wait(t.Context())
		wantIs(t, err, errBroken)
		if stage, ok := errors.AsType[*core.StageError](err); !ok || stage.Stage != "call" || !errors.As(err, new(*ramjet.SuspendedError)) {
			t.Fatalf("got %v", err)
		}
		wantMessage(t, err, "on m1: ")
		wantEqual(t, []uint64{infoOf(t, job).Epoch}, []uint64{2})
		if len(c.members) == 3 {
			c.leave(0)
		}
	}
	panics.Store(true)
	must(t, job.Resume(t.Context()))
	if panicked, ok := errors.AsType[*core.PanicError](job.Wait(t.Context())); !ok || panicked.Value != "worse" || len(panicked.Stack) == 0 {
		t.Fatalf("got %v", panicked)
	}
}

// A brittle item cannot be marshaled.
type brittle struct{ N int }

func (brittle) MarshalBinary() ([]byte, error) { return nil, errBroken }
func (*brittle) UnmarshalBinary([]byte) error  { return nil }

func TestItemThatFailsToBeEncodedFailsTheJob(t *testing.T) {
	c := startCluster(t, 2, steadyLease, func(p *ramjet.Pipeline) {
		ends(p.ReadFrom(source.Items(expect.UpTo(100)...)).Map(func(n int) brittle { return brittle{n} }).
			GroupBy(func(b brittle) int { return b.N }).Distinct())()
	})
	wantMessage(t, c.submit(0, ramjet.JobConfig{Retries: -1}).Wait(t.Context()), `stage "distinct"`, "to another member", errBroken.Error())
}

// An idler is a source processor that has one event, or on any other member none, and then waits.
type idler struct{ events []int64 }

func (*idler) Close() error { return nil }

func (i *idler) Fill(_ context.Context, out *core.Outbox[int64]) (bool, error) {
	for _, at := range i.events {
		out.AddAt("", at, time.UnixMilli(at))
	}
	i.events = nil
	return false, nil
}

func TestIdleMembersHoldNobodyBack(t *testing.T) {
	for name, before := range map[string]func(ramjet.Stage[int64]) ramjet.Stage[int64]{
		"watermarks cross": identity[ramjet.Stage[int64]],
		"partitions cross": func(s ramjet.Stage[int64]) ramjet.Stage[int64] { return s.GroupBy(identity[int64]).Distinct() },
	} {
		t.Run(name, func(t *testing.T) {
			var out bin[window.Result[int64]]
			events := core.SourceVertex[int64]{Name: "events", LocalParallelism: 1, Supplier: func(core.SourcePlan) core.Supplier[core.SourceProcessor[int64]] {
				return core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[int64], error) {
					return &idler{map[int][]int64{1: {5, 7}}[ctx.MemberIndex]}, nil
				})
			}}
			c := startCluster(t, 3, steadyLease, func(p *ramjet.Pipeline) {
				before(p.ReadFrom(events)).WithTimestamps(time.UnixMilli, 0, ramjet.IdleAfter(200*ms), ramjet.AdvanceWhenIdle()).
					Window(window.Tumbling(100 * ms)).Aggregate(aggregate.Count[int64]()).WriteTo(&out)
			})
			job := c.submit(0, ramjet.JobConfig{})
			eventually(t, func() bool { return len(out.get()) > 0 && infoOf(t, job).Watermark.UnixMilli() >= 100 }, func() any { return infoOf(t, job) })
			wantEqual(t, spans(out.get()), []string{"[0,100)=2"})
		})
	}
}

func TestSlowConsumerOnAnotherMemberSlowsTheSource(t *testing.T) {
	var read atomic.Int64
	c := startCluster(t, 2, steadyLease, func(p *ramjet.Pipeline) {
		stuck := service.Shared(func(ctx core.Context) (bool, error) { return ctx.MemberName == "m1", nil })
		ends(p.ReadFrom(endless(func(n int) { read.Store(int64(n)) })).
			GroupBy(func(n int) int { return n % 100 }).MapStateful(func(_ *int, _, n int) int { return n }).
			MapUsingService(stuck, func(ctx context.Context, stuck bool, n int) (int, error) {
				if stuck {
					<-ctx.Done()
				}
				return n, nil
			}))()
	})
	job := c.submit(0, ramjet.JobConfig{})
	var readings []int64
	eventually(t, func() bool {
		readings = append(readings, read.Load())
		return len(readings) > 50 && readings[len(readings)-50] == slices.Max(readings)
	}, func() any { return read.Load() })
	if read.Load() > 500_000 {
		t.Errorf("%d items were read", read.Load())
	}
	must(t, job.Cancel(t.Context()))
}

// A witness notes each step of its life. On the second member it is slow, so that the others would overtake it if they could.
type witness struct {
	role  string
	slow  bool
	steps *bin[string]
}

func (w witness) note(step string) error {
	if w.slow {
		time.Sleep(10 * ms)
	}
	w.steps.add(step)
	return nil
}

func (w witness) Open(ports *core.Ports) error {
	ports.Receive(core.Input[int](0), func(core.Batch[int]) error { return nil })
	return nil
}

func (w witness) Save(to *core.StateWriter) error { to.Put("n", 1); return w.note("save") }
func (w witness) Start() error                    { return w.note("start") }
func (w witness) Commit() error                   { return w.note(w.role + " commits") }
func (w witness) Close() error                    { return nil }

func (w witness) Restore(from *core.StateReader) error {
	_, err := from.All[int]("n")
	return errors.Join(err, w.note("restore"))
}

func (w witness) Fill(context.Context, *core.Outbox[int]) (bool, error) { return false, w.note("fill") }

func TestMembersTakeEachStepTogether(t *testing.T) {
	var steps bin[string]
	c := startCluster(t, 3, steadyLease, func(p *ramjet.Pipeline) {
		p.ReadFrom(core.SourceVertex[int]{Name: "in", LocalParallelism: 1, Supplier: func(core.SourcePlan) core.Supplier[core.SourceProcessor[int]] {
			return core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[int], error) {
				return witness{"source", ctx.MemberIndex == 1, &steps}, nil
			})
		}}).WriteTo(core.SinkVertex[int]{Name: "out", Supplier: core.PerProcessor(func(ctx core.Context) (core.Processor, error) {
			return witness{"sink", ctx.MemberIndex == 1, &steps}, nil
		})})
	})
	job := c.submit(0, ramjet.JobConfig{SnapshotInterval: time.Hour})
	must(t, errors.Join(job.Restart(t.Context()), job.Snapshot(t.Context())))
	all := steps.get()
	wantEqual(t, slices.Compact(slices.DeleteFunc(slices.Clone(all), func(step string) bool { return step == "fill" || step == "save" })), []string{
		"start", "sink commits", "source commits", "sink commits", "source commits",
		"restore", "start", "sink commits", "source commits", "sink commits", "source commits",
	})
	wantSame(t, all[:slices.Index(all, "fill")][:12], slices.Repeat([]string{"start", "save"}, 6))
}
