// Reconcile compares orders*.csv with bank*.csv, whose lines are an order's ID and an amount in cents.
// It writes report.csv, with a line for each pair or unmatched line, and totals.csv, with what each
// order still owes. It shows a full join and a co-aggregation of bounded input.
//
//	go run ./examples/reconcile examples/reconcile/testdata out
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// An Entry is an order or a payment.
type Entry struct {
	OrderID string
	Cents   int64
}

// A Match is a line of the report.
type Match struct {
	ID, Status string
	Diff       int64 // the cents ordered less those paid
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
	orders := p.ReadFrom(source.Files(in).Glob("orders*.csv")).TryMap(parse).GroupBy(orderID)
	payments := p.ReadFrom(source.Files(in).Glob("bank*.csv")).TryMap(parse).GroupBy(orderID)

	orders.Join(payments, join.Full(), match).
		Sort(func(a, b Match) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Diff, b.Diff)) }).
		Map(func(m Match) string { return fmt.Sprintf("%s,%s,%d", m.ID, m.Status, m.Diff) }).
		WriteTo(sink.Lines(out).Single("report.csv"))

	total := aggregate.Sum(func(e Entry) int64 { return e.Cents })
	orders.CoAggregate(total, payments, total, func(id string, due, paid int64) string { return fmt.Sprintf("%s,%d", id, due-paid) }).
		Sort(strings.Compare).
		WriteTo(sink.Lines(out).Single("totals.csv"))

	return p.Run(ctx)
}

func parse(line string) (Entry, error) {
	id, amount, _ := strings.Cut(line, ",")
	cents, err := strconv.ParseInt(amount, 10, 64)
	if err != nil {
		return Entry{}, fmt.Errorf("line %q: %w", line, err)
	}
	return Entry{id, cents}, nil
}

func orderID(e Entry) string { return e.OrderID }

func match(id string, order, payment join.Side[Entry]) Match {
	m := Match{id, "matched", order.Value.Cents - payment.Value.Cents}
	switch {
	case !order.OK:
		m.Status = "no order"
	case !payment.OK:
		m.Status = "unpaid"
	}
	return m
}
