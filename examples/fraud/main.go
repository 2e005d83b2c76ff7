// Fraud prints alerts for a stream of card transactions, one JSON object to a line.
// It shows keyed state, timers and a service.
//
//	go run ./examples/fraud examples/fraud/testdata/txns.jsonl casino
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: fraud TRANSACTIONS [RISKY_MERCHANT ...]")
	}
	p := ramjet.NewPipeline()
	txns := p.ReadFrom(source.Files(os.Args[1]).AsStream()).
		TryMap(parse).
		WithTimestamps(txnTime, 5*time.Second)
	Fraud(txns, merchants(os.Args[2:]...)).WriteTo(sink.Writer[Alert](os.Stdout))
	if err := p.Run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func parse(line string) (t Txn, err error) {
	err = json.Unmarshal([]byte(line), &t)
	return t, err
}

func txnTime(t Txn) time.Time { return t.At }

// merchants stands for a service that would load the names from a database.
func merchants(names ...string) service.Factory[Merchants] {
	return service.Shared(func(core.Context) (Merchants, error) {
		set := Merchants{}
		for _, name := range names {
			set[name] = true
		}
		return set, nil
	})
}
