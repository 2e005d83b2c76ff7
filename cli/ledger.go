package cli

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/store"
)

// A ledger keeps, in the member's store, a hash of what each job name was last run with.
// Once a job has completed, that tells a repeat of the command from a request for other work.
type ledger struct {
	store.Opener
	opened store.Store
}

// Open implements [store.Opener].
func (l *ledger) Open(ctx context.Context) (_ store.Store, err error) {
	l.opened, err = l.Opener.Open(ctx)
	return l.opened, err
}

func entryOf(name string, job *chosenJob) (key string, value []byte) {
	args, err := job.argsJSON()
	if err != nil {
		args = fmt.Appendf(nil, "%#v", job.target().Interface())
	}
	return fmt.Sprintf("command/runs/%x", sha256.Sum256([]byte(name))), fmt.Appendf(nil, "%x", sha256.Sum256(fmt.Appendf(nil, "%q%s", job.name, args)))
}

func (l *ledger) has(ctx context.Context, name string, job *chosenJob) (bool, error) {
	key, value := entryOf(name, job)
	record, err := store.Read(ctx, l.opened, key)
	return bytes.Equal(record.Value, value), err
}

func (l *ledger) note(ctx context.Context, name string, job *chosenJob) error {
	key, value := entryOf(name, job)
	record, err := store.Read(ctx, l.opened, key)
	if err == nil && !bytes.Equal(record.Value, value) {
		_, err = l.opened.Put(ctx, key, value, record.Revision)
	}
	if errors.Is(err, store.ErrConflict) { // another member runs the same job
		return nil
	}
	return err
}
