package hzserver_test

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

type order struct {
	ID, Customer, Amount int64
	Country              string
}

var onLoopback = ramjet.HazelcastConfig{Listen: "127.0.0.1:0"}

func start(t testing.TB, cfg ramjet.Config) *ramjet.Member {
	cfg.Logger = slog.New(slog.DiscardHandler)
	m, err := ramjet.Start(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func storeOrders(t testing.TB, m *ramjet.Member, count int64) {
	if err := m.Grid().Map[int64, order]("orders").SetAll(t.Context(), func(yield func(int64, order) bool) {
		for id := int64(0); id < count && yield(id, order{id, id % 1000, id % 97, "DE"}); id++ {
		}
	}); err != nil {
		t.Fatal(err)
	}
}

func scanOrders(t testing.TB, m *ramjet.Member, want int64) {
	orders := source.RemoteMap[int64, order]("orders").ClientConfig(hazelcast.ClientConfig{Addresses: []string{m.HazelcastAddress()}})
	count, err := ramjet.NewPipeline().ReadFrom(orders).Aggregate(aggregate.Count[grid.Entry[int64, order]]()).Collect(t.Context())
	if err != nil || count[0] != want {
		t.Fatalf("got %v, %v; want %d entries", count, err, want)
	}
}

func TestStartRefusesAnExposedAddress(t *testing.T) {
	_, err := ramjet.Start(t.Context(), ramjet.Config{Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0", Advertise: "member.invalid"}})
	if !errors.Is(err, access.ErrExposed) {
		t.Errorf("got %v", err)
	}
}

func TestOneMemberServesForThoseThatDoNotListen(t *testing.T) {
	shared := store.NewMemory().Shared()
	quiet, serving := start(t, ramjet.Config{Store: shared}), start(t, ramjet.Config{Store: shared, Hazelcast: onLoopback})
	if address := quiet.HazelcastAddress(); address != "" {
		t.Errorf("a member listens at %s by default", address)
	}
	storeOrders(t, quiet, 2000)
	scanOrders(t, serving, 2000)
}

// BenchmarkRemoteScan has the remote source read a map, with both ends in this process.
func BenchmarkRemoteScan(b *testing.B) {
	const entries = 3_000_000
	m := start(b, ramjet.Config{Hazelcast: onLoopback})
	storeOrders(b, m, entries)
	for b.Loop() {
		scanOrders(b, m, entries)
	}
	b.ReportMetric(float64(b.N*entries)/b.Elapsed().Seconds(), "entries/s")
}
