//go:build interop && linux

package connectors

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

// The tests that restart no server share these.
var (
	sharedBroker   = lazily(startBroker)
	sharedPostgres = lazily(startPostgres)
	atExit         list[func()]
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		log.Fatal(runChild(os.Args[1:]))
	}
	if err := flag.Set("test.parallel", "6"); err != nil { // the tests mostly wait
		log.Fatal(err)
	}
	m.Run()
	for _, stop := range atExit.All() {
		stop()
	}
}

func lazily[S interface{ remove() }](start func() (S, error)) func(testing.TB) S {
	once := sync.OnceValues(func() (S, error) {
		server, err := start()
		if err == nil {
			atExit.add(server.remove)
		}
		return server, err
	})
	return func(t testing.TB) S {
		server, err := once()
		check(t, err)
		return server
	}
}

// The names of the data connections.
const (
	events = "events"
	shop   = "shop"
)

// A member is a Ramjet member whose log a test can read.
type member struct {
	*ramjet.Member
	t   testing.TB
	log list[string]
}

func startMember(t testing.TB, name string, connection core.DataConnection) *member {
	return startMemberWith(t.Context(), t, ramjet.Config{DataConnections: map[string]core.DataConnection{name: connection}})
}

func startMemberWith(ctx context.Context, t testing.TB, config ramjet.Config) *member {
	m := &member{t: t}
	config.Logger = slog.New(slog.NewTextHandler(m, nil))
	var err error
	m.Member, err = ramjet.Start(ctx, config)
	check(t, err)
	t.Cleanup(func() {
		if err := m.Close(); t.Failed() {
			t.Log(err, "\n", m.logged())
		}
	})
	return m
}

func (m *member) Write(line []byte) (int, error) {
	m.log.add(string(bytes.Clone(line)))
	return len(line), nil
}

func (m *member) logged() string { return strings.Join(m.log.All(), "") }

var (
	often        = ramjet.JobConfig{SnapshotInterval: 50 * time.Millisecond, Retries: -1}
	onlyWhenTold = ramjet.JobConfig{SnapshotInterval: time.Hour, Retries: -1}
)

func define(name string, build func(*ramjet.Pipeline)) *ramjet.JobDefinition[struct{}] {
	return ramjet.Define(name, func(p *ramjet.Pipeline, _ struct{}) error { build(p); return nil })
}

func (m *member) submit(config ramjet.JobConfig, build func(*ramjet.Pipeline)) job {
	m.t.Helper()
	j, err := m.Submit(m.t.Context(), define(unique("job"), build), struct{}{}, config)
	check(m.t, err)
	return job{j, m.t}
}

func (m *member) read[T any](from core.Source[T]) ([]T, error) {
	return m.NewPipeline().ReadFrom(from).Collect(bounded(m.t))
}

func (m *member) mustRead[T any](from core.Source[T]) []T {
	m.t.Helper()
	items, err := m.read(from)
	check(m.t, err)
	return items
}

func (m *member) copy[T any](from core.Source[T], to core.Sink[T]) error {
	p := m.NewPipeline()
	p.ReadFrom(from).WriteTo(to)
	return p.Run(bounded(m.t))
}

type job struct {
	*ramjet.Job
	t testing.TB
}

func (j job) must(method func(*ramjet.Job, context.Context) error) {
	j.t.Helper()
	check(j.t, method(j.Job, bounded(j.t)))
}

// failure waits until the job is suspended, and returns why.
func (j job) failure() error { return j.Wait(bounded(j.t)) }

const patience = 2 * time.Minute

func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

var names atomic.Int64

func unique(stem string) string { return fmt.Sprint(stem, names.Add(1)) }

// A list is safe for concurrent use.
type list[T any] struct{ expect.Recorder[T] }

func (l *list[T]) add(item T) { _ = l.Add(item) }

func (l *list[T]) sink() core.Sink[T] {
	return sink.New("list", func(core.Context) (*list[T], error) { return l, nil }).
		Receive(func(_ context.Context, l *list[T], item T) error { return l.Add(item) })
}

func (l *list[T]) await(t testing.TB, n int) []T {
	t.Helper()
	await(t, fmt.Sprint(n, " items"), func() bool { return len(l.All()) >= n })
	return l.All()
}

// numbers returns those from lo to before hi, as text.
func numbers(lo, hi int) (texts []string) {
	for n := lo; n < hi; n++ {
		texts = append(texts, fmt.Sprint(n))
	}
	return texts
}

// wantSame compares in any order.
func wantSame(t testing.TB, what string, got []string, want ...string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	if at < max(len(got), len(want)) {
		t.Errorf("%s: got %d, want %d; %q is where %q belongs", what, len(got), len(want), got[at:min(at+3, len(got))], want[at:min(at+3, len(want))])
	}
}

func wantError(t testing.TB, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got the error %v, want one that mentions %q", err, mention)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
