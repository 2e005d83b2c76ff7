// Package store is all that a member needs from a distributed system:
// compare-and-set records, blobs, and fenced append-only logs.
//
// A write is done (nil), refused ([ErrConflict], [ErrFenced], [ErrInvalid]) or
// of unknown outcome ([ErrUnknown]): it may have happened, or may yet happen.
// A read may be stale, so decisions rest on writes. [Read] and [Swap] turn
// both doubts into answers.
package store

import (
	"context"
	"io"
)

// An Opener is a place where a store is kept.
type Opener interface {
	// Open returns a handle, which the caller must close. The context bounds
	// only the opening.
	Open(ctx context.Context) (Store, error)
}

// A Revision identifies one write of a record. A key's revisions only grow,
// also across a deletion. Zero means "no record".
type Revision uint64

// A Record is a key's value, with the revision that wrote it.
type Record struct {
	// Value may be empty in a record that exists.
	Value []byte
	// Revision is zero if there is no record.
	Revision Revision
}

// A Store holds records, blobs and logs, each in a name space of its own.
// Keys and names are any non-empty UTF-8 text of up to [MaxNameSize] bytes.
// It is safe for concurrent use, and shares no slice with its caller.
type Store interface {
	// Get returns a record, which may be stale. A missing record is the zero
	// Record and no error.
	Get(ctx context.Context, key string) (Record, error)
	// Put writes a record if its revision is the expected one, and otherwise
	// returns ErrConflict. Expecting zero creates it.
	Put(ctx context.Context, key string, value []byte, expected Revision) (Revision, error)
	// Delete removes a record if its revision is the expected one, and
	// otherwise returns ErrConflict. Expecting zero confirms that there is none.
	Delete(ctx context.Context, key string, expected Revision) error
	// Keys returns the sorted keys that start with prefix. It may be stale.
	Keys(ctx context.Context, prefix string) ([]string, error)

	// PutBlob stores data of any size. A blob is there whole or not at all.
	// A name is never reused, except to repeat a write of unknown outcome.
	PutBlob(ctx context.Context, name string, data io.Reader) error
	// GetBlob returns a blob, or ErrNotFound. A store that checks its blobs may return ErrDamaged.
	GetBlob(ctx context.Context, name string) ([]byte, error)
	// DeleteBlob removes a blob. A missing one is no error.
	DeleteBlob(ctx context.Context, name string) error
	// Blobs returns the sorted blob names that start with prefix.
	Blobs(ctx context.Context, prefix string) ([]string, error)

	// Claim makes the caller the owner of a log, which is created if need be,
	// and fences every earlier owner.
	Claim(ctx context.Context, log string) (Log, error)

	// Durable reports whether a write that is done outlives the process.
	Durable() bool
	// Network is nil unless other members may have the store open too, as a cluster.
	Network() *Network
	// Close releases the handle. Later calls on it and its logs return
	// ErrClosed, but closing again is harmless.
	Close() error
}

// A Sequence is a position in a log, counted from 1. Claims take positions
// too, so the sequences of entries grow but need not be consecutive.
type Sequence uint64

// A Log is one owner's handle on an append-only log. It is safe for concurrent
// use, but has one append in flight: a second could slip in behind a claim.
type Log interface {
	// Append adds an entry, or returns ErrFenced if the log has a later owner.
	// An unknown outcome ends the ownership as well: claim the log again, and
	// replay it to learn what happened.
	Append(ctx context.Context, entry []byte) (Sequence, error)
	// Replay visits, once each and in order, the entries from a sequence up to
	// this owner's claim. Zero is the log's beginning. It returns ErrGap if
	// one is trimmed or lost, and stops at the first error from visit.
	Replay(ctx context.Context, from Sequence, visit func(Sequence, []byte) error) error
	// Trim discards the entries before a sequence, but keeps the log's last
	// position. It returns ErrFenced if it finds that the ownership has ended,
	// and never discards a later owner's entries.
	Trim(ctx context.Context, before Sequence) error
}
