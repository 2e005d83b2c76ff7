package metrics_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/metrics"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/window"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// submit starts a job on one member, or on a cluster, and returns it as the last member sees it.
func submit(t *testing.T, members int, build func(*ramjet.Pipeline), options ...ramjet.Option) *ramjet.Job {
	def := ramjet.Define("job", func(p *ramjet.Pipeline, _ struct{}) error { build(p); return nil })
	cfg := ramjet.Config{Jobs: []ramjet.Definition{def}, Logger: slog.New(slog.DiscardHandler), Options: options}
	if members > 1 {
		cfg.Store = store.NewMemory().Shared()
	}
	var m *ramjet.Member
	for range members {
		started := ok(ramjet.Start(t.Context(), cfg))
		t.Cleanup(func() { _ = started.Close() })
		m = started
	}
	ok(m.Submit(t.Context(), def, struct{}{}, ramjet.JobConfig{}))
	return ok(m.Jobs(t.Context()))[0]
}

func stage(t *testing.T, reading metrics.Job, name string) metrics.Stage {
	t.Helper()
	i := slices.IndexFunc(reading.Stages, func(s metrics.Stage) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("no stage %q in %+v", name, reading.Stages)
	}
	return reading.Stages[i]
}

// ticking is a source of ten numbers after each pause.
func ticking(pause time.Duration) core.Source[int] {
	return source.Stream("ticks", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[int]) error {
			time.Sleep(pause)
			for range 10 {
				buf.Add(*next)
				*next++
			}
			return nil
		})
}

func taking(d time.Duration) func(int) int { return func(n int) int { time.Sleep(d); return n } }

func TestCountsAreThoseOfAllMembers(t *testing.T) {
	for _, members := range []int{1, 3} {
		numbers := make([]int, 10_000)
		for i := range numbers {
			numbers[i] = i
		}
		job := submit(t, members, func(p *ramjet.Pipeline) {
			bad, rejects := p.Side[core.DeadLetter]()
			rejects.WriteTo(sink.Discard[core.DeadLetter]())
			seen := p.Counter("seen")
			p.ReadFrom(source.Items(numbers...)).Rebalance().
				TryMap(func(n int) (int, error) {
					if seen.Add(1); n%10 == 0 {
						return 0, errors.New("round")
					}
					return n, nil
				}).Named("check").DeadLetters(bad).
				GroupBy(func(n int) int { return n % 100 }).Aggregate(aggregate.Count[int]()).Named("count").
				Map(func(e grid.Entry[int, int64]) int { return e.Key }).
				WriteTo(sink.Discard[int]())
		})
		if err := job.Wait(t.Context()); err != nil {
			t.Fatal(err)
		}
		reading := ok(job.Metrics(t.Context()))
		items, check, count := stage(t, reading, "items"), stage(t, reading, "check"), stage(t, reading, "count")
		got := fmt.Sprint(items.Bounded, items.Done, items.Total, check.ItemsIn, check.ItemsOut, check.DeadLetters, count.ItemsIn, count.ItemsOut, count.Running, reading.Counters)
		if want := "true 10000 10000 10000 9000 1000 9000 90 0 map[seen:10000]"; got != want {
			t.Errorf("on %d members got %s, want %s", members, got, want)
		}
	}
}

// The stages sleep, by the clock of a bubble, so that their true shares are known.
func TestTimeIsDividedAmongStages(t *testing.T) {
	type shares struct{ busy, backPressured, idle float64 }
	for name, c := range map[string]struct {
		pause   time.Duration
		options []ramjet.Option
		want    map[string]shares
	}{
		"fused":         {0, nil, map[string]shares{"ticks": {0, 1, 0}, "quick": {.25, .75, 0}, "slow": {.75, 0, .25}}},
		"queued":        {0, []ramjet.Option{ramjet.WithoutFusion()}, map[string]shares{"ticks": {0, 1, 0}, "quick": {.33, .67, 0}, "slow": {1, 0, 0}}},
		"short of work": {36 * time.Millisecond, nil, map[string]shares{"ticks": {0, .1, .9}, "quick": {.025, .075, .9}, "slow": {.075, 0, .925}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				job := submit(t, 1, func(p *ramjet.Pipeline) {
					p.ReadFrom(ticking(c.pause)).Map(taking(100 * time.Microsecond)).Named("quick").
						Map(taking(300 * time.Microsecond)).Named("slow").WriteTo(sink.Discard[int]())
				}, append(c.options, ramjet.Parallelism(1))...)
				var reading metrics.Job
				for range 8 {
					time.Sleep(333 * time.Millisecond)
					reading = ok(job.Metrics(t.Context()))
				}
				for name, want := range c.want {
					s := stage(t, reading, name)
					of := func(d time.Duration) float64 { return float64(d) / float64(reading.Elapsed) }
					got := shares{of(s.Busy), of(s.BackPressured), of(s.Idle)}
					if math.Abs(got.busy-want.busy)+math.Abs(got.backPressured-want.backPressured)+math.Abs(got.idle-want.idle) > .05 {
						t.Errorf("%s: got %+v, want %+v", name, got, want)
					}
				}
			})
		})
	}
}

func TestAStageThatIsStuckIsBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := submit(t, 1, func(p *ramjet.Pipeline) {
			p.ReadFrom(ticking(0)).Map(func(n int) int { <-t.Context().Done(); return n }).Named("stuck").WriteTo(sink.Discard[int]())
		}, ramjet.Parallelism(1))
		time.Sleep(time.Second)
		if s := stage(t, ok(job.Metrics(t.Context())), "stuck"); s.Busy != time.Second {
			t.Errorf("got %+v", s)
		}
		_ = job.Cancel(t.Context())
	})
}

func TestTheSlowestPartitionIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		shards := source.TimestampedStream("orders", func(core.Context) (int, error) { return 0, nil }).
			Partitions(func(context.Context, int) (map[string]int64, error) {
				return map[string]int64{"a": 0, "b": 0, "c": 0}, nil
			}, func(_ context.Context, _ int, shard string, next *int64, buf *source.TimestampedBuffer[int]) error {
				if due := began.Add(time.Duration(*next) * time.Second); !due.After(time.Now()) && (shard != "b" || *next <= 3) {
					buf.Add(1, due)
					*next++
				}
				return nil
			}).Distributed(2)
		job := submit(t, 1, func(p *ramjet.Pipeline) {
			p.ReadFrom(shards).WithNativeTimestamps(0).Window(window.Tumbling(time.Second)).Aggregate(aggregate.Count[int]()).
				WriteTo(sink.Discard[window.Result[int64]]())
		})
		time.Sleep(9500 * time.Millisecond)
		all := ok(job.Metrics(t.Context())).Holdbacks
		if len(all) != 1 {
			t.Fatalf("got %+v", all)
		}
		h := all[0]
		got := fmt.Sprint(h.Source, " ", h.Partition, " ", h.Watermark.Sub(began), h.Lead.Sub(began), h.Moved.Sub(began).Truncate(time.Second))
		if want := "orders b 3s 9s 3s"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("no") }

func TestSamples(t *testing.T) {
	type hidden struct{ n int }
	loop := []any{nil}
	loop[0] = loop
	for want, item := range map[string]any{
		`{"Tag":"<b>"}`:                          struct{ Tag string }{"<b>"},
		"{n:7}":                                  hidden{7},
		"NaN":                                    math.NaN(),
		"a []interface {} that refers to itself": loop,
		"a metrics_test.explosive that panics when it is encoded: no": explosive{},
		`"` + strings.Repeat("é", metrics.MaxSampleBytes/2-1):         strings.Repeat("é", 1<<16),
	} {
		synctest.Test(t, func(t *testing.T) {
			job := submit(t, 1, func(p *ramjet.Pipeline) {
				p.ReadFrom(ticking(time.Millisecond)).Map(func(int) any { return item }).WriteTo(sink.Discard[any]())
			})
			samples := ok(job.Sample(t.Context(), 1))
			if len(samples) == 0 || samples[0].Item != want {
				t.Errorf("got %v, want %s", samples, want)
			}
		})
	}
}

func TestSamplesComeFromAnyMember(t *testing.T) {
	job := submit(t, 2, func(p *ramjet.Pipeline) {
		p.ReadFrom(ticking(time.Millisecond)).Rebalance().Map(func(int) string { return "x" }).Named("x").WriteTo(sink.Discard[string]())
	})
	edges := ok(job.Metrics(t.Context())).Edges
	edge := edges[slices.IndexFunc(edges, func(e metrics.Edge) bool { return e.From == "x" })]
	var samples []metrics.Sample
	for len(samples) < metrics.MaxSamples {
		samples = ok(job.Sample(t.Context(), edge.ID))
	}
	if len(samples) != metrics.MaxSamples || samples[0].Item != `"x"` {
		t.Errorf("got %v", samples)
	}
	if _, err := job.Sample(t.Context(), len(edges)); !errors.Is(err, ramjet.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}
