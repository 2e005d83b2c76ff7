//go:build interop

package remote

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/store"
)

func TestRamjet(t *testing.T) { runSuite(t, startRamjet(t)) }

// A ramjetCluster is three members in this process. The first takes the test's commands, and the last is the one to be killed.
type ramjetCluster struct {
	start   func() (m *ramjet.Member, crash func())
	members [3]*ramjet.Member
	crash   func()
}

const forgetfulCapacity = 200 // on each member

func startRamjet(t *testing.T) *ramjetCluster {
	// A cache exists if it has a configuration, which for a pattern must not be the zero one.
	configs := map[string]grid.MapConfig{
		plain + "*": {TTL: time.Hour}, "customers": {JournalCapacity: 1 << 20},
		journalled + "*": {JournalCapacity: 1 << 20}, forgetful + "*": {JournalCapacity: forgetfulCapacity},
	}
	cfg := ramjet.Config{
		Store: store.NewMemory().Shared(), Grid: grid.Config{Maps: configs, Caches: configs},
		Hazelcast:  ramjet.HazelcastConfig{Listen: "127.0.0.1:0", ClusterName: "crm"},
		Principals: []access.Principal{{Name: "app", Password: "secret", Permissions: []string{"map:*:*", "cache:*:*", "list:*:*"}}},
		Logger:     slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	c := &ramjetCluster{start: func() (*ramjet.Member, func()) {
		var r rig.Rig
		m := ok(ramjet.Start(rig.With(t.Context(), &r), cfg))
		t.Cleanup(r.Crash)
		return m, r.Crash
	}}
	c.members[0], _ = c.start()
	c.members[1], _ = c.start()
	c.Revive(t)
	return c
}

func (c *ramjetCluster) Config() hazelcast.ClientConfig {
	return hazelcast.ClientConfig{
		ClusterName: "crm", Username: "app", Password: "secret", ConnectTimeout: patience,
		Addresses: []string{c.members[0].HazelcastAddress(), c.members[1].HazelcastAddress()},
	}
}

func (c *ramjetCluster) Formats() []format { return []format{compact} }

func (c *ramjetCluster) mapOf(in collection) *grid.Map[int64, Customer] {
	if in.space == aCache {
		return c.members[0].Grid().Cache[int64, Customer](in.name)
	}
	return c.members[0].Grid().Map[int64, Customer](in.name)
}

func (c *ramjetCluster) Put(t testing.TB, in collection, _ format, customers ...Customer) {
	if in.space == aList {
		expect.NoError(t, c.members[0].Grid().List[Customer](in.name).Append(t.Context(), customers...))
		return
	}
	expect.NoError(t, c.mapOf(in).SetAll(t.Context(), func(yield func(int64, Customer) bool) {
		slices.Values(customers)(func(customer Customer) bool { return yield(customer.ID, customer) })
	}))
	if strings.HasPrefix(in.name, forgetful) {
		c.awaitTrimmed(t.Context(), in)
	}
}

// awaitTrimmed returns when a journal is within its capacity, which members see to in the background.
func (c *ramjetCluster) awaitTrimmed(ctx context.Context, in collection) {
	journal := ok(c.grid().Collection(shard.Name{Space: shard.Space(in.space), Text: in.name}))
	for over := true; over; time.Sleep(10 * time.Millisecond) {
		held := map[string]uint64{}
		over = false
		for partition := range hzwire.Partitions {
			events, owner := ok(journal.Strand(ctx, partition, 0, 0)), c.grid().Owner(shard.Of(partition))
			held[owner] += events.Next - events.Oldest
			over = over || held[owner] > forgetfulCapacity
		}
	}
}

func (c *ramjetCluster) grid() *shard.Service { return (*shard.Service)(c.members[0].Grid()) }

func (c *ramjetCluster) Remove(t testing.TB, from collection, ids ...int64) {
	for _, id := range ids {
		expect.NoError(t, c.mapOf(from).Delete(t.Context(), id))
	}
}

func (c *ramjetCluster) Read(t testing.TB, from collection) (all []Customer) {
	if from.space == aList {
		for customer, err := range c.members[0].Grid().List[Customer](from.name).All(t.Context()) {
			expect.NoError(t, err)
			all = append(all, customer)
		}
		return all
	}
	for e, err := range c.mapOf(from).All(t.Context()) {
		expect.NoError(t, err)
		all = append(all, e.Value)
	}
	return all
}

func (c *ramjetCluster) Kill(testing.TB) { c.crash() }

func (c *ramjetCluster) Revive(t testing.TB) {
	c.members[2], c.crash = c.start()
	for ; t.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
		members := c.members[0].Members()
		owned := filtered(shard.All, func(index int) bool { return c.grid().Owner(index) == members[len(members)-1].ID })
		if len(members) == len(c.members) && len(owned) >= shard.Shards/len(members) {
			return
		}
	}
}
