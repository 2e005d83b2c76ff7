package store_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/store"
	"github.com/ramjet/ramjet/store/storetest"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func TestMemoryKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Opener { return store.NewMemory() })
}

func check(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func openMemory(t *testing.T) (*store.Memory, store.Store) {
	memory := store.NewMemory()
	s, err := memory.Open(t.Context())
	check(t, err, nil)
	return memory, s
}

func put(t *testing.T, s store.Store, value string, expected store.Revision) store.Revision {
	t.Helper()
	revision, err := s.Put(t.Context(), "k", []byte(value), expected)
	check(t, err, nil)
	return revision
}

func get(t *testing.T, s store.Store) store.Record {
	t.Helper()
	record, err := s.Get(t.Context(), "k")
	check(t, err, nil)
	return record
}

// inTurn gives the next calls of op these faults, and later ones none.
func inTurn(op store.Op, faults ...store.Fault) func(store.Call) store.Fault {
	return func(call store.Call) (fault store.Fault) {
		if call.Op == op && len(faults) > 0 {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	}
}

func TestFaultsOfAWrite(t *testing.T) {
	for _, c := range []struct {
		fault      store.Fault
		err        error
		now, later string
	}{
		{store.NoFault, nil, "new", "new"},
		{store.Gap, nil, "new", "new"},
		{store.Fail, store.ErrUnknown, "old", "old"},
		{store.FailAfter, store.ErrUnknown, "new", "new"},
		{store.Delay, store.ErrUnknown, "old", "new"},
	} {
		memory, s := openMemory(t)
		revision := put(t, s, "old", 0)
		memory.Inject(inTurn(store.OpPut, c.fault))
		_, err := s.Put(t.Context(), "k", []byte("new"), revision)
		check(t, err, c.err)
		if now, later := get(t, s).Value, get(t, s).Value; string(now) != c.now || string(later) != c.later {
			t.Errorf("fault %d left %q and then %q, want %q and %q", c.fault, now, later, c.now, c.later)
		}
	}
}

func TestFaultsOfARead(t *testing.T) {
	memory, s := openMemory(t)
	put(t, s, "new", put(t, s, "old", 0))
	memory.Inject(inTurn(store.OpGet, store.Stale))
	if stale := get(t, s).Value; string(stale) != "old" {
		t.Errorf("a stale read gave %q", stale)
	}

	check(t, s.PutBlob(t.Context(), "b", strings.NewReader("aaa")), nil)
	memory.Inject(inTurn(store.OpGetBlob, store.Damage))
	for _, want := range []string{"a`a", "aaa"} {
		if blob, err := s.GetBlob(t.Context(), "b"); err != nil || string(blob) != want {
			t.Errorf("GetBlob gave %q and %v, want %q", blob, err, want)
		}
	}
}

func TestReplayRetriesAGapAndThenFails(t *testing.T) {
	memory, s := openMemory(t)
	log, err := s.Claim(t.Context(), "log")
	check(t, err, nil)
	for _, entry := range []string{"a", "b"} {
		_, err := log.Append(t.Context(), []byte(entry))
		check(t, err, nil)
	}
	memory.Inject(inTurn(store.OpAppend, store.Delay))
	_, err = log.Append(t.Context(), []byte("arrives after the claim"))
	check(t, err, store.ErrUnknown)
	_, err = s.Claim(t.Context(), "log")
	check(t, err, nil)
	log, err = s.Claim(t.Context(), "log")
	check(t, err, nil)

	replayed := ""
	visit := func(_ store.Sequence, entry []byte) error { replayed += string(entry); return nil }
	memory.Inject(inTurn(store.OpReplay, store.Gap, store.Gap))
	check(t, log.Replay(t.Context(), 0, visit), nil)
	memory.Inject(func(store.Call) store.Fault { return store.Gap })
	check(t, log.Replay(t.Context(), 0, visit), store.ErrGap)
	if replayed != "ab" {
		t.Errorf("the replays gave %q", replayed)
	}
}
