package hzserver

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"uuid"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/store"
)

// join starts a member, and returns when it owns some shards.
func join(t *testing.T, shared store.Opener) *member {
	m := startMember(t, shared, nil)
	eventually(t, "the member has its shards", func() bool {
		view, self := m.roster.view()
		others := slices.DeleteFunc(slices.Clone(view.Owners[:]), func(id string) bool { return id == self })
		return shard.Shards-len(others) >= shard.Shards/len(view.Members)
	})
	return m
}

func TestViewsFollowTheCluster(t *testing.T) {
	t.Parallel()
	shared := store.NewMemory().Shared()
	first := join(t, shared)
	var mu sync.Mutex
	var members hzproto.MembersView
	var partitions hzproto.PartitionsView
	ok(connect(t, first).begin(hzproto.AddClusterViewListener, -1, none{}, func(m hzproto.Message) {
		mu.Lock()
		defer mu.Unlock()
		if before := members.Version; m.Type() == hzproto.PartitionsChanged.Type {
			ok(0, hzproto.PartitionsChanged.Read(m, &partitions))
		} else if ok(0, hzproto.MembersChanged.Read(m, &members)); members.Version <= before {
			t.Errorf("version %d follows %d", members.Version, before)
		}
	})())
	await := func(want ...*member) {
		t.Helper()
		eventually(t, "the views show the members and what they own", func() bool {
			mu.Lock()
			defer mu.Unlock()
			owned := 0
			for i := 0; len(members.Members) == len(want) && len(partitions.Owned) == len(want) && i < len(want); i++ {
				for _, p := range partitions.Owned[i].Value {
					if members.Members[i].Address.String() == want[i].Address() && partitions.Owned[i].Key == want[i].roster.picture().self &&
						want[i].host.Node.Holds(shard.Of(int(p))) != 0 {
						owned++
					}
				}
			}
			return owned == hzwire.Partitions
		})
	}
	await(first)
	second, third := join(t, shared), join(t, shared)
	await(first, second, third)
	second.leave()
	await(first, third)
	third.crash()
	await(first)
}

// Each value that is put must come back as the old one exactly once, and one connection's in their order.
func TestPutsAreAtomicAndOrderedWhileTheLogFails(t *testing.T) {
	t.Parallel()
	memory := store.NewMemory()
	members := []*member{join(t, memory.Shared()), join(t, memory.Shared())}
	var appends atomic.Int64
	memory.Inject(func(call store.Call) store.Fault {
		if call.Op == store.OpAppend && appends.Add(1)%50 == 0 {
			return store.FailAfter
		}
		return store.NoFault
	})
	const each = 300
	var puts []func() (Data, error)
	for _, m := range members {
		for c, end := connect(t, m), len(puts)+each; len(puts) < end; {
			puts = append(puts, c.beginPut("m", 7, data(len(puts)+1)))
		}
	}
	successor := map[int]int{}
	for i, put := range puts {
		successor[number(ok(put()))] = i + 1
	}
	latest := [2]int{0, each}
	for value := successor[0]; value != 0; value = successor[value] {
		if latest[(value-1)/each]++; latest[(value-1)/each] != value {
			t.Fatalf("%d was put out of turn", value)
		}
	}
	if latest != [2]int{each, 2 * each} {
		t.Errorf("the chain of old values ends at %v", latest)
	}

	c := connect(t, members[0])
	for round := range 20 {
		c.beginPut("m", 1, data(round))
		c.begin(mapClear, -1, "m", nil)
		if old := ok(c.beginPut("m", 1, data(round))()); old != nil {
			t.Fatalf("the clear was out of turn")
		}
	}
}

// An audience is one client's listener, registered with several members.
type audience struct {
	id hzproto.UUID
	mu sync.Mutex
	// values has those that each key was given, and from how many events each member sent.
	values map[int][]int
	from   map[*member]int
}

func (a *audience) register(t *testing.T, m *member) {
	ok(connectAs(t, m, a.id).begin(mapListen, -1, mapListenerRequest{"m", true, allTypes}, func(message hzproto.Message) {
		var e entryEvent
		ok(0, mapEntryChanged.Read(message, &e))
		a.mu.Lock()
		defer a.mu.Unlock()
		a.values[number(e.Key)] = append(a.values[number(e.Key)], number(e.Value))
		a.from[m]++
	})())
}

func (a *audience) holds(condition func() bool) func() bool {
	return func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return condition()
	}
}

func TestListenersHaveEachEventOnceAcrossHandOvers(t *testing.T) {
	t.Parallel()
	shared := store.NewMemory().Shared()
	first, second, writer := join(t, shared), join(t, shared), join(t, shared)
	a := &audience{id: uuid.New(), values: map[int][]int{}, from: map[*member]int{}}
	writer.fill("m", 0, 40) // before there is a listener
	a.register(t, first)
	a.register(t, second)

	const keys = 40
	// during writes each key's next number again and again, while something happens.
	rounds := 0
	during := func(happen func()) {
		var done atomic.Bool
		var writing sync.WaitGroup
		writing.Go(func() {
			for last := false; !last; rounds++ {
				last = done.Load()
				for key := range keys {
					ok(writer.mapNamed("m").Apply(t.Context(), shard.Change{Key: data(key), Value: data(rounds)}))
				}
			}
		})
		happen()
		done.Store(true)
		writing.Wait()
		eventually(t, "the last events have come", a.holds(func() bool {
			for key := range keys {
				if !slices.Contains(a.values[key], rounds-1) {
					return false
				}
			}
			return true
		}))
	}
	check := func(repeats bool) {
		t.Helper()
		a.holds(func() bool {
			for key, values := range a.values {
				next := 0
				for _, value := range values {
					if value > next || value < next && !repeats {
						t.Fatalf("key %d has %d where %d is due", key, value, next)
					}
					next = max(next, value+1)
				}
			}
			return true
		})()
	}
	during(func() {
		bystander := join(t, shared)
		a.register(t, bystander)
		bystander.crash()
	})
	during(func() {
		first.leave()
		a.register(t, writer) // too late for the events since then
	})
	check(false)

	during(second.crash)
	check(true)
	if !a.holds(func() bool { return a.from[first] > 0 && a.from[second] > 0 && a.from[writer] > 0 })() {
		t.Error("a member never sent an event")
	}
}

func TestScansSurviveWritesAndHandOvers(t *testing.T) {
	t.Parallel()
	shared := store.NewMemory().Shared()
	first, second := join(t, shared), join(t, shared)
	const stable = 20_000
	first.fill("m", 0, stable)
	c, seen := connect(t, second), map[int]int{}
	var cursors [hzwire.Partitions]hzproto.Pointers
	upperHalf := ok(predicate.GreaterOrEqual("this", stable/2).MarshalBinary())
	page := func(partition int) {
		q := hzproto.FetchRequest{Name: "m", From: cursors[partition], Batch: 4}
		var keys hzproto.DataList
		if partition%2 == 0 {
			reply := ok(c.call(op[hzproto.FetchRequest, hzproto.Fetched](0x0137), partition, q))
			keys, cursors[partition] = reply.Items, reply.Next
		} else {
			projection := ok(predicate.Attribute[int]("__key").MarshalBinary())
			reply := ok(c.call(hzproto.MapFetchWithQuery, partition, hzproto.FetchWithQueryRequest{FetchRequest: q, Projection: projection, Predicate: upperHalf}))
			keys, cursors[partition] = reply.Items, reply.Next
		}
		if keys.Len() == 0 && !cursors[partition].Done() {
			t.Error("a page that is not the last is empty")
		}
		for key := range keys.All() {
			seen[number(key)]++
		}
	}
	for _, disturb := range []func(){
		func() {},
		func() { first.fill("m", 0, 3*stable) }, // the tables grow
		func() {
			ok(c.call(mapRemoveAll, -1, queryRequest{"m", ok(predicate.GreaterOrEqual("this", stable).MarshalBinary())}))
		},
		first.leave,
	} {
		disturb()
		for partition := range cursors {
			if cursors[partition] == nil {
				cursors[partition] = hzproto.StartOfScan()
			}
			page(partition)
		}
	}
	if len(seen) > stable*3/4 {
		t.Fatalf("the first pages had %d keys", len(seen))
	}
	for partition := range cursors {
		for !cursors[partition].Done() {
			page(partition)
		}
	}
	for key := range 3 * stable {
		due := partitionOf(data(key))%2 == 0 || key >= stable/2
		if seen[key] > 1 || key < stable && (seen[key] == 1) != due {
			t.Fatalf("key %d was seen %d times", key, seen[key])
		}
	}
	if n := ok(second.mapNamed("m").Len(t.Context())); n != stable {
		t.Errorf("%d entries are left", n)
	}
}
