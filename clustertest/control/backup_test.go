package control_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/query"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/jetstream"
)

// backUp tries again when told to, since shards may still be moving to a member that has just joined.
func backUp(t *testing.T, m *ramjet.Member) []byte {
	t.Helper()
	for ctx := bounded(t); ; {
		var backup bytes.Buffer
		if err := m.Backup(ctx, &backup); err == nil || !strings.HasSuffix(err.Error(), "try again") || m.Members() == nil {
			check(t, err)
			return backup.Bytes()
		}
	}
}

func restore(t *testing.T, m *ramjet.Member, backup []byte) error {
	return m.Restore(bounded(t), bytes.NewReader(backup))
}

func TestABackupOfBusyMembersIsOfOneInstant(t *testing.T) {
	inMemory := func(t *testing.T) *ramjet.Member { return start(t, nil, bank) }
	durable := func(t *testing.T) *ramjet.Member { return start(t, jetstream.Embedded{Dir: t.TempDir()}, bank) }
	clusterOf := func(members int) func(*testing.T) *ramjet.Member {
		return func(t *testing.T) *ramjet.Member { return startCluster(t, store.NewMemory(), members, bank) }
	}
	for name, c := range map[string]struct {
		from, to func(*testing.T) *ramjet.Member
		backups  int
	}{
		"in memory": {inMemory, inMemory, 8}, "durable to three": {durable, clusterOf(3), 1},
		"three to two": {clusterOf(3), clusterOf(2), 3}, "two to durable": {clusterOf(2), durable, 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := c.from(t)
			job := submit(t, m, bank, struct{}{}, "")
			made, stop := keepDepositing(t, m)
			type taken struct {
				backup      []byte
				least, most int
			}
			var all []taken
			for range c.backups {
				deposits, snapshots := made.Load(), infoOf(t, job).Snapshots
				eventually(t, "progress", func() bool { return made.Load() > deposits+50 && infoOf(t, job).Snapshots > snapshots+1 })
				all = append(all, taken{least: int(made.Load()), backup: backUp(t, m), most: int(made.Load()) + 1})
			}
			stop()
			audit(t, m)
			check(t, m.Close())
			for _, b := range all {
				restored := c.to(t)
				check(t, restored.Restore(bounded(t), struct{ io.Reader }{bytes.NewReader(b.backup)}))
				if n := audit(t, restored); n < b.least || n > b.most {
					t.Errorf("the backup has %d deposits, want %d to %d", n, b.least, b.most)
				}
				check(t, restored.Close())
			}
		})
	}
}

func TestJobsGoOnWhileTheirSnapshotsAreCopied(t *testing.T) {
	memory := store.NewMemory()
	m := start(t, memory, bank)
	job := submit(t, m, bank, struct{}{}, "")
	makeDeposits(t, m, 0, 30)
	var once sync.Once
	memory.Inject(func(call store.Call) store.Fault {
		if call.Op == store.OpGetBlob && strings.HasPrefix(call.Name, "jobs/") {
			once.Do(func() {
				makeDeposits(t, m, 30, 60)
				check(t, errors.Join(job.Snapshot(bounded(t)), job.Snapshot(bounded(t))))
				memory.Inject(nil)
				check(t, job.Cancel(bounded(t)))
			})
		}
		return store.NoFault
	})
	backup := backUp(t, m)
	if left := blobsIn(t, memory); len(left) > 0 {
		t.Errorf("the cancelled job has left %q", left)
	}
	restored := start(t, nil, bank)
	check(t, restore(t, restored, backup))
	if n := audit(t, restored); n != 30 {
		t.Errorf("the backup has %d deposits, want 30", n)
	}
}

var writeFixture = flag.Bool("write-fixture", false, "write the backup that later releases must restore")

const fixture = "testdata/v1.backup"

// fillBank gives a member one of everything, with its job suspended halfway through the journal.
func fillBank(t *testing.T) []byte {
	m, ctx := start(t, nil, bank), bounded(t)
	g, job := m.Grid(), submit(t, m, bank, struct{}{}, "")
	makeDeposits(t, m, 0, 20)
	eventually(t, "the receipts", func() bool { return len(listOf[string](t, m, "receipts")) == 20 })
	check(t, errors.Join(job.Suspend(ctx), job.ExportSnapshot(ctx, "kept")))
	makeDeposits(t, m, 20, 50)
	check(t, errors.Join(
		g.Map[int, deposit]("deposits").AddIndex(ctx, "Account"), g.Cache[string, int]("c").Set(ctx, "a", 1), g.ReplicatedMap[string, int]("r").Set(ctx, "b", 2),
		g.Map[string, int]("ttl").SetWithTTL(ctx, "long", 1, 1e6*time.Hour), g.Map[string, int]("ttl").SetWithTTL(ctx, "short", 2, 300*time.Millisecond),
	))
	return backUp(t, m)
}

func checkBank(t *testing.T, m *ramjet.Member) {
	t.Helper()
	ctx, g := bounded(t), m.Grid()
	cached, _, err := g.Cache[string, int]("c").Get(ctx, "a")
	check(t, err)
	replicated, _, err := g.ReplicatedMap[string, int]("r").Get("b")
	check(t, err)
	found, err := g.Map[int, deposit]("deposits").Query(ctx, query.Equal("Account", 3))
	check(t, err)
	exports, err := m.Snapshots(ctx)
	check(t, err)
	job := jobOf(t, m, "bank")
	if status := infoOf(t, job).Status; cached != 1 || replicated != 2 || len(found) != 7 || !slices.Equal(exports, []string{"kept"}) || status != ramjet.StatusSuspended {
		t.Errorf("found %d, %d, %v, the snapshots %q and a job that is %s", cached, replicated, found, exports, status)
	}
	eventually(t, "one entry to expire", func() bool { left := mapOf[string, int](t, m, "ttl"); return len(left) == 1 && left["long"] == 1 })
	check(t, job.Resume(ctx))
	if n := audit(t, m); n != 50 {
		t.Errorf("there were %d deposits, want 50", n)
	}
}

func TestABackupHoldsEverythingAndOutlivesARestart(t *testing.T) {
	backup, memory := fillBank(t), store.NewMemory()
	if *writeFixture {
		check(t, os.WriteFile(fixture, backup, 0o600))
	}
	m := start(t, memory)
	check(t, errors.Join(restore(t, m, backup), m.Close()))
	checkBank(t, start(t, memory, bank))
}

func TestTheFirstReleasesBackupIsRestored(t *testing.T) {
	backup, err := os.ReadFile(fixture)
	check(t, err)
	m := start(t, nil, bank)
	check(t, restore(t, m, backup))
	checkBank(t, m)
}

func TestARestoredExportStartsAJob(t *testing.T) {
	m := start(t, nil, bank)
	check(t, restore(t, m, fillBank(t)))
	job, err := m.Submit(bounded(t), bank, struct{}{}, ramjet.JobConfig{Name: "heir", FromSnapshot: "kept", SnapshotInterval: 10 * time.Millisecond})
	check(t, err)
	eventually(t, "the receipts", func() bool { return len(listOf[string](t, m, "receipts")) >= 50 })
	check(t, job.Cancel(bounded(t)))
	if receipts := listOf[string](t, m, "receipts"); len(receipts) != 50 || !slices.Contains(receipts, "0 8") {
		t.Errorf("the receipts are %q", receipts)
	}
}

func TestAShardOfManyPiecesTravelsBetweenMembers(t *testing.T) {
	m, item := startCluster(t, store.NewMemory(), 2), strings.Repeat("x", store.MaxValueSize+1)
	lists := []string{"a", "b", "c", "d"}
	for _, name := range lists {
		check(t, m.Grid().List[string](name).Append(t.Context(), item))
	}
	restored := startCluster(t, store.NewMemory(), 2)
	check(t, restore(t, restored, backUp(t, m)))
	for _, name := range lists {
		if !slices.Equal(listOf[string](t, restored, name), []string{item}) {
			t.Errorf("list %q is not as it was", name)
		}
	}
}

func TestARestoredJobAddsToTheFilesOfItsOriginal(t *testing.T) {
	dir := t.TempDir()
	toFiles := ramjet.Define("files", func(p *ramjet.Pipeline, _ struct{}) error {
		p.ReadFrom(source.MapJournal[int, string]("lines", source.FromCurrent)).
			Map(func(e grid.Entry[int, string]) string { return e.Value }).WriteTo(sink.Lines(dir))
		return nil
	})
	var want []string
	write := func(m *ramjet.Member, line string) {
		check(t, m.Grid().Map[int, string]("lines").Set(t.Context(), 0, line))
		want = append(want, line)
		eventually(t, "the line "+line, func() bool { return slices.Equal(linesIn(t, dir), want) })
	}
	m := start(t, nil, toFiles)
	job := submit(t, m, toFiles, struct{}{}, "")
	write(m, "before")
	backup := backUp(t, m)
	check(t, job.Restart(bounded(t)))
	write(m, "after")
	for _, line := range []string{"restored", "restored again"} {
		check(t, m.Close())
		m = start(t, nil, toFiles)
		check(t, restore(t, m, backup))
		write(m, line)
	}
}

func linesIn(t *testing.T, dir string) (lines []string) {
	names, err := filepath.Glob(filepath.Join(dir, "files_*"))
	check(t, err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		check(t, err)
		lines = append(lines, strings.TrimSpace(string(text)))
	}
	return lines
}

func TestABackupThatFailsLeavesTheGridWorking(t *testing.T) {
	memory := store.NewMemory()
	m := start(t, memory, bank)
	submit(t, m, bank, struct{}{}, "")
	ctx, cancel := context.WithCancel(t.Context())
	memory.Inject(func(call store.Call) store.Fault {
		if call == (store.Call{Op: store.OpKeys, Name: "jobs/"}) { // while the grid stands still
			cancel()
		}
		return store.NoFault
	})
	if err := m.Backup(ctx, io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled backup gave %v", err)
	}
	r, w := io.Pipe()
	check(t, r.Close())
	if err := m.Backup(bounded(t), w); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a backup to a closed pipe gave %v", err)
	}
	audit(t, m)
}

func TestACutThatTakesTooLongIsMadeAgain(t *testing.T) {
	memory := store.NewMemory()
	m := start(t, memory, bank)
	submit(t, m, bank, struct{}{}, "")
	var once sync.Once
	memory.Inject(func(call store.Call) store.Fault {
		if call == (store.Call{Op: store.OpKeys, Name: "jobs/"}) {
			once.Do(func() { audit(t, m) }) // waits until the shards resume by themselves
		}
		return store.NoFault
	})
	restored := start(t, nil, bank)
	check(t, restore(t, restored, backUp(t, m)))
	if n := audit(t, restored); n != 2*accounts {
		t.Errorf("the backup has %d deposits, and its job has had %d", n, 2*accounts)
	}
}
