//go:build interop

package remote

import (
	"cmp"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

type (
	entry = grid.Entry[int64, Customer]
	event = grid.Event[int64, Customer]
)

// customers returns those with the IDs from first up to end. One in ten is German.
func customers(first, end int64) (all []Customer) {
	for id := first; id < end; id++ {
		c := Customer{id, fmt.Sprint("c", id), []string{"gold", "silver", "bronze"}[id%3], "FR", strings.Repeat("x", 100)}
		if id%10 == 0 {
			c.Country = "DE"
		}
		all = append(all, c)
	}
	return all
}

func isGerman(c Customer) bool { return c.Country == "DE" }
func idOf(c Customer) int64    { return c.ID }
func entryOf(c Customer) entry { return entry{Key: c.ID, Value: c} }

func mapped[T, R any](items []T, fn func(T) R) (results []R) {
	for _, item := range items {
		results = append(results, fn(item))
	}
	return results
}

func filtered[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// named returns a collection that is the test's own.
func named(t *testing.T, s space, prefix string) collection {
	return collection{s, prefix + strings.ReplaceAll(t.Name(), "/", "-")}
}

func (c collection) scan() source.Remote[entry] {
	if c.space == aCache {
		return source.RemoteCache[int64, Customer](c.name).DataConnection("crm")
	}
	return source.RemoteMap[int64, Customer](c.name).DataConnection("crm")
}

func (c collection) journal(from source.Position) source.Remote[entry] {
	if c.space == aCache {
		return source.RemoteCacheJournal[int64, Customer](c.name, from).DataConnection("crm")
	}
	return source.RemoteMapJournal[int64, Customer](c.name, from).DataConnection("crm")
}

func (c collection) events(from source.Position) source.Changes[int64, Customer] {
	if c.space == aCache {
		return source.RemoteCacheJournalEvents[int64, Customer](c.name, from).DataConnection("crm")
	}
	return source.RemoteMapJournalEvents[int64, Customer](c.name, from).DataConnection("crm")
}

func (c collection) sink() sink.Remote[entry] {
	if c.space == aCache {
		return sink.RemoteCache[int64, Customer](c.name).DataConnection("crm")
	}
	return sink.RemoteMap[int64, Customer](c.name).DataConnection("crm")
}

func inMapAndCache(t *testing.T, prefix string, test func(*testing.T, collection)) {
	for _, s := range []space{aMap, aCache} {
		t.Run(string(s), func(t *testing.T) { test(t, named(t, s, prefix)) })
	}
}

// start returns the first of some Ramjet members, whose data connection "crm" is the cluster under test.
func start(t *testing.T, c cluster, members int, jobs ...ramjet.Definition) (first *ramjet.Member) {
	cfg := ramjet.Config{
		Jobs: jobs, DataConnections: map[string]core.DataConnection{"crm": c.Config()},
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if members > 1 {
		cfg.Store = store.NewMemory().Shared()
	}
	for range members {
		m := ok(ramjet.Start(t.Context(), cfg))
		t.Cleanup(func() { _ = m.Close() })
		first = cmp.Or(first, m)
	}
	return first
}

func define[T any](from core.Source[T], to core.Sink[T]) *ramjet.JobDefinition[string] {
	return ramjet.Define("copy", func(p *ramjet.Pipeline, _ string) error {
		p.ReadFrom(from).WriteTo(to)
		return nil
	})
}

func submit(t *testing.T, m *ramjet.Member, def *ramjet.JobDefinition[string], name string) *ramjet.Job {
	t.Helper()
	job, err := m.Submit(t.Context(), def, "", ramjet.JobConfig{Name: name, SnapshotInterval: 200 * time.Millisecond})
	expect.NoError(t, err)
	return job
}

func collect[T any](t *testing.T, m *ramjet.Member, from core.Source[T]) []T {
	t.Helper()
	all, err := m.NewPipeline().ReadFrom(from).Collect(t.Context())
	expect.NoError(t, err)
	return all
}

func failure[T any](t *testing.T, m *ramjet.Member, from core.Source[T]) error {
	_, err := m.NewPipeline().ReadFrom(from).Collect(t.Context())
	return err
}

type recorder[T any] struct{ expect.Recorder[T] }

func (r *recorder[T]) sink() core.Sink[T] { return sink.Func(r.Add) }

func (r *recorder[T]) await(t *testing.T, n int) []T {
	t.Helper()
	eventually(t, func() bool { return len(r.All()) >= n }, func() any { return fmt.Sprint(len(r.All()), " of ", n, " items") })
	return r.All()
}

// patience outlasts the client's own timeout, so that a test shows its error.
const patience = 3 * time.Minute

func eventually(t *testing.T, done func() bool, state func() any) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting, with %.300v", fmt.Sprint(state()))
		}
	}
}

// ok returns a value, and panics on an error.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T any](t *testing.T, got, want []T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("item %d is %v, want %v (got %d items, want %d)", i, got[i], want[i], len(got), len(want))
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d items, want %d", len(got), len(want))
	}
}

func sorted[T any](items []T) []string {
	return slices.Sorted(slices.Values(mapped(items, func(item T) string { return fmt.Sprint(item) })))
}

func wantAnyOrder[T any](t *testing.T, got, wanted []T) {
	t.Helper()
	want(t, sorted(got), sorted(wanted))
}
