package sourcesink_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/window"
)

// A pacer lets a test change the cluster in the middle of bounded input.
type pacer struct{ seen, limit atomic.Int64 }

// hold slows the job to a crawl once it has passed the limit.
func (p *pacer) hold(line string) string {
	if n := p.seen.Add(1); n > p.limit.Load() && n%16 == 0 {
		time.Sleep(time.Millisecond)
	}
	return line
}

func (p *pacer) runTo(c *team, lines int) {
	c.t.Helper()
	p.limit.Store(int64(lines))
	c.await(fmt.Sprint(lines, " lines to be read"), func() bool { return p.seen.Load() >= int64(lines) })
}

func (p *pacer) release() { p.limit.Store(math.MaxInt64) }

// fill writes the numbers from lo to before hi to ten files, whose names are the same in every directory.
func fill(t *testing.T, dir string, lo, hi int) {
	for i := range 10 {
		appendNumbers(t, filepath.Join(dir, strconv.Itoa(i)), lo+i*(hi-lo)/10, lo+(i+1)*(hi-lo)/10)
	}
}

func TestASharedDirectoryIsReadOnce(t *testing.T) {
	const total = 120_000
	for name, form := range map[string]func(*ramjet.Pipeline, source.FileSource[string]) ramjet.Stage[string]{
		"in order": func(p *ramjet.Pipeline, files source.FileSource[string]) ramjet.Stage[string] {
			return p.ReadFrom(files)
		},
		"divided": func(p *ramjet.Pipeline, files source.FileSource[string]) ramjet.Stage[string] {
			return p.ReadFrom(files).LocalParallelism(2)
		},
		"as a stream": func(p *ramjet.Pipeline, files source.FileSource[string]) ramjet.Stage[string] {
			return p.ReadFrom(files.AsStream())
		},
	} {
		t.Run(name, func(t *testing.T) {
			var pace pacer
			in, out := t.TempDir(), t.TempDir()
			fill(t, in, 0, total)
			c := newTeam(t, func(p *ramjet.Pipeline, _ string) {
				form(p, source.Files(in)).Map(pace.hold).WriteTo(sink.Lines(out).Single("all.txt"))
			})
			c.submit(often)
			appendNumbers(t, filepath.Join(in, "too late"), -5, 0)
			c.churn(func(n int) { pace.runTo(c, n*2000) })
			pace.release()
			if c.finish(); name == "in order" {
				wantInOrder(t, output(t, out), total)
			}
			wantEachOnce(t, output(t, out), total)
			wantNoLeftovers(t, out)
		})
	}
}

func TestAllMembersShareOneLargeFile(t *testing.T) {
	const total = 100_000
	var pace pacer
	var text []byte
	for n := range total {
		text = fmt.Appendf(text, "%0200d\n", n)
	}
	in, out := t.TempDir(), t.TempDir()
	check(t, os.WriteFile(filepath.Join(in, "large"), text, 0o666))
	read := map[string]*atomic.Int64{"a": {}, "b": {}, "c": {}}
	c := newTeam(t, func(p *ramjet.Pipeline, member string) {
		p.ReadFrom(source.Files(in)).Map(pace.hold).TryMap(strconv.Atoi).
			Aggregate(aggregate.Sum(func(n int) int64 {
				read[member].Add(1)
				return int64(n)
			})).
			Map(func(sum int64) string { return fmt.Sprint(sum) }).WriteTo(sink.Lines(out))
	})
	c.submit(often)
	c.await("all members to read", func() bool { return min(read["a"].Load(), read["b"].Load(), read["c"].Load()) > 0 })
	c.churn(func(n int) { pace.runTo(c, n*2000) })
	pace.release()
	c.finish()
	if got, want := output(t, out), []int{total * (total - 1) / 2}; !slices.Equal(got, want) {
		t.Errorf("the sum is %v, want %v", got, want)
	}
}

func TestMembersThatSeeDifferentFilesFailTheJob(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, dir string){
		"one more":  func(t *testing.T, dir string) { appendNumbers(t, filepath.Join(dir, "extra"), 0, 1) },
		"none":      func(t *testing.T, dir string) { check(t, os.Remove(filepath.Join(dir, "app.log"))) },
		"no folder": func(t *testing.T, dir string) { check(t, os.RemoveAll(dir)) },
		"other text": func(t *testing.T, dir string) {
			check(t, os.Remove(filepath.Join(dir, "app.log")))
			appendNumbers(t, filepath.Join(dir, "app.log"), 1, 4)
			check(t, os.Chtimes(filepath.Join(dir, "app.log"), time.Time{}, time.Unix(1e9, 0)))
		},
	} {
		for kind, open := range map[string]func(string) source.FileSource[string]{"Files": source.Files, "FileWatcher": source.FileWatcher} {
			t.Run(kind+", "+name, func(t *testing.T) {
				in, dir, got := t.TempDir(), t.TempDir(), new(expect.Recorder[string])
				appendNumbers(t, filepath.Join(in, "app.log"), 0, 3)
				check(t, os.Link(filepath.Join(in, "app.log"), filepath.Join(dir, "app.log")))
				spoil(t, dir)
				dirs := map[string]string{"a": in, "b": in, "c": dir}
				c := newTeam(t, func(p *ramjet.Pipeline, member string) { p.ReadFrom(open(dirs[member])).WriteTo(sink.Func(got.Add)) })
				if wantError(t, c.failure(), "PerMember", "member "); len(got.All()) > 0 {
					t.Errorf("%q were read", got.All())
				}
			})
		}
	}
}

func TestEachMemberReadsItsOwnFilesOnce(t *testing.T) {
	const each = 60_000
	var pace pacer
	in, out := disks(t), t.TempDir()
	for i, name := range []string{"a", "b", "c", "d"} {
		fill(t, in[name], i*each, (i+1)*each)
	}
	c := newTeam(t, func(p *ramjet.Pipeline, member string) {
		p.ReadFrom(source.Files(in[member]).PerMember()).Map(pace.hold).WriteTo(sink.Lines(out))
	})
	c.submit(often)
	c.churn(func(n int) { pace.runTo(c, n*2000) })

	// The others finish while b is away, and the job must wait for it. Then a newcomer brings more.
	c.crash("b")
	c.settle()
	pace.release()
	c.await("the files of a and c", func() bool {
		return len(slices.DeleteFunc(output(t, out), func(n int) bool { return n/each == 1 })) >= 2*each
	})
	c.must((*ramjet.Job).Snapshot)
	c.start("d")
	c.settle()
	c.stop("a")
	c.settle()
	c.start("a")
	c.start("b")
	c.settle()
	c.finish()
	wantEachOnce(t, output(t, out), 4*each)
	if !strings.Contains(strings.Join(c.log.All(), ""), "absent=b") {
		t.Error("the log does not say that b was awaited")
	}
}

func TestPerMemberNeedsDistinctNames(t *testing.T) {
	for configured, mention := range map[string]string{"": "Config.Name", "b": `two members are named "b"`} {
		t.Run(mention, func(t *testing.T) {
			in := disks(t)
			c := newTeam(t, func(p *ramjet.Pipeline, member string) {
				p.ReadFrom(source.FileWatcher(in[member]).PerMember()).WriteTo(sink.Discard[string]())
			})
			c.startAs("d", configured)
			wantError(t, c.failure(), mention)
		})
	}
}

func TestASharedDirectoryIsWatchedOnce(t *testing.T) {
	in, out, written := t.TempDir(), t.TempDir(), 0
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) {
		p.ReadFrom(source.FileWatcher(in).Glob("*.log")).WriteTo(sink.Lines(out))
	})
	log := filepath.Join(in, "app.log")
	appendNumbers(t, log, -5, 0)
	c.submit(often)
	c.churn(func(n int) {
		appendNumbers(t, log, written, written+100)
		c.awaitLines(written+100, out)
		appendNumbers(t, log, written+100, written+200)
		check(t, os.Rename(log, fmt.Sprint(log, ".", n)))
		written += 200
	})
	c.awaitLines(written, out)
	check(t, os.RemoveAll(in))
	c.finish()
	wantEachOnce(t, output(t, out), written)
}

func TestADirectoryThatNeverStandsStillRaisesNoAlarm(t *testing.T) {
	in := t.TempDir()
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) { p.ReadFrom(source.FileWatcher(in)).WriteTo(sink.Discard[string]()) })
	c.submit(onlyWhenTold)
	file := func(name string, n int) string { return filepath.Join(in, fmt.Sprint(name, n)) }
	for n, began := 0, time.Now(); time.Since(began) < 7500*time.Millisecond; n++ { // longer than an alarm takes
		appendNumbers(t, file("grows", 0), n, n+1)
		check(t, os.WriteFile(file("rewritten", 0), fmt.Appendln(nil, "version", n), 0o666))
		check(t, os.WriteFile(file("the same", 0), []byte("always\n"), 0o666))
		if appendNumbers(t, file("brief", n), -n-1, -n); n > 0 {
			check(t, os.Remove(file("brief", n-1)))
		}
		time.Sleep(5 * time.Millisecond)
	}
	check(t, os.RemoveAll(in))
	c.finish()
}

func TestEachMemberWatchesItsOwnFilesAlsoAfterAnAbsence(t *testing.T) {
	in, out, written := disks(t), t.TempDir(), 0
	names := []string{"a", "b", "c"}
	c := newTeam(t, func(p *ramjet.Pipeline, member string) {
		p.ReadFrom(source.FileWatcher(in[member]).PerMember()).WriteTo(sink.Lines(out))
	})
	for _, name := range names {
		appendNumbers(t, filepath.Join(in[name], "app.log"), -5, 0)
	}
	c.submit(often)
	c.churn(func(int) {
		for _, name := range names { // whether or not the member is up
			appendNumbers(t, filepath.Join(in[name], "app.log"), written, written+100)
			written += 100
		}
		c.must((*ramjet.Job).Snapshot)
	})
	c.awaitLines(written, out)
	for _, name := range names {
		check(t, os.RemoveAll(in[name]))
	}
	c.finish()
	wantEachOnce(t, output(t, out), written)
}

// countByHundreds takes each number for a time, and writes how many there are in each hundred. Nothing ever goes idle.
func countByHundreds(lines ramjet.Stage[string], out string) {
	lines.TryMap(strconv.Atoi).
		WithTimestamps(func(n int) time.Time { return time.UnixMilli(int64(n)) }, 0, ramjet.IdleAfter(0)).
		Window(window.Tumbling(100 * time.Millisecond)).Aggregate(aggregate.Count[int]()).
		Map(func(r window.Result[int64]) string { return fmt.Sprint(r.Value) }).WriteTo(sink.Lines(out))
}

func TestMembersThatDoNotReadAWatchedDirectoryHoldNoTimeBack(t *testing.T) {
	in, out := t.TempDir(), t.TempDir()
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) { countByHundreds(p.ReadFrom(source.FileWatcher(in)), out) })
	c.submit(often)
	appendNumbers(t, filepath.Join(in, "app.log"), 0, 150)
	if c.awaitLines(1, out); !slices.Equal(output(t, out), []int{100}) {
		t.Errorf("the counts are %v, want 100", output(t, out))
	}
}

func TestAnAbsentMemberHoldsTimeBack(t *testing.T) {
	in, out := disks(t), t.TempDir()
	var read expect.Recorder[string]
	c := newTeam(t, func(p *ramjet.Pipeline, member string) {
		lines := p.ReadFrom(source.FileWatcher(in[member]).PerMember())
		countByHundreds(lines.TryMap(func(line string) (string, error) { return line, read.Add(line) }), out)
	})
	c.submit(often)
	c.stop("b")
	c.settle()
	for _, name := range []string{"a", "b", "c"} {
		appendNumbers(t, filepath.Join(in[name], "app.log"), 0, 150)
	}
	c.await("the lines of a and c", func() bool { return len(read.All()) >= 300 })
	c.must((*ramjet.Job).Snapshot)
	c.start("b")
	c.settle()
	for _, name := range []string{"a", "c"} {
		appendNumbers(t, filepath.Join(in[name], "app.log"), 150, 151)
	}
	if c.awaitLines(1, out); !slices.Equal(output(t, out), []int{300}) {
		t.Errorf("the counts are %v, want 300", output(t, out))
	}
}
