//go:build interop && linux

package connectors

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/store/jetstream"
	"github.com/ramjet/ramjet/window"
)

const childVariable = "RAMJET_CONNECTORS_TEST_CHILD"

// The child says these on its standard output, so that the parent can time a kill.
const (
	saysStarted = "started"
	saysCommit  = "commit"
)

// runChild runs the job of a [shopfront] on a durable member, until it is killed.
func runChild(args []string) error {
	dir, broker, dsn, topics := args[0], args[1], args[2], shopTopics{args[3], args[4], args[5], true}
	cores, err := strconv.Atoi(args[6])
	if err != nil {
		return err
	}
	ctx := context.Background()
	member, err := ramjet.Start(ctx, ramjet.Config{
		Store: jetstream.Embedded{Dir: dir}, Jobs: []ramjet.Definition{shopJob},
		DataConnections: shopConnections(broker, dsn), Options: []ramjet.Option{ramjet.Parallelism(cores)},
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err != nil {
		return err
	}
	job, err := member.Submit(ctx, shopJob, topics, persistent)
	if err != nil {
		return err
	}
	fmt.Println(saysStarted)
	return job.Wait(ctx)
}

var persistent = ramjet.JobConfig{SnapshotInterval: 30 * time.Millisecond, Retries: 1000, RetryDelay: 20 * time.Millisecond}

func shopConnections(broker, dsn string) map[string]core.DataConnection {
	return map[string]core.DataConnection{events: kafka.Connection{Brokers: []string{broker}}, shop: sqldb.Connection{Driver: "pgx", DSN: dsn}}
}

type sale struct {
	ID     int64
	Item   string
	Amount int64
}

type total struct {
	Item   string
	Start  int64
	Amount int64
}

func (t total) String() string { return fmt.Sprintf("(%s,%d,%d)", t.Item, t.Start, t.Amount) }

type shopTopics struct {
	Sales, Copies, Totals string
	Announces             bool
}

const (
	windowMillis = 100
	disorder     = 50
)

var shopTables = []string{
	"CREATE TABLE sales (id bigint, item text, amount bigint)", // with no key, so a repeat would show
	"CREATE TABLE totals (item text, start bigint, amount bigint)",
	"CREATE TABLE replaced (item text PRIMARY KEY, start bigint, amount bigint)",
	"CREATE TABLE upserted (item text PRIMARY KEY, start bigint, amount bigint)",
}

var shopJob = ramjet.Define("shop", func(p *ramjet.Pipeline, topics shopTopics) error {
	sales := p.ReadFrom(kafka.ReadValues(events, kafka.JSON[sale](), topics.Sales))
	sales.WriteTo(kafka.WriteValues(events, kafka.JSON[sale](), topics.Copies))
	sales.WriteTo(sqldb.Insert[sale](shop, "sales"))

	totals := sales.WithNativeTimestamps(disorder*time.Millisecond, ramjet.IdleAfter(0)).
		GroupBy(func(s sale) string { return s.Item }).
		Window(window.Tumbling(windowMillis * time.Millisecond)).
		Aggregate(aggregate.Sum(func(s sale) int64 { return s.Amount })).
		Map(func(w window.Keyed[string, int64]) total { return total{w.Key, w.Start.UnixMilli(), w.Value} })
	totals.Map(func(t total) kafka.Record[string, string] {
		return kafka.Record[string, string]{Key: t.Item, Value: t.String()}
	}).WriteTo(kafka.Write(events, kafka.String(), kafka.String(), topics.Totals))
	totals.WriteTo(sqldb.Insert[total](shop, "totals"))
	totals.WriteTo(sqldb.Insert[total](shop, "replaced").ReplaceBy("item"))
	totals.WriteTo(sqldb.Upsert[total](shop, "upserted", "item"))

	if topics.Announces {
		sales.WriteTo(onCommit[sale](func() error { _, err := fmt.Println(saysCommit); return err }))
	}
	return nil
})
