package storetest

import (
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/store"
)

func recordsCompareAndSet(f *fixture) {
	f.wantRecord("k", "", 0)
	f.is(errOf(f.store.Put(f.ctx, "k", nil, 1)), store.ErrConflict)
	first := f.put("k", "one", 0)
	f.wantRecord("k", "one", first)
	second := f.put("k", "", first)
	if first == 0 || second <= first {
		f.Fatalf("revisions %d and %d do not grow from zero", first, second)
	}
	for _, wrong := range []store.Revision{0, first, second + 1} {
		f.is(errOf(f.store.Put(f.ctx, "k", []byte("lost"), wrong)), store.ErrConflict)
	}
	f.wantRecord("k", "", second)
	f.wantNames(f.store.Keys, "", "k")
}

func deleteComparesToo(f *fixture) {
	f.ok(f.store.Delete(f.ctx, "k", 0))
	first := f.put("k", "one", 0)
	f.is(f.store.Delete(f.ctx, "k", 0), store.ErrConflict)
	f.is(f.store.Delete(f.ctx, "k", first+1), store.ErrConflict)
	f.ok(f.store.Delete(f.ctx, "k", first))
	f.wantRecord("k", "", 0)
	f.wantNames(f.store.Keys, "")
	f.is(f.store.Delete(f.ctx, "k", first), store.ErrConflict)
	f.is(errOf(f.store.Put(f.ctx, "k", nil, first)), store.ErrConflict)
	if again := f.put("k", "two", 0); again <= first {
		f.Fatalf("revision %d follows %d after a deletion", again, first)
	}
}

const racers, turns = 4, 10

// race has several goroutines each win a number of turns, retrying on conflict.
func (f *fixture) race(turn func() error) {
	f.Helper()
	var group errgroup.Group
	for range racers {
		group.Go(func() error {
			for won := 0; won < turns; {
				if err := turn(); err == nil {
					won++
				} else if !errors.Is(err, store.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	f.ok(group.Wait())
}

func racingWritersTakeTurns(f *fixture) {
	f.race(func() error {
		record, err := f.store.Get(f.ctx, "tally")
		if err != nil {
			return err
		}
		return errOf(f.store.Put(f.ctx, "tally", append(record.Value, '|'), record.Revision))
	})
	record, err := store.Read(f.ctx, f.store, "tally")
	f.ok(err)
	if len(record.Value) != racers*turns {
		f.Fatalf("the tally is %d after %d writes", len(record.Value), racers*turns)
	}
}

func racingCreatorsExcludeEachOther(f *fixture) {
	var holders atomic.Int32
	f.race(func() error {
		revision, err := f.store.Put(f.ctx, "lock", nil, 0)
		if err != nil {
			return err
		}
		if n := holders.Add(1); n != 1 {
			return fmt.Errorf("%d goroutines hold the lock", n)
		}
		holders.Add(-1)
		if err := f.store.Delete(f.ctx, "lock", revision); err != nil {
			f.Errorf("the holder cannot release the lock: %v", err)
		}
		return nil
	})
	f.wantNames(f.store.Keys, "")
}
