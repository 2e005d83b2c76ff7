package crashtest

import (
	"archive/zip"
	"errors"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/store/jetstream"
)

// A fixture is a directory in which the jobs of the files format_*_test.go were suspended halfway and exported. It
// holds their data directory, their files, and what they had emitted. So those jobs and their inputs must not change.

var newFixture = flag.String("new-fixture", "", "write a fixture of this release to the named zip file in testdata")

const emittedFile = "emitted.txt"

// A fixture's jobs, resumed or started anew from their exports, must give what they do if they are never stopped.
func TestDataDirectoriesOfAllReleasesOpen(t *testing.T) {
	testdata, err := filepath.Abs("testdata")
	check(t, err)
	fresh := filepath.Join(t.TempDir(), "this release.zip")
	if *newFixture != "" {
		fresh = filepath.Join(testdata, *newFixture)
	}
	writeFixture(t, fresh)
	kept, err := filepath.Glob(filepath.Join(testdata, "*.zip"))
	if check(t, err); len(kept) == 0 {
		t.Fatal("there are no fixtures")
	}

	whole := begin(t, ramjet.Config{}, false)
	whole.changeGrid()
	whole.appendToLog()
	want := whole.finish()

	// Fixtures are written with a parallelism of 1. With more, a key must hash as it did to find its state.
	try := func(name, fixture string, parallelism int, carryOn func(*visit)) {
		t.Run(filepath.Base(fixture)+"/"+name, func(t *testing.T) {
			v := openFixture(t, fixture, parallelism)
			carryOn(v)
			if got := v.finish(); !slices.Equal(got, want) {
				t.Errorf("got %d lines, want %d; %s", len(got), len(want), firstDifference(got, want))
			}
			for name, source := range v.sources {
				if rest, all := source.read.Load(), whole.sources[name].read.Load(); rest == 0 || rest >= all {
					t.Errorf("source %q was not halfway: it has read %d of %d items since", name, rest, all)
				}
			}
		})
	}
	try("resumed at once", fresh, 2, (*visit).resume)
	for _, fixture := range kept {
		try("resumed", fixture, 1, (*visit).resume)
		try("exported", fixture, 3, (*visit).startFromExports)
	}
}

// A visit is a member's time in the working directory, so that no path of this machine is saved.
type visit struct {
	*testing.T
	*ramjet.Member
	halts             bool // its sources stop halfway, and some of its sinks never commit
	museum, catalogue *ramjet.JobDefinition[int]
	jobs              [2]*ramjet.Job // of those

	mu      sync.Mutex
	sources map[string]*turnstile
	emitted []string
}

func newVisit(t *testing.T, cfg ramjet.Config, halts bool) *visit {
	v := &visit{T: t, halts: halts, sources: map[string]*turnstile{}}
	v.museum, v.catalogue = ramjet.Define("museum", v.buildMuseum), ramjet.Define("catalogue", v.buildCatalogue)
	cfg.Jobs, cfg.Grid, cfg.Hazelcast.Listen = []ramjet.Definition{v.museum, v.catalogue, errand}, museumGrid, "127.0.0.1:0"
	cfg.Logger = slog.New(slog.DiscardHandler)
	var err error
	v.Member, err = ramjet.Start(t.Context(), cfg)
	check(t, err)
	t.Cleanup(func() { _ = v.Close() })
	return v
}

func onDisk(parallelism int) ramjet.Config {
	return ramjet.Config{Store: jetstream.Embedded{Dir: "data"}, Options: []ramjet.Option{ramjet.Parallelism(parallelism)}}
}

// begin starts the jobs in a new directory.
func begin(t *testing.T, cfg ramjet.Config, halts bool) *visit {
	t.Chdir(t.TempDir())
	writeInputs(t)
	v := newVisit(t, cfg, halts)
	v.fillGrid()
	v.runErrands()
	v.submit(func(string) ramjet.JobConfig { return ramjet.JobConfig{} })
	return v
}

func (v *visit) submit(config func(definition string) ramjet.JobConfig) {
	for i, definition := range []*ramjet.JobDefinition[int]{v.museum, v.catalogue} {
		cfg := config(definition.Name())
		cfg.SnapshotInterval, cfg.Retries = time.Hour, -1
		var err error
		v.jobs[i], err = v.Submit(v.Context(), definition, museumEvents, cfg)
		check(v.T, err)
	}
}

func writeFixture(t *testing.T, path string) {
	v := begin(t, onDisk(1), true)
	v.await("the sources to get halfway", v.areHalfway)
	for _, job := range v.jobs {
		check(t, errors.Join(job.Suspend(t.Context()), job.ExportSnapshot(t.Context(), job.Name()+" halfway")))
	}
	v.checkpointGrid()
	v.changeGrid()
	v.appendToLog()
	check(t, errors.Join(v.Close(), os.WriteFile(emittedFile, []byte(strings.Join(v.emitted, "\n")), 0o600)))
	file, err := os.Create(path)
	check(t, err)
	archive := zip.NewWriter(file)
	check(t, errors.Join(archive.AddFS(os.DirFS(".")), archive.Close(), file.Close()))
}

func openFixture(t *testing.T, path string, parallelism int) *visit {
	t.Chdir(t.TempDir())
	archive, err := zip.OpenReader(path)
	check(t, err)
	check(t, errors.Join(os.CopyFS(".", archive), archive.Close()))
	backdateInputs(t)
	emitted, err := os.ReadFile(emittedFile)
	check(t, err)
	v := newVisit(t, onDisk(parallelism), false)
	v.emitted = strings.Split(string(emitted), "\n")
	return v
}

func (v *visit) resume() {
	for i, name := range []string{v.museum.Name(), v.catalogue.Name()} {
		job, err := v.Job(v.Context(), name)
		check(v.T, err)
		check(v.T, job.Resume(v.Context()))
		v.jobs[i] = job
	}
}

func (v *visit) startFromExports() {
	v.submit(func(name string) ramjet.JobConfig {
		return ramjet.JobConfig{Name: name + " again", FromSnapshot: name + " halfway"}
	})
}

// finish lets the jobs read all their input, and returns their output and what else the member holds.
func (v *visit) finish() []string {
	museum, catalogue := v.jobs[0], v.jobs[1]
	check(v.T, museum.Wait(v.Context()))
	v.await("the catalogue", func() bool {
		check(v.T, catalogue.Snapshot(v.Context()))
		return v.isCatalogued()
	})
	check(v.T, catalogue.Suspend(v.Context()))
	lines := slices.Concat(v.emitted, v.describeFiles(), v.describeGrid(), v.describeErrands())
	check(v.T, v.Close())
	slices.Sort(lines)
	return lines
}

func (v *visit) emit(line string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.emitted = append(v.emitted, line)
	return nil
}

func (v *visit) await(what string, done func() bool) {
	v.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		for _, job := range v.jobs {
			info, err := job.Info(v.Context())
			check(v.T, errors.Join(err, info.Cause))
		}
		if time.Now().After(deadline) {
			v.Fatal("gave up waiting for", what)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
