package source_test

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/store"
)

type logRecorder struct{ expect.Recorder[string] }

func (l *logRecorder) Write(line []byte) (int, error) { return len(line), l.Add(string(line)) }
func (l *logRecorder) String() string                 { return strings.Join(l.All(), "") }

// eventually polls until reached is true or a generous deadline has passed.
func eventually(reached func() bool) bool {
	for deadline := time.Now().Add(15 * time.Second); !reached(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// A submitted job records its items and its log, and can move to another member.
type submitted[T comparable] struct {
	*ramjet.Job
	expect.Recorder[T]
	log logRecorder

	t      *testing.T
	store  *store.Memory
	def    *ramjet.JobDefinition[struct{}]
	member *ramjet.Member
}

// submit returns once the job has its first snapshot. It takes others only when it is asked or stopped.
func submit[T comparable](t *testing.T, build func(*ramjet.Pipeline) ramjet.Stage[T]) *submitted[T] {
	t.Helper()
	return submitWith(t, ramjet.JobConfig{SnapshotInterval: time.Hour, Retries: -1}, build)
}

func submitWith[T comparable](t *testing.T, cfg ramjet.JobConfig, build func(*ramjet.Pipeline) ramjet.Stage[T]) *submitted[T] {
	t.Helper()
	j := &submitted[T]{t: t, store: store.NewMemory()}
	j.def = ramjet.Define("job", func(p *ramjet.Pipeline, _ struct{}) error {
		build(p).WriteTo(sink.Func(j.Add))
		return nil
	})
	j.startMember(4)
	t.Cleanup(j.closeMember)
	var err error
	j.Job, err = j.member.Submit(t.Context(), j.def, struct{}{}, cfg)
	expect.NoError(t, err)
	return j
}

func (j *submitted[T]) startMember(parallelism int) {
	var err error
	j.member, err = ramjet.Start(j.t.Context(), ramjet.Config{
		Store: j.store, Jobs: []ramjet.Definition{j.def},
		Options: []ramjet.Option{ramjet.Parallelism(parallelism)},
		Logger:  slog.New(slog.NewTextHandler(&j.log, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	expect.NoError(j.t, err)
}

func (j *submitted[T]) closeMember() {
	if j.member != nil {
		expect.NoError(j.t, j.member.Close())
		j.member = nil
	}
}

// resumeOnNewMember follows closeMember.
func (j *submitted[T]) resumeOnNewMember(parallelism int) {
	j.startMember(parallelism)
	var err error
	j.Job, err = j.member.Job(j.t.Context(), "job")
	expect.NoError(j.t, err)
}

func (j *submitted[T]) suspend() { j.t.Helper(); expect.NoError(j.t, j.Suspend(j.t.Context())) }
func (j *submitted[T]) resume()  { j.t.Helper(); expect.NoError(j.t, j.Resume(j.t.Context())) }
func (j *submitted[T]) restart() { j.t.Helper(); expect.NoError(j.t, j.Restart(j.t.Context())) }

func (j *submitted[T]) awaitCount(n int) {
	j.t.Helper()
	if !eventually(func() bool { return len(j.All()) >= n }) {
		j.t.Fatalf("got only %d of %d items: %.400v\n%s", len(j.All()), n, j.All(), &j.log)
	}
}

// expect waits for the items, which are all since the job was submitted.
func (j *submitted[T]) expect(want ...T) {
	j.t.Helper()
	j.awaitCount(len(want))
	expect.Items(j.t, j.All(), want...)
}
