//go:build interop && linux

package connectors

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/store"
)

// A team is a cluster in this process.
type team struct {
	t      *testing.T
	config ramjet.Config
	store  *store.Memory
	live   []*member
	rigs   map[*member]*rig.Rig
}

func newTeam(t *testing.T, connections map[string]core.DataConnection, job ramjet.Definition) *team {
	c := &team{t: t, store: store.NewMemory(), rigs: map[*member]*rig.Rig{}, config: ramjet.Config{
		DataConnections: connections, Jobs: []ramjet.Definition{job}, Options: []ramjet.Option{ramjet.Parallelism(2)},
	}}
	for range 3 {
		c.join()
	}
	return c
}

func (c *team) join() {
	r := &rig.Rig{Timing: cluster.Timing{Lease: 3 * time.Second}}
	c.config.Store = c.store.Shared()
	m := startMemberWith(rig.With(c.t.Context(), r), c.t, c.config)
	c.live, c.rigs[m] = append(c.live, m), r
	for _, m := range c.live {
		await(c.t, "a full view", func() bool { return len(m.Members()) == len(c.live) })
	}
}

func (c *team) crash(i int) {
	c.rigs[c.live[i]].Crash()
	c.live = slices.Delete(c.live, i, i+1)
}

func TestAClusterWritesEachResultOnceAsMembersComeAndGo(t *testing.T) {
	t.Parallel()
	b := sharedBroker(t)
	s := newShopfront(t, b, sharedPostgres(t))
	c := newTeam(t, shopConnections(b.address, s.db.dsn), shopJob)
	_, err := c.live[1].Submit(t.Context(), shopJob, shopTopics{Sales: s.sales.name, Copies: s.copies.name, Totals: s.totals.name}, persistent)
	check(t, err)
	for _, change := range []func(){func() { c.crash(1) }, c.join, func() { c.crash(0) }} {
		before := len(s.sold)
		await(t, "progress", func() bool {
			s.sell(100)
			return len(s.db.texts("SELECT id FROM sales")) > before
		})
		s.sell(1000)
		change()
	}
	s.close()
	j, err := c.live[0].Job(t.Context(), shopJob.Name())
	check(t, err)
	check(t, j.Snapshot(bounded(t)))
	s.verify()

	writers := s.db.texts(`SELECT count(DISTINCT split_part(id, '_', 5)) FROM ramjet_writers`)
	if writers[0] == "1" || writers[0] == "2" {
		t.Errorf("only %s processors have written, as on one member", writers[0])
	}
}

func TestAClusterReadsASplitQueryAtOneInstant(t *testing.T) {
	t.Parallel()
	const rows = 30_000
	db := sharedPostgres(t).newDatabase(t, fmt.Sprintf("CREATE TABLE t AS SELECT n, n AS place FROM generate_series(0, %d) n", rows-1))
	var got list[string]
	var readers list[int]
	def := define("split", func(p *ramjet.Pipeline) {
		type row struct{ N string }
		p.ReadFrom(sqldb.Query[row](shop, "SELECT * FROM t").SplitBy("place")).Map(func(r row) string { return r.N }).
			WriteTo(sink.New("readers", func(ctx core.Context) (int, error) { return ctx.MemberIndex, nil }).
				Receive(func(_ context.Context, member int, n string) error { readers.add(member); got.add(n); return nil }))
	})
	c := newTeam(t, map[string]core.DataConnection{shop: db.connection()}, def)

	ctx, stop := context.WithCancel(t.Context())
	var shuffling sync.WaitGroup
	shuffling.Go(func() { // rows move between the ranges all the time
		for ctx.Err() == nil {
			if _, err := db.ExecContext(t.Context(), "UPDATE t SET place = random() * $1::int WHERE n % 100 = 0", rows); err != nil {
				t.Error(err)
			}
		}
	})
	j, err := c.live[0].Submit(t.Context(), def, struct{}{}, often)
	if err == nil {
		err = j.Wait(bounded(t))
	}
	stop()
	shuffling.Wait()
	check(t, err)
	wantSame(t, "rows", got.All(), numbers(0, rows)...)
	if members := slices.Compact(slices.Sorted(slices.Values(readers.All()))); len(members) != 3 {
		t.Errorf("the members %v have read", members)
	}
}
