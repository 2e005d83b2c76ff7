package grid_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

type Order struct {
	ID, Price int64
	Customer  string
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// ok returns a value, and panics on an error.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T any](t failer, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.500v, want %.500v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func wantMessage(t failer, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

func wantIs(t failer, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got the error %v, want %v", err, target)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func getError[T any](_ T, _ bool, err error) error { return err }

// A member can be crashed.
type member struct {
	*ramjet.Member
	crash func()
}

func start(t testing.TB, cfg ramjet.Config) member {
	t.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	r := &rig.Rig{Timing: cluster.Timing{Lease: 600 * time.Millisecond}}
	m, err := ramjet.Start(rig.With(context.Background(), r), cfg)
	must(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return member{m, r.Crash}
}

func newGrid(t testing.TB) *grid.Grid { return start(t, ramjet.Config{}).Grid() }

func configured(name string, cfg grid.MapConfig) ramjet.Config {
	return ramjet.Config{Grid: grid.Config{Maps: map[string]grid.MapConfig{name: cfg}}}
}

// inEachForm runs a test on a member with no store, on one with logs, and on the last of three.
func inEachForm(t *testing.T, cfg ramjet.Config, test func(*testing.T, member)) {
	t.Run("volatile", func(t *testing.T) { test(t, start(t, cfg)) })
	t.Run("logged", func(t *testing.T) {
		cfg.Store = store.NewMemory()
		test(t, start(t, cfg))
	})
	t.Run("cluster", func(t *testing.T) { test(t, startCluster(t, cfg, 3)[2]) })
}

func startCluster(t *testing.T, cfg ramjet.Config, size int) (members []member) {
	cfg.Store = store.NewMemory().Shared()
	for range size {
		members = append(members, start(t, cfg))
	}
	return members
}

func contents[K comparable, V any](t failer, all iter.Seq2[grid.Entry[K, V], error]) map[K]V {
	t.Helper()
	entries := map[K]V{}
	for e, err := range all {
		must(t, err)
		if _, twice := entries[e.Key]; twice {
			t.Fatalf("the key %v came twice", e.Key)
		}
		entries[e.Key] = e.Value
	}
	return entries
}

func items[T any](t failer, all iter.Seq2[T, error]) (items []T) {
	t.Helper()
	for item, err := range all {
		must(t, err)
		items = append(items, item)
	}
	return items
}

// numbered yields n entries.
func numbered[V any](n int, value func(int) V) iter.Seq2[int, V] {
	return func(yield func(int, V) bool) {
		for i := 0; i < n && yield(i, value(i)); i++ {
		}
	}
}

func self(i int) int { return i }

func order(i int) Order { return Order{int64(i), int64(i % 100), "customer-" + strconv.Itoa(i%7)} }

func eventually(t failer, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// A bin is what a sink has been given.
type bin[T any] struct {
	mu    sync.Mutex
	items []T
}

func (b *bin[T]) SinkVertex() core.SinkVertex[T] {
	return sink.Func(func(item T) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.items = append(b.items, item)
		return nil
	}).SinkVertex()
}

func (b *bin[T]) get() []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.items)
}

// await returns the items once there are n.
func (b *bin[T]) await(t failer, n int) []T {
	t.Helper()
	eventually(t, fmt.Sprint(n, " items came"), func() bool { return len(b.get()) >= n })
	return b.get()
}

type definition = *ramjet.JobDefinition[struct{}]

func define(build func(*ramjet.Pipeline)) definition {
	return ramjet.Define("job", func(p *ramjet.Pipeline, _ struct{}) error {
		build(p)
		return nil
	})
}

func (m member) submit(t *testing.T, def definition, cfg ramjet.JobConfig) *ramjet.Job {
	t.Helper()
	job, err := m.Submit(t.Context(), def, struct{}{}, cfg)
	must(t, err)
	return job
}
