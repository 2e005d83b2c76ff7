package kafka_test

import (
	"context"
	"crypto/tls"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/kafka"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/store/jetstream"
)

type Order struct {
	Item  string
	Cents int64
}

func Example() {
	large := ramjet.Define("large", func(p *ramjet.Pipeline, topic string) error {
		p.ReadFrom(kafka.ReadValues("events", kafka.JSON[Order](), topic)).
			Filter(func(o Order) bool { return o.Cents >= 100_000 }).
			WriteTo(kafka.WriteValues("events", kafka.JSON[Order](), "large-orders"))
		return nil
	})

	ctx := context.Background()
	member, err := ramjet.Start(ctx, ramjet.Config{
		Store: jetstream.Embedded{Dir: "data"}, Jobs: []ramjet.Definition{large},
		DataConnections: map[string]core.DataConnection{"events": kafka.Connection{Brokers: []string{"localhost:9092"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	job, err := member.Submit(ctx, large, "orders", ramjet.JobConfig{})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(job.Wait(ctx))
}

func ExampleConnection() {
	events := kafka.Connection{
		Brokers: []string{"kafka-1:9093", "kafka-2:9093"},
		TLS:     &tls.Config{},
		SASL:    []sasl.Mechanism{scram.Auth{User: "ramjet", Pass: os.Getenv("KAFKA_PASSWORD")}.AsSha512Mechanism()},
	}
	log.Print(events)
}

func ExampleRead() {
	ramjet.Define("audit", func(p *ramjet.Pipeline, since time.Time) error {
		p.ReadFrom(kafka.Read("events", kafka.String(), kafka.JSON[Order](), "orders").From(kafka.Since(since)).UntilEnd()).
			DeadLetters(kafka.WriteValues("events", kafka.JSON[core.DeadLetter](), "bad-orders")).
			Map(func(r kafka.Record[string, Order]) string { return r.Key }).
			WriteTo(sink.Lines("keys"))
		return nil
	})
}
