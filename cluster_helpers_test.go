package ramjet_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

// shortLease has a dead member expelled in under a second. A busy machine may expel a live one too.
const shortLease = 600 * ms

// A testCluster is members in this process, on a memory store and loopback TCP. They have one, two and three cores in turn.
type testCluster struct {
	t       cleaner
	memory  *store.Memory
	lease   time.Duration
	def     *ramjet.JobDefinition[struct{}]
	members []*testMember // the live ones, oldest first
	started int
}

type testMember struct {
	*ramjet.Member
	rig   rig.Rig
	store freezer
}

func startCluster(t cleaner, members int, lease time.Duration, build func(*ramjet.Pipeline)) *testCluster {
	c := &testCluster{t: t, memory: store.NewMemory(), lease: lease, def: define(build)}
	for range members {
		c.join(nil)
	}
	return c
}

// join starts a member, after change has had its say.
func (c *testCluster) join(change func(*ramjet.Config, *rig.Rig)) *testMember {
	c.t.Helper()
	m := &testMember{rig: rig.Rig{Timing: cluster.Timing{Lease: c.lease}}, store: freezer{opener: c.memory.Shared()}}
	cfg := ramjet.Config{
		Name: fmt.Sprint("m", c.started), Store: &m.store, Jobs: []ramjet.Definition{c.def},
		Options: []ramjet.Option{ramjet.Parallelism(1 + c.started%3)}, Logger: slog.New(slog.DiscardHandler),
	}
	if c.started++; change != nil {
		change(&cfg, &m.rig)
	}
	ctx, cancel := patience()
	defer cancel()
	var err error
	m.Member, err = ramjet.Start(rig.With(ctx, &m.rig), cfg)
	must(c.t, err)
	c.t.Cleanup(m.rig.Crash)
	c.members = append(c.members, m)
	return m
}

func (c *testCluster) remove(i int) *testMember {
	m := c.members[i]
	c.members = slices.Delete(c.members, i, i+1)
	return m
}

func (c *testCluster) crash(i int) { c.remove(i).rig.Crash() }
func (c *testCluster) leave(i int) { must(c.t, c.remove(i).Close()) }

func (c *testCluster) last() *testMember { return c.members[len(c.members)-1] }

func (c *testCluster) submit(at int, cfg ramjet.JobConfig) *ramjet.Job {
	c.t.Helper()
	ctx, cancel := patience()
	defer cancel()
	job, err := c.members[at].Submit(ctx, c.def, struct{}{}, cfg)
	must(c.t, err)
	return job
}

// job returns the job as the newest member sees it.
func (c *testCluster) job() *ramjet.Job {
	c.t.Helper()
	ctx, cancel := patience()
	defer cancel()
	job, err := c.last().Job(ctx, "test")
	must(c.t, err)
	return job
}

// awaitRunningOn waits until the job runs on just those members.
func (c *testCluster) awaitRunningOn(members ...*testMember) (info ramjet.JobInfo) {
	c.t.Helper()
	job := c.job()
	eventually(c.t, func() bool {
		info = infoOf(c.t, job)
		return info.Cause == nil && len(info.Members) == len(members) &&
			!slices.ContainsFunc(members, func(m *testMember) bool { return !slices.Contains(info.Members, m.id()) })
	}, func() any { return info })
	return info
}

func (m *testMember) id() string {
	for _, member := range m.Members() {
		if member.Self {
			return member.ID
		}
	}
	return ""
}

func eventually(t failer, holds func() bool, state func() any) {
	t.Helper()
	ctx, cancel := patience()
	defer cancel()
	for !holds() {
		if time.Sleep(2 * ms); ctx.Err() != nil {
			t.Fatalf("gave up waiting, at %+v", state())
		}
	}
}

// A freezer is one member's store. While it is frozen, calls stand still, and then go on whatever has become of their contexts.
type freezer struct {
	store.Store
	opener store.Opener
	frozen sync.RWMutex
	// before, unless it is nil, sees each call first.
	before atomic.Pointer[func(store.Call)]
}

func (f *freezer) Open(ctx context.Context) (_ store.Store, err error) {
	f.Store, err = f.opener.Open(ctx)
	return f, err
}

func (f *freezer) pass(ctx context.Context, op store.Op, name string) context.Context {
	if before := f.before.Load(); before != nil {
		(*before)(store.Call{Op: op, Name: name})
	}
	f.frozen.RLock()
	defer f.frozen.RUnlock()
	return context.WithoutCancel(ctx)
}

func (f *freezer) Get(ctx context.Context, key string) (store.Record, error) {
	return f.Store.Get(f.pass(ctx, store.OpGet, key), key)
}

func (f *freezer) Put(ctx context.Context, key string, value []byte, expected store.Revision) (store.Revision, error) {
	return f.Store.Put(f.pass(ctx, store.OpPut, key), key, value, expected)
}

func (f *freezer) PutBlob(ctx context.Context, name string, data io.Reader) error {
	return f.Store.PutBlob(f.pass(ctx, store.OpPutBlob, name), name, data)
}

func (f *freezer) GetBlob(ctx context.Context, name string) ([]byte, error) {
	return f.Store.GetBlob(f.pass(ctx, store.OpGetBlob, name), name)
}

func (f *freezer) DeleteBlob(ctx context.Context, name string) error {
	return f.Store.DeleteBlob(f.pass(ctx, store.OpDeleteBlob, name), name)
}

func (f *freezer) Blobs(ctx context.Context, prefix string) ([]string, error) {
	return f.Store.Blobs(f.pass(ctx, store.OpBlobs, prefix), prefix)
}

// A tally is a job that counts numbers by key, as fast as the test lets them come.
type tally struct {
	limit atomic.Int64
	ends  atomic.Bool
	out   bin[tallied]
}

type tallied = grid.Entry[int, int64]

const tallyKeys = 500

func (y *tally) numbers(p *ramjet.Pipeline) ramjet.Stage[int] {
	return p.ReadFrom(source.Stream("numbers", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[int]) error {
			ends := y.ends.Load()
			for ; *next < int(y.limit.Load()); *next++ {
				buf.Add(*next)
			}
			if ends {
				buf.Close()
			}
			return nil
		}).
		Snapshot(func(next *int) int { return *next }, func(next *int, saved []int) error { *next = saved[0]; return nil }))
}

func (y *tally) counts(p *ramjet.Pipeline) ramjet.Stage[tallied] {
	return y.numbers(p).GroupBy(func(n int) int { return n % tallyKeys }).RollingAggregate(aggregate.Count[int]()).Named("counts")
}

func (y *tally) build(p *ramjet.Pipeline) { y.counts(p).WriteTo(y.out.transactional()) }

// advance lets more numbers come, and waits for their results.
func (y *tally) advance(t failer) {
	t.Helper()
	limit := int(y.limit.Add(2 * tallyKeys))
	eventually(t, func() bool { return len(y.out.get()) >= limit }, func() any { return len(y.out.get()) })
}

// finish ends the input, and checks that each result has come once.
func (y *tally) finish(t failer, job *ramjet.Job) {
	t.Helper()
	y.limit.Add(tallyKeys)
	y.ends.Store(true)
	awaitCompletion(t, job)
	var want []tallied
	for n := range int(y.limit.Load()) {
		want = append(want, tallied{Key: n % tallyKeys, Value: int64(n/tallyKeys + 1)})
	}
	wantSame(t, y.out.get(), want)
}
