package sink_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/source"
)

func TestMain(m *testing.M) { testmain.Run(m) }

var errBroken = errors.New("broken")

// pipe returns a pipeline in which each source feeds the sink through a stage of its own.
func pipe[T any](to core.Sink[T], from ...core.Source[T]) *ramjet.Pipeline {
	p := ramjet.NewPipeline(ramjet.Parallelism(4))
	for _, src := range from {
		p.ReadFrom(src).WriteTo(to)
	}
	return p
}

func write[T any](t *testing.T, to core.Sink[T], items ...T) error {
	return pipe(to, source.Items(items...)).Run(t.Context())
}

// start runs a job in the background that writes what is sent on items.
func start[T any](ctx context.Context, to core.Sink[T]) (items chan<- T, ended <-chan error) {
	in, result := make(chan T), make(chan error, 1)
	go func() { result <- pipe(to, source.Channel(in)).Run(ctx) }()
	return in, result
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func sorted[T cmp.Ordered](items []T) []T { return slices.Sorted(slices.Values(items)) }
