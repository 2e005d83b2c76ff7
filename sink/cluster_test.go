package sink_test

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

// total is how many numbers a cluster's job reads.
const total = 1000

// A cluster runs one job on a member that can be replaced. The job reads
// the numbers below total, but only as far as the test has released them.
type cluster struct {
	t      *testing.T
	store  *store.Memory
	def    *ramjet.JobDefinition[struct{}]
	member *ramjet.Member
	job    *ramjet.Job
	name   string

	parallelism    int // of the current member
	released, read atomic.Int64
}

// newCluster starts a member. finish adds the stages that take the numbers.
func newCluster(t *testing.T, parallelism int, finish func(*cluster, ramjet.Stage[int])) *cluster {
	c := &cluster{t: t, store: store.NewMemory()}
	numbers := source.Batch("numbers", func(core.Context) (*int64, error) { return new(int64), nil }).
		FillBuffer(c.fill).
		Snapshot(func(next *int64) int64 { return *next }, func(next *int64, saved []int64) error {
			*next = saved[0]
			return nil
		})
	c.def = ramjet.Define("count", func(p *ramjet.Pipeline, _ struct{}) error {
		finish(c, p.ReadFrom(numbers))
		return nil
	})
	c.startMember(parallelism)
	t.Cleanup(c.stopMember)
	return c
}

func (c *cluster) fill(_ context.Context, next *int64, buf *source.Buffer[int]) error {
	for ; *next < c.released.Load() && buf.Len() < 10; *next++ {
		buf.Add(int(*next))
	}
	if c.read.Store(*next); *next == total {
		buf.Close()
	}
	return nil
}

// startMember starts a member, which takes up the job if there is one.
func (c *cluster) startMember(parallelism int) {
	c.t.Helper()
	var err error
	c.parallelism = parallelism
	c.member, err = ramjet.Start(c.t.Context(), ramjet.Config{
		Store: c.store, Jobs: []ramjet.Definition{c.def},
		Options: []ramjet.Option{ramjet.Parallelism(parallelism)}, Logger: slog.New(slog.DiscardHandler),
	})
	if expect.NoError(c.t, err); c.job != nil {
		c.job, err = c.member.Job(c.t.Context(), c.name)
		expect.NoError(c.t, err)
	}
}

func (c *cluster) stopMember() { expect.NoError(c.t, c.member.Close()) }

// submit starts the job. Unless the config says otherwise, it takes a snapshot only when it is told to.
func (c *cluster) submit(config ramjet.JobConfig) {
	c.t.Helper()
	config.Name, config.RetryDelay = cmp.Or(config.Name, "count"), cmp.Or(config.RetryDelay, time.Millisecond)
	config.SnapshotInterval = cmp.Or(config.SnapshotInterval, time.Hour)
	job, err := c.member.Submit(c.t.Context(), c.def, struct{}{}, config)
	expect.NoError(c.t, err)
	c.job, c.name = job, config.Name
}

// release lets the job read the numbers below n, and waits until it has.
func (c *cluster) release(n int) {
	c.released.Store(int64(n))
	await(c.t, func() bool { return c.read.Load() == int64(n) })
}

func (c *cluster) snapshot() {
	c.t.Helper()
	expect.NoError(c.t, c.job.Snapshot(c.t.Context()))
}

// finish releases all numbers, and waits until the job has succeeded.
func (c *cluster) finish() {
	c.t.Helper()
	c.released.Store(total)
	expect.NoError(c.t, c.job.Wait(c.t.Context()))
}

func await(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the awaited state was never reached")
		}
	}
}

// failSnapshot has the sinks prepare for a snapshot that is not stored.
func (c *cluster) failSnapshot() {
	c.t.Helper()
	c.inject(store.OpPutBlob, store.Fail)
	defer c.store.Inject(nil)
	expect.Error(c.t, c.job.Snapshot(c.t.Context()), "injected")
}

// crashBeforeCommit stores a snapshot of which the sinks are never told, and stops the member. The job must not retry.
func (c *cluster) crashBeforeCommit(causeSnapshot func()) {
	c.t.Helper()
	var crashed atomic.Bool
	c.store.Inject(func(call store.Call) store.Fault {
		if call.Op == store.OpPut && !crashed.Swap(true) {
			return store.FailAfter
		}
		if crashed.Load() {
			return store.Fail
		}
		return store.NoFault
	})
	causeSnapshot()
	expect.Error(c.t, c.awaitFailure(), "injected")
	c.stopMember()
	c.store.Inject(nil)
}

// crashInSnapshot is crashBeforeCommit for a snapshot that is taken now.
func (c *cluster) crashInSnapshot() {
	c.t.Helper()
	c.crashBeforeCommit(func() { expect.Error(c.t, c.job.Snapshot(c.t.Context()), "injected") })
}

// crash stops the member without a last snapshot.
func (c *cluster) crash() {
	c.inject(store.OpPutBlob, store.Fail)
	c.stopMember()
	c.store.Inject(nil)
}

func (c *cluster) inject(op store.Op, fault store.Fault) {
	c.store.Inject(func(call store.Call) store.Fault {
		if call.Op == op {
			return fault
		}
		return store.NoFault
	})
}

// awaitFailure returns the error of the job's last execution, once there is one.
func (c *cluster) awaitFailure() error {
	c.t.Helper()
	var info ramjet.JobInfo
	await(c.t, func() bool {
		var err error
		info, err = c.job.Info(c.t.Context())
		expect.NoError(c.t, err)
		return info.Cause != nil
	})
	return info.Cause
}

// noRetry leaves a failed job as it is until its member is replaced.
var noRetry = ramjet.JobConfig{RetryDelay: time.Hour}
