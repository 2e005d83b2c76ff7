package ramjettest_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/ramjettest"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func TestMain(m *testing.M) { testmain.Run(m) }

// A spy is a test whose failure is only recorded.
type spy struct {
	testing.TB
	failure string
}

func (s *spy) Output() io.Writer { return io.Discard }
func (s *spy) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprintln(args...)) }
func (s *spy) Fatalf(format string, args ...any) {
	s.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

// wantFailure checks that test fails with a message, or with "" that it passes.
func wantFailure(t *testing.T, message string, test func(testing.TB)) {
	t.Helper()
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		test(s)
	}()
	if <-done; !strings.Contains(s.failure, message) || message == "" && s.failure != "" {
		t.Errorf("the failure is %q; want %q", s.failure, message)
	}
}

func TestDriverSteps(t *testing.T) {
	for _, cores := range []int{1, 3} {
		d := ramjettest.New(t, ramjet.Parallelism(cores))
		times, send := d.Input(time.UnixMilli)
		factors := d.Pipeline().ReadFrom(source.Items[int64](10))
		same := func(int64) bool { return true }
		take := d.Output(times.HashJoin(factors, same, same, func(a, b int64) int64 { return a * b }).
			Window(window.Tumbling(10 * time.Millisecond)).Aggregate(aggregate.Sum(func(n int64) int64 { return n })).
			Map(func(r window.Result[int64]) int64 { return r.Value }))
		want := func(sums ...int64) {
			t.Helper()
			if got := take(); !slices.Equal(got, sums) {
				t.Fatalf("got %v, want %v", got, sums)
			}
		}
		want()
		send(1000, 1, 12) // items do not move the watermark
		d.AdvanceTo(time.UnixMilli(9))
		want()
		d.Restart()
		send(2)
		d.AdvanceTo(time.UnixMilli(10))
		want(30)
		d.Restart()
		send(3, 13) // the first is late
		want()
		d.Finish()
		want(250, 10000)
	}
}

func TestDriverFailsTheTest(t *testing.T) {
	wantFailure(t, `stage "map" (ramjettest_test.go:`, func(t testing.TB) {
		d := ramjettest.New(t)
		times, send := d.Input(time.UnixMilli)
		d.Output(times.Map(func(n int64) int64 { return 1 / n }))
		send(0)
	})
	wantFailure(t, "nothing takes its output", func(t testing.TB) {
		_, send := ramjettest.New(t).Input(time.UnixMilli)
		send(1)
	})
}

func TestAssertionSinks(t *testing.T) {
	for want, sinks := range map[string][]core.Sink[int]{
		"":                              {ramjettest.AssertOrdered(1, 2, 2), ramjettest.AssertAnyOrder(2, 1, 2), ramjettest.AssertContains(2, 2)},
		"from index 0, got [1 2 2]":     {ramjettest.AssertOrdered(2, 1, 2)},
		"missing [1]; unexpected [2]":   {ramjettest.AssertAnyOrder(1, 1, 2)},
		"missing [2]":                   {ramjettest.AssertContains(2, 2, 2)},
		"got 3 items, want 2; from ind": {ramjettest.AssertOrdered(1, 2)},
	} {
		for _, to := range sinks {
			p := ramjet.NewPipeline()
			p.ReadFrom(source.Items(1, 2, 2)).WriteTo(to)
			if err := p.Run(t.Context()); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestAssertEventually(t *testing.T) {
	errTooFew := errors.New("too few")
	for needed, want := range map[int]error{2: ramjettest.ErrAssertionMet, 3: errTooFew} {
		synctest.Test(t, func(t *testing.T) {
			p, items := ramjet.NewPipeline(), make(chan int, 2)
			items <- 1
			items <- 2
			p.ReadFrom(source.Channel(items)).WriteTo(ramjettest.AssertEventually(time.Minute, func(got []int) error {
				if len(got) < needed {
					return errTooFew
				}
				return nil
			}))
			if err := p.Run(t.Context()); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		})
	}
}

const (
	in     = core.Input[int](0)
	totals = core.Output[int](0)
)

// A summer emits the sum of its items at each watermark and at the end, with the flaw that it is given.
type summer struct {
	flaw    string
	out     *core.Emitter[int]
	batches [][]int
}

func (s *summer) Open(ports *core.Ports) error {
	s.out = ports.Emitter(totals)
	ports.Receive(in, func(b core.Batch[int]) error {
		items := slices.Clone(b.Items)
		switch s.flaw {
		case "keeps the batch":
			items = b.Items
		case "changes the batch":
			b.Items[0] = 0
		case "needs whole batches":
			s.batches = nil
		}
		s.batches = append(s.batches, items)
		return nil
	})
	return nil
}

func (s *summer) OnWatermark(int64) error { return s.Complete() }

func (s *summer) Complete() error {
	sum := 0
	for _, n := range slices.Concat(s.batches...) {
		sum += n
	}
	if len(s.batches) > 0 {
		s.out.Add(sum)
	}
	s.batches = nil
	return nil
}

func (s *summer) Save(w *core.StateWriter) error {
	if s.flaw != "saves nothing" {
		w.Put("batches", s.batches)
	}
	return nil
}

func (s *summer) Restore(r *core.StateReader) error {
	all, err := r.All[[][]int]("batches")
	s.batches = slices.Concat(all...)
	return err
}

func TestScriptFindsFlaws(t *testing.T) {
	for flaw, message := range map[string]string{
		"none":                "",
		"keeps the batch":     "with whole batches: output 0",
		"changes the batch":   "changed a batch",
		"needs whole batches": "with one item to a batch",
		"saves nothing":       "with a restart after each item",
	} {
		wantFailure(t, message, ramjettest.Processor(core.PerProcessor(func(core.Context) (core.Processor, error) { return &summer{flaw: flaw}, nil })).
			Send(in, 1, 2).Want(totals).Watermark(time.UnixMilli(5)).Want(totals, 3).Send(in, 4, 5).End().Want(totals, 9).Check)
	}
}

func TestCheckOpFindsFlaws(t *testing.T) {
	type tally = map[string]int
	sound := aggregate.Funcs[string, tally, tally]{
		Add: func(acc *tally, word string) {
			if *acc == nil {
				*acc = tally{}
			}
			(*acc)[word]++
		},
		Result: func(acc *tally) tally { return maps.Collect(maps.All(*acc)) },
	}
	sound.Combine = func(acc, other *tally) {
		for word, n := range *other {
			for range n {
				sound.Add(acc, word)
			}
		}
	}
	for message, spoil := range map[string]func(*aggregate.Funcs[string, tally, tally]){
		"":                 func(*aggregate.Funcs[string, tally, tally]) {},
		"Result must copy": func(f *aggregate.Funcs[string, tally, tally]) { f.Result = func(acc *tally) tally { return *acc } },
		"deducting":        func(f *aggregate.Funcs[string, tally, tally]) { f.Deduct = func(_, _ *tally) {} },
		"Combine": func(f *aggregate.Funcs[string, tally, tally]) {
			f.Combine = func(acc, other *tally) {
				if *acc == nil {
					*acc = *other
				} else {
					sound.Combine(acc, other)
				}
			}
		},
	} {
		funcs := sound
		spoil(&funcs)
		wantFailure(t, message, func(t testing.TB) {
			ramjettest.CheckOp(t, aggregate.New(funcs), []string{"a", "b", "a"}, tally{"a": 2, "b": 1})
		})
	}
	concat := aggregate.Funcs[string, string, string]{
		Add: func(acc *string, s string) { *acc += s }, Combine: func(acc, other *string) { *acc += *other }, Result: func(acc *string) string { return *acc },
	}
	wantFailure(t, "Ordered", func(t testing.TB) { ramjettest.CheckOp(t, aggregate.New(concat), []string{"a", "b"}, "ab") })

	type private struct{ n int }
	count := aggregate.New(aggregate.Funcs[int, private, int]{Add: func(acc *private, _ int) { acc.n++ }, Result: func(acc *private) int { return acc.n }})
	wantFailure(t, "unexported", func(t testing.TB) { ramjettest.CheckOp(t, count, []int{7}, 1) })
}
