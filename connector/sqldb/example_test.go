package sqldb_test

import (
	"context"
	"log"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
)

type Order struct {
	CustomerID int64
	Cents      int64
	Coupon     *string // may be NULL
}

type Spend struct {
	CustomerID int64
	Cents      int64 `db:"total_cents"`
}

func Example() {
	ctx := context.Background()
	member, err := ramjet.Start(ctx, ramjet.Config{
		DataConnections: map[string]core.DataConnection{"shop": sqldb.Connection{Driver: "pgx", DSN: os.Getenv("DATABASE_URL")}},
	})
	if err != nil {
		log.Fatal(err)
	}

	p := member.NewPipeline()
	p.ReadFrom(sqldb.Query[Order]("shop", "SELECT * FROM orders WHERE placed > $1", time.Now().AddDate(0, -1, 0)).SplitBy("id")).
		GroupBy(func(o Order) int64 { return o.CustomerID }).
		Aggregate(aggregate.Sum(func(o Order) int64 { return o.Cents })).
		Map(func(e grid.Entry[int64, int64]) Spend { return Spend{e.Key, e.Value} }).
		WriteTo(sqldb.Upsert[Spend]("shop", "spend", "customer_id"))
	if err := p.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleInsert() {
	ramjet.Define("archive", func(p *ramjet.Pipeline, year int) error {
		p.ReadFrom(sqldb.Query[Order]("shop", "SELECT * FROM orders WHERE extract(year FROM placed) = $1", year)).
			WriteTo(sqldb.Insert[Order]("warehouse", "orders").Schema("archive"))
		return nil
	})
}
