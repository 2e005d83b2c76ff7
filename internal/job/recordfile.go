package job

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/ramjet/ramjet/store"
)

// A recordFile is one record in the store, as its writer knows it. One that has been written in a later term is out of reach.
type recordFile struct {
	store store.Store
	key   string
	term  term
	// record and revision are certain if known is set. After a failed write they are not: it may have been applied.
	record   record
	revision store.Revision
	known    bool
	// damage, if it is set, is why record is a stand-in.
	damage error
}

func (f *recordFile) exists() bool { return f.revision != 0 || f.damage != nil }

// refresh reads the record unless it is known. That also keeps a failed write from being applied later.
func (f *recordFile) refresh(ctx context.Context) error {
	if f.known {
		return nil
	}
	stored, err := store.Read(ctx, f.store, f.key)
	if err != nil {
		return storeError("reading the record "+f.key, err)
	}
	var r record
	if stored.Revision != 0 {
		if r, err = parseRecord(f.key, stored.Value); err != nil {
			f.revision = stored.Revision
			return &damageError{err}
		}
	}
	if f.term.precedes(r.Term) {
		return errDeposed
	}
	f.record, f.revision, f.known = r, stored.Revision, true
	return nil
}

// update changes the record by one compare-and-set. change may refuse.
func (f *recordFile) update(ctx context.Context, change func(*record) error) error {
	if err := f.refresh(ctx); err != nil {
		return err
	}
	next := f.record
	if err := change(&next); err != nil {
		return err
	}
	next.Format, next.Nonce, next.Term = formatVersion, NewID(), f.term
	value, err := json.Marshal(next)
	if err != nil {
		return err
	}
	return f.write(ctx, "writing", func() (err error) {
		revision, err := store.Swap(ctx, f.store, f.key, value, f.revision)
		if f.known = err == nil; f.known {
			f.record, f.revision = next, revision
		}
		return err
	})
}

// write repeats a compare-and-set that has conflicted only because another member has read the record, which moves its revision.
func (f *recordFile) write(ctx context.Context, doing string, swap func() error) error {
	const attempts = 5
	for n, nonce := 1, f.record.Nonce; ; n++ {
		err := swap()
		if err == nil {
			return nil
		}
		if errors.Is(err, store.ErrConflict) && n < attempts {
			if err := f.refresh(ctx); err != nil {
				return err
			}
			if f.record.Nonce == nonce {
				continue
			}
			f.known = false // so that nothing acts on the strength of it
		}
		return storeError(doing+" the record "+f.key, err)
	}
}

// remove deletes the record.
func (f *recordFile) remove(ctx context.Context) error {
	if err := f.refresh(ctx); err != nil || f.revision == 0 {
		return err
	}
	return f.write(ctx, "deleting", func() error {
		f.known = false
		return f.store.Delete(ctx, f.key, f.revision)
	})
}
