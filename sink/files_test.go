package sink_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// hidden is the subdirectory for uncommitted files.
const hidden = ".uncommitted"

// names returns the names of the regular files in dir, in order.
func names(t *testing.T, dir string) (files []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	expect.NoError(t, err)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, entry.Name())
		}
	}
	return files
}

// contents returns what the regular files in dir hold, in the order of their names.
func contents(t *testing.T, dir string) (texts []string) {
	t.Helper()
	for _, name := range names(t, dir) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		expect.NoError(t, err)
		texts = append(texts, string(content))
	}
	return texts
}

func wantNoLitter(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(filepath.Join(dir, hidden)); !os.IsNotExist(err) {
		t.Errorf("%s is left with %v (%v)", hidden, left, err)
	}
}

func TestEachRunWritesNewFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "there")
	expect.NoError(t, write(t, sink.Lines(dir)))
	expect.Items(t, contents(t, dir))
	expect.NoError(t, write(t, sink.Lines(dir), "a", "b"))
	expect.NoError(t, write(t, sink.Lines(dir), "c"))
	expect.Items(t, sorted(contents(t, dir)), "a\nb\n", "c\n")
	wantNoLitter(t, dir)
}

func TestProcessorsAndStagesThatShareADirectoryLoseNoLine(t *testing.T) {
	dir, want := t.TempDir(), expect.UpTo(100_000)
	p := ramjet.NewPipeline(ramjet.Parallelism(4))
	for half := range slices.Chunk(want, len(want)/2) {
		p.ReadFrom(source.Items(half...)).Rebalance().Map(strconv.Itoa).WriteTo(sink.Lines(dir))
	}
	expect.NoError(t, p.Run(t.Context()))
	got, err := ramjet.NewPipeline().ReadFrom(source.Files(dir)).TryMap(strconv.Atoi).Collect(t.Context())
	expect.NoError(t, err)
	expect.Items(t, sorted(got), want...)
	wantNoLitter(t, dir)
}

func TestAStreamsLinesAppearWhenTheyAreCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		items, ended := start(ctx, sink.Lines(dir))
		items <- "a"
		synctest.Wait()
		seen, err := ramjet.NewPipeline().ReadFrom(source.Files(dir).AllowEmpty()).Collect(ctx)
		expect.NoError(t, err)
		expect.Items(t, seen)
		time.Sleep(time.Minute + time.Millisecond) // to between two commits
		expect.Items(t, contents(t, dir), "a\n")

		items <- "never committed"
		synctest.Wait()
		cancel()
		expect.Error(t, <-ended, "canceled")
		expect.Items(t, contents(t, dir), "a\n")
		wantNoLitter(t, dir)
	})
}

func TestRollBySizeEndsAFileAtARecord(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, write(t, sink.Lines(dir).RollBySize(4), "a", "b", "c", "a long line", "def", "g"))
	expect.Items(t, contents(t, dir), "a\nb\n", "c\na long line\n", "def\n", "g\n")
}

func TestNamesSortInTheOrderOfWriting(t *testing.T) {
	dir, want := t.TempDir(), strings.Split("abcdefghijkl", "")
	expect.NoError(t, write(t, sink.Lines(dir).RollBySize(1), want...))
	expect.Items(t, strings.Fields(strings.Join(contents(t, dir), "")), want...)
}

func TestRollByDateBeginsAFileWhenTheTextChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // its clock starts at midnight UTC
		dir := t.TempDir()
		items, ended := start(t.Context(), sink.Lines(dir).RollByDate("2006-01-02T150405.00"))
		for _, item := range []string{"a", "b", "c"} {
			items <- item
			time.Sleep(6 * time.Millisecond)
		}
		close(items)
		expect.NoError(t, <-ended)
		expect.Items(t, contents(t, dir), "a\nb\n", "c\n")
		for i, name := range names(t, dir) {
			date, _, _ := strings.Cut(name, "_")
			wantText(t, date, "2000-01-01T000000.0"+strconv.Itoa(i))
		}
	})
}

func TestAFileThatIsLostBeforeItsCommitFailsTheJob(t *testing.T) {
	for name, to := range map[string]func(sink.Files[string]) sink.Files[string]{
		"parts":  func(f sink.Files[string]) sink.Files[string] { return f.RollBySize(1) },
		"single": func(f sink.Files[string]) sink.Files[string] { return f.Single("out") },
	} {
		if name == "single" && runtime.GOOS == "windows" {
			continue // an open file cannot be removed
		}
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			items, ended := start(t.Context(), to(sink.Lines(dir)))
			items <- "a"
			synctest.Wait()
			expect.NoError(t, os.RemoveAll(filepath.Join(dir, hidden)))
			close(items)
			expect.Error(t, <-ended, "lost", filepath.Join(dir, hidden))
		})
	}
}

func TestACommitReplacesNoFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		items, ended := start(t.Context(), sink.Lines(dir))
		items <- "a"
		synctest.Wait()
		path := filepath.Join(dir, names(t, filepath.Join(dir, hidden))[0]+".txt")
		expect.NoError(t, os.WriteFile(path, []byte("foreign"), 0o666))
		close(items)
		expect.Error(t, <-ended, "in the way", path)
		expect.Items(t, contents(t, dir), "foreign")
		wantNoLitter(t, dir)
	})
}

func TestADirectoryThatCannotBeMadeFailsTheJob(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	expect.NoError(t, os.WriteFile(path, nil, 0o666))
	expect.Error(t, write(t, sink.Lines(path), "a"), path)
	expect.Error(t, write(t, sink.Lines(filepath.Join(path, "below")), "a"), path)
}
