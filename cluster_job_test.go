package ramjet_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/store"
)

// noRetries shows that what a test does to the cluster is not counted against the job.
var noRetries = ramjet.JobConfig{SnapshotInterval: 10 * ms, Retries: -1}

func TestJobOutlivesItsSubmitterAndCoordinators(t *testing.T) {
	var y tally
	c := startCluster(t, 4, shortLease, y.build)
	c.submit(1, noRetries)
	job := c.job()
	for _, change := range []func(){func() { c.crash(1) }, func() { c.crash(0) }, func() { c.join(nil) }, func() { c.leave(0) }} {
		y.advance(t)
		change()
		c.awaitRunningOn(c.members...)
	}
	y.finish(t, job)
}

func TestJobSurvivesTheCrashOfAllMembers(t *testing.T) {
	var y tally
	c := startCluster(t, 3, shortLease, y.build)
	c.submit(0, noRetries)
	y.advance(t)
	for range 3 {
		c.crash(0)
	}
	c.join(nil)
	c.join(nil)
	y.finish(t, c.submit(1, noRetries))
}

func TestGracefulMovesRepeatNothingEvenInAPlainSink(t *testing.T) {
	var y tally
	c := startCluster(t, 3, 3*time.Second, func(p *ramjet.Pipeline) { y.counts(p).WriteTo(&y.out) })
	first := c.submit(1, ramjet.JobConfig{SnapshotInterval: time.Hour, Retries: -1})
	for _, change := range []func(){func() { c.leave(1) }, func() { c.join(nil) }, func() { c.leave(0) }} {
		y.advance(t)
		change()
		c.awaitRunningOn(c.members...)
	}
	wantIs(t, first.Wait(t.Context()), ramjet.ErrClosed)
	y.finish(t, c.job())
}

func TestCommandsWorkFromAnyMemberAndAcrossCoordinators(t *testing.T) {
	var y tally
	var ended atomic.Int64
	c := startCluster(t, 4, steadyLease, func(p *ramjet.Pipeline) {
		to := y.out.transactional().SinkVertex()
		to.AfterJob = func(core.Context) error { ended.Add(1); return nil }
		y.counts(p).WriteTo(to)
	})
	ctx, job := t.Context(), c.submit(3, noRetries)
	y.advance(t)
	must(t, errors.Join(job.Restart(ctx), job.Snapshot(ctx), job.ExportSnapshot(ctx, "early"), job.Suspend(ctx)))
	wantMessage(t, job.ExportSnapshot(ctx, "early"), "already a snapshot")
	c.leave(0)
	wantStatus(t, job, ramjet.StatusSuspended)
	must(t, job.Resume(ctx))
	y.advance(t)
	must(t, errors.Join(job.Suspend(ctx), job.ExportSnapshot(ctx, "late"), c.job().Cancel(ctx)))
	c.leave(0)

	heir := c.submit(0, ramjet.JobConfig{FromSnapshot: "late"})
	wantIs(t, job.Wait(ctx), ramjet.ErrCancelled)
	must(t, errors.Join(job.Cancel(ctx), c.last().DeleteSnapshot(ctx, "late")))
	names, err := c.members[0].Snapshots(ctx)
	must(t, err)
	wantEqual(t, names, []string{"early"})
	_, err = c.last().Submit(ctx, c.def, struct{}{}, ramjet.JobConfig{Name: "other", FromSnapshot: "late"})
	wantIs(t, err, ramjet.ErrNotFound)

	y.finish(t, heir)
	wantEqual(t, []int{int(ended.Load()), len(y.out.prepared)}, []int{2, 0})
	must(t, c.last().DeleteSnapshot(ctx, "early"))
	blobs, err := c.last().store.Blobs(ctx, "")
	must(t, err)
	wantEqual(t, blobs, nil)
}

func TestMembersWithoutTheBuildOrTheDefinitionAreLeftOut(t *testing.T) {
	var y tally
	c := startCluster(t, 0, steadyLease, y.build)
	var log logLines
	coordinator := c.join(func(cfg *ramjet.Config, _ *rig.Rig) {
		cfg.Jobs, cfg.Logger = nil, slog.New(slog.NewTextHandler(&log, nil))
	})
	stranger := c.join(func(_ *ramjet.Config, r *rig.Rig) { r.Build = "other" })
	a, b := c.join(nil), c.join(nil)
	job := c.submit(3, noRetries)
	info := c.awaitRunningOn(a, b)
	wantMessage(t, errors.New(info.LeftOut[coordinator.id()]), `member "m0"`, `no definition "test"`)
	wantMessage(t, errors.New(info.LeftOut[stranger.id()]), `member "m1"`, "another executable")
	wantMessage(t, errors.New(strings.Join(log.get(), "")), "left out", "no definition", "another executable")
	y.finish(t, job)
}

type logLines struct{ bin[string] }

func (l *logLines) Write(line []byte) (int, error) {
	l.add(string(line))
	return len(line), nil
}

func TestJobWaitsForAMemberThatHasItsDefinition(t *testing.T) {
	var y tally
	c := startCluster(t, 1, shortLease, y.build)
	c.submit(0, noRetries)
	y.advance(t)
	c.join(func(cfg *ramjet.Config, _ *rig.Rig) { cfg.Jobs = nil })
	c.leave(0)
	job := c.job()
	eventually(t, func() bool {
		cause := infoOf(t, job).Cause
		return cause != nil && strings.Contains(cause.Error(), "not in Config.Jobs")
	}, func() any { return infoOf(t, job) })
	c.join(nil)
	y.finish(t, job)
}

func TestRollingUpgrade(t *testing.T) {
	var y tally
	upgrade := func(build func(*ramjet.Pipeline), name string) func(*ramjet.Config, *rig.Rig) {
		return func(cfg *ramjet.Config, r *rig.Rig) { cfg.Jobs, r.Build = []ramjet.Definition{define(build)}, name }
	}
	compatible := upgrade(func(p *ramjet.Pipeline) {
		y.counts(p).Filter(func(tallied) bool { return true }).WriteTo(y.out.transactional())
	}, "second")
	c := startCluster(t, 3, 3*time.Second, y.build)
	c.submit(0, noRetries)
	for old := 2; old >= 0; old-- {
		y.advance(t)
		c.leave(0)
		if c.join(compatible); old > 0 {
			c.awaitRunningOn(c.members[:old]...)
		}
	}
	c.awaitRunningOn(c.members...)
	y.advance(t)

	c.join(upgrade(func(p *ramjet.Pipeline) { ends(y.numbers(p))() }, "third"))
	for range 3 {
		c.leave(0)
	}
	job := c.job()
	wantMessage(t, job.Wait(t.Context()), "suspended", `has state for stage "counts"`)
	c.join(compatible) // going back needs no more than one such member
	must(t, job.Resume(t.Context()))
	y.finish(t, job)
}

func TestMemberReadsOnlyItsOwnKeys(t *testing.T) {
	var y tally
	var read bin[string]
	c := startCluster(t, 3, steadyLease, y.build)
	job := c.submit(0, noRetries)
	y.advance(t)
	must(t, job.Suspend(t.Context()))
	c.last().store.before.Store(new(func(call store.Call) {
		if _, suffix, _ := strings.Cut(call.Name, "."); call.Op == store.OpGetBlob {
			read.add(suffix)
		}
	}))
	must(t, job.Resume(t.Context()))
	y.finish(t, job)
	wantSame(t, read.get(), []string{"", "1", "2", "2.keyed"})
}

func TestStoreOutageUsesNoRetries(t *testing.T) {
	var y tally
	c := startCluster(t, 3, shortLease, y.build)
	job := c.submit(2, noRetries)
	y.advance(t)
	c.memory.Inject(func(store.Call) store.Fault { return store.Fail })
	eventually(t, func() bool { return infoOf(t, job).Cause != nil }, func() any { return infoOf(t, job) })
	c.memory.Inject(nil)
	y.finish(t, job)
}

func TestBrokenConnectionsUseNoRetries(t *testing.T) {
	var y tally
	var dialled bin[net.Conn]
	c := startCluster(t, 0, steadyLease, y.build)
	for range 3 {
		c.join(func(_ *ramjet.Config, r *rig.Rig) {
			r.Dial = func(ctx context.Context, address string) (net.Conn, error) {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
				if err == nil {
					dialled.add(conn)
				}
				return conn, err
			}
		})
	}
	job := c.submit(2, noRetries)
	for range 5 {
		y.advance(t)
		for _, conn := range dialled.get() {
			_ = conn.Close() // most are closed already
		}
	}
	y.finish(t, job)
}

// TestZombieChangesNothing freezes a member's store in the middle of a snapshot, and thaws
// it when the others have gone on. Its calls then take effect, as after SIGSTOP and SIGCONT.
func TestZombieChangesNothing(t *testing.T) {
	for name, at := range map[string]struct {
		member int
		op     store.Op
	}{
		"the coordinator commits": {0, store.OpPut}, "the coordinator sweeps": {0, store.OpBlobs},
		"the coordinator deletes": {0, store.OpDeleteBlob}, "a worker writes": {2, store.OpPutBlob},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var y tally
			c := startCluster(t, 3, shortLease, y.build)
			c.submit(1, noRetries)
			y.advance(t)
			zombie, frozen := c.remove(at.member), make(chan struct{})
			freeze := sync.OnceFunc(func() {
				zombie.store.frozen.Lock()
				close(frozen)
			})
			zombie.store.before.Store(new(func(call store.Call) {
				if call.Op == at.op && strings.HasPrefix(call.Name, "jobs/") {
					freeze()
				}
			}))
			<-frozen
			thaw := sync.OnceFunc(zombie.store.frozen.Unlock)
			defer thaw()
			c.awaitRunningOn(c.members...)
			y.advance(t)
			job := c.job()
			must(t, job.Suspend(t.Context())) // so that the snapshot which the zombie finds is needed
			former := zombie.id()
			thaw()
			eventually(t, func() bool { return !slices.Contains([]string{"", former}, zombie.id()) }, func() any { return zombie.Members() })
			must(t, job.Resume(t.Context()))
			c.awaitRunningOn(append(c.members, zombie)...)
			y.finish(t, job)
		})
	}
}

func TestMemberThatIsCutOffStopsByItself(t *testing.T) {
	var running atomic.Int64
	c := startCluster(t, 1, 100*ms, func(p *ramjet.Pipeline) {
		dag := &core.DAG{}
		dag.AddVertex("v", func(member core.Context) (func(core.Context) (core.Processor, error), error) {
			running.Add(1)
			member.Defer(func() error { running.Add(-1); return nil })
			return func(core.Context) (core.Processor, error) { return probe{}, nil }, nil
		})
		ends(new(tally).numbers(p.Include(dag)))()
	})
	c.submit(0, ramjet.JobConfig{Guarantee: core.NoGuarantee})
	wantEqual(t, []int64{running.Load()}, []int64{1})
	c.last().store.frozen.Lock()
	defer c.last().store.frozen.Unlock()
	eventually(t, func() bool { return running.Load() == 0 }, func() any { return "a processor that runs on" })
}
