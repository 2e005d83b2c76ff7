// Payments matches a stream of orders with a stream of payments, each one JSON object to a line.
// It shows a join within an interval of event time, and what to do with late items.
//
//	go run ./examples/payments examples/payments/testdata/{orders,payments}.jsonl
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: payments ORDERS PAYMENTS")
	}
	p := ramjet.NewPipeline()
	matches := sink.Writer[Match](os.Stdout)
	Payments(read(p, os.Args[1], orderTime), read(p, os.Args[2], paymentTime),
		Outputs{Ledger: matches, Unpaid: matches, Late: sink.Logger[Payment]()})
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func read[T any](p *ramjet.Pipeline, path string, at func(T) time.Time) ramjet.Stage[T] {
	return p.ReadFrom(source.Files(path).AsStream()).
		TryMap(func(line string) (item T, err error) {
			err = json.Unmarshal([]byte(line), &item)
			return item, err
		}).
		WithTimestamps(at, time.Minute)
}
