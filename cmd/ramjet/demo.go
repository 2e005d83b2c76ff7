package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

type order struct {
	Shop, Product string
	Quantity      int
	Cents         int64
}

type sales = window.Keyed[string, int64]

var demo = ramjet.Define("demo", func(p *ramjet.Pipeline, _ struct{}) error {
	bulk := p.Counter("bulk orders")
	orders := p.ReadFrom(madeUpOrders).
		WithNativeTimestamps(500 * time.Millisecond).
		TryMap(func(o order) (order, error) {
			if o.Quantity == 0 {
				return o, fmt.Errorf("an order for no %s", o.Product)
			}
			if o.Quantity >= 10 {
				bulk.Add(1)
			}
			return o, nil
		}).Named("validate").DeadLetters(sink.Discard[core.DeadLetter]())

	orders.GroupBy(func(o order) string { return o.Shop }).
		Window(window.Tumbling(5 * time.Second)).
		Aggregate(aggregate.Sum(func(o order) int64 { return o.Cents })).Named("revenue").
		Map(func(s sales) grid.Entry[string, int64] { return grid.Entry[string, int64]{Key: s.Key, Value: s.Value} }).
		WriteTo(sink.Map[string, int64]("revenue"))

	orders.GroupBy(func(o order) string { return o.Product }).
		Window(window.Sliding(30*time.Second, time.Second)).
		Aggregate(aggregate.Sum(func(o order) int64 { return int64(o.Quantity) })).Named("units sold").
		Window(window.Tumbling(time.Second)).
		Aggregate(aggregate.TopN(3, func(a, b sales) int { return cmp.Compare(a.Value, b.Value) })).Named("top three").
		FlatMap(func(top window.Result[[]sales], emit func(grid.Entry[int64, string])) {
			for i, s := range top.Value {
				emit(grid.Entry[int64, string]{Key: int64(i + 1), Value: fmt.Sprintf("%s (%d)", s.Key, s.Value)})
			}
		}).
		WriteTo(sink.Map[int64, string]("bestsellers"))
	return nil
}).Help("Run a live job on made-up orders, and serve its console.")

var (
	// shops has each one's mean number of orders in a tick.
	shops    = map[string]float64{"berlin": 9, "lagos": 5, "new-york": 12, "são-paulo": 6, "sydney": 3, "tokyo": 10}
	products = []string{"espresso", "green tea", "kettle", "grinder", "mug", "filter papers", "teapot", "scales", "flask", "cocoa", "biscuits", "honey"}
)

const tick = 10 * time.Millisecond

// madeUpOrders has a partition for each shop, whose position is the time that it has reached.
var madeUpOrders = source.TimestampedStream("orders", func(core.Context) (struct{}, error) { return struct{}{}, nil }).
	Partitions(func(context.Context, struct{}) (map[string]time.Time, error) {
		starts, now := map[string]time.Time{}, time.Now()
		for shop := range shops {
			starts[shop] = now
		}
		return starts, nil
	}, func(_ context.Context, _ struct{}, shop string, at *time.Time, buf *source.TimestampedBuffer[order]) error {
		now := time.Now()
		if shop == "sydney" && now.Second() >= 45 { // its link is down, and holds the windows back
			return nil
		}
		for ; at.Before(now) && buf.Len() < 500; *at = at.Add(tick) {
			makeUp(shop, *at, buf)
		}
		return nil
	})

// makeUp adds a tick's orders. Demand comes in waves, and fashions change. A few orders are invalid or very late.
func makeUp(shop string, at time.Time, buf *source.TimestampedBuffer[order]) {
	mean, seconds := shops[shop], float64(at.UnixMilli())/1000
	for range int(mean*(1+0.5*math.Sin(seconds/8+mean/4)) + rand.Float64()) {
		product := (int(seconds/20) + int(3*rand.ExpFloat64())) % len(products)
		quantity, delay := 1+int(1.5*rand.ExpFloat64()), rand.N(300*time.Millisecond)
		switch rand.N(5000) {
		case 0:
			quantity = 0
		case 1:
			delay = 8 * time.Second
		}
		buf.Add(order{shop, products[product], quantity, int64(quantity * (349 + 150*product))}, at.Add(-delay))
	}
}
