package sink_test

import (
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func TestFuncIsCalledByOneGoroutineAtATime(t *testing.T) {
	calls := 0
	to := sink.Func(func(int) error {
		before := calls
		runtime.Gosched()
		calls = before + 1
		return nil
	})
	items := source.Items(expect.UpTo(2000)...)
	var jobs sync.WaitGroup
	for range 2 {
		jobs.Go(func() {
			if err := pipe(to, items, items).Run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	if jobs.Wait(); calls != 8000 {
		t.Errorf("counted %d calls, want 8000", calls)
	}
}

func TestFuncIsUsableAfterAFailure(t *testing.T) {
	to := sink.Func(func(act func() error) error { return act() })
	expect.Error(t, write(t, to, func() error { panic(errBroken) }), "panic", "broken")
	expect.Error(t, write(t, to, func() error { return errBroken }), "broken")
}

func TestLoggerWritesARecordPerItem(t *testing.T) {
	var log strings.Builder
	p := ramjet.NewPipeline(ramjet.Logger(slog.New(slog.NewTextHandler(&log, nil))))
	p.ReadFrom(source.Items("a", "b c")).WriteTo(sink.Logger[string]())
	expect.NoError(t, p.Run(t.Context()))
	var got []string
	for record := range strings.Lines(log.String()) {
		_, afterTime, _ := strings.Cut(record, " ")
		got = append(got, afterTime)
	}
	expect.Items(t, got, "level=INFO msg=received stage=logger item=a\n", "level=INFO msg=received stage=logger item=\"b c\"\n")
}

func TestDiscardDrawsAllItems(t *testing.T) {
	var seen atomic.Int64
	p := ramjet.NewPipeline()
	p.ReadFrom(source.Items(expect.UpTo(10_000)...)).Peek(func(int) { seen.Add(1) }).WriteTo(sink.Discard[int]())
	if expect.NoError(t, p.Run(t.Context())); seen.Load() != 10_000 {
		t.Errorf("%d items were drawn, want 10000", seen.Load())
	}
}
