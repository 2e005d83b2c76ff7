// Payments matches a stream of orders with a stream of payments, from orders*.jsonl and payments*.jsonl, which may be compressed.
// It books the matches in a ledger exactly once, and writes unpaid orders and late payments to files.
// It shows a join within an interval of event time, and what to do with late items.
//
//	go run ./examples/payments examples/payments/testdata out
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/examples/ledger"
	"github.com/ramjet/ramjet/source"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: payments INPUT_DIRECTORY OUTPUT_DIRECTORY")
	}
	db := new(ledger.Memory)
	if err := run(context.Background(), os.Args[1], os.Args[2], db); err != nil {
		log.Fatal(err)
	}
	for _, entry := range db.Entries() {
		fmt.Printf("booked %d cents for %s\n", entry.Cents, entry.OrderID)
	}
}

func run(ctx context.Context, in, out string, db ledger.DB) error {
	member, err := ramjet.Start(ctx, ramjet.Config{DataConnections: map[string]core.DataConnection{"ledger": db}})
	if err != nil {
		return err
	}
	p, files := member.NewPipeline(), source.Files(in).AsStream()
	Payments(
		p.ReadFrom(files.Glob("orders*.jsonl*").JSONLines[Order]()).WithTimestamps(orderTime, time.Minute),
		p.ReadFrom(files.Glob("payments*.jsonl*").JSONLines[Payment]()).WithTimestamps(paymentTime, time.Minute),
		out)
	return errors.Join(p.Run(ctx), member.Close())
}
