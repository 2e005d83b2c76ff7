package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// A damageError says that a record cannot be read, or is lost. Trying again would not help.
type damageError struct{ error }

func (e *damageError) Unwrap() error { return e.error }

func isDamage(err error) bool { return errors.As(err, new(*damageError)) }

func lostRecord(name string) error {
	return &damageError{fmt.Errorf("the store is damaged: it has a snapshot of job %q, but not its record, so running it again could repeat results", name)}
}

// nameTag is in the names of a job's blobs, so that it is known whose they are when its record is lost.
func nameTag(name string) string { return fmt.Sprintf("~%016x", xxh3.HashString(name)) }

// blobsTagged returns the blobs of the snapshots that jobs of a name have taken.
func (m *Manager) blobsTagged(ctx context.Context, name string) ([]string, error) {
	blobs, err := m.store.Blobs(ctx, jobPrefix)
	if err != nil {
		return nil, storeError("listing the store's snapshots", err)
	}
	tag := nameTag(name)
	return slices.DeleteFunc(blobs, func(blob string) bool { return !strings.Contains(blob, tag) }), nil
}

// checkNotLost says whether a job whose record is missing has had one. A record outlives its snapshots, and a restore's come later.
func (m *Manager) checkNotLost(ctx context.Context, name string) error {
	blobs, err := m.blobsTagged(ctx, name)
	if len(blobs) > 0 && m.restoring.Load() == nil {
		return lostRecord(name)
	}
	return err
}

// damagedID stands for the ID that a damaged record had. It is the same for every coordinator.
const damagedID = "damaged"

// standIn gives the file a suspended job in place of the record that it cannot read. It is never written.
func (f *recordFile) standIn(name string, damage error) {
	f.damage = fmt.Errorf("%w; cancel job %q to discard what is left of it", damage, name)
	f.record, f.known = record{ID: damagedID, Spec: Spec{Name: name}, Status: Suspended}, false
}

// discard cancels a job whose record has just been found damaged or lost. Its sinks cannot be settled.
func (r *runner) discard(ctx context.Context) error {
	r.file.record, r.file.known = record{}, true
	if err := r.file.update(ctx, func(rec *record) error {
		*rec = record{ID: r.id, Spec: r.spec, Status: Cancelled}
		return nil
	}); err != nil {
		return r.manager.unlessDeposed(err)
	}
	r.logger.Warn("the job's record was damaged or lost, so transactions that it left prepared stay so")
	blobs, _ := r.manager.blobsTagged(ctx, r.Name()) // beside a record, any that are left do no harm
	for _, blob := range blobs {
		_ = r.file.store.DeleteBlob(ctx, blob)
	}
	r.retire(ctx)
	return nil
}
