package control_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/store"
)

// These are the numbers in docs/jobs.md.
const keptCancelled, keptCompleted = 100, 1000

// namesFrom returns names that sort in the opposite order to their numbers, so that an order by name would show.
func namesFrom(first, end int) (names []string) {
	for n := first; n < end; n++ {
		names = append(names, fmt.Sprint("job", 9999-n))
	}
	return names
}

// awaitKept waits until the member and the store have just these jobs.
func awaitKept(t *testing.T, m *ramjet.Member, memory *store.Memory, want ...string) {
	t.Helper()
	slices.Sort(want)
	s := open(t, memory)
	eventually(t, "old jobs to be forgotten", func() bool {
		jobs, err := m.Jobs(t.Context())
		check(t, err)
		keys, err := s.Keys(t.Context(), "jobs/")
		check(t, err)
		return slices.EqualFunc(jobs, want, func(job *ramjet.Job, name string) bool { return job.Name() == name }) &&
			slices.EqualFunc(keys, want, func(key, name string) bool { return key == "jobs/"+name })
	})
}

func TestOnlyTheLatestCancelledJobsAreKept(t *testing.T) {
	for kind, opener := range map[string]func(*store.Memory) store.Opener{
		"alone":   func(m *store.Memory) store.Opener { return m },
		"cluster": func(m *store.Memory) store.Opener { return m.Shared() },
	} {
		t.Run(kind, func(t *testing.T) {
			memory := store.NewMemory()
			m := start(t, opener(memory), idle)
			cancelAll := func(names []string) {
				for _, name := range names {
					check(t, submit(t, m, idle, struct{}{}, name).Cancel(bounded(t)))
				}
			}
			check(t, submit(t, m, idle, struct{}{}, "suspended").Suspend(bounded(t)))
			long, oldest := submit(t, m, idle, struct{}{}, "long"), submit(t, m, idle, struct{}{}, "oldest")
			check(t, oldest.Snapshot(bounded(t)))
			stray := blobsIn(t, memory)
			check(t, oldest.Cancel(bounded(t)))
			stray = slices.DeleteFunc(stray, func(blob string) bool { return !isBlobOf(t, memory, "oldest", blob) })
			check(t, open(t, memory).PutBlob(t.Context(), stray[0]+"-late", strings.NewReader("as from a member that was frozen")))

			cancelAll(namesFrom(0, 2*keptCancelled))
			check(t, long.Cancel(bounded(t))) // it is the end that counts
			eventually(t, "the number of jobs to settle", func() bool {
				jobs, err := m.Jobs(t.Context())
				return err == nil && len(jobs) == keptCancelled+1
			})
			jobOf(t, m, "long")
			if _, err := m.Job(bounded(t), "oldest"); !errors.Is(err, ramjet.ErrNotFound) {
				t.Errorf("looking for a forgotten job: %v", err)
			}
			cancelAll([]string{"oldest"})

			check(t, m.Close())
			m = start(t, opener(memory), idle)
			cancelAll(namesFrom(2*keptCancelled, 2*keptCancelled+keptCancelled/2))
			jobOf(t, m, "long")
			cancelAll(namesFrom(2*keptCancelled+keptCancelled/2, 3*keptCancelled))
			awaitKept(t, m, memory, append(namesFrom(2*keptCancelled, 3*keptCancelled), "suspended")...)
			if left := slices.DeleteFunc(blobsIn(t, memory), func(blob string) bool { return isBlobOf(t, memory, "suspended", blob) }); len(left) > 0 {
				t.Errorf("forgotten jobs have left %q", left)
			}
		})
	}
}

// isBlobOf reports whether a blob's name has the ID that is in a job's record.
func isBlobOf(t *testing.T, memory *store.Memory, job, blob string) bool {
	record, err := open(t, memory).Get(t.Context(), "jobs/"+job)
	check(t, err)
	return strings.Contains(string(record.Value), `"ID":"`+strings.Split(blob, "/")[1]+`"`)
}

func TestAJobThatMembersSubmitAsTheyStartIsNotForgotten(t *testing.T) {
	memory := store.NewMemory()
	coordinator, m := start(t, memory.Shared(), batch), start(t, memory.Shared(), batch)
	check(t, submit(t, m, batch, -1, "setup").Wait(bounded(t)))
	const extra = 50
	for n, name := range namesFrom(0, keptCompleted+extra) {
		job, err := coordinator.Submit(bounded(t), batch, n, ramjet.JobConfig{Name: name, Again: true})
		check(t, err)
		check(t, job.Wait(bounded(t)))
	}
	eventually(t, "old jobs to be forgotten", func() bool {
		jobs, err := m.Jobs(t.Context())
		return err == nil && len(jobs) == keptCompleted+1
	})
	check(t, coordinator.Close())

	late := start(t, memory.Shared(), batch)
	check(t, submit(t, late, batch, -1, "setup").Wait(bounded(t)))
	if runs := len(listOf[int](t, late, "out")); runs != 1+keptCompleted+extra {
		t.Errorf("%d jobs have run, want %d", runs, 1+keptCompleted+extra)
	}
}
