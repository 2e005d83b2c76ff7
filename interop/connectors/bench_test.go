//go:build interop && linux

package connectors

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// compare times a connector and a bare loop over its library in turns, on one core and on two.
// Each must handle n items, after reset has run.
//
// ratio is the connector's speed over the loop's. cpu-ratio is the same by this process's CPU time, which leaves
// out the server and is steadier on a busy machine. busy-cores is how many the connector kept busy in this process.
func compare(b *testing.B, n int, reset, bare, connector func()) {
	for _, cores := range []int{1, 2} {
		b.Run(fmt.Sprint("cores=", cores), func(b *testing.B) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			measure(b, n, reset, bare, connector)
		})
	}
}

func measure(b *testing.B, n int, reset, bare, connector func()) {
	var wall, cpu [2]time.Duration
	rounds := 0
	for b.Loop() {
		for turn := range 2 {
			i := (turn + rounds) % 2
			reset()
			runtime.GC()
			began, used := time.Now(), cpuTime(b)
			[]func(){bare, connector}[i]()
			wall[i], cpu[i] = wall[i]+time.Since(began), cpu[i]+cpuTime(b)-used
		}
		rounds++
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(n*rounds)/wall[1].Seconds(), "items/s")
	b.ReportMetric(wall[0].Seconds()/wall[1].Seconds(), "ratio")
	b.ReportMetric(cpu[0].Seconds()/cpu[1].Seconds(), "cpu-ratio")
	b.ReportMetric(cpu[1].Seconds()/wall[1].Seconds(), "busy-cores")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func sales(n int) []sale {
	items := make([]sale, n)
	for i := range items {
		items[i] = sale{int64(i), fmt.Sprint("item", i%1000), int64(i % 997)}
	}
	return items
}

// A tally shows that all sales have been read.
type tally struct{ count, amount int64 }

func (t *tally) add(s sale) { t.count, t.amount = t.count+1, t.amount+s.Amount }

func (t tally) want(b *testing.B, items []sale) {
	var want tally
	for _, s := range items {
		want.add(s)
	}
	if t != want {
		b.Fatalf("read %+v, want %+v", t, want)
	}
}

func (m *member) tally(from core.Source[sale]) tally {
	var count, amount atomic.Int64
	v := sink.New("tally", func(core.Context) (*tally, error) { return new(tally), nil }).
		Receive(func(_ context.Context, t *tally, s sale) error { t.add(s); return nil }).
		Destroy(func(t *tally) error { count.Add(t.count); amount.Add(t.amount); return nil }).
		LocalParallelism(runtime.GOMAXPROCS(0))
	check(m.t, m.copy(from, v))
	return tally{count.Load(), amount.Load()}
}

// inShares is a source with a processor per core, as a parallel reader is. A sink keeps one processor's items together.
func inShares(items []sale) core.Source[sale] {
	return source.Batch("shares", func(ctx core.Context) (*[]sale, error) {
		return new(items[len(items)*ctx.GlobalIndex/ctx.TotalParallelism : len(items)*(ctx.GlobalIndex+1)/ctx.TotalParallelism]), nil
	}).FillBuffer(func(_ context.Context, rest *[]sale, buf *source.Buffer[sale]) error {
		n := min(len(*rest), 1024)
		for _, s := range (*rest)[:n] {
			buf.Add(s)
		}
		if *rest = (*rest)[n:]; n == 0 {
			buf.Close()
		}
		return nil
	}).Distributed(runtime.GOMAXPROCS(0))
}
