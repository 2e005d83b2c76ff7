package main

import (
	"context"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

const sales, shops = 400_000, 100

// A Total is what a shop has sold.
type Total struct{ Sales, Cents int }

type sale = grid.Entry[int, Total]

func nthSale(n int) sale { return sale{Key: n % shops, Value: Total{1, n * 7919 % 5000}} }

func add(a, b Total) (Total, bool) { return Total{a.Sales + b.Sales, a.Cents + b.Cents}, true }

// tally reads sales at 100,000 a second, spreads them over the members, and adds each to its shop's
// total. Adding is not idempotent, so any sale that was lost or repeated would show.
var tally = ramjet.Define("tally", func(p *ramjet.Pipeline, sales int) error {
	p.ReadFrom(source.Batch("sales", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[sale]) error {
			time.Sleep(10 * time.Millisecond)
			for end := min(*next+1000, sales); *next < end; *next++ {
				buf.Add(nthSale(*next))
			}
			if *next == sales {
				buf.Close()
			}
			return nil
		}).
		Snapshot(func(next *int) int { return *next }, func(next *int, saved []int) error {
			*next = saved[0]
			return nil
		})).
		Rebalance().
		WriteTo(sink.MapMerging[int]("totals", add))
	return nil
})

func totals(member *ramjet.Member) *grid.Map[int, Total] {
	return member.Grid().Map[int, Total]("totals")
}

func expected() (totals [shops]Total) {
	for n := range sales {
		s := nthSale(n)
		totals[s.Key], _ = add(totals[s.Key], s.Value)
	}
	return totals
}
