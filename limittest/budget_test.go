package limittest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

const (
	budget = 16 << 20
	// plenty is a number of events that holds far more than any budget here. It ends a job that the budget has missed.
	plenty = 4_000_000
)

type event struct {
	ID   int
	Text string
}

type events = ramjet.Stage[event]

func newEvent(id int) event  { return event{id, strings.Repeat("x", 200)} }
func idOf(e event) int       { return e.ID }
func first(a, _ event) event { return a }

func numbered(p *ramjet.Pipeline, n int) events {
	return p.ReadFrom(source.Seq(func(yield func(event) bool) {
		for id := 0; id < n && yield(newEvent(id)); id++ {
		}
	}))
}

// remember keeps every event.
func remember(s events) events {
	return s.GroupBy(idOf).MapStateful(func(kept *event, _ int, e event) event {
		*kept = e
		return e
	})
}

// stream gives n events and then stays silent. With the last it closes idle, unless that is nil.
func stream(p *ramjet.Pipeline, n int, idle chan struct{}) events {
	return p.ReadFrom(source.Stream("events", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, next *int, buffer *source.Buffer[event]) error {
			for end := min(n, *next+500); *next < end; *next++ {
				buffer.Add(newEvent(*next))
				if *next == n-1 && idle != nil {
					close(idle)
				}
			}
			return nil
		}))
}

func timed(p *ramjet.Pipeline) events {
	return stream(p, plenty, nil).WithTimestamps(func(e event) time.Time { return time.UnixMilli(int64(e.ID / 1000)) }, time.Hour)
}

func discard[T any](s ramjet.Stage[T]) { s.Named("hoard").WriteTo(sink.Discard[T]()) }

func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func wantOverBudget(t *testing.T, err error) {
	t.Helper()
	stage, _ := errors.AsType[*core.StageError](err)
	if !errors.Is(err, ramjet.ErrOverBudget) || stage == nil || stage.Stage != "hoard" {
		t.Errorf("got %v, want stage hoard to be over the budget", err)
	}
}

func TestEachKindOfStateCounts(t *testing.T) {
	list := aggregate.ToSlice[event]()
	for name, build := range map[string]func(*ramjet.Pipeline){
		"keyed state": func(p *ramjet.Pipeline) { discard(remember(numbered(p, plenty))) },
		"aggregate":   func(p *ramjet.Pipeline) { discard(numbered(p, plenty).GroupBy(idOf).Aggregate(list)) },
		"one hot key": func(p *ramjet.Pipeline) {
			discard(numbered(p, plenty).GroupBy(func(e event) int { return min(e.ID, 20_000) }).Aggregate(list))
		},
		"windows": func(p *ramjet.Pipeline) {
			discard(timed(p).GroupBy(idOf).Window(window.Sliding(time.Second, time.Second/10)).Aggregate(list))
		},
		"waiting items": func(p *ramjet.Pipeline) {
			discard(timed(p).GroupBy(func(event) int { return 0 }).Process(func(*ramjet.Cell[int, int, event], event) {}, nil))
		},
		"stream join": func(p *ramjet.Pipeline) {
			discard(timed(p).GroupBy(idOf).Join(timed(p).GroupBy(idOf), join.Inner().Within(0, time.Hour), func(int, join.Side[event], join.Side[event]) int { return 0 }))
		},
		"sort": func(p *ramjet.Pipeline) {
			discard(numbered(p, plenty).Sort(func(a, b event) int { return cmp.Compare(a.ID, b.ID) }))
		},
		"hash join's table": func(p *ramjet.Pipeline) { discard(numbered(p, 1).HashJoin(numbered(p, plenty), idOf, idOf, first)) },
		"buffered edge": func(p *ramjet.Pipeline) {
			all := numbered(p, plenty)
			discard(all.HashJoin(all.Filter(func(e event) bool { return e.ID == 0 }), idOf, idOf, first))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := ramjet.NewPipeline(ramjet.MemoryBudget(budget), ramjet.Parallelism(2))
			build(p)
			wantOverBudget(t, p.Run(within(t)))
		})
	}
}

func TestAJobDoesNotAnswerForTheProgramsMemory(t *testing.T) {
	programs := make([]byte, 4*budget)
	p := ramjet.NewPipeline(ramjet.MemoryBudget(budget))
	discard(remember(numbered(p, 10_000).Peek(func(e event) {
		if e.ID%1000 == 0 {
			time.Sleep(30 * time.Millisecond) // so that it lasts long enough to be weighed
		}
	})))
	if err := p.Run(within(t)); err != nil {
		t.Error(err)
	}
	runtime.KeepAlive(programs)
}

func TestTheLargestJobFailsEvenIfItIsIdle(t *testing.T) {
	shared := ramjet.MemoryBudget(budget)
	ctx, cancel := context.WithCancel(within(t))
	defer cancel()
	run := func(n int) <-chan error {
		p, idle, ended := ramjet.NewPipeline(shared, ramjet.Parallelism(1)), make(chan struct{}), make(chan error, 1)
		discard(remember(stream(p, n, idle)))
		go func() { ended <- p.Run(ctx) }()
		select {
		case <-idle:
		case err := <-ended:
			t.Fatal(err)
		}
		return ended
	}
	large, small := run(50_000), run(30_000)
	wantOverBudget(t, <-large)
	if cancel(); !errors.Is(<-small, context.Canceled) {
		t.Error("the smaller job has failed too")
	}
}

func TestASubmittedJobIsSuspendedWithoutARetry(t *testing.T) {
	ctx := within(t)
	member, err := ramjet.Start(ctx, ramjet.Config{MemoryBudget: budget, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = member.Close() }()
	var starts atomic.Int32
	hoarder := ramjet.Define("hoarder", func(p *ramjet.Pipeline, _ struct{}) error {
		discard(remember(stream(p, plenty, nil).Peek(func(e event) {
			if e.ID == 0 {
				starts.Add(1)
			}
		})))
		return nil
	})
	job, err := member.Submit(ctx, hoarder, struct{}{}, ramjet.JobConfig{})
	if err != nil {
		t.Fatal(err)
	}
	err = job.Wait(ctx)
	if _, suspended := errors.AsType[*ramjet.SuspendedError](err); !suspended || starts.Load() != 1 {
		t.Errorf("after %d starts: %v", starts.Load(), err)
	}
	wantOverBudget(t, err)
}
