package source_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

func fillWith[T any](fill func(*source.Buffer[T])) func(context.Context, struct{}, *source.Buffer[T]) error {
	return func(_ context.Context, _ struct{}, buf *source.Buffer[T]) error {
		fill(buf)
		return nil
	}
}

func TestClosingTheBufferEndsTheSource(t *testing.T) {
	newCounter := func(core.Context) (*int, error) { return new(int), nil }
	for _, builder := range []source.Builder[*int]{source.Batch("batch", newCounter), source.Stream("stream", newCounter)} {
		stage := read(builder.FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[int]) error {
			for ; buf.Len() < 100; *next++ {
				buf.Add(*next)
			}
			if *next == 5000 {
				buf.Close()
			}
			return nil
		}))
		for range 2 { // each run has a state of its own
			expect.Items(t, collect(t, stage), expect.UpTo(5000)...)
		}
	}
}

func TestTimestampedStreamGivesEventTimes(t *testing.T) {
	src := source.TimestampedStream("events", noState).
		FillBuffer(func(_ context.Context, _ struct{}, buf *source.TimestampedBuffer[int]) error {
			for _, at := range []int64{1, 2, 11, 25, 26, 27} {
				buf.Add(buf.Len(), time.UnixMilli(at))
			}
			buf.Close()
			return nil
		})
	expect.Items(t, collect(t, read(src)), expect.UpTo(6)...)
	expect.Items(t, collect(t, countPer(read(src).WithNativeTimestamps(0), 10*time.Millisecond)), 2, 1, 3)
}

func TestAddingAfterCloseFailsTheJob(t *testing.T) {
	src := source.Batch("sloppy", noState).FillBuffer(fillWith(func(buf *source.Buffer[int]) {
		buf.Close()
		buf.Add(1)
		buf.Close()
	}))
	expect.Error(t, failure(t, read(src)), "sloppy", "after it closed")
}

func TestEveryGlobalIndexIsCreatedOnce(t *testing.T) {
	type place struct{ index, total int }
	src := source.Batch("places", func(ctx core.Context) (place, error) { return place{ctx.GlobalIndex, ctx.TotalParallelism}, nil }).
		FillBuffer(func(_ context.Context, p place, buf *source.Buffer[place]) error {
			buf.Add(p)
			buf.Close()
			return nil
		})
	got := collect(t, read(src.Distributed(3)))
	slices.SortFunc(got, func(a, b place) int { return a.index - b.index })
	expect.Items(t, got, place{0, 3}, place{1, 3}, place{2, 3})
	expect.Items(t, collect(t, read(src)), place{0, 1}) // Distributed returned a copy
}

func TestDestroyRunsOnceForEachCreate(t *testing.T) {
	type ending func(*source.Buffer[int], context.CancelFunc) error
	for name, c := range map[string]struct {
		end  ending
		want error
	}{
		"success": {func(buf *source.Buffer[int], _ context.CancelFunc) error { buf.Close(); return nil }, nil},
		"error":   {func(*source.Buffer[int], context.CancelFunc) error { return errBroken }, errBroken},
		"panic":   {func(*source.Buffer[int], context.CancelFunc) error { panic(errBroken) }, errBroken},
		"cancel":  {func(_ *source.Buffer[int], cancel context.CancelFunc) error { cancel(); return nil }, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var destroyed [3]int
			src := source.Stream("ends", func(ctx core.Context) (int, error) { return ctx.GlobalIndex, nil }).
				FillBuffer(func(_ context.Context, _ int, buf *source.Buffer[int]) error { return c.end(buf, cancel) }).
				Destroy(func(index int) error { destroyed[index]++; return nil }).
				Distributed(3)
			if _, err := read(src).Collect(ctx); !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
			expect.Items(t, destroyed[:], 1, 1, 1)
		})
	}
}

func TestDestroySkipsAFailedCreate(t *testing.T) {
	var destroyed [2]int
	src := source.Batch("half", func(ctx core.Context) (int, error) { return ctx.GlobalIndex, []error{nil, errBroken}[ctx.GlobalIndex] }).
		FillBuffer(func(context.Context, int, *source.Buffer[int]) error { return nil }).
		Destroy(func(index int) error { destroyed[index]++; return nil }).
		Distributed(2)
	expect.Error(t, failure(t, read(src)), "half", "broken")
	expect.Items(t, destroyed[:], 1, 0)
}

func TestAnErrorFromDestroyFailsTheJob(t *testing.T) {
	src := source.Batch("leaky", noState).FillBuffer(fillWith((*source.Buffer[int]).Close)).
		Destroy(func(struct{}) error { return errBroken })
	expect.Error(t, failure(t, read(src)), "leaky", "broken")
}

func TestEmptyFillsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pauses []int64
		last := time.Now()
		collect(t, read(source.Stream("quiet", noState).FillBuffer(fillWith(func(buf *source.Buffer[int]) {
			pauses, last = append(pauses, time.Since(last).Microseconds()), time.Now()
			switch len(pauses) {
			case 11:
				buf.Add(1)
			case 13:
				buf.Close()
			}
		}))))
		expect.Items(t, pauses, 0, 25, 50, 100, 200, 400, 800, 1600, 3200, 5000, 5000, 0, 25)
	})
}

func TestAHugeFillIsNotKept(t *testing.T) {
	var last weak.Pointer[[8]int]
	src := source.Stream("burst", noState).FillBuffer(fillWith(func(buf *source.Buffer[*[8]int]) {
		if last == (weak.Pointer[[8]int]{}) {
			item := new([8]int)
			for last = weak.Make(item); buf.Len() < 200_000; {
				buf.Add(item)
			}
			return
		}
		if runtime.GC(); last.Value() != nil {
			t.Error("the buffer still holds the items of the last fill")
		}
		buf.Close()
	}))
	fused := ramjet.NewPipeline(ramjet.Parallelism(1)).ReadFrom(src)
	collect(t, fused.Map(func(*[8]int) int { return 0 }))
}

// A ticker is a source processor with one item, at the given time.
type ticker struct {
	at     time.Duration
	closes *atomic.Int32
}

func (p ticker) Fill(_ context.Context, out *core.Outbox[time.Duration]) (bool, error) {
	out.AddAt("", p.at, time.UnixMilli(p.at.Milliseconds()))
	return true, nil
}

func (p ticker) Close() error {
	p.closes.Add(1)
	return nil
}

func TestSourcesFromProcessors(t *testing.T) {
	var closes atomic.Int32
	supplier := func(policy core.EventTimePolicy) core.Supplier[core.SourceProcessor[time.Duration]] {
		return core.PerProcessor(func(core.Context) (core.SourceProcessor[time.Duration], error) {
			return ticker{policy.AllowedLag, &closes}, nil
		})
	}
	plain, compare := supplier(core.EventTimePolicy{}), func(a, b time.Duration) int { return int(a - b) }
	timestamped := source.StreamFromProcessorWithWatermarks("timestamped", supplier)

	expect.Items(t, collect(t, read(source.BatchFromProcessor("batch", plain)).LocalParallelism(2).Sort(compare)), 0, 0)
	expect.Items(t, collect(t, read(source.StreamFromProcessor("stream", plain))), 0)
	expect.Items(t, collect(t, read(timestamped)), 0)
	expect.Items(t, collect(t, read(timestamped).WithNativeTimestamps(time.Hour)), time.Hour)
	if closes.Load() != 5 {
		t.Errorf("%d processors were closed, want 5", closes.Load())
	}
	expect.Error(t, failure(t, read(source.StreamFromProcessor("stream", plain)).Sort(compare)), "bounded")
	expect.Error(t, failure(t, read(source.StreamFromProcessor("stream", plain)).WithNativeTimestamps(0)), "no timestamps")
}

func TestMistakesAreReportedBeforeAnythingRuns(t *testing.T) {
	fill := fillWith((*source.Buffer[int]).Close)
	valid, timestamped := source.Batch("s", noState).FillBuffer(fill), source.TimestampedStream("s", noState)
	for _, c := range []struct {
		err  error
		want string
	}{
		{mistake(source.Batch[struct{}]("s", nil).FillBuffer(fill)), "create function is nil"},
		{mistake(source.Stream("s", noState).FillBuffer[int](nil)), "fill function is nil"},
		{mistake(timestamped.FillBuffer[int](nil)), "fill function is nil"},
		{mistake(timestamped.Partitions[int, int](nil, nil)), "list function is nil"},
		{mistake(timestamped.Partitions[int, int](nil, nil).Distributed(-1)), "Distributed(-1)"},
		{mistake(valid.Destroy(nil)), "destroy function is nil"},
		{mistake(valid.Distributed(0)), "Distributed(0)"},
		{mistake(source.BatchFromProcessor[int]("s", nil)), "supplier function is nil"},
		{mistake(source.StreamFromProcessorWithWatermarks[int]("s", nil)), "supplier function is nil"},
		{mistake(source.Seq[int](nil)), "sequence is nil"},
		{mistake(source.Channel[int](nil)), "channel is nil"},
		{mistake(source.Files(".").Glob("[a")), `"[a"`},
		{mistake(source.Files(".").Glob("../*")), "within the directory"},
		{mistake(source.Files(".").Charset("klingon").AsStream()), `"klingon"`},
		{mistake(source.Files(".").Charset("UTF-7")), "unsupported"},
		{mistake(source.Files(".").MapLines[int](nil)), "MapLines function is nil"},
		{mistake(source.Socket("localhost")), "missing port"},
		{mistake(source.Socket("localhost:1").Charset("klingon")), `"klingon"`},
		{mistake(source.Socket("localhost:1").Reconnect(0)), "Reconnect(0s)"},
	} {
		expect.Error(t, c.err, c.want)
	}
	expect.NoError(t, mistake(valid))
}
