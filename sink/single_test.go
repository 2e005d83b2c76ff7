package sink_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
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

// withOldReport returns a directory with a file, and a sink that replaces it.
func withOldReport(t *testing.T) (string, sink.Files[string]) {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "report"), []byte("old"), 0o600))
	return dir, sink.Lines(dir).Single("report")
}

// numberLines returns the text that has the numbers below n, one on each line.
func numberLines(n int) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strconv.Itoa(i) + "\n")
	}
	return text.String()
}

func TestSingleReplacesTheFileInOrder(t *testing.T) {
	dir, to := withOldReport(t)
	p := ramjet.NewPipeline(ramjet.Parallelism(4))
	p.ReadFrom(source.Items(expect.UpTo(50_000)...)).Map(strconv.Itoa).WriteTo(to)
	expect.NoError(t, p.Run(t.Context()))
	expect.Items(t, names(t, dir), "report")
	wantText(t, contents(t, dir)[0], numberLines(50_000))
	wantNoLitter(t, dir)

	info, err := os.Stat(filepath.Join(dir, "report"))
	if expect.NoError(t, err); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the private file now has the mode %v", info.Mode())
	}
}

func TestSingleWithNoItemsIsAnEmptyFile(t *testing.T) {
	dir, to := withOldReport(t)
	expect.NoError(t, write(t, to))
	expect.Items(t, contents(t, dir), "")
	wantNoLitter(t, dir)
}

func TestACancelledRunLeavesTheOldFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, to := withOldReport(t)
		ctx, cancel := context.WithCancel(t.Context())
		items, ended := start(ctx, to)
		items <- "new"
		time.Sleep(time.Minute) // past many commits
		cancel()
		expect.Error(t, <-ended, "canceled")
		expect.Items(t, contents(t, dir), "old")
		wantNoLitter(t, dir)
	})
}

func TestARunThatFailsElsewhereLeavesTheOldFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, to := withOldReport(t)
		p := pipe(to, source.Items("new"))
		p.ReadFrom(source.Items(1)).WriteTo(sink.Func(func(int) error {
			time.Sleep(time.Minute)
			return errBroken
		}))
		expect.Error(t, p.Run(t.Context()), "broken")
		expect.Items(t, contents(t, dir), "old")
		wantNoLitter(t, dir)
	})
}

func TestAnotherRunsDraftIsNeitherPublishedNorRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, to := withOldReport(t)
		items, ended := start(t.Context(), to)
		items <- "slow"
		time.Sleep(time.Minute)
		expect.NoError(t, write(t, to, "quick"))
		expect.Items(t, contents(t, dir), "quick\n")
		close(items)
		expect.NoError(t, <-ended)
		expect.Items(t, contents(t, dir), "slow\n")
	})
}
