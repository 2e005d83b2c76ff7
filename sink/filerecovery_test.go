package sink_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

func intoFiles(t *testing.T, parallelism int, to sink.Files[string]) *cluster {
	return newCluster(t, parallelism, func(_ *cluster, numbers ramjet.Stage[int]) {
		if parallelism > 1 {
			numbers = numbers.Rebalance()
		}
		numbers.Map(strconv.Itoa).WriteTo(to)
	})
}

// numbersIn returns the numbers on the lines of the texts, which must be whole.
func numbersIn(t *testing.T, texts []string) (numbers []int) {
	t.Helper()
	for _, text := range texts {
		for line := range strings.Lines(text) {
			digits, whole := strings.CutSuffix(line, "\n")
			n, err := strconv.Atoi(digits)
			if !whole || err != nil {
				t.Errorf("the line %q is partial", line)
			}
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// consume reads and deletes the files in dir.
func consume(dir string) (texts []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); err == nil && entry.Type().IsRegular() {
			var content []byte
			if content, err = os.ReadFile(path); err == nil {
				texts, err = append(texts, string(content)), os.Remove(path)
			}
		}
	}
	return texts, err
}

// uncommitted returns the paths of the files that are not yet committed.
func uncommitted(t *testing.T, dir string) (paths []string) {
	for _, name := range names(t, filepath.Join(dir, hidden)) {
		paths = append(paths, filepath.Join(dir, hidden, name))
	}
	return paths
}

func TestAReaderThatTakesFilesSeesEachLineOnce(t *testing.T) {
	dir := t.TempDir()
	c := intoFiles(t, 3, sink.Lines(dir).RollBySize(150))
	var texts []string
	reading, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for last := false; !last; time.Sleep(100 * time.Microsecond) {
			last = reading.Err() != nil
			taken, err := consume(dir)
			if texts = append(texts, taken...); err != nil {
				t.Error(err)
				return
			}
		}
	})
	defer reader.Wait()
	defer stop()

	c.submit(noRetry)
	for step, parallelism := range []int{2, 4, 1} {
		c.release(300*step + 100)
		c.snapshot()
		c.release(300*step + 200)
		c.failSnapshot()
		c.crash()
		c.startMember(parallelism)
		c.release(300*step + 300)
		c.crashInSnapshot()
		c.startMember(parallelism)
	}
	c.finish()
	stop()
	reader.Wait()
	expect.Items(t, sorted(numbersIn(t, texts)), expect.UpTo(total)...)
	wantNoLitter(t, dir)
}

func TestNamesSortInTheOrderOfWritingAcrossRestarts(t *testing.T) {
	dir := t.TempDir()
	c := intoFiles(t, 1, sink.Lines(dir))
	c.submit(noRetry)
	for n := range 11 {
		c.release(10 * (n + 1))
		expect.NoError(t, c.job.Restart(t.Context()))
	}
	c.finish()
	expect.Items(t, numbersIn(t, contents(t, dir)), expect.UpTo(total)...)
}

func TestDamageToRestoredFilesIsReported(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"removed":   os.Remove,
		"truncated": func(path string) error { return os.Truncate(path, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c := intoFiles(t, 1, sink.Lines(dir).RollBySize(100))
			c.submit(noRetry)
			c.release(100)
			c.crashInSnapshot()
			second := uncommitted(t, dir)[1]
			expect.NoError(t, damage(second))
			c.startMember(1)
			expect.Error(t, c.awaitFailure(), "lost", second)
		})
	}
}

func TestWeakerGuaranteesAppendToOneVisibleFile(t *testing.T) {
	for _, guarantee := range []core.Guarantee{core.AtLeastOnce, core.NoGuarantee} {
		dir := t.TempDir()
		c := intoFiles(t, 1, sink.Lines(dir))
		c.submit(ramjet.JobConfig{Guarantee: guarantee})
		for _, n := range []int{100, 200} {
			c.release(n)
			await(t, func() bool { return strings.Join(contents(t, dir), "") == numberLines(n) })
		}
		c.finish()
		expect.Items(t, contents(t, dir), numberLines(total))
		wantNoLitter(t, dir)
	}
}

func TestAJobFromAnExportCommitsItsFilesUnderAnyGuarantee(t *testing.T) {
	for _, guarantee := range []core.Guarantee{core.ExactlyOnce, core.AtLeastOnce} {
		dir := t.TempDir()
		c := intoFiles(t, 2, sink.Lines(dir))
		c.submit(noRetry)
		c.release(100)
		expect.NoError(t, c.job.Suspend(t.Context()))
		expect.NoError(t, c.job.ExportSnapshot(t.Context(), "export"))
		for _, name := range names(t, dir) { // as if the commit had not happened
			expect.NoError(t, os.MkdirAll(filepath.Join(dir, hidden), 0o777))
			expect.NoError(t, os.Rename(filepath.Join(dir, name), filepath.Join(dir, hidden, strings.TrimSuffix(name, ".txt"))))
		}
		c.submit(ramjet.JobConfig{Name: "heir", FromSnapshot: "export", Guarantee: guarantee})
		c.finish()
		expect.Items(t, sorted(numbersIn(t, contents(t, dir))), expect.UpTo(total)...)
		wantNoLitter(t, dir)
	}
}

func TestSingleResumesFromItsSnapshot(t *testing.T) {
	dir, to := withOldReport(t)
	c := intoFiles(t, 1, to)
	c.submit(noRetry)
	c.release(100)
	c.failSnapshot() // leaves a draft that no snapshot names
	c.crash()
	c.startMember(2)
	c.release(200)
	c.snapshot()
	c.release(300)
	c.crash()
	draft, err := os.OpenFile(uncommitted(t, dir)[0], os.O_WRONLY|os.O_APPEND, 0)
	expect.NoError(t, err)
	_, err = draft.WriteString(strings.Repeat("torn", 10_000))
	expect.NoError(t, errors.Join(err, draft.Close()))
	expect.Items(t, contents(t, dir), "old")

	c.startMember(3)
	c.finish()
	expect.Items(t, contents(t, dir), numberLines(total))
	wantNoLitter(t, dir)
}

func TestSingleSurvivesACrashAfterTheFinalSnapshot(t *testing.T) {
	for _, renamed := range []bool{false, true} {
		dir, to := withOldReport(t)
		c := intoFiles(t, 1, to)
		c.submit(noRetry)
		c.release(100)
		c.crashBeforeCommit(func() { c.released.Store(total) })
		expect.Items(t, contents(t, dir), "old")
		if renamed {
			expect.NoError(t, os.Rename(uncommitted(t, dir)[0], filepath.Join(dir, "report")))
		}
		c.startMember(1)
		c.finish()
		expect.Items(t, contents(t, dir), numberLines(total))
		wantNoLitter(t, dir)
	}
}

func TestSingleReportsALostDraft(t *testing.T) {
	dir, to := withOldReport(t)
	c := intoFiles(t, 1, to)
	c.submit(noRetry)
	c.release(100)
	c.stopMember()
	draft := uncommitted(t, dir)[0]
	expect.NoError(t, os.Remove(draft))
	c.startMember(1)
	expect.Error(t, c.awaitFailure(), "lost", draft)
	expect.Items(t, contents(t, dir), "old")
}

func TestSingleFromAnExportDoesNotShareTheDraft(t *testing.T) {
	dir, to := withOldReport(t)
	c := intoFiles(t, 1, to)
	c.submit(noRetry)
	c.release(100)
	expect.NoError(t, c.job.Suspend(t.Context()))
	expect.NoError(t, c.job.ExportSnapshot(t.Context(), "export"))
	original := c.job
	c.submit(ramjet.JobConfig{Name: "heir", FromSnapshot: "export"})
	c.finish()
	expect.Items(t, contents(t, dir), numberLines(total))

	expect.NoError(t, os.Remove(filepath.Join(dir, "report")))
	expect.NoError(t, original.Resume(t.Context()))
	expect.NoError(t, original.Wait(t.Context()))
	expect.Items(t, contents(t, dir), numberLines(total))
	wantNoLitter(t, dir)
}

func TestACancelledJobLeavesTheOldFile(t *testing.T) {
	dir, to := withOldReport(t)
	c := intoFiles(t, 1, to)
	c.submit(noRetry)
	c.release(100)
	c.snapshot()
	expect.NoError(t, c.job.Cancel(t.Context()))
	expect.Items(t, contents(t, dir), "old")
}
