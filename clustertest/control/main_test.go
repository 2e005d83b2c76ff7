// Package control_test tests backups, restores and the control of jobs, on members in this process.
package control_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("the error is %v, want %q in it", err, want)
	}
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := bounded(t); !holds(); time.Sleep(2 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// start starts a member that the test's end closes. Its lease is too long for a busy machine to have it expelled.
func start(t *testing.T, at store.Opener, jobs ...ramjet.Definition) *ramjet.Member {
	t.Helper()
	m, err := ramjet.Start(rig.With(bounded(t), &rig.Rig{Timing: cluster.Timing{Lease: 15 * time.Second}, Build: "test"}), ramjet.Config{
		Store: at, Jobs: jobs, Logger: slog.New(slog.DiscardHandler),
		Grid: grid.Config{Maps: map[string]grid.MapConfig{"deposits": {JournalCapacity: 10}}},
	})
	check(t, err)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// startCluster starts members on a store, and returns the last, which is not the coordinator unless it is alone.
func startCluster(t *testing.T, memory *store.Memory, members int, jobs ...ramjet.Definition) (last *ramjet.Member) {
	t.Helper()
	for range members {
		last = start(t, memory.Shared(), jobs...)
	}
	return last
}

func submit[A any](t *testing.T, m *ramjet.Member, def *ramjet.JobDefinition[A], args A, name string) *ramjet.Job {
	t.Helper()
	job, err := m.Submit(bounded(t), def, args, ramjet.JobConfig{Name: name, SnapshotInterval: 10 * time.Millisecond})
	check(t, err)
	return job
}

func jobOf(t *testing.T, m *ramjet.Member, name string) *ramjet.Job {
	t.Helper()
	job, err := m.Job(bounded(t), name)
	check(t, err)
	return job
}

func infoOf(t *testing.T, job *ramjet.Job) ramjet.JobInfo {
	t.Helper()
	info, err := job.Info(bounded(t))
	check(t, err)
	return info
}

func listOf[T any](t *testing.T, m *ramjet.Member, name string) (items []T) {
	t.Helper()
	for item, err := range m.Grid().List[T](name).All(t.Context()) {
		check(t, err)
		items = append(items, item)
	}
	return items
}

func mapOf[K comparable, V any](t *testing.T, m *ramjet.Member, name string) map[K]V {
	t.Helper()
	entries := map[K]V{}
	for e, err := range m.Grid().Map[K, V](name).All(t.Context()) {
		check(t, err)
		entries[e.Key] = e.Value
	}
	return entries
}

// open returns a handle by which a test looks into a store, or damages it.
func open(t *testing.T, memory *store.Memory) store.Store {
	s, err := memory.Open(t.Context())
	check(t, err)
	return s
}

func blobsIn(t *testing.T, memory *store.Memory) []string {
	blobs, err := open(t, memory).Blobs(t.Context(), "jobs/")
	check(t, err)
	return blobs
}
