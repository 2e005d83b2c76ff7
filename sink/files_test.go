package sink_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

// contents returns "name=content" for each file in dir.
func contents(t *testing.T, dir string) (files []string) {
	entries, err := os.ReadDir(dir)
	check(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		check(t, err)
		files = append(files, fmt.Sprintf("%s=%s", entry.Name(), content))
	}
	return files
}

func TestEachRunWritesNewFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "there")
	check(t, write(t, sink.Lines(dir)))
	wantItems(t, contents(t, dir))
	check(t, write(t, sink.Lines(dir), "a", "b"))
	check(t, write(t, sink.Lines(dir), "c"))
	wantItems(t, contents(t, dir), "part-00000.txt=a\nb\n", "part-00001.txt=c\n")
}

func TestProcessorsAndStagesThatShareADirectoryLoseNoLine(t *testing.T) {
	dir, want := t.TempDir(), upTo(100_000)
	p := ramjet.NewPipeline(ramjet.Parallelism(4))
	for half := range slices.Chunk(want, len(want)/2) {
		p.ReadFrom(source.Items(half...)).Rebalance().Map(strconv.Itoa).WriteTo(sink.Lines(dir))
	}
	check(t, p.Run(t.Context()))
	got, err := ramjet.NewPipeline().ReadFrom(source.Files(dir)).TryMap(strconv.Atoi).Collect(t.Context())
	check(t, err)
	slices.Sort(got)
	wantItems(t, got, want...)
}

func TestAStreamsLinesReachTheFileAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		items, ended := start(t.Context(), sink.Lines(dir))
		items <- "a"
		synctest.Wait()
		wantItems(t, contents(t, dir), "part-00000.txt=a\n")
		close(items)
		check(t, <-ended)
	})
}

func TestADirectoryThatCannotBeMadeFailsTheJob(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, nil, 0o666))
	wantError(t, write(t, sink.Lines(path), "a"), path)
}
