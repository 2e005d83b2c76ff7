package crashtest

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/join"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store/jetstream"
	"github.com/ramjet/ramjet/window"
)

var newFixture = flag.String("new-fixture", "", "write a data directory of this release to the named zip file in testdata")

// A museum is a job with every kind of state. Fixtures hold it as it was halfway, so it must not change.
type museum struct {
	pauses bool // it stops reading halfway
	paused chan struct{}

	mu    sync.Mutex
	lines []string
}

func (m *museum) definition() *ramjet.JobDefinition[int] {
	const ms = time.Millisecond
	return ramjet.Define("museum", func(p *ramjet.Pipeline, events int) error {
		pause := sync.OnceFunc(func() { close(m.paused) })
		all := p.ReadFrom(source.Batch("events", func(core.Context) (*int, error) { return new(int), nil }).
			FillBuffer(func(_ context.Context, next *int, buf *source.Buffer[event]) error {
				switch random := rand.New(rand.NewPCG(1, uint64(*next))); {
				case *next == events:
					buf.Close()
				case *next == events/2 && m.pauses:
					pause()
				default:
					buf.Add(event{Key: fmt.Sprint("k", random.Uint64()%7), Millis: int64(*next*10) - int64(random.Uint64()%30), Size: int64(*next)})
					*next++
				}
				return nil
			}).Snapshot(func(next *int) int { return *next }, func(next *int, saved []int) error { *next = saved[0]; return nil }))
		names := p.ReadFrom(source.Items("k1", "k2", "k3")).Named("names")
		keyed := all.WithTimestamps(func(e event) time.Time { return time.UnixMilli(e.Millis) }, 0).GroupBy(keyOf)
		type cell = ramjet.Cell[string, history, string]

		printed(keyed.Distinct().Named("distinct")).Merge(
			printed(all.HashJoin(names, keyOf, strings.ToLower, func(e event, _ string) event { return e }).Named("known")),
			printed(all.Sort(func(a, b event) int { return cmp.Compare(a.Key, b.Key) }).Named("sorted").
				MapStateful(func(rank *int, e event) string { *rank++; return fmt.Sprint(*rank, e) }).Named("ranked")),
			printed(keyed.RollingAggregate(aggregate.Both(aggregate.Average(sizeOf), aggregate.Quantiles(sizeOf, .5))).Named("rolling")),
			printed(keyed.Window(window.Sliding(200*ms, 50*ms)).Aggregate(aggregate.Sum(sizeOf)).Named("sliding")),
			printed(keyed.Window(window.Session(60*ms)).Aggregate(aggregate.Max(sizeOf)).Named("sessions")),
			keyed.Join(keyed, join.Full().Within(ms, 50*ms), func(_ string, a, b join.Side[event]) string { return fmt.Sprint(a, b) }).Named("join"),
			keyed.Process(func(c *cell, e event) {
				c.State = history{append(c.State.Sizes, e.Size), c.Time()}
				c.SetTimer(c.Time().Add(100 * ms))
			}, func(c *cell) { c.Emit(fmt.Sprint(c.Key, c.State)) }, ramjet.ArrivalOrder(), ramjet.TTL(time.Second)).Named("process"),
		).WriteTo(sink.Func(func(line string) error {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.lines = append(m.lines, line)
			return nil
		}))
		return nil
	})
}

const museumEvents = 200

func (m *museum) start(t *testing.T, dir string) *ramjet.Member {
	member, err := ramjet.Start(t.Context(), ramjet.Config{Store: jetstream.Embedded{Dir: dir}, Jobs: []ramjet.Definition{m.definition(), catalogue}, Grid: museumGrid})
	check(t, err)
	return member
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// suspendHalfway leaves a suspended job and an export of it in dir.
func suspendHalfway(t *testing.T, dir string) {
	m := &museum{pauses: true, paused: make(chan struct{})}
	member := m.start(t, dir)
	fillGrid(t, member)
	job, err := member.Submit(t.Context(), m.definition(), museumEvents, ramjet.JobConfig{})
	check(t, err)
	<-m.paused
	check(t, errors.Join(job.Snapshot(t.Context()), job.Suspend(t.Context()), job.ExportSnapshot(t.Context(), "halfway"), member.Close()))
}

// finishTwice returns the output of the suspended job in dir, and of one that is started from its export.
func finishTwice(t *testing.T, dir string) []string {
	m := &museum{}
	member := m.start(t, dir)
	job, err := member.Job(t.Context(), "museum")
	check(t, err)
	check(t, errors.Join(job.Resume(t.Context()), job.Wait(t.Context())))
	job, err = member.Submit(t.Context(), m.definition(), museumEvents, ramjet.JobConfig{Name: "again", FromSnapshot: "halfway"})
	check(t, err)
	check(t, job.Wait(t.Context()))
	m.lines = append(m.lines, describeGrid(t, member)...)
	check(t, member.Close())
	return slices.Sorted(slices.Values(m.lines))
}

func TestDataDirectoriesOfAllReleasesOpen(t *testing.T) {
	fresh := t.TempDir()
	if suspendHalfway(t, fresh); *newFixture != "" {
		file, err := os.Create(filepath.Join("testdata", *newFixture))
		check(t, err)
		archive := zip.NewWriter(file)
		check(t, errors.Join(archive.AddFS(os.DirFS(fresh)), archive.Close(), file.Close()))
	}
	want := finishTwice(t, fresh)
	fixtures, err := filepath.Glob(filepath.Join("testdata", "*.zip"))
	if check(t, err); len(fixtures) == 0 || len(want) < museumEvents {
		t.Fatalf("%d fixtures and %d lines", len(fixtures), len(want))
	}
	for _, fixture := range fixtures {
		archive, err := zip.OpenReader(fixture)
		check(t, err)
		dir := t.TempDir()
		check(t, errors.Join(os.CopyFS(dir, archive), archive.Close()))
		if got := finishTwice(t, dir); !slices.Equal(got, want) {
			t.Errorf("%s: got %d lines, want %d; %s", fixture, len(got), len(want), firstDifference(got, want))
		}
	}
}
