package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

// A link is a handle on the store whose reads and puts hang while it is cut.
type link struct {
	store.Store
	cut atomic.Bool
}

func (l *link) Get(ctx context.Context, key string) (store.Record, error) {
	l.hang(ctx)
	return l.Store.Get(ctx, key)
}

func (l *link) Put(ctx context.Context, key string, value []byte, expected store.Revision) (store.Revision, error) {
	l.hang(ctx)
	return l.Store.Put(ctx, key, value, expected)
}

func (l *link) hang(ctx context.Context) {
	if l.cut.Load() {
		<-ctx.Done()
	}
}

func connect(t testing.TB, memory *store.Memory) *link {
	t.Helper()
	s, err := memory.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return &link{Store: s}
}

func join(t testing.TB, s store.Store) *Node {
	t.Helper()
	n, err := Join(t.Context(), Config{Store: s, Name: "name", Address: "address", Build: "build"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Close)
	if view, _ := n.View(); !view.has(n.Self().ID) {
		t.Fatal("Join returned before the member was in a view")
	}
	return n
}

func tenures(n *Node) (all [Shards]uint64) {
	for shard := range all {
		all[shard] = n.Tenure(shard)
	}
	return all
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// wantAtRest waits, and checks that exactly these nodes share the shards evenly.
func wantAtRest(t *testing.T, wait time.Duration, nodes ...*Node) {
	t.Helper()
	synctest.Sleep(wait)
	for _, n := range nodes {
		view, _ := n.View()
		if len(view.Members) != len(nodes) || view.Coordinator != view.Members[0].ID {
			t.Fatalf("%d nodes have the view %+v", len(nodes), view)
		}
		share := 0
		for shard, tenure := range tenures(n) {
			owner, ok := view.Owner(shard)
			if !ok || (owner == n.Self()) != (tenure != 0) || n.Holds(shard) != tenure {
				t.Fatalf("%s has tenure %d of shard %d, whose owner is %+v", n.Self().ID, tenure, shard, owner)
			}
			share += int(min(tenure, 1))
		}
		if share != Shards/len(nodes) && share != (Shards+len(nodes)-1)/len(nodes) {
			t.Fatalf("one of %d members serves %d shards", len(nodes), share)
		}
	}
}

func wantLeases(t *testing.T, s store.Store, want int) {
	t.Helper()
	if keys, err := s.Keys(t.Context(), leasePrefix); err != nil || len(keys) != want {
		t.Fatalf("the lease records are %v, %v; want %d", keys, err, want)
	}
}

func TestMembersJoinLeaveAndCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := connect(t, store.NewMemory())
		a := join(t, s)
		wantAtRest(t, 0, a)
		b, c := join(t, s), join(t, s)
		wantAtRest(t, 300*time.Millisecond, a, b, c)

		if err := a.Leave(t.Context()); err != nil || !a.Self().Leaving || tenures(a) != [Shards]uint64{} {
			t.Fatalf("Leave: %v, as %+v, with the tenures %v", err, a.Self(), tenures(a))
		}
		b.Refresh()
		c.Refresh()
		wantAtRest(t, 0, b, c)
		wantLeases(t, s, 2)

		b.Close()
		if tenures(b) != [Shards]uint64{} || !errors.Is(b.Leave(t.Context()), errClosed) {
			t.Fatal("a closed node still takes part")
		}
		wantAtRest(t, 4200*time.Millisecond, c)
		if view, _ := c.View(); view.Epoch != 3 {
			t.Fatalf("the third coordinator has epoch %d", view.Epoch)
		}

		c.Close()
		d := join(t, s)
		wantAtRest(t, 4200*time.Millisecond, d)
		if err := d.Leave(t.Context()); err != nil {
			t.Fatal(err)
		}
		wantLeases(t, s, 0)
		wantAtRest(t, 0, join(t, s))
	})
}

func TestATenureOutlivesALapse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := connect(t, store.NewMemory())
		a, b := join(t, s), join(t, s)
		wantAtRest(t, time.Second, a, b)
		before := tenures(a)
		_, changed := a.View()
		if synctest.Sleep(time.Minute); closed(changed) {
			t.Fatal("renewals woke a waiter")
		}

		s.cut.Store(true)
		synctest.Sleep(defaultLease + maxTick)
		if !closed(changed) || tenures(a) != [Shards]uint64{} || a.Holds(0) != before[0] {
			t.Fatalf("after a lapse: woken %v, tenures %v, holds %d", closed(changed), tenures(a), a.Holds(0))
		}
		_, changed = a.View()
		synctest.Sleep(6 * time.Second)
		s.cut.Store(false)
		wantAtRest(t, 10*time.Second, a, b)
		if !closed(changed) || tenures(a) != before {
			t.Fatalf("after a renewal: woken %v, tenures %v; want %v", closed(changed), tenures(a), before)
		}
	})
}

func TestAnExpelledMemberRejoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := store.NewMemory()
		s := connect(t, memory)
		a, b := join(t, s), join(t, connect(t, memory))
		wantAtRest(t, time.Second, a, b)
		was := a.Self()
		s.cut.Store(true)
		wantAtRest(t, 4200*time.Millisecond, b)
		s.cut.Store(false)
		wantAtRest(t, 1500*time.Millisecond, b, a)
		if self := a.Self(); self.ID == was.ID || self.Name != was.Name {
			t.Fatalf("%+v rejoined as %+v", was, self)
		}
	})
}

func TestNodesUnderStoreFaults(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			memory := store.NewMemory()
			var mu sync.Mutex
			random, faulty := rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1))
			memory.Inject(func(store.Call) store.Fault {
				mu.Lock()
				defer mu.Unlock()
				return []store.Fault{store.Fail, store.FailAfter, store.Delay, store.Stale, store.NoFault}[min(faulty.IntN(10), 4)]
			})
			links, nodes := make([]*link, 4), make([]*Node, 4)
			for i := range nodes {
				links[i] = connect(t, memory)
				nodes[i] = join(t, links[i])
			}
			var last [Shards]uint64
			for range 2000 {
				synctest.Sleep(20 * time.Millisecond)
				var served [Shards]bool
				for _, n := range nodes {
					for shard, tenure := range tenures(n) {
						if tenure == 0 {
							continue
						}
						if served[shard] || tenure < last[shard] {
							t.Fatalf("seed %d: shard %d is served under tenures %d and %d", seed, shard, last[shard], tenure)
						}
						served[shard], last[shard] = true, tenure
					}
				}
				switch i := random.IntN(len(nodes)); random.IntN(400) {
				case 0, 1:
					links[i].cut.Store(!links[i].cut.Load())
				case 2:
					links[i].cut.Store(false)
					if err := nodes[i].Leave(t.Context()); err != nil {
						t.Fatal(err)
					}
					fallthrough
				case 3:
					nodes[i].Close()
					links[i].cut.Store(false)
					nodes[i] = join(t, links[i])
				}
			}
			memory.Inject(nil)
			for _, l := range links {
				l.cut.Store(false)
			}
			wantAtRest(t, 6*time.Second, nodes...)
			wantAtRest(t, 20*time.Second, nodes...)
			wantLeases(t, links[0], len(nodes))
		})
	}
}

func TestJoinAndLeaveEndWithTheirContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := store.NewMemory()
		s := connect(t, memory)
		n := join(t, s)
		memory.Inject(func(store.Call) store.Fault { return store.Fail })
		for name, try := range map[string]func(context.Context) error{
			"Leave": n.Leave,
			"Join":  func(ctx context.Context) error { _, err := Join(ctx, Config{Store: s}); return err },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := try(ctx); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "injected fault") {
				t.Errorf("%s: %v", name, err)
			}
			cancel()
		}
		if n.Holds(0) != 0 {
			t.Error("a node that failed to leave still holds a shard")
		}
	})
}

func TestJoinRefusesWhatCannotWork(t *testing.T) {
	withView := func(value string) Config {
		s := connect(t, store.NewMemory())
		if _, err := s.Put(t.Context(), viewKey, []byte(value), 0); err != nil {
			t.Fatal(err)
		}
		return Config{Store: s}
	}
	open, shut := connect(t, store.NewMemory()), connect(t, store.NewMemory())
	if err := shut.Close(); err != nil {
		t.Fatal(err)
	}
	for want, config := range map[string]Config{
		"no store":          {},
		"store is closed":   {Store: shut},
		"below the minimum": {Store: open, Timing: Timing{Lease: -time.Second}},
		"name must be":      {Store: open, Name: "\xff"},
		"build must be":     {Store: open, Build: strings.Repeat("x", maxLabelSize+1)},
		"unreadable record": withView(`{`),
		"has format 2":      withView(`{"format":2,"record":[]}`),
		"has no version":    withView(`{"format":1,"record":null}`),
		"has no ID":         withView(`{"format":1,"record":{"version":1,"members":[{}]}}`),
		"is not a member":   withView(`{"format":1,"record":{"version":1,"owners":["x"]}}`),
	} {
		if _, err := Join(t.Context(), config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("Join: %v; want %q", err, want)
		}
	}
}

func TestUnknownShardsHaveNoOwner(t *testing.T) {
	n := join(t, connect(t, store.NewMemory()))
	view, _ := n.View()
	if slices.ContainsFunc([]int{-1, Shards}, func(shard int) bool {
		_, owned := view.Owner(shard)
		return owned || n.Tenure(shard) != 0 || n.Holds(shard) != 0
	}) {
		t.Error("a shard out of range has an owner")
	}
}

func BenchmarkTenure(b *testing.B) {
	n := join(b, connect(b, store.NewMemory()))
	for b.Loop() {
		n.Tenure(0)
	}
}
