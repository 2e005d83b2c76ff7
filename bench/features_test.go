package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/service"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// BenchmarkFeatures times what the workloads do not, on few items and on many. Beside the time
// per item it gives the ratio to a yardstick of the same run: counting the same keys in a Go map.
func BenchmarkFeatures(b *testing.B) {
	for _, n := range []int{100, 2_000_000} {
		bids := make([]bid, n)
		for i := range bids {
			bids[i] = newBid(int64(n/20), int64(i), draw(7, int64(i)))
		}
		start, rounds := time.Now(), max(1, 100_000/n)
		for range rounds {
			counts := map[int64]int{}
			for _, each := range bids {
				counts[each.Key]++
			}
		}
		yardstick := time.Since(start) / time.Duration(rounds)
		for _, f := range features(b, bids) {
			b.Run(fmt.Sprint(f.name, "/", n), func(b *testing.B) {
				for b.Loop() {
					p := ramjet.NewPipeline()
					f.build(p)
					if err := p.Run(b.Context()); err != nil {
						b.Fatal(err)
					}
				}
				job := float64(b.Elapsed()) / float64(b.N)
				b.ReportMetric(job/float64(n), "ns/item")
				b.ReportMetric(job/float64(yardstick), "x-map")
			})
		}
	}
}

type feature struct {
	name  string
	build func(*ramjet.Pipeline)
}

// drain ends a stage in a sink that needs the items in order.
func drain[T any](s ramjet.Stage[T]) { s.WriteTo(sink.Func(func(T) error { return nil })) }

func features(b *testing.B, bids []bid) []feature {
	type pipeline = *ramjet.Pipeline
	type region struct {
		Name string
		Zone int32
	}
	const ms = time.Millisecond
	lines, file := make([]string, len(bids)), filepath.Join(b.TempDir(), "times.txt")
	var text []byte
	for i, each := range bids {
		lines[i], text = fmt.Sprint("customer-", each.Key), fmt.Appendln(text, each.Time)
	}
	if err := os.WriteFile(file, text, 0o600); err != nil {
		b.Fatal(err)
	}
	items := func(p pipeline) ramjet.Stage[bid] { return p.ReadFrom(source.Items(bids...)) }
	timed := func(p pipeline, perFill int) ramjet.Stage[bid] {
		return p.ReadFrom(source.Stream("bids", func(core.Context) (*[]bid, error) { return new(bids), nil }).
			FillBuffer(func(_ context.Context, rest *[]bid, buf *source.Buffer[bid]) error {
				for ; buf.Len() < perFill && len(*rest) > 0; *rest = (*rest)[1:] {
					buf.Add((*rest)[0])
				}
				if len(*rest) == 0 {
					buf.Close()
				}
				return nil
			})).WithTimestamps(func(each bid) time.Time { return time.UnixMilli(each.Time) }, allowedLag)
	}
	keyed := func(p pipeline) ramjet.KeyedStage[int64, bid] { return timed(p, 1000).GroupBy(bidKey) }
	tenKeys := func(each bid) int64 { return each.Price % 10 }
	byPrice, count := func(a, b bid) int { return cmp.Compare(a.Price, b.Price) }, aggregate.Count[bid]()
	none := service.Shared(func(core.Context) (int, error) { return 0, nil })
	echo := func(_ context.Context, _ int, each bid) (bid, error) { return each, nil }
	type cell = ramjet.Cell[int64, int64, int64]

	return []feature{
		{"items", func(p pipeline) { drain(items(p).Map(discount)) }},
		{"seq", func(p pipeline) { drain(p.ReadFrom(source.Seq(slices.Values(bids)))) }},
		{"channel", func(p pipeline) { drain(p.ReadFrom(source.Channel(sending(bids)))) }},
		{"socket", func(p pipeline) { drain(p.ReadFrom(source.Socket(serving(b, text)))) }},
		{"one item a fill", func(p pipeline) {
			drain(timed(p, 1).GroupBy(bidKey).Window(window.Tumbling(time.Second)).Aggregate(count))
		}},
		{"file parsed into windows", func(p pipeline) {
			drain(p.ReadFrom(source.Files(file).AsStream()).TryMap(strconv.Atoi).WithTimestamps(func(at int) time.Time { return time.UnixMilli(int64(at)) }, allowedLag).
				Window(window.Tumbling(10 * ms)).Aggregate(aggregate.Count[int]()))
		}},
		{"writer", func(p pipeline) { p.ReadFrom(source.Items(lines...)).WriteTo(sink.Writer[string](io.Discard)) }},
		{"lines", func(p pipeline) { p.ReadFrom(source.Items(lines...)).WriteTo(sink.Lines(b.TempDir())) }},
		{"long string keys", func(p pipeline) {
			drain(p.ReadFrom(source.Items(lines...)).GroupBy(func(s string) string { return s }).Aggregate(aggregate.Count[string]()))
		}},
		{"struct keys", func(p pipeline) {
			drain(items(p).GroupBy(func(each bid) region { return region{lines[each.ID], int32(each.Key)} }).Aggregate(count))
		}},
		{"distinct", func(p pipeline) { drain(items(p).GroupBy(bidKey).Distinct()) }},
		{"rolling sum", func(p pipeline) { drain(items(p).GroupBy(bidKey).RollingAggregate(aggregate.Sum(bidPrice))) }},
		{"sort", func(p pipeline) { drain(items(p).Sort(byPrice)) }},
		{"top ten", func(p pipeline) { drain(items(p).Aggregate(aggregate.TopN(10, byPrice))) }},
		{"quantiles", func(p pipeline) { drain(items(p).GroupBy(tenKeys).Aggregate(aggregate.Quantiles(bidPrice, .5, .99))) }},
		{"to slice", func(p pipeline) { drain(items(p).GroupBy(bidKey).Aggregate(aggregate.ToSlice[bid]())) }},
		{"maximum of 1000 open windows", func(p pipeline) {
			drain(timed(p, 1000).GroupBy(tenKeys).Window(window.Sliding(time.Second, ms)).Aggregate(aggregate.Max(bidPrice)))
		}},
		{"sparse sessions", func(p pipeline) { drain(keyed(p).Window(window.Session(2 * ms)).Aggregate(count)) }},
		{"timers", func(p pipeline) {
			drain(keyed(p).Process(func(c *cell, _ bid) { c.SetTimer(c.Time().Add(50 * ms)) }, func(c *cell) { c.Emit(c.Key) }))
		}},
		{"interval join", func(p pipeline) {
			drain(keyed(p).Join(keyed(p), join.Left().Within(0, 10*ms), func(key int64, _, _ join.Side[bid]) int64 { return key }))
		}},
		{"left hash join", func(p pipeline) {
			drain(items(p).LeftHashJoin(p.ReadFrom(source.Items(bids[:len(bids)/40]...)), bidKey, bidKey, func(each, _ bid, _ bool) bid { return each }))
		}},
		{"concurrent calls", func(p pipeline) { drain(items(p).MapUsingService(none, echo, service.Concurrency(16))) }},
		{"batched calls", func(p pipeline) {
			drain(items(p).MapUsingServiceBatched(none, 500, func(_ context.Context, _ int, batch []bid) ([]bid, error) { return batch, nil }))
		}},
	}
}

func sending[T any](items []T) <-chan T {
	ch := make(chan T, 1024)
	go func() {
		defer close(ch)
		for _, item := range items {
			ch <- item
		}
	}()
	return ch
}

// serving sends text to the first client of the address that it returns.
func serving(b *testing.B, text []byte) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			_, err = conn.Write(text)
			err = errors.Join(err, conn.Close())
		}
		if err := errors.Join(err, listener.Close()); err != nil {
			b.Error(err)
		}
	}()
	return listener.Addr().String()
}
