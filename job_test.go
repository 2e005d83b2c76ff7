package ramjet_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/window"
)

func wantStatus(t *testing.T, job *ramjet.Job, status string) {
	t.Helper()
	wantEqual(t, []string{infoOf(t, job).Status}, []string{status})
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got %v, want %v", err, target)
	}
}

func wantEmptyStore(t *testing.T, memory *store.Memory) {
	t.Helper()
	s, err := memory.Open(t.Context())
	must(t, err)
	blobs, err := s.Blobs(t.Context(), "")
	must(t, errors.Join(err, s.Close()))
	wantEqual(t, blobs, nil)
}

// A planned stop takes a last snapshot, so even a sink without transactions sees nothing twice.
func TestSuspendRestartAndCloseRepeatNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, out := store.NewMemory(), &bin[int]{}
		def := define(func(p *ramjet.Pipeline) { slidingSums(p.ReadFrom(ticking(10))).WriteTo(out) })
		member := startMember(t, ramjet.Config{Store: memory})
		job, err := member.Submit(t.Context(), def, struct{}{}, ramjet.JobConfig{})
		must(t, err)

		time.Sleep(2500 * ms)
		must(t, job.Suspend(t.Context()))
		before := out.get()
		time.Sleep(time.Hour)
		wantStatus(t, job, ramjet.StatusSuspended)
		wantEqual(t, out.get(), before)
		wantMessage(t, job.Restart(t.Context()), "resume it")
		must(t, job.Resume(t.Context()))
		time.Sleep(1500 * ms)
		must(t, job.Restart(t.Context()))
		must(t, job.Snapshot(t.Context())) // it waits for the new execution
		time.Sleep(1500 * ms)
		must(t, member.Close())
		wantIs(t, job.Wait(t.Context()), ramjet.ErrClosed)

		member = startMember(t, ramjet.Config{Store: memory, Jobs: []ramjet.Definition{def}, Options: []ramjet.Option{ramjet.Parallelism(3)}})
		job, err = member.Job(t.Context(), "test")
		must(t, err)
		wantEqual(t, []uint64{awaitCompletion(t, job).Epoch}, []uint64{4})
		wantEqual(t, out.get(), slidingSumsOfTen)
		wantMessage(t, job.Suspend(t.Context()), "is completed")
		wantEmptyStore(t, memory)
	})
}

func TestSubmittingAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type args struct{ Limits map[string]int }
		memory, out := store.NewMemory(), &bin[int]{}
		def := ramjet.Define("count", func(p *ramjet.Pipeline, a args) error {
			p.ReadFrom(ticking(a.Limits["n"])).WriteTo(out)
			return nil
		})
		submit := func(m *ramjet.Member, n int) (*ramjet.Job, error) {
			return m.Submit(t.Context(), def, args{map[string]int{"n": n, "a": 1, "b": 2}}, ramjet.JobConfig{})
		}
		// Without the definition the job waits to be submitted. With it, the job may complete before that.
		for _, jobs := range [][]ramjet.Definition{nil, nil, {def}} {
			member := startMember(t, ramjet.Config{Store: memory, Jobs: jobs})
			time.Sleep(time.Minute)
			for range 2 {
				_, err := submit(member, 6)
				if must(t, err); jobs != nil {
					break
				}
				_, err = submit(member, 7)
				if !errors.Is(err, ramjet.ErrNameTaken) {
					t.Errorf("with other arguments got %v", err)
				}
			}
			time.Sleep(1500 * ms)
			must(t, member.Close())
		}
		wantEqual(t, out.get(), expect.UpTo(6))

		job, err := submit(startMember(t, ramjet.Config{Store: memory}), 2) // the name is free again
		must(t, err)
		awaitCompletion(t, job)
		wantEqual(t, out.get(), append(expect.UpTo(6), 0, 1))
	})
}

func TestRetriesBackOffAndThenSuspend(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, start, attempts := store.NewMemory(), time.Now(), &bin[time.Duration]{}
		var mended atomic.Bool
		def := define(func(p *ramjet.Pipeline) {
			p.ReadFrom(source.Items(1)).WriteTo(sink.Func(func(int) error {
				if attempts.items = append(attempts.items, time.Since(start)); mended.Load() {
					return nil
				}
				return errBroken
			}))
		})
		member := startMember(t, ramjet.Config{Store: memory})
		job, err := member.Submit(t.Context(), def, struct{}{}, ramjet.JobConfig{Retries: 3, RetryDelay: time.Second})
		must(t, err)
		err = job.Wait(t.Context())
		if _, suspended := errors.AsType[*ramjet.SuspendedError](err); !suspended || !errors.Is(err, errBroken) {
			t.Fatalf("got %v", err)
		}
		wantEqual(t, attempts.get(), []time.Duration{0, time.Second, 3 * time.Second, 7 * time.Second})
		must(t, member.Close())

		job, err = startMember(t, ramjet.Config{Store: memory, Jobs: []ramjet.Definition{def}}).Job(t.Context(), "test")
		must(t, err)
		wantStatus(t, job, ramjet.StatusSuspended)
		wantMessage(t, infoOf(t, job).Cause, `stage "func"`, "broken")
		mended.Store(true)
		must(t, job.Resume(t.Context()))
		awaitCompletion(t, job)
	})
}

func TestCancelKeepsWhatWasCommittedAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, out := store.NewMemory(), &bin[int]{}
		job := submit(t, startMember(t, ramjet.Config{Store: memory}), ramjet.JobConfig{SnapshotInterval: time.Hour}, func(p *ramjet.Pipeline) {
			p.ReadFrom(ticking(100)).WriteTo(out.transactional())
		})
		time.Sleep(2500 * ms)
		must(t, job.Snapshot(t.Context()))
		time.Sleep(2200 * ms)
		memory.Inject(func(call store.Call) store.Fault {
			return map[store.Op]store.Fault{store.OpPutBlob: store.Fail}[call.Op]
		})
		wantMessage(t, job.Snapshot(t.Context()), "storing a snapshot") // this leaves a transaction prepared
		memory.Inject(nil)
		time.Sleep(500 * ms)
		must(t, errors.Join(job.Cancel(t.Context()), job.Cancel(t.Context())))
		wantIs(t, job.Wait(t.Context()), ramjet.ErrCancelled)
		wantEqual(t, append(out.get(), len(out.prepared)), []int{0, 1, 2, 0})
		wantEmptyStore(t, memory)
	})
}

func TestSuspendGivesUpOnItsSnapshotWhenItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job := submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{}, func(p *ramjet.Pipeline) {
			p.ReadFrom(ticking(5)).WriteTo(sink.New("stuck", func(core.Context) (int, error) { return 0, nil }).
				Receive(func(ctx context.Context, _, _ int) error { <-ctx.Done(); return ctx.Err() }))
		})
		time.Sleep(time.Minute)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		wantIs(t, job.Suspend(ctx), context.DeadlineExceeded)
		synctest.Wait()
		wantStatus(t, job, ramjet.StatusSuspended)
	})
}

func TestNothingCommitsWhileABoundedSourceThatCannotResumeRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &bin[int]{}
		job := submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{SnapshotInterval: ms}, func(p *ramjet.Pipeline) {
			p.ReadFrom(source.Seq(func(yield func(int) bool) {
				for n := 0; n < 5 && yield(n); n++ {
					time.Sleep(100 * ms)
				}
			})).WriteTo(out.transactional())
		})
		time.Sleep(250 * ms)
		wantMessage(t, job.Snapshot(t.Context()), `stage "seq"`, "cannot resume")
		wantEqual(t, out.get(), nil)
		must(t, job.Restart(t.Context()))
		awaitCompletion(t, job)
		wantEqual(t, out.get(), expect.UpTo(5))
	})
}

// The count has been committed when the job restarts. It must not come again, as a count of nothing.
func TestFinishedBranchStaysFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, reads := &bin[int64]{}, atomic.Int64{}
		job := submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{}, func(p *ramjet.Pipeline) {
			table := p.ReadFrom(source.Seq(slices.Values(expect.UpTo(3)))).Peek(func(int) { reads.Add(1) })
			table.Aggregate(aggregate.Count[int]()).
				Merge(p.ReadFrom(ticking(5)).HashJoin(table, identity, identity, func(n, _ int) int64 { return int64(-n) })).WriteTo(out.transactional())
		})
		for range 2 {
			time.Sleep(500 * ms)
			must(t, job.Restart(t.Context()))
		}
		awaitCompletion(t, job)
		wantEqual(t, append(out.get(), reads.Load()), []int64{3, 0, -1, -2, 3})
	})
}

func TestLastingStateIsStoredOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rows = 50_000
		job := submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{SnapshotInterval: time.Hour}, func(p *ramjet.Pipeline) {
			p.ReadFrom(ticking(100)).HashJoin(p.ReadFrom(source.Items(expect.UpTo(rows)...)), func(int) bool { return true }, func(int) bool { return true },
				func(n, row int) event { return event{Key: row, Time: int64(n)} }).
				WithTimestamps(event.at, 0).GroupBy(eventKey).Window(window.Sliding(100*ms, ms)).Aggregate(aggregate.Count[event]()).
				WriteTo(sink.Discard[window.Keyed[int, int64]]())
		})
		var written []int64
		for _, wait := range []time.Duration{5500 * ms, 500 * ms} {
			time.Sleep(wait)
			must(t, job.Snapshot(t.Context()))
			written = append(written, infoOf(t, job).SnapshotBytes)
		}
		// First the table and six frames; then the frame that has closed since, and the open one.
		if frame := written[0] * 2 / 13; written[0] < 6*rows || written[1] > frame*22/10 {
			t.Fatalf("the snapshots wrote %v bytes", written)
		}
	})
}

func TestInfo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := make(chan string)
		job := submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{}, func(p *ramjet.Pipeline) {
			numbers := p.ReadFrom(source.Channel(lines)).TryMap(strconv.Atoi).DeadLetters(sink.Discard[core.DeadLetter]())
			slidingSums(numbers).WriteTo(&bin[int]{})
		})
		for i, line := range []string{"10", "x", "3", "y", "2", "12"} {
			lines <- line
			if synctest.Wait(); i == 2 {
				must(t, job.Restart(t.Context()))
			}
		}
		info := infoOf(t, job)
		wantEqual(t, []any{info.Status, info.Late, info.DeadLetters, info.Watermark, info.Epoch, info.Snapshots},
			[]any{ramjet.StatusRunning, int64(2), int64(2), time.UnixMilli(12).UTC(), uint64(2), int64(2)})
		wantSameMap(t, info.Weaker, map[string]core.Guarantee{"channel": core.NoGuarantee, "func": core.AtLeastOnce})
	})
}

func TestWeakerGuarantees(t *testing.T) {
	for guarantee, want := range map[core.Guarantee][]int{core.AtLeastOnce: {0, 1, 2, 3}, core.NoGuarantee: {0, 0, 1, 2, 3}} {
		synctest.Test(t, func(t *testing.T) {
			out := &bin[int]{}
			job := submit(t, startMember(t, ramjet.Config{}), ramjet.JobConfig{Guarantee: guarantee}, func(p *ramjet.Pipeline) {
				p.ReadFrom(ticking(4)).WriteTo(out.transactional())
			})
			time.Sleep(1500 * ms)
			wantEqual(t, out.get(), []int{0}) // with no snapshot yet
			must(t, job.Restart(t.Context()))
			awaitCompletion(t, job)
			wantEqual(t, out.get(), want)
		})
	}
}

func TestSubmitRefusesWhatCannotBeSaved(t *testing.T) {
	type secret struct {
		Seen  int
		cache map[int]int
	}
	type ints = ramjet.Stage[int]
	for name, add := range map[string]func(ints){
		"state": func(s ints) {
			ends(s.GroupBy(identity).MapStateful(func(*secret, int, int) int { return 0 }).Named("culprit"))()
		},
		"accumulator": func(s ints) {
			op := aggregate.New(aggregate.Funcs[int, secret, int]{Add: func(*secret, int) {}, Result: func(*secret) int { return 0 }})
			ends(s.WithIngestionTimestamps().Window(window.Tumbling(ms)).Aggregate(op).Named("culprit"))()
		},
		"items": func(s ints) {
			ends(s.Map(func(int) secret { return secret{cache: nil} }).GroupBy(func(s secret) int { return s.Seen }).Distinct().Named("culprit"))()
		},
	} {
		t.Run(name, func(t *testing.T) {
			member := startMember(t, ramjet.Config{})
			_, err := member.Submit(t.Context(), define(func(p *ramjet.Pipeline) {
				add(p.ReadFrom(endless(func(int) { t.Error("input was read") })))
			}), struct{}{}, ramjet.JobConfig{})
			wantMessage(t, err, `stage "culprit" (job_test.go:`, "cache")
			_, err = member.Job(t.Context(), "test")
			wantIs(t, err, ramjet.ErrNotFound)
		})
	}
}

func TestStartingAChangedProgramFromAnExport(t *testing.T) {
	type oldState struct{ Sum, Count int }
	type newState struct {
		Note       string
		Count, Sum int
	}
	type ints = ramjet.Stage[int]
	parity := func(n int) int { return n % 2 }
	sums := func(s ints) ints {
		return s.GroupBy(parity).MapStateful(func(s *newState, _, n int) int { s.Sum += n; return s.Sum })
	}
	windows := func(s ints, size time.Duration, op aggregate.Op[int, int]) {
		ends(s.WithIngestionTimestamps().Window(window.Tumbling(size)).Aggregate(op).Named("hourly"))()
	}
	sum, drop := aggregate.Sum(identity[int]), []string{"hourly"}

	synctest.Test(t, func(t *testing.T) {
		memory := store.NewMemory()
		member := startMember(t, ramjet.Config{Store: memory})
		old := submit(t, member, ramjet.JobConfig{Name: "old"}, func(p *ramjet.Pipeline) {
			numbers := p.ReadFrom(ticking(6))
			ends(numbers.GroupBy(parity).MapStateful(func(s *oldState, _, n int) int { s.Sum += n; return s.Sum }))()
			windows(numbers, time.Hour, sum)
		})
		time.Sleep(3500 * ms)
		must(t, errors.Join(old.Suspend(t.Context()), old.ExportSnapshot(t.Context(), "v1 / *")))
		wantMessage(t, old.ExportSnapshot(t.Context(), "v1 / *"), "already")
		must(t, old.Cancel(t.Context()))

		start := func(drop []string, build func(ints)) (*ramjet.Job, error) {
			return member.Submit(t.Context(), define(func(p *ramjet.Pipeline) { build(p.ReadFrom(ticking(6))) }), struct{}{},
				ramjet.JobConfig{FromSnapshot: "v1 / *", DropState: drop})
		}
		refused := func(drop []string, build func(ints), message ...string) {
			t.Helper()
			_, err := start(drop, build)
			wantMessage(t, err, message...)
		}
		named := func(s ints) { ends(s.Named("map-stateful"))() }
		refused(nil, func(s ints) { named(sums(s)) }, `state for stage "hourly"`, "DropState")
		refused([]string{"daily"}, func(s ints) { named(sums(s)) }, `"daily", which is not in the snapshot`)
		refused(drop, func(s ints) { ends(sums(s))() }, `Named("map-stateful")`)
		refused(nil, func(s ints) { named(sums(s)); windows(s, time.Minute, sum) }, `stage "hourly"`, "3600000ms", "60000ms")
		refused(nil, func(s ints) { named(sums(s)); windows(s, time.Hour, aggregate.Max(identity[int])) }, `stage "hourly"`, "Sum", "Max")
		refused(drop, func(s ints) { named(s.GroupBy(parity).Distinct()) }, "MapStateful to Distinct")
		refused(drop, func(s ints) {
			named(s.GroupBy(strconv.Itoa).MapStateful(func(*oldState, string, int) int { return 0 }))
		}, "key has changed")
		refused(drop, func(s ints) {
			named(s.GroupBy(parity).MapStateful(func(*grid.Entry[int, int], int, int) int { return 0 }))
		}, `stage "map-stateful"`, "Sum")

		out := &bin[int]{}
		job, err := start(drop, func(s ints) { sums(s.Map(identity)).Named("map-stateful").WriteTo(out) })
		must(t, err)
		names, err := member.Snapshots(t.Context())
		must(t, errors.Join(err, member.DeleteSnapshot(t.Context(), "v1 / *")))
		wantEqual(t, names, []string{"v1 / *"})
		awaitCompletion(t, job)
		wantEqual(t, out.get(), []int{0 + 2 + 4, 1 + 3 + 5})
		wantIs(t, member.DeleteSnapshot(t.Context(), "v1 / *"), ramjet.ErrNotFound)
		wantEmptyStore(t, memory)
	})
}

func TestRunCommitsAStreamAtIntervals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, items, out := newPipeline(), make(chan int), &bin[int]{}
		p.ReadFrom(source.Channel(items)).Map(identity).WriteTo(out.transactional())
		background(t, p)
		items <- 1
		time.Sleep(900 * ms)
		wantEqual(t, out.get(), nil)
		time.Sleep(200 * ms)
		wantEqual(t, out.get(), []int{1})
	})
}
