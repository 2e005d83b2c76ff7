// Fraud prints alerts for a stream of card transactions, one JSON object to a line.
// It shows keyed state, timers and a replicated map as a service.
//
//	go run ./examples/fraud examples/fraud/testdata/txns.jsonl casino
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: fraud TRANSACTIONS [RISKY_MERCHANT ...]")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, file string, risky []string) (err error) {
	member, err := ramjet.Start(ctx, ramjet.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.Close()) }()
	for _, merchant := range risky {
		if err := member.Grid().ReplicatedMap[string, bool](RiskyMerchants).Set(ctx, merchant, true); err != nil {
			return err
		}
	}
	p := member.NewPipeline()
	txns := p.ReadFrom(source.Files(file).AsStream()).
		TryMap(parse).
		WithTimestamps(txnTime, 5*time.Second)
	Fraud(txns).WriteTo(sink.Writer[Alert](os.Stdout))
	return p.Run(ctx)
}

func parse(line string) (t Txn, err error) {
	err = json.Unmarshal([]byte(line), &t)
	return t, err
}

func txnTime(t Txn) time.Time { return t.At }
