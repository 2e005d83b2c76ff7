package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/bench/internal/checksum"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// This file holds the workloads on a map of orders. Order i has the key nthKey(i), and the price of bid i.

const (
	ordersMap = "orders"
	// highPrice is reached by a tenth of the orders.
	highPrice = 922
)

// An order is stored as the same Compact record as the peer's.
type order struct {
	ID       int64  `hz:"id"`
	Price    int64  `hz:"price"`
	Customer string `hz:"customer"`
}

// CompactName gives the record's type name.
func (order) CompactName() string { return "Order" }

type orderEntry = grid.Entry[int64, order]

func newOrder(b bid) orderEntry {
	return orderEntry{Key: nthKey(b.ID), Value: order{ID: b.ID, Price: b.Price, Customer: customerOf(b.ID)}}
}

func customerOf(id int64) string {
	return string(strconv.AppendInt(append(make([]byte, 0, 16), "customer-"...), id%1000, 10))
}

func mapLoad(p *ramjet.Pipeline, in input, _ *results) {
	readBids(p, in, cores).
		Map(newOrder).
		WriteTo(sink.Map[int64, order](ordersMap))
}

func mapScan(p *ramjet.Pipeline, _ input, out *results) {
	p.ReadFrom(source.Map[int64, order](ordersMap).
		Where(query.GreaterOrEqual("price", highPrice)).
		Project(query.Attribute[int64]("id"))).
		WriteTo(out.sink(func(_ context.Context, s *subtotal, id int64) error {
			s.Add(checksum.Digest(id, 0, 0))
			return nil
		}))
}

func mapEnrich(p *ramjet.Pipeline, in input, out *results) {
	readBids(p, in, cores).
		MapUsingMap(ordersMap, bidKey, func(b bid, o order, _ bool) bid { return addFee(b, o.Price) }).
		WriteTo(out.sink(receiveBid))
}

func journal(p *ramjet.Pipeline, _ input, out *results) {
	p.ReadFrom(source.MapJournal[int64, order](ordersMap, source.FromOldest)).
		WriteTo(out.sink(receiveOrder).Flush(out.flush))
}

func receiveOrder(_ context.Context, s *subtotal, e orderEntry) error {
	s.Add(orderDigest(e))
	return nil
}

func orderDigest(e orderEntry) int64 { return checksum.Digest(e.Key, e.Value.Price, e.Value.ID) }

// A gridHost runs pipelines on an in-memory member.
type gridHost struct {
	trial
	*ramjet.Member
}

// startGridHost fills the map with an order for each item of contents.
func startGridHost(ctx context.Context, t trial, cfg grid.Config, contents input) (gridHost, error) {
	member, err := ramjet.Start(ctx, ramjet.Config{Grid: cfg})
	if err != nil {
		return gridHost{}, err
	}
	if err := loadOrders(ctx, member, contents); err != nil {
		return gridHost{}, errors.Join(err, member.Close())
	}
	return gridHost{t, member}, nil
}

func withOrderPerItem(ctx context.Context, t trial, _ string) (host, error) {
	return startGridHost(ctx, t, grid.Config{}, t.in)
}

func withOrderPerKey(ctx context.Context, t trial, _ string) (host, error) {
	return startGridHost(ctx, t, grid.Config{}, t.in.onePerKey())
}

func (h gridHost) runJob(ctx context.Context) (outcome, error) {
	return h.timePipeline(ctx, h.NewPipeline())
}

// A loadHost takes a job's results from the map, and leaves that empty for the next.
type loadHost struct{ gridHost }

func withEmptyMap(ctx context.Context, t trial, _ string) (host, error) {
	h, err := startGridHost(ctx, t, grid.Config{}, input{})
	return loadHost{h}, err
}

func (h loadHost) runJob(ctx context.Context) (outcome, error) {
	out, err := h.gridHost.runJob(ctx)
	if err == nil {
		out.Tally, err = tallyOrders(ctx, h.Member)
	}
	return out, errors.Join(err, orders(h.Member).Destroy(ctx))
}

// A journalHost ends a job at the last event, since a journal has no end of its own.
type journalHost struct{ gridHost }

// withJournal configures the same capacity as the peer does.
func withJournal(ctx context.Context, t trial, _ string) (host, error) {
	cfg := grid.Config{Maps: map[string]grid.MapConfig{ordersMap: {JournalCapacity: int(max(4*million, t.in.items*4/3))}}}
	h, err := startGridHost(ctx, t, cfg, t.in)
	return journalHost{h}, err
}

func (h journalHost) runJob(ctx context.Context) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	var elapsed time.Duration
	begin := time.Now()
	out := results{expected: h.in.items, arrived: func() {
		elapsed = time.Since(begin)
		cancel()
	}}
	p := h.NewPipeline()
	h.workload.pipeline(p, h.in, &out)
	if err := p.Run(ctx); !errors.Is(err, context.Canceled) {
		return outcome{}, fmt.Errorf("after %d of %d events: %w", out.tally().Results, h.in.items, err)
	}
	return outcome{Elapsed: elapsed, Tally: out.tally()}, nil
}

func orders(member *ramjet.Member) *grid.Map[int64, order] {
	return member.Grid().Map[int64, order](ordersMap)
}

func loadOrders(ctx context.Context, member *ramjet.Member, in input) error {
	p := member.NewPipeline()
	mapLoad(p, in, nil)
	return p.Run(ctx)
}

// tallyOrders checks what the digest leaves out, which is each order's customer.
func tallyOrders(ctx context.Context, member *ramjet.Member) (tally checksum.Tally, _ error) {
	for e, err := range orders(member).All(ctx) {
		if err != nil {
			return tally, err
		}
		if e.Value.Customer != customerOf(e.Value.ID) {
			return tally, fmt.Errorf("the map holds %+v, which has the wrong customer", e.Value)
		}
		tally.Add(orderDigest(e))
	}
	return tally, nil
}
