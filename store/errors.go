package store

import "errors"

var (
	// ErrConflict refuses a write that expected another revision.
	ErrConflict = errors.New("the record is not at the expected revision")
	// ErrFenced refuses a write to a log that the caller no longer owns.
	ErrFenced = errors.New("the claim on the log has ended")
	// ErrInvalid refuses a name or value that no store accepts.
	ErrInvalid = errors.New("invalid store argument")
	// ErrUnknown marks a write that may have happened, or may yet happen.
	ErrUnknown = errors.New("the outcome of the write is unknown")
	// ErrNotFound reports a missing blob.
	ErrNotFound = errors.New("no such blob")
	// ErrDamaged reports a blob whose stored bytes are not those that were written.
	ErrDamaged = errors.New("the blob is damaged")
	// ErrGap reports that a replay needs an entry that the log has lost.
	ErrGap = errors.New("the log has a gap")
	// ErrClosed reports a call on a closed store.
	ErrClosed = errors.New("the store is closed")
)
