//go:build interop && linux

package connectors

import (
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/store/jetstream"
	"github.com/ramjet/ramjet/window"
)

// The manual quotes these tests; examples/manual checks that it does so exactly.

func TestTheManualsKafkaSample(t *testing.T) {
	type Order struct {
		Item  string
		Cents int64
	}
	t.Parallel()
	b := sharedBroker(t)
	ctx, dir, brokers := bounded(t), t.TempDir(), []string{b.address}
	orders, results := b.newTopic(t, 1), &topic{name: "totals", t: t, broker: b, admin: kadm.NewClient(b.client(t))}
	results.create(1)
	defer func() { _, _ = results.admin.DeleteTopic(ctx, results.name) }()
	for _, second := range []int64{10, 20, 70} {
		orders.produce(&kgo.Record{Value: []byte(`{"Item": "tea", "Cents": 350}`), Timestamp: time.Unix(second, 0)})
	}

	totals := ramjet.Define("totals", func(p *ramjet.Pipeline, topic string) error {
		p.ReadFrom(kafka.ReadValues("events", kafka.JSON[Order](), topic)).
			WithNativeTimestamps(5 * time.Second).
			GroupBy(func(o Order) string { return o.Item }).
			Window(window.Tumbling(time.Minute)).
			Aggregate(aggregate.Sum(func(o Order) int64 { return o.Cents })).
			Map(func(w window.Keyed[string, int64]) kafka.Record[string, int64] {
				return kafka.Record[string, int64]{Key: w.Key, Value: w.Value, Time: w.End}
			}).
			WriteTo(kafka.Write("events", kafka.String(), kafka.JSON[int64](), "totals"))
		return nil
	})

	member, err := ramjet.Start(ctx, ramjet.Config{
		Store: jetstream.Embedded{Dir: dir}, Jobs: []ramjet.Definition{totals},
		DataConnections: map[string]core.DataConnection{"events": kafka.Connection{Brokers: brokers}},
	})
	check(t, err)
	defer func() { check(t, member.Close()) }()
	_, err = member.Submit(ctx, totals, orders.name, ramjet.JobConfig{SnapshotInterval: 100 * time.Millisecond})
	check(t, err)
	wantSame(t, "the totals", results.watch().await(t, 1), "700")
}

func TestTheManualsSQLSample(t *testing.T) {
	type Order struct{ CustomerID, Cents int64 }
	type Spend struct{ CustomerID, Cents int64 }
	db := sharedPostgres(t).newDatabase(t,
		"CREATE TABLE orders (id serial PRIMARY KEY, customer_id bigint, cents bigint, placed timestamptz)",
		"CREATE TABLE spend (customer_id bigint PRIMARY KEY, cents bigint)",
		"INSERT INTO orders (customer_id, cents, placed) VALUES (1, 5, now()), (1, 6, now()), (2, 7, now()), (2, 8, '2001-01-01')")
	t.Setenv("DATABASE_URL", db.dsn)
	ctx := bounded(t)

	member, err := ramjet.Start(ctx, ramjet.Config{
		DataConnections: map[string]core.DataConnection{"shop": sqldb.Connection{Driver: "pgx", DSN: os.Getenv("DATABASE_URL")}},
	})
	check(t, err)
	defer func() { check(t, member.Close()) }()

	p := member.NewPipeline()
	p.ReadFrom(sqldb.Query[Order]("shop", "SELECT * FROM orders WHERE placed > $1", time.Now().AddDate(0, -1, 0)).SplitBy("id")).
		GroupBy(func(o Order) int64 { return o.CustomerID }).
		Aggregate(aggregate.Sum(func(o Order) int64 { return o.Cents })).
		Map(func(e grid.Entry[int64, int64]) Spend { return Spend{e.Key, e.Value} }).
		WriteTo(sqldb.Upsert[Spend]("shop", "spend", "customer_id"))
	check(t, p.Run(ctx))
	wantSame(t, "the spending", db.texts("SELECT s::text FROM spend s"), "(1,11)", "(2,7)")
}
