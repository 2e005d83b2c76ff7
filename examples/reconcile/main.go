// Reconcile compares orders*.csv with bank*.csv. It writes report.csv, with a row for each pair or unmatched
// row, and totals.csv, with what each order still owes. It shows CSV files as shops, banks and spreadsheets
// save them, and a full join and a co-aggregation of bounded input.
//
//	go run ./examples/reconcile examples/reconcile/testdata out
package main

import (
	"cmp"
	"context"
	"log"
	"os"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// An Order is a row of the shop's files.
type Order struct {
	ID    string
	Cents int64
}

// A Payment is a row of the bank's files.
type Payment struct {
	OrderID string
	Cents   int64
}

// A Match is a row of the report.
type Match struct {
	ID, Status string
	Diff       int64 // the cents ordered less those paid
}

// A Balance is a row of the totals.
type Balance struct {
	ID   string
	Diff int64
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: reconcile INPUT_DIRECTORY OUTPUT_DIRECTORY")
	}
	if err := Reconcile(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

// Reconcile reads the directory in and writes to the directory out. Each file appears whole or not at all.
func Reconcile(ctx context.Context, in, out string) error {
	p := ramjet.NewPipeline()
	orders := p.ReadFrom(source.Files(in).Glob("orders*.csv").CSV[Order]()).GroupBy(orderID)
	payments := p.ReadFrom(source.Files(in).Glob("bank*.csv").CSV[Payment]()).GroupBy(paymentID)

	orders.Join(payments, join.Full(), match).
		Sort(func(a, b Match) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Diff, b.Diff)) }).
		WriteTo(sink.CSV[Match](out).Single("report.csv"))

	orders.CoAggregate(aggregate.Sum(func(o Order) int64 { return o.Cents }),
		payments, aggregate.Sum(func(p Payment) int64 { return p.Cents }),
		func(id string, due, paid int64) Balance { return Balance{id, due - paid} }).
		Sort(func(a, b Balance) int { return cmp.Compare(a.ID, b.ID) }).
		WriteTo(sink.CSV[Balance](out).Single("totals.csv"))

	return p.Run(ctx)
}

func orderID(o Order) string     { return o.ID }
func paymentID(p Payment) string { return p.OrderID }

func match(id string, order join.Side[Order], payment join.Side[Payment]) Match {
	m := Match{id, "matched", order.Value.Cents - payment.Value.Cents}
	switch {
	case !order.OK:
		m.Status = "no order"
	case !payment.OK:
		m.Status = "unpaid"
	}
	return m
}
