package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/ramjet/ramjet/store"
)

// underRandomFaults runs test for many seeds. Its faults hit a third of the calls.
func underRandomFaults(t *testing.T, test func(t *testing.T, random *rand.Rand, faults func(store.Call) store.Fault)) {
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Log("seed", seed)
				}
			}()
			random := rand.New(rand.NewPCG(seed, 0))
			test(t, random, func(store.Call) store.Fault {
				if random.IntN(3) > 0 {
					return store.NoFault
				}
				return store.Fail + store.Fault(random.IntN(int(store.Damage)))
			})
		})
	}
}

// settle lets delayed writes arrive, and returns the record.
func settle(t *testing.T, memory *store.Memory, s store.Store) (record store.Record) {
	memory.Inject(nil)
	for range 4 {
		record = get(t, s)
	}
	return record
}

func TestSwapConflictsOnlyWithARealWriter(t *testing.T) {
	underRandomFaults(t, func(t *testing.T, random *rand.Rand, faults func(store.Call) store.Fault) {
		memory, s := openMemory(t)
		check(t, s.Delete(t.Context(), "k", put(t, s, "for a stale read to find", 0)), nil)
		var current store.Record
		for n := range 20 {
			want, wantErr := fmt.Sprint("mine ", n), error(nil)
			value := []byte(want)
			if random.IntN(4) == 0 {
				want, wantErr = fmt.Sprint("rival ", n), store.ErrConflict
				put(t, s, want, current.Revision)
			}
			memory.Inject(faults)
			revision, err := store.Swap(t.Context(), s, "k", value, current.Revision)
			check(t, err, wantErr)
			current = settle(t, memory, s)
			if string(current.Value) != want || err == nil && revision != current.Revision {
				t.Fatalf("Swap gave revision %d and left %q at %d, want %q", revision, current.Value, current.Revision, want)
			}
		}
	})
}

func TestReadIsCurrentAndFencesDelayedWrites(t *testing.T) {
	underRandomFaults(t, func(t *testing.T, _ *rand.Rand, faults func(store.Call) store.Fault) {
		memory, s := openMemory(t)
		revision := put(t, s, "first", 0)
		for n := range 20 {
			memory.Inject(inTurn(store.OpPut, store.Delay))
			_, err := s.Put(t.Context(), "k", fmt.Append(nil, "delayed ", n), revision)
			check(t, err, store.ErrUnknown)
			memory.Inject(faults)
			read, err := store.Read(t.Context(), s, "k")
			check(t, err, nil)
			if final := settle(t, memory, s); string(final.Value) != string(read.Value) || final.Revision != read.Revision {
				t.Fatalf("Read gave %q at %d, but the record is %q at %d", read.Value, read.Revision, final.Value, final.Revision)
			}
			revision = read.Revision
		}
		check(t, s.Delete(t.Context(), "k", revision), nil)
		memory.Inject(faults)
		if read, err := store.Read(t.Context(), s, "k"); err != nil || read.Revision != 0 {
			t.Fatalf("Read of a deleted record gave %v and %v", read, err)
		}
	})
}

func TestReadDoubtsAStaleAbsence(t *testing.T) {
	memory, s := openMemory(t)
	put(t, s, "new", 0)
	memory.Inject(inTurn(store.OpGet, store.Stale))
	if read, err := store.Read(t.Context(), s, "k"); err != nil || string(read.Value) != "new" {
		t.Fatalf("Read gave %q and %v", read.Value, err)
	}
}

func TestHelpersGiveUpWithoutClaimingARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory, s := openMemory(t)
		revision := put(t, s, "new", put(t, s, "old", 0))
		wantUnknown := func(err error) {
			t.Helper()
			if !errors.Is(err, store.ErrUnknown) || errors.Is(err, store.ErrConflict) {
				t.Errorf("got error %v, want an unknown outcome", err)
			}
		}
		memory.Inject(func(store.Call) store.Fault { return store.Stale })
		_, err := store.Read(t.Context(), s, "k")
		wantUnknown(err)
		memory.Inject(func(store.Call) store.Fault { return store.FailAfter })
		_, err = store.Swap(t.Context(), s, "k", []byte("newer"), revision)
		wantUnknown(err)
	})
}

func TestHelpersPassOnWhatNoRetryMends(t *testing.T) {
	_, s := openMemory(t)
	_, err := store.Swap(t.Context(), s, "", nil, 0)
	check(t, err, store.ErrInvalid)
	check(t, s.Close(), nil)
	_, err = store.Read(t.Context(), s, "k")
	check(t, err, store.ErrClosed)
}
