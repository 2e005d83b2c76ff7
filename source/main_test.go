package source_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/window"
)

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil { // the parallel tests mostly wait
		panic(err)
	}
	testmain.Run(m)
}

var errBroken = errors.New("broken")

func newPipeline() *ramjet.Pipeline {
	return ramjet.NewPipeline(ramjet.Parallelism(4), ramjet.Logger(slog.New(slog.DiscardHandler)))
}

func read[T any](src core.Source[T]) ramjet.Stage[T] { return newPipeline().ReadFrom(src) }

func collect[T any](t *testing.T, stage ramjet.Stage[T]) []T {
	t.Helper()
	items, err := stage.Collect(t.Context())
	expect.NoError(t, err)
	return items
}

func failure[T any](t *testing.T, stage ramjet.Stage[T]) error {
	_, err := stage.Collect(t.Context())
	return err
}

// mistake returns what is reported about a source before anything runs.
func mistake[T any](src core.Source[T]) error {
	p := newPipeline()
	p.ReadFrom(src).WriteTo(sink.Discard[T]())
	_, err := p.Explain()
	return err
}

func noState(core.Context) (struct{}, error) { return struct{}{}, nil }

// countPer counts the items in tumbling windows.
func countPer[T any](stage ramjet.Stage[T], size time.Duration) ramjet.Stage[int64] {
	return stage.Window(window.Tumbling(size)).Aggregate(aggregate.Count[T]()).
		Map(func(r window.Result[int64]) int64 { return r.Value })
}

// A job runs in the background and hands over its items one by one.
type job[T any] struct {
	t      *testing.T
	items  chan T
	ended  chan error
	cancel context.CancelFunc
}

func start[T any](t *testing.T, stage ramjet.Stage[T]) *job[T] {
	ctx, cancel := context.WithCancel(t.Context())
	j := &job[T]{t, make(chan T), make(chan error, 1), cancel}
	go func() {
		defer close(j.ended)
		for item, err := range stage.All(ctx) {
			if err != nil {
				j.ended <- err
				return
			}
			select {
			case j.items <- item:
			case <-ctx.Done():
			}
		}
	}()
	return j
}

func (j *job[T]) next(within time.Duration) (item T) {
	j.t.Helper()
	select {
	case item = <-j.items:
	case err := <-j.ended:
		j.t.Fatalf("the job ended before its next item: %v", err)
	case <-time.After(within):
		j.t.Fatalf("no item within %v", within)
	}
	return item
}

// failure drops the job's items until it has ended.
func (j *job[T]) failure() error {
	for {
		select {
		case <-j.items:
		case err := <-j.ended:
			return err
		}
	}
}

// stop cancels the job, and checks that nothing had to be left running.
func (j *job[T]) stop() {
	j.t.Helper()
	j.cancel()
	if err := <-j.ended; !errors.Is(err, context.Canceled) || err.Error() != context.Canceled.Error() {
		j.t.Errorf("the cancelled job ended with %v", err)
	}
}
