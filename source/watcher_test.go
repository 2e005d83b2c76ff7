package source_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

// A logDir is a directory in which a test plays the programs that write and rotate logs.
type logDir struct {
	t    *testing.T
	path string
}

func newLogDir(t *testing.T, files tree) logDir { return logDir{t, files.write(t)} }

func (d logDir) file(name string) string { return filepath.Join(d.path, name) }
func (d logDir) remove(name string)      { expect.NoError(d.t, os.Remove(d.file(name))) }
func (d logDir) rename(from, to string)  { expect.NoError(d.t, os.Rename(d.file(from), d.file(to))) }
func (d logDir) copy(from, to string)    { d.write(to, d.read(from)) }

// write truncates the file first.
func (d logDir) write(name, text string) {
	expect.NoError(d.t, os.WriteFile(d.file(name), []byte(text), 0o666))
}

func (d logDir) append(name, text string) {
	f, err := os.OpenFile(d.file(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	expect.NoError(d.t, err)
	_, err = f.WriteString(text)
	expect.NoError(d.t, err)
	expect.NoError(d.t, f.Close())
}

func (d logDir) read(name string) string {
	text, err := os.ReadFile(d.file(name))
	expect.NoError(d.t, err)
	return string(text)
}

// A watch is a job that watches a logDir.
type watch struct {
	logDir
	job    *submitted[string]
	probes expect.Recorder[string]
}

const probe = "probe.log"

// watchLogs leaves the lines of the probe file out of the job's items.
func watchLogs(d logDir, files source.FileSource[string]) *watch {
	w := &watch{logDir: d}
	w.job = submit(d.t, func(p *ramjet.Pipeline) ramjet.Stage[string] {
		return p.ReadFrom(files).Filter(func(line string) bool {
			return !strings.HasSuffix(line, probe) || w.probes.Add(line) != nil
		})
	})
	return w
}

// catchUp returns once the watcher has seen the directory as it is, and has read what little is new.
func (w *watch) catchUp() {
	w.t.Helper()
	for range 2 {
		seen := len(w.probes.All())
		w.append(probe, fmt.Sprintln(seen, probe))
		if !eventually(func() bool { return len(w.probes.All()) > seen }) {
			w.t.Fatalf("the watcher is stuck\n%s", &w.job.log)
		}
	}
}

// expect also checks that nothing follows.
func (w *watch) expect(lines ...string) {
	w.t.Helper()
	w.job.awaitCount(len(lines))
	w.catchUp()
	w.job.restart() // which drains the pipeline
	w.catchUp()
	expect.Items(w.t, w.job.All(), lines...)
}

func withFileName(file, line string) string { return file + ":" + line }

func TestAWatcherBeginsAtTheEndOrTheStart(t *testing.T) {
	for position, want := range map[source.Position][]string{
		source.FromCurrent: {"a.log:d", "b.log:f", "new.log:g"},
		source.FromOldest:  {"a.log:a", "a.log:bc", "a.log:d", "b.log:e", "b.log:f", "new.log:g"},
	} {
		d := newLogDir(t, tree{"a.log": "a\nb", "b.log": "e\n", "a.log.1": "rotated\n", "other.txt": "x\n"})
		w := watchLogs(d, source.FileWatcher(d.path).Glob("*.log").From(position).PerMember().MapLines(withFileName))
		w.job.suspend()
		for name, text := range map[string]string{"a.log": "c\nd\n", "b.log": "f\n", "new.log": "g\n", "other.txt": "y\n"} {
			d.append(name, text)
		}
		w.job.resume()
		w.catchUp()
		w.job.suspend()
		expect.Items(t, slices.Sorted(slices.Values(w.job.All())), want...)
	}
}

func TestAWatcherEmitsOnlyWholeLines(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ charset, before, first, second, want string }{
		"in a word":         {"UTF-8", "", "hel", "lo\n", "hello"},
		"in a character":    {"UTF-8", "", "h\xc3", "\xa9\n", "hé"},
		"between CR and LF": {"UTF-8", "", "hello\r", "\nworld\n", "hello world"},
		"in a mark":         {"UTF-8", "", "\xef\xbb", "\xbfhello\n", "hello"},
		"after a mark":      {"UTF-8", "\xef\xbb\xbf", "hel", "lo\n", "hello"},
		"in a code unit":    {"UTF-16LE", "", "a\x00\n\x00b\x00\n", "\x00", "a b"},
		"with another mark": {"UTF-8", "\xfe\xff\x00x\x00\n", "\x00a\x00", "\n", "a"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newLogDir(t, tree{"a.log": c.before, probe: "\xef\xbb\xbf"})
			w := watchLogs(d, source.FileWatcher(d.path).Charset(c.charset))
			d.append("a.log", c.first)
			w.catchUp()
			w.job.restart()
			d.append("a.log", c.second)
			w.expect(strings.Fields(c.want)...)
		})
	}
}

// A rotation begins with a.log holding the lines 1 and 2, which have been read.
// It calls step wherever the watcher may see it half done.
type rotation struct {
	run  func(d logDir, step func())
	want string // after "1 2"
}

var rotations = map[string]rotation{
	"rename and create": {func(d logDir, step func()) {
		d.append("a.log", "3\n")
		d.rename("a.log", "a.log.1")
		step()
		d.append("a.log", "4\n")
	}, "3 4"},
	"rename to any name, with the writer going on": {func(d logDir, step func()) {
		d.rename("a.log", "old")
		d.write("a.log", "")
		step()
		d.append("old", "3\n")
		step()
		d.append("a.log", "4\n")
	}, "3 4"},
	"rename three times": {func(d logDir, step func()) {
		for i, line := range []string{"3\n", "4\n", "5\n"} {
			for n := i; n > 0; n-- {
				d.rename(fmt.Sprint("a.log.", n), fmt.Sprint("a.log.", n+1))
			}
			d.rename("a.log", "a.log.1")
			d.write("a.log", line)
			step()
		}
	}, "3 4 5"},
	"rename, with the same first line": {func(d logDir, step func()) {
		d.rename("a.log", "a.log-20240101")
		d.write("a.log", "1\n")
		step()
		d.append("a.log", "3\n")
	}, "1 3"},
	"copy and truncate": {func(d logDir, step func()) {
		d.append("a.log", "3\n")
		d.copy("a.log", "copy")
		d.write("a.log", "")
		step()
		d.append("a.log", "4\n")
	}, "3 4"},
	"copy slowly, truncate and outgrow": {func(d logDir, step func()) {
		for _, part := range []string{"", "1", "\n", "2\n"} {
			d.append("a.log.1", part)
			step()
		}
		d.append("a.log", "3\n")
		d.append("a.log.1", "3\n")
		d.write("a.log", "4\n5\n6\n7\n")
	}, "3 4 5 6 7"},
	"save by write and rename": {func(d logDir, step func()) {
		d.write("a.tmp", "1\n")
		step()
		d.append("a.tmp", "2\n3\n")
		step()
		d.rename("a.tmp", "a.log")
	}, "3"},
	"save by truncate and rewrite": {func(d logDir, step func()) {
		d.write("a.log", "")
		for _, part := range []string{"1\n", "2", "\n3\n"} {
			step()
			d.append("a.log", part)
		}
	}, "3"},
	"save with a renamed backup": {func(d logDir, step func()) {
		d.rename("a.log", "a.log~")
		for _, part := range []string{"1\n", "2\n3\n"} {
			step()
			d.append("a.log", part)
		}
	}, "3"},
	"save with a copied backup": {func(d logDir, step func()) {
		d.copy("a.log", "a.log~")
		step()
		d.write("a.log", "")
		step()
		d.append("a.log", "1\n2\n3\n")
		step()
		d.remove("a.log~")
	}, "3"},
	"delete and recreate": {func(d logDir, step func()) {
		d.remove("a.log")
		step()
		d.write("a.log", "3\n4\n5\n")
	}, "3 4 5"},
	"rewrite to the same size": {func(d logDir, _ func()) { d.write("a.log", "3\n4\n") }, "3 4"},
	"another file with the same first line": {func(d logDir, step func()) {
		d.write("b.log", "1\n")
		step()
		d.append("b.log", "3\n")
	}, "1 3"},
}

func TestRotationsRepeatNothingAndSkipNothing(t *testing.T) {
	t.Parallel()
	moments := map[string]func(*watch, rotation){
		"running":    func(w *watch, r rotation) { r.run(w.logDir, w.catchUp) },
		"restarting": func(w *watch, r rotation) { r.run(w.logDir, func() { w.catchUp(); w.job.restart() }) },
		"down": func(w *watch, r rotation) {
			w.job.suspend()
			r.run(w.logDir, func() {})
			w.job.resume()
		},
	}
	for name, r := range rotations {
		for moment, play := range moments {
			for _, glob := range []string{"*.log", "*"} {
				t.Run(fmt.Sprint(name, ", ", moment, ", ", glob), func(t *testing.T) {
					t.Parallel()
					d := newLogDir(t, tree{"a.log": "1\n2\n"})
					w := watchLogs(d, source.FileWatcher(d.path).Glob(glob).From(source.FromOldest))
					w.job.expect("1", "2")
					play(w, r)
					w.expect(strings.Fields("1 2 " + r.want)...)
					expect.Items(t, w.job.log.All())
				})
			}
		}
	}
}

func TestLinesReadBetweenACopyAndTheTruncationAreNotRepeated(t *testing.T) {
	d := newLogDir(t, tree{"a.log": "1\n2\n"})
	w := watchLogs(d, source.FileWatcher(d.path).From(source.FromOldest))
	d.copy("a.log", "a.log.1")
	d.append("a.log", "3\n")
	w.job.expect("1", "2", "3")
	w.job.suspend()
	d.write("a.log", "4\n")
	w.job.resume()
	w.expect("1", "2", "3", "4")
}

func TestAFileThatRepeatsAnotherIsReadInTheEnd(t *testing.T) {
	t.Parallel()
	d := newLogDir(t, tree{"a.log": "same\n"})
	w := watchLogs(d, source.FileWatcher(d.path).MapLines(withFileName))
	d.write("b.log", "same\n")
	w.expect("b.log:same")
}

func TestAFileIsFollowedOutOfTheDirectory(t *testing.T) {
	d := newLogDir(t, tree{"a.log": "1\n", "old/keep": ""})
	w := watchLogs(d, source.FileWatcher(d.path).MapLines(withFileName))
	d.rename("a.log", "old/a.log")
	w.catchUp()
	d.append("old/a.log", "2\n")
	d.write("a.log", "3\n")
	w.expect("a.log:2", "a.log:3")
}

func TestAWatcherEntersNewSubdirectories(t *testing.T) {
	d := newLogDir(t, tree{})
	w := watchLogs(d, source.FileWatcher(d.path).Glob("**/*.log").MapLines(withFileName))
	expect.NoError(t, os.MkdirAll(d.file("x/y"), 0o777))
	d.write("x/y/a.log", "1\n")
	w.expect("x/y/a.log:1")
}

func TestBytesLostToTruncationAreReported(t *testing.T) {
	d := newLogDir(t, tree{"a.log": "1\nunfinished"})
	w := watchLogs(d, source.FileWatcher(d.path).From(source.FromOldest))
	w.job.expect("1")
	d.write("a.log", "2\n")
	w.expect("1", "2")
	expect.Error(t, fmt.Errorf("%s", &w.job.log), "truncated", "a.log", "bytes=10")
}

func TestAWatcherEndsWithItsDirectory(t *testing.T) {
	d := newLogDir(t, tree{"a.log": "1\n"})
	w := watchLogs(d, source.FileWatcher(d.path))
	d.append("a.log", "2\n")
	expect.NoError(t, os.RemoveAll(d.path))
	expect.NoError(t, w.job.Wait(t.Context()))
	w.job.expect("2")
}

func TestAWatcherNeedsADirectory(t *testing.T) {
	d := newLogDir(t, tree{"file": ""})
	expect.Error(t, start(t, read(source.FileWatcher(d.file("missing")))).failure(), "missing")
	expect.Error(t, start(t, read(source.FileWatcher(d.file("file")))).failure(), "no directory", "Glob")
	expect.Error(t, mistake(source.FileWatcher(d.path).From(7)), "From(7)")
	expect.Error(t, mistake(source.Files(d.path).From(source.FromCurrent)), "FileWatcher")
}

func TestAWatcherHandlesBadLinesAsFilesDoes(t *testing.T) {
	long := strings.Repeat("x", 300_000)
	d := newLogDir(t, tree{"a.log": long + "\n\xff\nb\n"})
	files := source.FileWatcher(d.path).From(source.FromOldest)
	expect.Error(t, start(t, read(files)).failure(), "a.log, line 2", "not valid")

	var letters []core.DeadLetter
	j := submit(t, func(p *ramjet.Pipeline) ramjet.Stage[string] { return withDeadLetters(p.ReadFrom(files), &letters) })
	j.expect(long, "b")
	j.suspend()
	expect.Error(t, fmt.Errorf("%v", letters), "a.log:300001")

	expect.NoError(t, os.Truncate(d.file("a.log"), 0))
	expect.NoError(t, os.Truncate(d.file("a.log"), source.MaxLineBytes+1))
	expect.Error(t, start(t, read(files)).failure(), "line 1", "MaxLineBytes")
}

func TestAWatcherReadsMoreFilesThanItKeepsOpen(t *testing.T) {
	files := tree{}
	for i := range 600 {
		files[fmt.Sprint(i, ".log")] = "old\n"
	}
	d := newLogDir(t, files)
	w := watchLogs(d, source.FileWatcher(d.path))
	w.catchUp()
	for i := range 600 {
		d.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i))
	}
	w.job.awaitCount(600)
	got := w.job.All()
	slices.SortFunc(got, func(a, b string) int { return eventTime(a).Compare(eventTime(b)) })
	expect.Items(t, got, strings.Fields(strings.Trim(fmt.Sprint(expect.UpTo(600)), "[]"))...)
}

func TestABacklogIsReadByEventTime(t *testing.T) {
	const lines = 50_000
	d := newLogDir(t, tree{"ahead": numbered(expect.UpTo(2 * lines)[lines:], 32), "behind": numbered(expect.UpTo(lines), 32)})
	var got []int
	numbers := ramjet.NewPipeline(ramjet.Parallelism(1)).ReadFrom(source.FileWatcher(d.path).From(source.FromOldest)).
		WithTimestamps(eventTime, 0).TryMap(strconv.Atoi)
	for n, err := range numbers.All(t.Context()) {
		expect.NoError(t, err)
		if got = append(got, n); len(got) == 2*lines {
			break
		}
	}
	if early := slices.Index(got, lines-1) - (lines - 1); early > lines/10 {
		t.Errorf("%d lines were read ahead", early)
	}
	slices.Sort(got)
	expect.Items(t, got, expect.UpTo(2*lines)...)
}

func TestOnlyCurrentAndActiveFilesHoldEventTimeBack(t *testing.T) {
	windows := func(d logDir, idleAfter time.Duration) *submitted[int64] {
		return submit(t, func(p *ramjet.Pipeline) ramjet.Stage[int64] {
			return countPer(p.ReadFrom(source.FileWatcher(d.path).Glob("*.log")).
				WithTimestamps(eventTime, 0, ramjet.IdleAfter(idleAfter)), 100*time.Millisecond)
		})
	}
	d := newLogDir(t, tree{"silent.log": "1\n", "busy.log": ""})
	idles, waits := windows(d, 50*time.Millisecond), windows(d, 0)
	d.append("busy.log", "10\n20\n150\n")
	idles.expect(2)
	waits.expect()
	d.rename("silent.log", "silent.log.1")
	waits.expect(2)
}

func TestAWatcherReportsAFileThatWasCompressedWhileItWasDown(t *testing.T) {
	t.Parallel()
	d := newLogDir(t, tree{"a.log": "1\n", "b.log": ""})
	w := watchLogs(d, source.FileWatcher(d.path).Glob("*.log").From(source.FromOldest))
	w.job.awaitCount(1)
	w.job.suspend()
	d.write("a.log.1.gz", "what a.log had, and more")
	expect.NoError(t, os.Chtimes(d.file("a.log.1.gz"), time.Time{}, time.Now().Add(time.Minute)))
	d.remove("a.log")
	d.write("a.log", "3\n")
	w.job.resume()
	w.job.awaitCount(2)
	const warning = "rotated and compressed unseen"
	if !eventually(func() bool { return strings.Contains(w.job.log.String(), warning) }) || strings.Count(w.job.log.String(), warning) != 1 {
		t.Errorf("the log has\n%s", &w.job.log)
	}
}
