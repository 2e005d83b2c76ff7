// Mirror keeps a filtered copy of a Hazelcast map in the member's grid, and prints the copy's changes.
// It shows a data connection, and a journal that starts from the map's contents.
//
// The remote map is "customers", with long keys and an event journal. A user name and
// password are taken from HAZELCAST_USERNAME and HAZELCAST_PASSWORD.
//
//	go run ./examples/mirror dev localhost:5701
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: mirror CLUSTER ADDRESS...")
	}
	err := run(hazelcast.ClientConfig{
		ClusterName: os.Args[1], Addresses: os.Args[2:],
		Username: os.Getenv("HAZELCAST_USERNAME"), Password: os.Getenv("HAZELCAST_PASSWORD"),
	})
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(crm hazelcast.ClientConfig) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	member, err := ramjet.Start(ctx, ramjet.Config{DataConnections: map[string]core.DataConnection{"crm": crm}})
	if err != nil {
		return err
	}
	defer func() { _ = member.Close() }()
	if _, err := member.Submit(ctx, report, struct{}{}, ramjet.JobConfig{}); err != nil {
		return err
	}
	job, err := member.Submit(ctx, Mirror, struct{}{}, ramjet.JobConfig{})
	if err != nil {
		return err
	}
	return job.Wait(ctx)
}

var report = ramjet.Define("report", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.MapJournalEvents[int64, Slim]("german", source.FromContents)).
		Map(func(e grid.Event[int64, Slim]) string {
			if e.Kind != grid.Added && e.Kind != grid.Updated {
				return fmt.Sprint(e.Key, " gone")
			}
			return fmt.Sprint(e.Key, " ", e.New.Name, " ", e.New.Tier)
		}).
		WriteTo(sink.Writer[string](os.Stdout))
	return nil
})
