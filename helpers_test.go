package ramjet_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

func TestMain(m *testing.M) { testmain.Run(m) }

const ms = time.Millisecond

// failer is what these helpers need of a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// newPipeline plans for four cores whatever the machine has, and logs nothing.
func newPipeline(opts ...ramjet.Option) *ramjet.Pipeline {
	return ramjet.NewPipeline(append([]ramjet.Option{ramjet.Parallelism(4), ramjet.Logger(slog.New(slog.DiscardHandler))}, opts...)...)
}

// patience turns a deadlock into a failure.
func patience() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), time.Minute)
}

func run(t failer, p *ramjet.Pipeline) {
	t.Helper()
	ctx, cancel := patience()
	defer cancel()
	if err := p.Run(ctx); err != nil {
		t.Fatalf("run: %v", err)
	}
}

func collect[T any](t failer, s ramjet.Stage[T]) []T {
	t.Helper()
	ctx, cancel := patience()
	defer cancel()
	items, err := s.Collect(ctx)
	if err != nil {
		t.Fatalf("collect: %v", err)
	}
	return items
}

func wantEqual[T comparable](t failer, got, want []T) {
	t.Helper()
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Fatalf("got %d items, want %d; from index %d:\n got %v\nwant %v", len(got), len(want), at,
		got[at:min(at+5, len(got))], want[at:min(at+5, len(want))])
}

// wantSame compares the items in any order.
func wantSame[T any](t failer, got, want []T) {
	t.Helper()
	wantEqual(t, slices.Sorted(slices.Values(printed(got))), slices.Sorted(slices.Values(printed(want))))
}

func printed[T any](items []T) []string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = fmt.Sprint(item)
	}
	return lines
}

func wantMessage(t failer, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v; want one with %q", err, part)
		}
	}
}

func identity[T any](item T) T { return item }

// A bin is a sink that can be read while the job runs.
type bin[T any] struct {
	mu       sync.Mutex
	items    []T
	prepared map[string][]T
}

func (b *bin[T]) SinkVertex() core.SinkVertex[T] {
	return sink.Func(func(item T) error {
		b.add(item)
		return nil
	}).SinkVertex()
}

func (b *bin[T]) add(item T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.items = append(b.items, item)
}

// transactional is the bin as a sink whose items appear when they are committed.
func (b *bin[T]) transactional() core.Sink[T] {
	return sink.Transactional("bin", func(core.Context) (*binTx[T], error) { return &binTx[T]{bin: b}, nil })
}

type binTx[T any] struct {
	*bin[T]
	id      string
	written []T
}

func (tx *binTx[T]) Begin(_ context.Context, id string) error {
	tx.id, tx.written = id, nil
	return nil
}
func (tx *binTx[T]) Close() error { return nil }

func (tx *binTx[T]) Write(_ context.Context, items []T) error {
	tx.written = append(tx.written, items...)
	return nil
}

func (tx *binTx[T]) Prepare(context.Context) (string, error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.prepared == nil {
		tx.prepared = map[string][]T{}
	}
	tx.prepared[tx.id] = tx.written
	return tx.id, nil
}

func (tx *binTx[T]) Commit(_ context.Context, id string) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.items = append(tx.items, tx.prepared[id]...)
	delete(tx.prepared, id)
	return nil
}

func (tx *binTx[T]) AbortStale(_ context.Context, prefix string, stale func(string) bool) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	maps.DeleteFunc(tx.prepared, func(id string, _ []T) bool { return strings.HasPrefix(id, prefix) && stale(id) })
	return nil
}

func (b *bin[T]) get() []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.items)
}

// background runs p until stop is called or the test ends. It must not end by itself.
func background(t *testing.T, p *ramjet.Pipeline) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- p.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != context.Canceled { //nolint:errorlint // with others joined to it, something has failed
			t.Errorf("the run ended with %v; want it cancelled", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// streamOf is an unbounded source that has all the items ready at once, and then ends.
func streamOf[T any](items ...T) core.Source[T] {
	return source.Stream("stream", func(core.Context) (struct{}, error) { return struct{}{}, nil }).
		FillBuffer(func(_ context.Context, _ struct{}, buf *source.Buffer[T]) error {
			for _, item := range items {
				buf.Add(item)
			}
			buf.Close()
			return nil
		})
}

// endless counts up for ever, and shows how far it has got.
func endless(progress func(n int)) core.Source[int] {
	return source.Stream("endless", func(core.Context) (*int, error) { return new(int), nil }).
		FillBuffer(func(_ context.Context, n *int, buf *source.Buffer[int]) error {
			for range 100 {
				buf.Add(*n)
				*n++
			}
			if progress != nil {
				progress(*n)
			}
			return nil
		})
}

// spans prints window results as "[start,end)=value", in the order of their ends.
func spans[R any](results []window.Result[R]) []string {
	slices.SortStableFunc(results, func(a, b window.Result[R]) int { return cmp.Compare(a.End.UnixMilli(), b.End.UnixMilli()) })
	var lines []string
	for _, r := range results {
		lines = append(lines, fmt.Sprintf("[%d,%d)=%v", r.Start.UnixMilli(), r.End.UnixMilli(), r.Value))
	}
	return lines
}

func into[T any](s ramjet.Stage[T]) *bin[T] {
	b := &bin[T]{}
	s.WriteTo(b)
	return b
}
