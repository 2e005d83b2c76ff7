//go:build interop

package remote

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// testMemberKilled keeps every source and sink at work while a member is killed, and while its successor takes over partitions.
func testMemberKilled(t *testing.T, c cluster) {
	m, stored := start(t, c, 1), customers(0, 20_000)
	ctx, stop := context.WithCancel(t.Context())
	var work sync.WaitGroup
	defer work.Wait()
	defer stop()
	var rounds []*atomic.Int64
	repeat := func(name string, round func(n int64) (right bool, err error)) {
		n := new(atomic.Int64)
		rounds = append(rounds, n)
		work.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
				if right, err := round(n.Load()); err != nil || !right {
					t.Errorf("%s, round %d: right is %v, and the error %v", name, n.Load(), right, err)
				}
				n.Add(1)
			}
		})
	}
	awaitRounds := func() {
		for _, n := range rounds {
			from := n.Load()
			eventually(t, func() bool { return n.Load() > from }, func() any { return "a round that does not end" })
		}
	}
	scans := func(name string, from source.Remote[entry], wanted []Customer) {
		repeat(name, func(int64) (bool, error) {
			ids, err := m.NewPipeline().ReadFrom(from.Select(func(e entry) (int64, bool) { return e.Value.ID, true })).Collect(t.Context())
			slices.Sort(ids)
			return slices.Equal(ids, mapped(wanted, idOf)), err
		})
	}

	const perRound = 100
	var checks []func()
	// Hazelcast shows a journal's readers an event before it has a second copy, and if the
	// first then dies they rightly fail. So at the kill itself, only plain collections are written.
	var killing sync.RWMutex
	for _, s := range []space{aMap, aCache} {
		in, out := named(t, s, plain), named(t, s, journalled)
		c.Put(t, in, compact, stored...)
		scans("scan of a "+string(s), in.scan(), stored)
		if s == aMap {
			scans("query", in.scan().Where(german), filtered(stored, isGerman))
		}
		events, _ := follow(t, m, "follow-"+string(s), out.events(source.FromCurrent))
		repeat("sink of a plain "+string(s), func(int64) (bool, error) {
			return true, write(t, m, named(t, s, plain+"out-").sink(), mapped(stored[:perRound], entryOf)...)
		})
		repeat("sink of a "+string(s), func(n int64) (bool, error) {
			killing.RLock()
			defer killing.RUnlock()
			return true, write(t, m, out.sink(), mapped(customers(n*perRound, (n+1)*perRound), entryOf)...)
		})
		written := rounds[len(rounds)-1]
		checks = append(checks, func() {
			all := customers(0, written.Load()*perRound)
			wantAnyOrder(t, c.Read(t, out), all)
			checkFollowed(t, m, out, events, all)
		})
	}
	// Lists with different names, so that some are on the member that is killed.
	for _, name := range []string{"a", "b", "c", "d"} {
		in, out := named(t, aList, name), named(t, aList, name+"-out")
		c.Put(t, in, compact, stored[:perRound]...)
		repeat("list "+name, func(int64) (bool, error) {
			items, err := m.NewPipeline().ReadFrom(source.RemoteList[Customer](in.name).DataConnection("crm")).Collect(t.Context())
			return slices.Equal(items, stored[:perRound]), err
		})
		job := submit(t, m, ramjet.Define("append-"+name, func(p *ramjet.Pipeline, _ string) error {
			p.ReadFrom(source.RemoteMapJournal[int64, Customer](named(t, aMap, journalled).name, source.FromOldest).DataConnection("crm")).
				Map(func(e entry) Customer { return e.Value }).WriteTo(sink.RemoteList[Customer](out.name).DataConnection("crm"))
			return nil
		}), "")
		checks = append(checks, func() {
			wanted := sorted(c.Read(t, named(t, aMap, journalled)))
			distinct := func() []string { return slices.Compact(sorted(c.Read(t, out))) }
			eventually(t, func() bool { return slices.Equal(distinct(), wanted) }, func() any { return ok(job.Info(t.Context())) })
		})
	}

	awaitRounds()
	func() {
		killing.Lock()
		defer killing.Unlock()
		c.Kill(t)
	}()
	awaitRounds()
	c.Revive(t)
	awaitRounds()
	stop()
	work.Wait()
	for _, check := range checks {
		check()
	}
}

// checkFollowed compares what a job has followed with the journal as it is now. That may hold a write twice: the
// sink may have repeated it, and Hazelcast 5.7 records each twice in a cache's partitions that have changed owner.
func checkFollowed(t *testing.T, m *ramjet.Member, in collection, followed *recorder[event], written []Customer) {
	again, _ := follow(t, m, "again-"+string(in.space), in.events(source.FromOldest))
	values := func() []string {
		return slices.Compact(sorted(mapped(followed.All(), func(e event) Customer { return e.New })))
	}
	eventually(t, func() bool {
		return slices.Equal(values(), sorted(written)) && slices.Equal(sorted(followed.All()), sorted(again.All()))
	}, func() any { return []int{len(written), len(values()), len(followed.All()), len(again.All())} })
}
