package control_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

// batch appends its argument to a list.
var batch = ramjet.Define("batch", func(p *ramjet.Pipeline, n int) error {
	p.ReadFrom(source.Items(n)).WriteTo(sink.List[int]("out"))
	return nil
})

// idle takes snapshots, and does nothing else.
var idle = ramjet.Define("idle", func(p *ramjet.Pipeline, _ struct{}) error {
	p.ReadFrom(source.Stream("nothing", func(core.Context) (int, error) { return 0, nil }).
		FillBuffer(func(context.Context, int, *source.Buffer[int]) error { return nil })).WriteTo(sink.Discard[int]())
	return nil
})

// spoil replaces the record of the job "hurt", or deletes it if value is nil.
func spoil(t *testing.T, memory *store.Memory, value []byte) {
	s := open(t, memory)
	eventually(t, "a write between the job's own", func() bool {
		record, err := s.Get(t.Context(), "jobs/hurt")
		check(t, err)
		if value == nil {
			return s.Delete(t.Context(), "jobs/hurt", record.Revision) == nil
		}
		_, err = s.Put(t.Context(), "jobs/hurt", value, record.Revision)
		return err == nil
	})
}

var harms = map[string]struct {
	value []byte
	want  string
}{
	"garbage":    {[]byte(`{"Format":1,"ID`), "jobs/hurt is damaged"},
	"other name": {[]byte(`{"Format":1,"ID":"x","Status":"running","Spec":{"Name":"well"}}`), "jobs/hurt is damaged"},
	"lost":       {nil, "but not its record"},
}

// checkOnlyHurtSuffers ends with the job "hurt" cancelled, and submitted anew.
func checkOnlyHurtSuffers(t *testing.T, m *ramjet.Member, memory *store.Memory, want string) {
	t.Helper()
	ctx, well, hurt := bounded(t), jobOf(t, m, "well"), jobOf(t, m, "hurt")
	check(t, well.Snapshot(ctx))
	suspended, _ := errors.AsType[*ramjet.SuspendedError](hurt.Wait(ctx))
	if suspended == nil {
		t.Fatal("the job is not suspended")
	}
	wantError(t, suspended, want)
	check(t, errors.Join(hurt.Cancel(ctx), well.Cancel(ctx)))
	if err, left := hurt.Wait(ctx), blobsIn(t, memory); !errors.Is(err, ramjet.ErrCancelled) || len(left) > 0 {
		t.Errorf("the job has ended with %v, and left %q", err, left)
	}
	check(t, submit(t, m, idle, struct{}{}, "hurt").Snapshot(ctx))
}

func TestACoordinatorThatFindsABadRecordServesTheOtherJobs(t *testing.T) {
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			memory := store.NewMemory()
			m := start(t, memory.Shared(), idle)
			submit(t, m, idle, struct{}{}, "well")
			submit(t, m, idle, struct{}{}, "hurt")
			check(t, m.Close())
			spoil(t, memory, harm.value)

			m = startCluster(t, memory, 2, idle)
			_, err := m.Submit(bounded(t), idle, struct{}{}, ramjet.JobConfig{Name: "hurt"})
			wantError(t, err, harm.want)
			wantError(t, jobOf(t, m, "hurt").Resume(bounded(t)), `cancel job "hurt"`)
			wantError(t, m.Backup(bounded(t), io.Discard), harm.want)
			checkOnlyHurtSuffers(t, m, memory, harm.want)
		})
	}
}

func TestAJobWhoseRecordGoesBadWhileItRunsIsSuspended(t *testing.T) {
	for name, harm := range harms {
		t.Run(name, func(t *testing.T) {
			memory := store.NewMemory()
			m := startCluster(t, memory, 2, idle)
			submit(t, m, idle, struct{}{}, "well")
			submit(t, m, idle, struct{}{}, "hurt")
			spoil(t, memory, harm.value)
			checkOnlyHurtSuffers(t, m, memory, harm.want)
		})
	}
}

func TestABatchJobThatEveryMemberSubmitsRunsOnce(t *testing.T) {
	memory := store.NewMemory()
	join := func() *ramjet.Member { return start(t, memory.Shared(), batch) }
	var want []int
	run := func(m *ramjet.Member, n int, cfg ramjet.JobConfig, runs bool) {
		t.Helper()
		job, err := m.Submit(bounded(t), batch, n, cfg)
		check(t, err)
		if check(t, job.Wait(bounded(t))); runs {
			want = append(want, n)
		}
		if got := listOf[int](t, m, "out"); !slices.Equal(got, want) {
			t.Fatalf("the output is %v, want %v", got, want)
		}
	}
	plain := ramjet.JobConfig{}
	first, slow := join(), join()
	run(first, 1, plain, true)
	late := join()
	run(late, 1, plain, false)
	check(t, first.Close())
	restarted := join()
	run(restarted, 1, plain, false) // late is still there
	check(t, errors.Join(late.Close(), restarted.Close()))
	run(slow, 1, plain, false) // it started before the job

	run(slow, 1, plain, true) // its second submission
	other, again := join(), join()
	run(other, 2, plain, true)
	run(again, 2, ramjet.JobConfig{Again: true}, true)
	check(t, errors.Join(other.Close(), again.Close()))
	run(join(), 2, plain, true) // all who submitted it have left, as a nightly program does
}
