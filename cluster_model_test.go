package ramjet_test

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/store"
)

// buildAsJob makes p the experiment's pipeline, placed as the member has been told.
func (e *experiment) buildAsJob(p *ramjet.Pipeline) {
	placed := *(*plan.Pipeline)(p).Settings()
	*p = *(*ramjet.Pipeline)((*plan.Pipeline)(e.p).Clone())
	settings := (*plan.Pipeline)(p).Settings()
	settings.Submitted, settings.Roster, settings.Parallelism = placed.Submitted, placed.Roster, placed.Parallelism
}

func TestRandomPipelinesOnACluster(t *testing.T) {
	var current atomic.Pointer[experiment]
	var clusters []*testCluster
	for members := 2; members <= 4; members++ {
		clusters = append(clusters, startCluster(t, members, steadyLease, func(p *ramjet.Pipeline) { current.Load().buildAsJob(p) }))
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, c := range clusters {
			e := newExperiment(t, nil)
			check := e.build()
			current.Store(e)
			job, err := c.last().Submit(context.Background(), c.def, struct{}{}, ramjet.JobConfig{Retries: -1})
			must(t, err)
			defer func() { _ = job.Cancel(context.Background()) }() // or a failed job would answer for the next
			info := awaitCompletion(t, job)
			wantEqual(t, []int{int(info.Epoch), len(info.Members)}, []int{1, len(c.members)})
			check()
		}
	})
}

// TestRandomPipelinesRecoverOnACluster has the jobs take snapshots without a pause, while
// their sources fail, their store misbehaves, and members crash, leave and join.
func TestRandomPipelinesRecoverOnACluster(t *testing.T) {
	var jobs, restarts, snapshots, changes int64
	rapid.Check(t, func(t *rapid.T) {
		m := &mischief{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "faults"), 0)), budget: 8}
		filling := make(chan struct{})
		e := newExperiment(t, func() error {
			pause, fails := m.roll(30, 8)
			if fails {
				return errBroken
			}
			if pause == 0 {
				select {
				case filling <- struct{}{}:
				default:
				}
			}
			time.Sleep(time.Duration(pause) * 50 * time.Microsecond)
			return nil
		})
		check := e.build()
		c := startCluster(t, rapid.IntRange(2, 4).Draw(t, "members"), 120*ms, e.buildAsJob)
		c.submit(0, ramjet.JobConfig{SnapshotInterval: 1, RetryDelay: 1, Retries: 100})
		c.memory.Inject(func(call store.Call) store.Fault {
			if i, strike := m.roll(60, len(storeFaults)); strike && strings.HasPrefix(call.Name, "jobs/") {
				return storeFaults[i]
			}
			return store.NoFault
		})
		for range 3 {
			if !runsUntil(filling, c.job()) {
				break
			}
			changes++
			switch n, _ := m.roll(1<<30, 3*len(c.members)); {
			case len(c.members) == 1 || n%3 == 0 && len(c.members) < 4:
				c.join(nil)
			case n%3 == 1:
				c.leave(n / 3)
			default:
				c.crash(n / 3)
			}
		}
		info := awaitCompletion(t, c.job())
		jobs, restarts, snapshots = jobs+1, restarts+int64(info.Epoch)-1, snapshots+info.Snapshots
		check()
	})
	if t.Logf("%d changes of members, %d restarts and %d snapshots", changes, restarts, snapshots); changes < jobs/4 || snapshots < restarts/2 {
		t.Fatal("that is too few to show anything")
	}
}

// runsUntil reports whether the event comes before the job ends.
func runsUntil(event <-chan struct{}, job *ramjet.Job) bool {
	ctx, cancel := patience()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = job.Wait(ctx) // the caller waits again
	}()
	defer func() {
		cancel()
		<-ended
	}()
	select {
	case <-event:
		return true
	case <-ended:
		return false
	}
}
