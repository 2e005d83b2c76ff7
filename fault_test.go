package ramjet_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

var errBroken = errors.New("broken")

// here returns the caller's position as errors give it.
func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

func TestPanicsFailTheJobAndNameTheStage(t *testing.T) {
	type ints = ramjet.Stage[int]
	boom := func(n int) int {
		if n == 700 {
			panic(errBroken)
		}
		return n
	}
	call := func(_ context.Context, _ struct{}, n int) (int, error) { return boom(n), nil }
	for name, add := range map[string]func(ints) (ints, string){
		"map":    func(s ints) (ints, string) { return s.Map(boom), here() },
		"filter": func(s ints) (ints, string) { return s.Filter(func(n int) bool { return boom(n) > 0 }), here() },
		"map before filter": func(s ints) (ints, string) {
			return s.Map(boom).Named("culprit").Filter(func(int) bool { return true }), here()
		},
		"filter after map": func(s ints) (ints, string) {
			return s.Map(identity).Filter(func(n int) bool { return boom(n) > 0 }), here()
		},
		"key":   func(s ints) (ints, string) { return s.GroupBy(boom).Distinct(), here() },
		"sum":   func(s ints) (ints, string) { return s.Aggregate(aggregate.Sum(boom)), here() },
		"sort":  func(s ints) (ints, string) { return s.Sort(func(a, b int) int { return boom(a) - b }), here() },
		"async": func(s ints) (ints, string) { return s.MapUsingService(noService, call, service.Concurrency(4)), here() },
		"table": func(s ints) (ints, string) { return s.HashJoin(s, identity, boom, cmp.Compare), here() },
	} {
		t.Run(name, func(t *testing.T) {
			// An upstream function that recovers must not swallow the failure, or be blamed for it.
			numbers := newPipeline(ramjet.BatchSize(8)).ReadFrom(source.Items(1)).FlatMap(func(_ int, emit func(int)) {
				defer func() { _ = recover() }()
				for n := range 1000 {
					emit(n)
				}
			})
			stage, site := add(numbers)
			if name != "map before filter" {
				stage.Named("culprit")
			}
			_, err := stage.Collect(t.Context())
			failure, isStage := errors.AsType[*core.StageError](err)
			panicked, isPanic := errors.AsType[*core.PanicError](err)
			if !isStage || !isPanic || !errors.Is(err, errBroken) {
				t.Fatalf("got %v", err)
			}
			wantEqual(t, []string{failure.Stage, failure.Site}, []string{"culprit", site})
			wantMessage(t, panicked, "panic at fault_test.go:", "broken")
		})
	}
}

func TestGoexitFailsTheJob(t *testing.T) {
	_, err := newPipeline().ReadFrom(source.Items(1)).Peek(func(int) { runtime.Goexit() }).Collect(t.Context())
	wantMessage(t, err, `stage "peek"`, "Goexit")
}

func TestDeadLetters(t *testing.T) {
	parse := func() ramjet.Stage[int] {
		return newPipeline().ReadFrom(source.Items("1", "x", "3")).TryMap(strconv.Atoi).Named("parse")
	}
	letters := &bin[core.DeadLetter]{}
	wantEqual(t, collect(t, parse().DeadLetters(letters)), []int{1, 3})
	wantEqual(t, letters.get(), []core.DeadLetter{{Stage: "parse", Item: "x", Err: `strconv.Atoi: parsing "x": invalid syntax`}})

	_, err := parse().Collect(t.Context())
	if wantMessage(t, err, `stage "parse" (fault_test.go:`); !errors.Is(err, strconv.ErrSyntax) {
		t.Fatal(err)
	}
}

func TestDeadLetterOfAStructIsJSON(t *testing.T) {
	letters := &bin[core.DeadLetter]{}
	collect(t, newPipeline().ReadFrom(source.Items(event{Seq: 3})).TryMap(sometimesFails).DeadLetters(letters))
	wantEqual(t, []string{letters.get()[0].Item}, []string{`{"Lane":0,"Seq":3,"Key":0,"Value":0,"Time":0}`})
}

func TestDeadLetterKnowsItsFileAndOffset(t *testing.T) {
	file := filepath.Join(t.TempDir(), "numbers.txt")
	if err := os.WriteFile(file, []byte("1\n# note\n22 x\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	letters := &bin[core.DeadLetter]{}
	numbers := newPipeline().ReadFrom(source.Files(file)).Filter(func(line string) bool { return line[0] != '#' }).
		FlatMap(func(line string, emit func(string)) {
			for word := range strings.FieldsSeq(line) {
				emit(word)
			}
		}).TryMap(strconv.Atoi).DeadLetters(letters)
	wantEqual(t, collect(t, numbers), []int{1, 22})
	wantEqual(t, []string{letters.get()[0].Item, letters.get()[0].Origin}, []string{"x", file + ":9"})
}

func TestSumOverflowFailsTheJob(t *testing.T) {
	_, err := newPipeline().ReadFrom(source.Items[int8](100, 100)).Aggregate(aggregate.Sum(identity[int8])).Collect(t.Context())
	if !errors.Is(err, aggregate.ErrOverflow) {
		t.Fatalf("got %v", err)
	}
}

func TestAllMistakesAreReportedBeforeAnythingRuns(t *testing.T) {
	p, ran := newPipeline(), false
	stream := p.ReadFrom(source.Stream("stream", func(core.Context) (int, error) { ran = true; return 0, nil }).
		FillBuffer(func(context.Context, int, *source.Buffer[int]) error { return nil }))
	timed, count := stream.WithIngestionTimestamps(), aggregate.Count[int]()
	stamp := func(int) time.Time { return time.Time{} }
	perProcessor := service.NonShared(func(core.Context) (int, error) { return 0, nil })
	call := func(context.Context, int, int) (int, error) { return 0, nil }
	noCombine := aggregate.New(aggregate.Funcs[int, int, int]{Add: func(*int, int) {}, Result: func(*int) int { return 0 }})
	type pointy struct{ Next *int }

	var want [][]string
	expect := func(site, message string, end func()) {
		want = append(want, []string{site, message})
		end()
	}
	expect(here(), "needs timestamps", ends(stream.Window(window.Tumbling(ms)).Aggregate(count)))
	expect(here(), "use Window or RollingAggregate", ends(stream.Aggregate(count)))
	expect(here(), "never be sorted", ends(stream.Sort(cmp.Compare)))
	expect(here(), "hash join's table", ends(stream.HashJoin(stream, identity, identity, cmp.Compare)))
	expect(here(), "NonShared", ends(stream.MapUsingService(perProcessor, call, service.Concurrency(2))))
	expect(here(), "timestamps already", ends(timed.WithTimestamps(stamp, 0)))
	expect(here(), "no timestamps of its own", ends(stream.WithNativeTimestamps(0)))
	expect(here(), "must not be negative", ends(stream.WithTimestamps(stamp, -ms)))
	expect(here(), "not a multiple", ends(timed.Window(window.Sliding(10*ms, 3*ms)).Aggregate(count)))
	expect(here(), "whole number of milliseconds", ends(timed.Window(window.Tumbling(60)).Aggregate(count)))
	expect(here(), "with Combine", ends(timed.Window(window.Session(ms)).Aggregate(noCombine)))
	expect(here(), "a function is nil", ends(stream.Map[int](nil)))
	expect(here(), "field Next", ends(stream.GroupBy(func(int) pointy { return pointy{} }).Distinct()))
	expect(here(), "no dead letters", ends(stream.Map(identity).DeadLetters(&bin[core.DeadLetter]{})))
	expect(here(), "at least 1", ends(stream.Map(identity).LocalParallelism(0)))
	expect(here(), "another pipeline", ends(stream.Merge(newPipeline().ReadFrom(source.Items(1)))))
	expect(here(), "another stage has this name", ends(stream.Map(identity).Named("twin").Map(identity).Named("twin")))
	expect(here(), "not distributed", ends(p.ReadFrom(source.Items(1)).LocalParallelism(2)))
	_, dangling := stream.Map(identity), here()
	expect(dangling, "nothing takes its output", func() {})

	err := p.Run(t.Context())
	if ran || err == nil {
		t.Fatalf("ran = %v, err = %v", ran, err)
	}
	lines := strings.Split(err.Error(), "\n")
	for _, parts := range want {
		if !slices.ContainsFunc(lines, func(line string) bool {
			return strings.Contains(line, parts[0]+")") && strings.Contains(line, parts[1])
		}) {
			t.Errorf("no line has %q", parts)
		}
	}
	if len(lines) != len(want) {
		t.Errorf("got %d mistakes, want %d:\n%v", len(lines), len(want), err)
	}
}

func ends[T any](s ramjet.Stage[T]) func() { return func() { s.WriteTo(sink.Discard[T]()) } }

func TestCycleThroughSideIsAMistake(t *testing.T) {
	p := newPipeline()
	again, retries := p.Side[int]()
	p.ReadFrom(source.Items(1)).Merge(retries).WriteTo(again)
	wantMessage(t, p.Run(t.Context()), "leads back to it")
	wantMessage(t, newPipeline().Run(t.Context()), "empty")
}

// The clock is synctest's, so these are exact statements about the engine and not about the machine.
func TestCancelReturnsWithinASecond(t *testing.T) {
	type ints = ramjet.Stage[int]
	slow := func(n int) int { time.Sleep(50 * ms); return n }
	blocks := func(ctx context.Context, _ struct{}, n int) (int, error) { <-ctx.Done(); return n, ctx.Err() }
	for name, add := range map[string]func(ints) ints{
		"slow map":       func(s ints) ints { return s.Map(slow) },
		"slow key owner": func(s ints) ints { return s.GroupBy(identity).Distinct().Peek(func(n int) { slow(n) }) },
		"endless flat map": func(s ints) ints {
			return s.FlatMap(func(n int, emit func(int)) {
				for {
					emit(n)
				}
			}).Map(slow)
		},
		"blocked service": func(s ints) ints { return s.MapUsingService(noService, blocks) },
		"blocked calls":   func(s ints) ints { return s.MapUsingService(noService, blocks, service.Concurrency(8)) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPipeline()
				add(p.ReadFrom(endless(nil))).WriteTo(sink.Discard[int]())
				stop := background(t, p)
				time.Sleep(5 * time.Second)
				start := time.Now()
				if stop(); time.Since(start) > 100*ms {
					t.Fatalf("took %v", time.Since(start))
				}
			})
		})
	}
}

func TestCancelNamesCodeThatIgnoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var destroyed atomic.Bool
		p, release := newPipeline(), make(chan struct{})
		p.ReadFrom(source.Items(1)).WriteTo(sink.New("stubborn", func(core.Context) (int, error) { return 0, nil }).
			Receive(func(context.Context, int, int) error { <-release; return nil }).
			Destroy(func(int) error { destroyed.Store(true); return nil }))
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errBroken)
		defer cancel()
		start := time.Now()
		err := p.Run(ctx)
		if wantMessage(t, err, `"stubborn"`, "has not returned"); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, errBroken) || time.Since(start) > 2*time.Second {
			t.Fatalf("after %v: %v", time.Since(start), err)
		}
		wantEqual(t, []bool{destroyed.Load()}, []bool{false})
		close(release)
		synctest.Wait()
		wantEqual(t, []bool{destroyed.Load()}, []bool{true})
	})
}

func TestSlowDestroyIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipeline()
		p.ReadFrom(source.Items(1)).WriteTo(sink.New("slow", func(core.Context) (int, error) { return 0, nil }).
			Receive(func(context.Context, int, int) error { return errBroken }).
			Destroy(func(int) error { time.Sleep(time.Minute); return errors.New("and the clean-up failed") }))
		wantMessage(t, p.Run(t.Context()), "broken", "and the clean-up failed")
	})
}

func TestSlowSinkSlowsTheSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var read, written atomic.Int64
		p := newPipeline()
		p.ReadFrom(endless(func(n int) { read.Store(int64(n)) })).Map(identity).
			GroupBy(func(n int) int { return n % 10 }).MapStateful(func(_ *int, _, n int) int { return n }).
			WriteTo(sink.Func(func(int) error { time.Sleep(ms); written.Add(1); return nil }))
		background(t, p)
		for range 4 {
			time.Sleep(50 * time.Second)
			// 24 queues of eight batches lie between the two.
			if ahead := read.Load() - written.Load(); ahead > 24*9*1024 || written.Load() < 40_000 {
				t.Fatalf("the source is %d ahead of the sink, which has had %d", ahead, written.Load())
			}
		}
	})
}
