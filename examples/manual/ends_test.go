package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/parquet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/hazelcast"
	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

type Order struct {
	Item   string
	Cents  int64
	Placed time.Time
}

func TestYourOwnSource(t *testing.T) {
	type cursor struct{ Next int }
	numbers := source.Batch("numbers", func(core.Context) (*cursor, error) { return &cursor{}, nil }).
		FillBuffer(func(_ context.Context, c *cursor, buf *source.Buffer[int]) error {
			for ; c.Next < 1000 && buf.Len() < 100; c.Next++ {
				buf.Add(c.Next)
			}
			if c.Next == 1000 {
				buf.Close()
			}
			return nil
		}).
		Snapshot(
			func(c *cursor) int { return c.Next },
			func(c *cursor, saved []int) error { c.Next = saved[0]; return nil })

	got, err := ramjet.NewPipeline().ReadFrom(numbers).Collect(t.Context())
	check(t, err)
	if len(got) != 1000 || !slices.IsSorted(got) {
		t.Errorf("got %v", got)
	}
}

func TestFormats(t *testing.T) {
	ctx, in, out := t.Context(), t.TempDir(), t.TempDir()
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte("item,cents,placed\ntea,350,03/04/2026\n"))
	check(t, err)
	check(t, zipper.Close())
	appendTo(t, filepath.Join(in, "april", "orders.csv.gz"), zipped.String())
	seed := ramjet.NewPipeline()
	seed.ReadFrom(source.Items(Order{"mug", 900, time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)})).WriteTo(parquet.Sink[Order](in))
	check(t, seed.Run(ctx))

	p := ramjet.NewPipeline()
	files := source.Files(in)
	p.ReadFrom(files.Glob("**/*.csv.gz").CSV[Order](source.DayFirst())).WriteTo(sink.JSONLines[Order](out))
	p.ReadFrom(parquet.Source[Order](files.Glob("*.parquet"))).WriteTo(sink.CSV[Order](out).Single("orders.csv"))
	check(t, p.Run(ctx))
	want(t, contents(t, out+"/*.jsonl"), `{"Item":"tea","Cents":350,"Placed":"2026-04-03T00:00:00Z"}`+"\n")
	want(t, contents(t, out+"/orders.csv"), "Item,Cents,Placed\nmug,900,2026-05-01T00:00:00Z\n")
}

func TestRemoteMap(t *testing.T) {
	type Customer struct{ Name, Country string }
	ctx := t.Context()
	remote := newMember(t, ramjet.Config{Hazelcast: ramjet.HazelcastConfig{Listen: "127.0.0.1:0", ClusterName: "crm"}})
	customers := remote.Grid().Map[int64, Customer]("customers")
	check(t, customers.Set(ctx, 1, Customer{"Ann", "DE"}))
	check(t, customers.Set(ctx, 2, Customer{"Bo", "SE"}))
	addresses := []string{remote.HazelcastAddress()}

	crm := hazelcast.ClientConfig{Addresses: addresses, ClusterName: "crm"}
	member, err := ramjet.Start(ctx, ramjet.Config{DataConnections: map[string]core.DataConnection{"crm": crm}})
	started(t, member, err)

	names, err := member.NewPipeline().
		ReadFrom(source.RemoteMap[int64, Customer]("customers").DataConnection("crm").
			Where(query.Equal("Country", "DE")).
			Project(query.Attribute[string]("Name"))).
		Collect(ctx)
	check(t, err)
	want(t, names, "[Ann]")
}

func TestServingHazelcastsClients(t *testing.T) {
	ctx, address := t.Context(), freeport.Address()
	member, err := ramjet.Start(ctx, ramjet.Config{
		Hazelcast: ramjet.HazelcastConfig{Listen: address}, // clients look at 127.0.0.1:5701 by default
		Grid:      grid.Config{Maps: map[string]grid.MapConfig{"orders": {JournalCapacity: 100_000}}},
	})
	orders := source.MapJournal[int64, Order]("orders", source.FromOldest) // what they write, for a pipeline
	started(t, member, err)

	client := ramjet.NewPipeline()
	client.ReadFrom(source.Items(grid.Entry[int64, Order]{Key: 1, Value: Order{Item: "tea"}})).
		WriteTo(sink.RemoteMap[int64, Order]("orders").ClientConfig(hazelcast.ClientConfig{Addresses: []string{address}}))
	check(t, client.Run(ctx))
	for order, err := range member.NewPipeline().ReadFrom(orders).All(ctx) {
		check(t, err)
		want(t, order.Value.Item, "tea")
		break
	}
}
