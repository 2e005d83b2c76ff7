package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/wake"
)

// Read returns a record that was certainly current during the call, because it
// writes the value back at the revision it read, or confirms by compare-and-set
// that there is none. It returns the new revision.
//
// That fences every delayed write, and makes every other holder of the old
// revision conflict. The exception is a delayed creation of a record that is
// still missing, which has no revision to move.
func Read(ctx context.Context, s Store, key string) (Record, error) {
	var record Record
	err := untilSettled(ctx, func() (settled bool, err error) {
		if record, err = s.Get(ctx, key); err != nil {
			return false, err
		}
		if record.Revision == 0 {
			err = s.Delete(ctx, key, 0)
		} else {
			record.Revision, err = s.Put(ctx, key, record.Value, record.Revision)
		}
		return err == nil, err
	})
	if err != nil {
		return Record{}, fmt.Errorf("read %q: %w", key, err)
	}
	return record, nil
}

// Swap is a Put that resolves an unknown outcome, by resending and reading
// back. It knows its write by the value, which the caller must make unique.
//
// It returns [ErrConflict] only if someone else has written since the expected
// revision; they may have written over this value. If the store keeps failing,
// the outcome stays [ErrUnknown]. As with Put, a delayed attempt at a creation
// can still succeed if the record is deleted before it arrives.
func Swap(ctx context.Context, s Store, key string, value []byte, expected Revision) (Revision, error) {
	var revision Revision
	inDoubt := false
	err := untilSettled(ctx, func() (settled bool, err error) {
		revision, err = s.Put(ctx, key, value, expected)
		if !errors.Is(err, ErrConflict) {
			inDoubt = true
			return err == nil, err
		}
		if !inDoubt {
			return true, err
		}
		record, err := readSuccessor(ctx, s, key, value, expected)
		if err != nil {
			return false, err
		}
		if record.Revision == 0 || !bytes.Equal(record.Value, value) {
			return true, ErrConflict
		}
		revision = record.Revision
		return true, nil
	})
	if err != nil {
		return 0, fmt.Errorf("swap %q: %w", key, err)
	}
	return revision, nil
}

// readSuccessor returns a state of the record that came after the expected
// one. It prefers a plain Get, which leaves the winner's revision alone.
func readSuccessor(ctx context.Context, s Store, key string, value []byte, expected Revision) (Record, error) {
	record, err := s.Get(ctx, key)
	if err != nil {
		return Record{}, err
	}
	// Against a creation, another value might be a stale one from before a deletion.
	if record.Revision > expected && (expected != 0 || bytes.Equal(record.Value, value)) {
		return record, nil
	}
	return Read(ctx, s, key)
}

const (
	settleAttempts = 10
	settlePause    = 2 * time.Millisecond // times the attempts so far: 90 ms in all
)

// untilSettled repeats attempt until it settles, and returns its error. If it
// never does, the result is ErrUnknown and never a refusal.
func untilSettled(ctx context.Context, attempt func() (settled bool, err error)) error {
	for n := 1; ; n++ {
		settled, err := attempt()
		switch {
		case settled || errors.Is(err, ErrInvalid):
			return err
		case n == settleAttempts || errors.Is(err, ErrClosed):
			return unsettled(err)
		}
		if !wake.After(ctx, time.Duration(n)*settlePause) {
			return unsettled(ctx.Err())
		}
	}
}

func unsettled(last error) error {
	switch {
	case errors.Is(last, ErrUnknown):
		return last
	case errors.Is(last, ErrConflict):
		return fmt.Errorf("%w: the record keeps changing", ErrUnknown)
	}
	return fmt.Errorf("%w: %w", ErrUnknown, last)
}
