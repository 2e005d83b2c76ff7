package ramjet_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/window"
)

var storeFaults = []store.Fault{store.Fail, store.FailAfter, store.Delay, store.Stale, store.Damage}

// A mischief spends a budget of random faults.
type mischief struct {
	mu     sync.Mutex
	random *rand.Rand
	budget int
}

// roll returns a number below n. One time in odds, while the budget lasts, it also says to strike.
func (m *mischief) roll(odds, n int) (number int, strike bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if strike = m.budget > 0 && m.random.IntN(odds) == 0; strike {
		m.budget--
	}
	return m.random.IntN(n), strike
}

// TestRandomPipelinesRecover runs the model's pipelines as jobs that take snapshots without a pause.
// Their sources fail, their store misbehaves, and each execution has another parallelism.
func TestRandomPipelinesRecover(t *testing.T) {
	var jobs, restarts, snapshots int64
	rapid.Check(t, func(t *rapid.T) {
		for range 3 {
			m := &mischief{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "faults"), 0)), budget: 12}
			e := newExperiment(t, func() error {
				pause, fails := m.roll(12, 4)
				if fails {
					return errBroken
				}
				if pause == 0 {
					time.Sleep(time.Microsecond)
				}
				return nil
			})
			check, memory := e.build(), store.NewMemory()
			member := startMember(t, ramjet.Config{Store: memory})
			job := submit(t, member, ramjet.JobConfig{SnapshotInterval: 1, RetryDelay: 1, Retries: 100}, func(p *ramjet.Pipeline) {
				*p = *(*ramjet.Pipeline)((*plan.Pipeline)(e.p).Clone())
				cores, _ := m.roll(1<<30, 5)
				(*plan.Pipeline)(p).Settings().Parallelism = 1 + cores
			})
			memory.Inject(func(store.Call) store.Fault {
				if i, strike := m.roll(30, len(storeFaults)); strike {
					return storeFaults[i]
				}
				return store.NoFault
			})
			info := awaitCompletion(t, job)
			jobs, restarts, snapshots = jobs+1, restarts+int64(info.Epoch)-1, snapshots+info.Snapshots
			check()
		}
	})
	if t.Logf("%d restarts and %d snapshots", restarts, snapshots); restarts < jobs/3 || snapshots < 2*restarts/3 {
		t.Fatal("that is too few to show anything")
	}
}

type cleaner interface {
	failer
	Cleanup(func())
}

func startMember(t cleaner, cfg ramjet.Config) *ramjet.Member {
	t.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	member, err := ramjet.Start(context.Background(), cfg)
	must(t, err)
	t.Cleanup(func() { must(t, member.Close()) })
	return member
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func define(build func(*ramjet.Pipeline)) *ramjet.JobDefinition[struct{}] {
	return ramjet.Define("test", func(p *ramjet.Pipeline, _ struct{}) error {
		build(p)
		return nil
	})
}

func submit(t failer, m *ramjet.Member, cfg ramjet.JobConfig, build func(*ramjet.Pipeline)) *ramjet.Job {
	t.Helper()
	job, err := m.Submit(context.Background(), define(build), struct{}{}, cfg)
	must(t, err)
	return job
}

func infoOf(t failer, job *ramjet.Job) ramjet.JobInfo {
	t.Helper()
	info, err := job.Info(context.Background())
	must(t, err)
	return info
}

func awaitCompletion(t failer, job *ramjet.Job) ramjet.JobInfo {
	t.Helper()
	ctx, cancel := patience()
	defer cancel()
	must(t, job.Wait(ctx))
	return infoOf(t, job)
}

// ticking emits the numbers below n, one a second, and resumes.
func ticking(n int) core.Source[int] {
	return source.Stream("ticks", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[int]) error {
			if *next == n {
				buf.Close()
				return nil
			}
			time.Sleep(time.Second)
			buf.Add(*next)
			*next++
			return nil
		}).
		Snapshot(func(next *int) int { return *next }, func(next *int, saved []int) error { *next = saved[0]; return nil })
}

// slidingSums sums the numbers in windows of four that start at every second one.
func slidingSums(numbers ramjet.Stage[int]) ramjet.Stage[int] {
	return numbers.WithTimestamps(func(n int) time.Time { return time.UnixMilli(int64(n)) }, 0).
		Window(window.Sliding(4*ms, 2*ms)).Aggregate(aggregate.Sum(identity[int])).Named("sums").
		Map(func(r window.Result[int]) int { return r.Value })
}

var slidingSumsOfTen = []int{1, 6, 14, 22, 30, 17}

// TestEveryStoreFaultAtEveryStep gives each call that a job makes to its store each kind of fault: once,
// and then for long enough to exhaust the retries of the call. A restart halfway takes in the calls of a restore.
func TestEveryStoreFaultAtEveryStep(t *testing.T) {
	struck := map[store.Op]int{}
	for _, fault := range storeFaults {
		for _, repeats := range []int64{1, 25} {
			for step, reached := int64(1), true; reached; step++ {
				synctest.Test(t, func(t *testing.T) {
					memory, out, calls := store.NewMemory(), &bin[int]{}, atomic.Int64{}
					member, crashed := startMember(t, ramjet.Config{Store: memory}), atomic.Bool{}
					job := submit(t, member, ramjet.JobConfig{SnapshotInterval: 2100 * ms, Retries: 100}, func(p *ramjet.Pipeline) {
						slidingSums(p.ReadFrom(ticking(10)).Peek(func(n int) {
							if n == 7 && !crashed.Swap(true) {
								panic("halfway")
							}
						})).WriteTo(out.transactional())
					})
					memory.Inject(func(call store.Call) store.Fault {
						if n := calls.Add(1); n < step || n >= step+repeats {
							return store.NoFault
						}
						struck[call.Op]++
						return fault
					})
					if err := job.Wait(t.Context()); err != nil || fmt.Sprint(out.get()) != fmt.Sprint(slidingSumsOfTen) || len(out.prepared) > 0 {
						t.Fatalf("fault %v at call %d, %d times: %v; committed %v, and left %v", fault, step, repeats, err, out.get(), out.prepared)
					}
					reached = calls.Load() >= step
				})
			}
		}
	}
	for _, op := range []store.Op{store.OpGet, store.OpPut, store.OpPutBlob, store.OpGetBlob, store.OpDeleteBlob, store.OpBlobs} {
		if struck[op] == 0 {
			t.Errorf("no %v had a fault", op)
		}
	}
}

func TestStoreFailsOneSnapshotAndTheJobIsSuspended(t *testing.T) {
	for _, failures := range []int64{1, 2} { // the second is the suspension's own snapshot
		synctest.Test(t, func(t *testing.T) {
			memory, out, blobs := store.NewMemory(), &bin[int]{}, atomic.Int64{}
			job := submit(t, startMember(t, ramjet.Config{Store: memory}), ramjet.JobConfig{SnapshotInterval: 3 * time.Second}, func(p *ramjet.Pipeline) {
				slidingSums(p.ReadFrom(ticking(10))).WriteTo(out.transactional())
			})
			memory.Inject(func(call store.Call) store.Fault {
				if call.Op == store.OpPutBlob && blobs.Add(1) <= failures {
					return store.Fail
				}
				return store.NoFault
			})
			time.Sleep(5500 * ms)
			must(t, job.Suspend(t.Context()))
			wantEqual(t, []any{infoOf(t, job).Status, infoOf(t, job).Snapshots}, []any{ramjet.StatusSuspended, 3 - failures})
			must(t, job.Resume(t.Context()))
			awaitCompletion(t, job)
			wantEqual(t, out.get(), slidingSumsOfTen)
		})
	}
}

func TestStoreThatStaysBrokenSuspendsTheJobWithTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		op      store.Op
		fault   store.Fault
		message string
	}{
		"a full disk":    {store.OpPutBlob, store.Fail, "storing a snapshot"},
		"a damaged blob": {store.OpGetBlob, store.Damage, "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				memory, out := store.NewMemory(), &bin[int]{}
				job := submit(t, startMember(t, ramjet.Config{Store: memory}), ramjet.JobConfig{SnapshotInterval: 500 * ms, Retries: 2}, func(p *ramjet.Pipeline) {
					slidingSums(p.ReadFrom(ticking(10))).WriteTo(out.transactional())
				})
				time.Sleep(3500 * ms)
				memory.Inject(func(call store.Call) store.Fault {
					return map[store.Op]store.Fault{c.op: c.fault}[call.Op]
				})
				must(t, job.Restart(t.Context()))
				err := job.Wait(t.Context())
				if _, suspended := errors.AsType[*ramjet.SuspendedError](err); !suspended {
					t.Fatalf("got %v", err)
				}
				wantMessage(t, err, c.message)
				memory.Inject(nil)
				must(t, job.Resume(t.Context()))
				awaitCompletion(t, job)
				wantEqual(t, out.get(), slidingSumsOfTen)
			})
		})
	}
}

func TestStoreThatHasLostARecordIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := store.NewMemory()
		member := startMember(t, ramjet.Config{Store: memory})
		submit(t, member, ramjet.JobConfig{}, func(p *ramjet.Pipeline) { ends(p.ReadFrom(ticking(10)))() })
		must(t, member.Close())

		s, err := memory.Open(t.Context())
		must(t, err)
		record, err := s.Get(t.Context(), "jobs/test")
		must(t, errors.Join(err, s.Delete(t.Context(), "jobs/test", record.Revision), s.Close()))
		_, err = ramjet.Start(t.Context(), ramjet.Config{Store: memory})
		wantMessage(t, err, "the store is damaged")
	})
}

func TestSubmissionThatSeemedToFailIsTakenUpByTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, out, writing := store.NewMemory(), &bin[int]{}, atomic.Bool{}
		member, def := startMember(t, ramjet.Config{Store: memory}), define(func(p *ramjet.Pipeline) { p.ReadFrom(ticking(3)).WriteTo(out) })
		memory.Inject(func(call store.Call) store.Fault {
			if call.Op == store.OpBlobs { // the last call before the record is written
				writing.Store(true)
			} else if writing.Load() {
				return map[store.Op]store.Fault{store.OpPut: store.FailAfter, store.OpGet: store.Fail}[call.Op]
			}
			return store.NoFault
		})
		_, err := member.Submit(t.Context(), def, struct{}{}, ramjet.JobConfig{})
		wantMessage(t, err, "writing the record")
		memory.Inject(nil)
		job, err := member.Submit(t.Context(), def, struct{}{}, ramjet.JobConfig{})
		must(t, err)
		awaitCompletion(t, job)
		wantEqual(t, out.get(), expect.UpTo(3))
	})
}

func TestTheStartOfASourceThatAChangedProgramAddsIsFixedBySubmit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var present atomic.Int64
		starts := make(chan int64, 10)
		fromPresent := source.Stream("from-present", func(core.Context) (*int64, error) { return new(present.Add(1)), nil }).
			FillBuffer(func(context.Context, *int64, *source.Buffer[int]) error { return nil }).
			Snapshot(func(at *int64) int64 { return *at }, func(at *int64, saved []int64) error { *at = saved[0]; return nil }).
			Destroy(func(at *int64) error { starts <- *at; return nil })
		def := ramjet.Define("job", func(p *ramjet.Pipeline, changed bool) error {
			p.ReadFrom(source.Channel(make(chan int))).WriteTo(&bin[int]{})
			if changed {
				p.ReadFrom(fromPresent).WriteTo(&bin[int]{})
			}
			return nil
		})
		cfg, crashing := ramjet.Config{Store: store.NewMemory(), Jobs: []ramjet.Definition{def}}, &rig.Rig{}
		member, err := ramjet.Start(rig.With(t.Context(), crashing), cfg)
		must(t, err)
		job, err := member.Submit(t.Context(), def, false, ramjet.JobConfig{})
		must(t, err)
		must(t, errors.Join(job.ExportSnapshot(t.Context(), "old"), job.Cancel(t.Context())))
		_, err = member.Submit(t.Context(), def, true, ramjet.JobConfig{FromSnapshot: "old"})
		must(t, err)
		crashing.Crash()
		member = startMember(t, cfg)
		time.Sleep(time.Second)
		must(t, member.Close())
		wantEqual(t, []int64{<-starts, <-starts}, []int64{1, 1})
	})
}
