// Package sourcesink_test runs the built-in sources and sinks on members in one process that crash, leave and return.
package sourcesink_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "8"); err != nil { // the tests mostly wait
		panic(err)
	}
	testmain.Run(m)
}

const (
	jobName  = "job"
	deadline = 30 * time.Second
)

var (
	often        = ramjet.JobConfig{SnapshotInterval: 20 * time.Millisecond, RetryDelay: time.Millisecond}
	onlyWhenTold = ramjet.JobConfig{SnapshotInterval: time.Hour, Retries: -1}
)

// A team is a cluster that runs one job. The job cannot complete before finish is called.
type team struct {
	t     *testing.T
	store *store.Memory
	build func(p *ramjet.Pipeline, member string)
	live  map[string]*member
	log   expect.Recorder[string]

	released atomic.Bool
	running  expect.Recorder[presence]
}

type member struct {
	*ramjet.Member
	rig rig.Rig
	def *ramjet.JobDefinition[struct{}]
}

// A presence says that a member has begun to read in an execution.
type presence struct {
	epoch   uint64
	member  string
	members int
}

// newTeam starts the members a, b and c, in that order.
func newTeam(t *testing.T, build func(p *ramjet.Pipeline, member string)) *team {
	t.Parallel()
	c := &team{t: t, store: store.NewMemory(), build: build, live: map[string]*member{}}
	t.Cleanup(func() {
		for name := range c.live {
			c.stop(name)
		}
		if t.Failed() {
			t.Log(strings.Join(c.log.All(), ""))
		}
	})
	for _, name := range []string{"a", "b", "c"} {
		c.start(name)
	}
	return c
}

func (c *team) Write(line []byte) (int, error) { return len(line), c.log.Add(string(line)) }

func (c *team) start(name string) { c.startAs(name, name) }

// startAs starts a member whose Config.Name is not the one by which the test knows it.
func (c *team) startAs(name, configured string) {
	c.t.Helper()
	m := &member{rig: rig.Rig{Timing: cluster.Timing{Lease: time.Second}, Build: "test"}}
	m.def = ramjet.Define(jobName, func(p *ramjet.Pipeline, _ struct{}) error {
		c.build(p, name)
		p.ReadFrom(c.presence(name)).WriteTo(sink.Discard[int]())
		return nil
	})
	var err error
	m.Member, err = ramjet.Start(rig.With(c.t.Context(), &m.rig), ramjet.Config{
		Name: configured, Store: c.store.Shared(), Jobs: []ramjet.Definition{m.def},
		Options: []ramjet.Option{ramjet.Parallelism(2)}, Logger: slog.New(slog.NewTextHandler(c, nil)),
	})
	check(c.t, err)
	c.live[name] = m
}

// presence is a source that notes where the job runs, and keeps it running.
func (c *team) presence(member string) core.Source[int] {
	return source.Stream("presence", func(ctx core.Context) (func() error, error) {
		return sync.OnceValue(func() error { return c.running.Add(presence{ctx.Epoch, member, ctx.MemberCount}) }), nil
	}).FillBuffer(func(_ context.Context, note func() error, buf *source.Buffer[int]) error {
		if c.released.Load() {
			buf.Close()
		}
		return note()
	}).Distributed(1)
}

func (c *team) stop(name string) {
	check(c.t, c.live[name].Close())
	delete(c.live, name)
}

func (c *team) crash(name string) {
	c.live[name].rig.Crash()
	delete(c.live, name)
}

func (c *team) names() []string { return slices.Sorted(maps.Keys(c.live)) }

// awaitView waits until the members know of each other.
func (c *team) awaitView() {
	for _, m := range c.live {
		c.await("a full view", func() bool { return len(m.Members()) == len(c.live) })
	}
}

func (c *team) trySubmit(config ramjet.JobConfig) error {
	c.awaitView()
	m := c.live[c.names()[0]]
	_, err := m.Submit(c.t.Context(), m.def, struct{}{}, config)
	return err
}

func (c *team) submit(config ramjet.JobConfig) {
	c.t.Helper()
	check(c.t, c.trySubmit(config))
	c.settle()
}

// settle waits until the job's latest execution is on exactly the live members.
func (c *team) settle() {
	c.t.Helper()
	c.await(fmt.Sprint("an execution on ", c.names()), func() bool {
		var latest uint64
		var on []string
		for _, p := range c.running.All() {
			if p.epoch > latest {
				latest, on = p.epoch, nil
			}
			if p.epoch == latest && p.members == len(c.live) {
				on = append(on, p.member)
			}
		}
		return slices.Equal(sorted(on), c.names())
	})
}

// churn calls step before each of a series of changes to the cluster, and after the last.
// Every member is absent at some time, and the first one changes twice.
func (c *team) churn(step func(n int)) {
	c.t.Helper()
	changes := []func(){
		func() { c.crash("b") },
		func() { c.start("b") },
		func() { c.crash("a") },
		func() { c.stop("c") },
		func() { c.start("c"); c.start("a") },
	}
	for n, change := range changes {
		step(n)
		change()
		c.settle()
	}
	step(len(changes))
}

// churnSteps is how often churn calls its function.
const churnSteps = 6

// do calls one of the job's methods.
func (c *team) do(method func(*ramjet.Job, context.Context) error) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), deadline)
	defer cancel()
	job, err := c.live[c.names()[0]].Job(ctx, jobName)
	if err != nil {
		return err
	}
	return method(job, ctx)
}

func (c *team) must(method func(*ramjet.Job, context.Context) error) {
	c.t.Helper()
	check(c.t, c.do(method))
}

// finish waits until the job has completed.
func (c *team) finish() {
	c.t.Helper()
	c.released.Store(true)
	c.must((*ramjet.Job).Wait)
}

// failure submits the job, and returns why it is refused or suspended.
func (c *team) failure() error {
	if err := c.trySubmit(onlyWhenTold); err != nil {
		return err
	}
	return c.do((*ramjet.Job).Wait)
}

func (c *team) await(what string, holds func() bool) {
	c.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > deadline {
			c.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// awaitLines waits until at least n lines have been committed.
func (c *team) awaitLines(n int, dirs ...string) {
	c.t.Helper()
	c.await(fmt.Sprint(n, " lines"), func() bool { return len(output(c.t, dirs...)) >= n })
}

// disks returns a directory for each member.
func disks(t *testing.T) map[string]string {
	return map[string]string{"a": t.TempDir(), "b": t.TempDir(), "c": t.TempDir(), "d": t.TempDir()}
}

// appendNumbers adds the numbers from lo to before hi to a file, as lines.
func appendNumbers(t *testing.T, path string, lo, hi int) {
	t.Helper()
	var text []byte
	for n := lo; n < hi; n++ {
		text = fmt.Appendln(text, n)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	check(t, err)
	_, err = file.Write(text)
	check(t, err)
	check(t, file.Close())
}

func committedFiles(t *testing.T, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "*.txt"))
	check(t, err)
	return paths
}

// output returns the numbers that have been committed to the directories, in the order of the files' names.
func output(t *testing.T, dirs ...string) (numbers []int) {
	t.Helper()
	for _, dir := range dirs {
		for _, path := range committedFiles(t, dir) {
			text, err := os.ReadFile(path)
			check(t, err)
			for line := range bytes.FieldsSeq(text) {
				n, err := strconv.Atoi(string(line))
				check(t, err)
				numbers = append(numbers, n)
			}
		}
	}
	return numbers
}

func sorted[T int | string](items []T) []T { return slices.Sorted(slices.Values(items)) }

// wantInOrder checks for the numbers from 0 to before n.
func wantInOrder(t *testing.T, got []int, n int) {
	t.Helper()
	for i, number := range got {
		if number != i {
			t.Fatalf("number %d of %d is %d; want the %d from 0, each once", i, len(got), number, n)
		}
	}
	if len(got) != n {
		t.Fatalf("got %d numbers, want %d", len(got), n)
	}
}

func wantEachOnce(t *testing.T, got []int, n int) {
	t.Helper()
	wantInOrder(t, sorted(got), n)
}

func wantError(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got the error %v, want one that mentions %q", err, mention)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
