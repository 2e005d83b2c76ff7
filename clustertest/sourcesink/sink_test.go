package sourcesink_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

const staging = ".uncommitted"

// publish adds 100 events to each of 12 partitions, which is enough for every member to read some.
func (tp *topic) publish(last bool) {
	tp.locked(func() {
		for i := range 12 {
			tp.add(strconv.Itoa(i), 100)
			tp.closed[strconv.Itoa(i)] = last
		}
	})
}

func wantNoLeftovers(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(filepath.Join(dir, staging)); err == nil {
		t.Errorf("%s is left, with %v", staging, left)
	}
}

// suspendBeforeCommit leaves a job that has not committed yet as a crash right after its first snapshot would.
func suspendBeforeCommit(c *team, tp *topic, seen *expect.Recorder[string], dirs ...string) {
	c.await("all events to be read", func() bool { return len(seen.All()) == tp.next })
	c.must((*ramjet.Job).Suspend)
	for _, dir := range dirs {
		for _, path := range committedFiles(c.t, dir) {
			check(c.t, os.Rename(path, filepath.Join(dir, staging, strings.TrimSuffix(filepath.Base(path), ".txt"))))
		}
	}
}

// newWriters starts a job that writes a topic to a sink on each member, and that takes no snapshot of its own accord.
func newWriters(t *testing.T, to func(member string) core.Sink[string]) (*team, *topic, *expect.Recorder[string]) {
	tp, seen := newTopic(), new(expect.Recorder[string])
	tp.publish(false)
	c := newTeam(t, func(p *ramjet.Pipeline, member string) {
		p.ReadFrom(tp.source()).TryMap(func(line string) (string, error) { return line, seen.Add(line) }).WriteTo(to(member))
	})
	c.submit(onlyWhenTold)
	return c, tp, seen
}

func TestOthersCommitADeadMembersFilesInASharedDirectory(t *testing.T) {
	out := t.TempDir()
	c, tp, seen := newWriters(t, func(string) core.Sink[string] { return sink.Lines(out).RollBySize(200) })
	suspendBeforeCommit(c, tp, seen, out)
	c.crash("a")
	tp.publish(true)
	c.must((*ramjet.Job).Resume)
	c.finish()
	wantEachOnce(t, output(t, out), tp.next)
	wantNoLeftovers(t, out)
}

func TestFilesThatAReaderTookAreNoLossWhenTheirMemberIsGone(t *testing.T) {
	out := t.TempDir()
	c, tp, seen := newWriters(t, func(string) core.Sink[string] { return sink.Lines(out) })
	suspendBeforeCommit(c, tp, seen)
	taken := output(t, out)
	for _, path := range committedFiles(t, out) {
		check(t, os.Remove(path))
	}
	c.stop("b")
	tp.publish(true)
	c.must((*ramjet.Job).Resume)
	c.finish()
	wantEachOnce(t, append(taken, output(t, out)...), tp.next)
}

func TestFilesOnSeparateDisksAreCommittedOrMissed(t *testing.T) {
	for name, mend := range map[string]func(c *team, out map[string]string){
		"the member returns": func(c *team, _ map[string]string) { c.start("a") },
		"its files are moved": func(c *team, out map[string]string) {
			left, err := os.ReadDir(filepath.Join(out["a"], staging))
			check(c.t, err)
			for _, file := range left {
				check(c.t, os.Rename(filepath.Join(out["a"], staging, file.Name()), filepath.Join(out["c"], staging, file.Name())))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := disks(t)
			dirs := slices.Collect(maps.Values(out))
			c, tp, seen := newWriters(t, func(member string) core.Sink[string] { return sink.Lines(out[member]) })
			suspendBeforeCommit(c, tp, seen, dirs...)
			c.stop("a")
			c.must((*ramjet.Job).Resume)
			wantError(t, c.do((*ramjet.Job).Wait), "member a", staging)
			wantError(t, c.do((*ramjet.Job).Cancel), "member a")

			mend(c, out)
			tp.publish(true)
			c.awaitView()
			c.must((*ramjet.Job).Resume)
			c.finish()
			wantEachOnce(t, output(t, dirs...), tp.next)
		})
	}
}

func TestASingleFileDoesNotMoveToAnotherDisk(t *testing.T) {
	out := disks(t)
	c, tp, seen := newWriters(t, func(member string) core.Sink[string] { return sink.Lines(out[member]).Single("all.txt") })
	suspendBeforeCommit(c, tp, seen)
	c.stop("a")
	c.must((*ramjet.Job).Resume)
	wantError(t, c.do((*ramjet.Job).Wait), "member a", staging)
}

func TestAnExpelledWriterCannotSpoilASingleFile(t *testing.T) {
	out := t.TempDir()
	c, tp, seen := newWriters(t, func(string) core.Sink[string] { return sink.Lines(out).Single("all.txt") })
	suspendBeforeCommit(c, tp, seen)
	drafts, err := filepath.Glob(filepath.Join(out, staging, "*_0000000001"))
	if check(t, err); len(drafts) != 1 {
		t.Fatalf("the drafts are %q, want one", drafts)
	}
	held, err := os.OpenFile(drafts[0], os.O_WRONLY|os.O_APPEND, 0) // as by a member that was only paused
	check(t, err)
	c.crash("a")
	c.must((*ramjet.Job).Resume)
	c.settle()
	c.crash("b") // before any snapshot names its copy
	c.settle()
	tp.publish(true)
	c.finish()
	_, err = held.WriteString("-1\n")
	check(t, errors.Join(err, held.Close()))
	wantEachOnce(t, output(t, out), tp.next)
	wantNoLeftovers(t, out)
}

// A database has two-phase transactions, and all members reach it.
type database struct {
	mu        sync.Mutex
	pending   map[string][]string
	committed map[string][]string
}

type transaction struct {
	db *database
	id string
}

func (tx *transaction) do(change func(db *database) error) error {
	tx.db.mu.Lock()
	defer tx.db.mu.Unlock()
	return change(tx.db)
}

func (tx *transaction) Begin(_ context.Context, id string) error {
	tx.id = id
	return nil
}

func (tx *transaction) Write(_ context.Context, rows []string) error {
	return tx.do(func(db *database) error {
		db.pending[tx.id] = append(db.pending[tx.id], rows...)
		return nil
	})
}

func (tx *transaction) Prepare(context.Context) (string, error) { return tx.id, nil }
func (tx *transaction) Close() error                            { return nil }

func (tx *transaction) Commit(_ context.Context, id string) error {
	return tx.do(func(db *database) error {
		switch {
		case db.pending[id] != nil:
			db.committed[id] = db.pending[id]
			delete(db.pending, id)
		case db.committed[id] == nil:
			return &core.MismatchError{Err: fmt.Errorf("%s was aborted", id)}
		}
		return nil
	})
}

func (tx *transaction) AbortStale(_ context.Context, _ string, stale func(string) bool) error {
	return tx.do(func(db *database) error {
		maps.DeleteFunc(db.pending, func(id string, _ []string) bool { return stale(id) })
		return nil
	})
}

func numbersOf(t *testing.T, lines []string) (numbers []int) {
	for _, line := range lines {
		n, err := strconv.Atoi(line)
		check(t, err)
		numbers = append(numbers, n)
	}
	return numbers
}

func TestTransactionsTakeEffectOnce(t *testing.T) {
	tp, db := newTopic(), &database{pending: map[string][]string{}, committed: map[string][]string{}}
	tp.publish(false)
	c := newTeam(t, func(p *ramjet.Pipeline, _ string) {
		p.ReadFrom(tp.source()).WriteTo(sink.Transactional("db", func(core.Context) (*transaction, error) { return &transaction{db: db}, nil }))
	})
	c.submit(often)
	c.churn(func(n int) {
		tp.publish(false)
		c.must((*ramjet.Job).Snapshot)
		tp.publish(n == churnSteps-1)
	})
	c.finish()
	if wantEachOnce(t, numbersOf(t, slices.Concat(slices.Collect(maps.Values(db.committed))...)), tp.next); len(db.pending) > 0 {
		t.Errorf("%d transactions were never settled", len(db.pending))
	}
}

// The race detector checks that a member's function and writer are called by one goroutine at a time.
func TestEachMemberHasItsOwnFuncAndWriter(t *testing.T) {
	tp := newTopic()
	tp.publish(true)
	called, written := map[string]*[]string{"a": {}, "b": {}, "c": {}}, map[string]*bytes.Buffer{"a": {}, "b": {}, "c": {}}
	c := newTeam(t, func(p *ramjet.Pipeline, member string) {
		lines := p.ReadFrom(tp.source())
		lines.WriteTo(sink.Writer[string](written[member]))
		lines.WriteTo(sink.Func(func(line string) error {
			*called[member] = append(*called[member], line)
			return nil
		}))
	})
	c.submit(onlyWhenTold)
	c.finish()
	var all []string
	for member, lines := range called {
		if len(*lines) == 0 || !slices.Equal(sorted(*lines), sorted(strings.Fields(written[member].String()))) {
			t.Errorf("member %s's function got %d lines, and its writer %d bytes", member, len(*lines), written[member].Len())
		}
		all = append(all, *lines...)
	}
	wantEachOnce(t, numbersOf(t, all), tp.next)
}
