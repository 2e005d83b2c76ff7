package control_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/jetstream"
)

func TestABadStreamIsRefusedBeforeAnyWrite(t *testing.T) {
	backup, memory := fillBank(t), store.NewMemory()
	m := start(t, memory, bank)
	memory.Inject(func(call store.Call) store.Fault {
		t.Errorf("the store has had %v", call)
		return store.NoFault
	})
	defer memory.Inject(nil)
	refused := func(stream []byte, want string) {
		t.Helper()
		err := restore(t, m, stream)
		if wantError(t, err, want); !errors.Is(err, ramjet.ErrBadBackup) {
			t.Fatalf("%v is not an ErrBadBackup", err)
		}
	}
	const header = len("RAMJET BACKUP\n") + 2
	for at := len(backup) - 1; at >= header; at -= 97 {
		refused(backup[:at], "cut short")
		damaged := bytes.Clone(backup)
		damaged[at] ^= 4
		refused(damaged, "the backup is ")
	}
	refused(nil, "cut short")
	refused([]byte("a,b\n"), "not a Ramjet backup")
	refused(append(bytes.Clone(backup), backup...), "goes on after its end")
	refused([]byte("RAMJET BACKUP\n\x00\x02"), "format version 2")
	refused([]byte("RAMJET EXPORT\n\x00\x01"), "jetstream.Import")
	wantError(t, jetstream.Import(t.Context(), jetstream.Embedded{Dir: t.TempDir()}, bytes.NewReader(backup)), "is read by Restore")
}

func TestARestoreRefusesAClusterThatHoldsAnything(t *testing.T) {
	backup, m, ctx := fillBank(t), startCluster(t, store.NewMemory(), 2, bank, batch, idle), bounded(t)
	refused := func(want string) {
		t.Helper()
		err := restore(t, m, backup)
		if wantError(t, err, want); !errors.Is(err, ramjet.ErrNotEmpty) {
			t.Fatalf("%v is not an ErrNotEmpty", err)
		}
	}
	other := m.Grid().Map[int, int]("other")
	check(t, other.Set(ctx, 1, 1))
	refused(`map "other" has entries`)
	check(t, other.Delete(ctx, 1))

	check(t, submit(t, m, batch, 1, "bank").Wait(ctx)) // one that has ended is replaced
	refused(`list "out" has items`)
	check(t, m.Grid().List[int]("out").Destroy(ctx))

	job := submit(t, m, idle, struct{}{}, "")
	refused(`job "idle" is running`)
	check(t, errors.Join(job.ExportSnapshot(ctx, "mine"), job.Cancel(ctx)))
	refused(`the exported snapshot "mine"`)
	check(t, m.DeleteSnapshot(ctx, "mine"))

	check(t, restore(t, m, backup))
	refused("the grid is in use")
	checkBank(t, m)
}

func TestAWriteThatRacesARestoreStopsIt(t *testing.T) {
	backup, memory := fillBank(t), store.NewMemory()
	m := start(t, memory, bank, idle)
	memory.Inject(func(call store.Call) store.Fault {
		if call == (store.Call{Op: store.OpPut, Name: "restore"}) {
			memory.Inject(nil)
			check(t, m.Grid().Map[int, int]("other").Set(t.Context(), 1, 1))
		}
		return store.NoFault
	})
	if err := restore(t, m, backup); !errors.Is(err, ramjet.ErrNotEmpty) {
		t.Fatalf("the restore gave %v", err)
	}
	submit(t, m, idle, struct{}{}, "")
	if other, deposits := mapOf[int, int](t, m, "other"), mapOf[int, deposit](t, m, "deposits"); len(other) != 1 || len(deposits) != 0 {
		t.Errorf("the grid has %v and %v", other, deposits)
	}
}

func TestAnInterruptedRestoreIsNotTakenForWhole(t *testing.T) {
	backup, other := fillBank(t), fillBank(t)
	// The store fails for good while shards are reserved, filled or reopened, or at one of the later writes.
	for _, at := range []struct {
		op     store.Op
		prefix string
		after  int64
	}{
		{store.OpAppend, "grid/", 5}, {store.OpPutBlob, "exports/", 0}, {store.OpAppend, "grid/", 24}, {store.OpAppend, "grid/", 40},
		{store.OpPut, "jobs/", 0}, {store.OpDelete, "restore", 1},
	} {
		memory := store.NewMemory()
		m := start(t, memory, bank, idle)
		ctx, interrupt := context.WithCancel(bounded(t))
		var calls atomic.Int64
		memory.Inject(func(call store.Call) store.Fault {
			if call.Op == at.op && strings.HasPrefix(call.Name, at.prefix) && calls.Add(1) > at.after {
				interrupt()
			}
			if ctx.Err() != nil {
				return store.Fail
			}
			return store.NoFault
		})
		wantError(t, m.Restore(ctx, bytes.NewReader(backup)), "run it again")
		check(t, m.Close())
		memory.Inject(nil)

		m = start(t, memory, bank, idle)
		_, err := m.Submit(bounded(t), idle, struct{}{}, ramjet.JobConfig{})
		wantError(t, err, "has begun and not finished")
		if err := restore(t, m, other); !errors.Is(err, ramjet.ErrNotEmpty) {
			t.Fatalf("at %v, restoring another backup gave %v", at, err)
		}
		check(t, restore(t, m, backup))
		checkBank(t, m)
		submit(t, m, idle, struct{}{}, "")
	}
}

func TestAGridThatIsBeingRestoredServesNobody(t *testing.T) {
	backup, memory := fillBank(t), store.NewMemory()
	m := start(t, memory, bank)
	memory.Inject(func(call store.Call) store.Fault {
		if call.Op == store.OpPutBlob {
			memory.Inject(nil)
			deposits, refusals := m.Grid().Map[int, deposit]("deposits"), make(chan error)
			go func() { refusals <- deposits.Set(t.Context(), 99, deposit{}) }()
			_, _, err := deposits.Get(t.Context(), 1)
			wantError(t, err, "a restore has begun")
			wantError(t, <-refusals, "a restore has begun")
		}
		return store.NoFault
	})
	check(t, restore(t, m, backup))
	checkBank(t, m)
}
