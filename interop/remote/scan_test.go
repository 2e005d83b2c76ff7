//go:build interop

package remote

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type slim struct{ Name, Tier string }

func slimOf(c Customer) slim { return slim{c.Name, c.Tier} }

// These spell the attributes as Go would, and not as they are stored.
var (
	german = query.Equal("Country", "DE")
	toSlim = query.Attributes[slim]("Name", "Tier")
)

func checkScans(t *testing.T, m *ramjet.Member, in collection, all []Customer) {
	t.Helper()
	germans := filtered(all, isGerman)
	wantAnyOrder(t, collect(t, m, in.scan()), mapped(all, entryOf))
	wantAnyOrder(t, collect(t, m, in.scan().Where(german)), mapped(germans, entryOf))
	wantAnyOrder(t, collect(t, m, in.scan().Where(german).Project(toSlim)), mapped(germans, slimOf))
	wantAnyOrder(t, collect(t, m, in.scan().Project(query.Attribute[int64]("ID"))), mapped(all, idOf))
	wantAnyOrder(t, collect(t, m, in.scan().Where(german).Select(func(e entry) (int64, bool) { return e.Key, e.Value.Tier == "gold" })),
		mapped(filtered(germans, func(c Customer) bool { return c.Tier == "gold" }), idOf))
}

func testScans(t *testing.T, c cluster) {
	m, all := start(t, c, 1), customers(0, 5000)
	inMapAndCache(t, plain, func(t *testing.T, in collection) {
		want(t, collect(t, m, in.scan().Where(german).Project(toSlim)), nil)
		c.Put(t, in, compact, all...)
		checkScans(t, m, in, all)
	})
	for _, name := range []string{"list", "list@elsewhere"} {
		c.Put(t, collection{aList, name}, compact, all...)
		list := source.RemoteList[Customer](name).ClientConfig(c.Config())
		want(t, collect(t, m, list), all)
		want(t, collect(t, m, list.Where(german).Project(toSlim)), mapped(filtered(all, isGerman), slimOf))
	}
}

func testFormats(t *testing.T, c cluster) {
	m, all := start(t, c, 1), customers(0, 500)
	for _, as := range c.Formats() {
		t.Run(string(as), func(t *testing.T) {
			in := named(t, aMap, plain)
			if c.Put(t, in, as, all...); as != java {
				checkScans(t, m, in, all)
				return
			}
			expect.Error(t, failure(t, m, in.scan()), in.name, c.Config().Addresses[0], "Java-serialized")
			expect.Error(t, failure(t, m, in.scan().Where(query.Equal("country", "DE"))), in.name, "Java-serialized")
			// The members have the class, so they can take the values apart.
			wantAnyOrder(t, collect(t, m, in.scan().Where(query.Equal("country", "DE")).Project(query.Attributes[slim]("name", "tier"))),
				mapped(filtered(all, isGerman), slimOf))
			expect.Error(t, failure(t, m, in.scan().Project(query.Attribute[string]("surname"))), in.name, "surname")
		})
	}
}

// testPredicates has the remote members and the local grid answer the same queries.
func testPredicates(t *testing.T, c cluster) {
	m, in, all := start(t, c, 1), named(t, aMap, plain), customers(0, 1000)
	c.Put(t, in, compact, all...)
	local := m.Grid().Map[int64, Customer]("local")
	for _, customer := range all {
		expect.NoError(t, local.Set(t.Context(), customer.ID, customer))
	}
	key := query.Attribute[int64]("__key")
	for _, p := range []query.Predicate{
		query.Or(query.Between("ID", 10, 20), query.In("NAME", "c500", "c501"), query.Less("__key", 3)),
		query.And(query.Like("Name", "c1%"), query.Not(query.ILike("this.Tier", "GOL_")), query.NotEqual("Country", "DE")),
		query.SQL("Country = 'DE' AND Id >= 900"),
		query.Regex("Name", "c9+"),
		query.InstanceOf("Customer"),
		query.Partition(int64(7), query.Greater("ID", 0)),
	} {
		selected := ok(local.Project(t.Context(), p, key))
		if len(selected) == 0 {
			t.Errorf("%v selects nothing", p)
		}
		wantAnyOrder(t, collect(t, m, in.scan().Where(p).Project(key)), selected)
	}
}

// countingProxy forwards to an address, and counts the bytes that come back.
func countingProxy(t *testing.T, to string) (address string, received *atomic.Int64) {
	listener, received := ok(net.Listen("tcp", "127.0.0.1:0")), new(atomic.Int64)
	var tasks sync.WaitGroup
	t.Cleanup(func() { _ = listener.Close(); tasks.Wait() })
	tasks.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			member := ok(net.Dial("tcp", to))
			tasks.Go(func() { _, _ = io.Copy(member, client); _ = member.Close() })
			tasks.Go(func() { _, _ = io.Copy(client, io.TeeReader(member, counter{received})); _ = client.Close() })
		}
	})
	return listener.Addr().String(), received
}

type counter struct{ *atomic.Int64 }

func (c counter) Write(p []byte) (int, error) { c.Add(int64(len(p))); return len(p), nil }

func testPushdownSavesBytes(t *testing.T, c cluster) {
	m, cfg := start(t, c, 1), c.Config()
	address, received := countingProxy(t, cfg.Addresses[0])
	cfg.Addresses, cfg.OnlyAddresses = []string{address}, true
	for _, as := range filtered(c.Formats(), func(f format) bool { return f != java }) {
		in := named(t, aMap, plain+string(as))
		c.Put(t, in, as, customers(0, 20_000)...)
		bytesFor := func(items int, from core.Source[bool]) int64 {
			received.Store(0)
			if got := len(collect(t, m, from)); got != items {
				t.Errorf("got %d items, want %d", got, items)
			}
			return received.Load()
		}
		scan := source.RemoteMap[int64, Customer](in.name).ClientConfig(cfg)
		here := bytesFor(2000, scan.Select(func(e entry) (bool, bool) { return true, isGerman(e.Value) }))
		where := bytesFor(2000, scan.Where(german).Select(func(entry) (bool, bool) { return true, true }))
		received.Store(0)
		collect(t, m, scan.Project(toSlim))
		project := received.Swap(0)
		collect(t, m, scan.Where(german).Project(toSlim))
		both := received.Load()
		t.Logf("%s: %d bytes with Select, %d with Where, %d with Project, %d with both", as, here, where, project, both)
		if where > here/5 || project > here/3 || both > where/2 {
			t.Errorf("%s: the predicate or the projection did not run remotely", as)
		}
	}
}

// testScanResumes restarts a scan on a Ramjet cluster of three. Until then the scan is too slow to end.
func testScanResumes(t *testing.T, c cluster) {
	in, all := named(t, aMap, plain), customers(0, 3000)
	c.Put(t, in, compact, all...)
	var read atomic.Int64
	var restarted atomic.Bool
	def := define(in.scan().Select(func(e entry) (Customer, bool) {
		if read.Add(1) > 300 && !restarted.Load() {
			time.Sleep(100 * time.Millisecond)
		}
		return e.Value, true
	}), sink.List[Customer]("copy"))
	m := start(t, c, 3, def)
	job := submit(t, m, def, "")
	eventually(t, func() bool { return read.Load() > 300 }, func() any { return read.Load() })
	expect.NoError(t, job.Restart(t.Context()))
	restarted.Store(true)
	expect.NoError(t, job.Wait(t.Context()))
	wantAnyOrder(t, collect(t, m, source.List[Customer]("copy")), all)
	if info := ok(job.Info(t.Context())); info.Epoch < 2 || read.Load() > int64(len(all))+200 {
		t.Errorf("%d executions read %d entries", info.Epoch, read.Load())
	}
}

func write[T any](t *testing.T, m *ramjet.Member, to core.Sink[T], items ...T) error {
	p := m.NewPipeline()
	p.ReadFrom(source.Items(items...)).WriteTo(to)
	return p.Run(t.Context())
}

func testSinks(t *testing.T, c cluster) {
	m, all := start(t, c, 1), customers(0, 3000)
	inMapAndCache(t, plain, func(t *testing.T, in collection) {
		expect.NoError(t, write(t, m, in.sink(), mapped(all, entryOf)...))
		wantAnyOrder(t, c.Read(t, in), all)
		c.Remove(t, in, 0, 1) // finds them only if they are in the right partitions
		wantAnyOrder(t, c.Read(t, in), all[2:])

		var changes []event
		for _, customer := range all[:300] {
			changes = append(changes, event{Kind: grid.Removed, Key: customer.ID}, event{Kind: grid.Added, Key: customer.ID},
				event{Kind: grid.Updated, Key: customer.ID, New: customer})
			if customer.ID < 100 {
				changes = append(changes, event{Kind: grid.Expired, Key: customer.ID})
			}
		}
		to := sink.RemoteMapEvents[int64, Customer](in.name)
		if in.space == aCache {
			to = sink.RemoteCacheEvents[int64, Customer](in.name)
		}
		expect.NoError(t, write(t, m, to.ClientConfig(c.Config()), changes...))
		wantAnyOrder(t, c.Read(t, in), all[100:])
	})
	list := named(t, aList, "")
	expect.NoError(t, write(t, m, sink.RemoteList[Customer](list.name).DataConnection("crm"), all...))
	want(t, c.Read(t, list), all)

	// The members can query a type that only the sink has told them of.
	type parcel struct {
		To     slim
		Labels []string
	}
	parcels := []grid.Entry[string, parcel]{{Key: "a", Value: parcel{slim{"Ann", "gold"}, []string{"x", "y"}}}, {Key: "b", Value: parcel{To: slim{"Bo", "gold"}}}}
	expect.NoError(t, write(t, m, sink.RemoteMap[string, parcel](plain+"parcels").DataConnection("crm"), parcels...))
	scan := source.RemoteMap[string, parcel](plain + "parcels").DataConnection("crm")
	want(t, collect(t, m, scan.Where(query.Equal("labels[any]", "y"))), parcels[:1])
	want(t, collect(t, m, scan.Where(query.Equal("to.name", "Bo")).Project(query.Attribute[slim]("to"))), []slim{{"Bo", "gold"}})
	want(t, collect(t, m, scan.Where(query.Equal("__key", "a")).Project(query.Attribute[[]string]("labels"))), [][]string{{"x", "y"}})
}

func testBadInput(t *testing.T, c cluster) {
	m, cfg := start(t, c, 1), c.Config()
	inMapAndCache(t, plain, func(t *testing.T, in collection) {
		c.Put(t, in, compact, customers(0, 10)...)
		_, err := m.Submit(t.Context(), define(in.journal(source.FromOldest), sink.Discard[entry]()), "", ramjet.JobConfig{})
		expect.Error(t, err, in.name, cfg.Addresses[0], "no event journal")
		expect.Error(t, failure(t, m, in.scan().Where(query.Equal("Contry", "DE"))), in.name, `no attribute "Contry"`, "country")
		expect.Error(t, failure(t, m, in.scan().Project(query.Attribute[int64]("Name"))), in.name, "Name", "does not fit")
	})
	// That the Go type has an attribute does not make it so.
	type misspelled struct{ Contry string }
	in := named(t, aMap, plain)
	c.Put(t, in, compact, customers(0, 10)...)
	expect.Error(t, failure(t, m, source.RemoteMap[int64, misspelled](in.name).ClientConfig(cfg).Where(query.Equal("Contry", "DE"))), `no attribute "Contry"`)

	absent := collection{aCache, "absent"}
	expect.Error(t, failure(t, m, absent.scan()), `cache "absent"`, "no such cache")
	expect.Error(t, write(t, m, absent.sink(), entry{}), `cache "absent"`, "no such cache")

	cfg.ClusterName, cfg.Password = "", "hunter2"
	_, err := m.Submit(t.Context(), define(source.RemoteList[int]("l").ClientConfig(cfg), sink.Discard[int]()), "", ramjet.JobConfig{})
	if expect.Error(t, err, cfg.Addresses[0], `"dev"`, "cluster name"); err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error has the password: %v", err)
	}
}
