package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/store"
)

// An export is a record that never changes, and its own blobs. So any member can list and delete them.

func exportFile(s store.Store, name string) *recordFile {
	return &recordFile{store: s, key: exportPrefix + name}
}

func existingExport(ctx context.Context, s store.Store, name string) (*recordFile, error) {
	file := exportFile(s, name)
	err := file.refresh(ctx)
	if err == nil && file.revision == 0 {
		err = fmt.Errorf("snapshot %q: %w", name, ErrNotFound)
	}
	return file, err
}

// Exports returns the names of the exported snapshots, in order.
func Exports(ctx context.Context, s store.Store) ([]string, error) {
	keys, err := s.Keys(ctx, exportPrefix)
	slices.Sort(keys)
	return flow.Map(nil, keys, func(key string) string { return strings.TrimPrefix(key, exportPrefix) }), err
}

// DeleteExport deletes an exported snapshot.
func DeleteExport(ctx context.Context, s store.Store, name string) error {
	file, err := existingExport(ctx, s, name)
	if err != nil {
		return err
	}
	blobs := exportPrefix + file.record.ID + "/"
	if err := file.remove(ctx); err != nil {
		return err
	}
	return sweep(ctx, s, blobs, &record{})
}

var errRepeated = errors.New("the command has been carried out before")

// export copies the job's last snapshot.
func (r *runner) export(ctx context.Context, command Command) error {
	if err := r.manager.unlessDeposed(r.file.refresh(ctx)); err != nil {
		return err
	}
	if r.file.record.Snapshot == nil {
		return fmt.Errorf("job %q has no snapshot", r.Name())
	}
	err := exportFile(r.file.store, command.Export).update(ctx, func(rec *record) error {
		switch {
		case rec.ID != "" && rec.Command == command.ID:
			return errRepeated
		case rec.ID != "":
			return fmt.Errorf("there is already a snapshot named %q", command.Export)
		}
		snap, err := openSnapshot(ctx, r.file.store, r.file.record.Snapshot)
		if err == nil {
			rec.ID, rec.Command = NewID(), command.ID
			rec.Snapshot, err = snap.copyTo(ctx, exportPrefix+rec.ID+"/")
		}
		return err
	})
	if errors.Is(err, errRepeated) {
		return nil
	}
	return err
}

// copyExport copies the export that a job starts from, so that the export can be deleted.
func copyExport(ctx context.Context, s store.Store, name string, dropState []string, prefix string) (*snapshotRef, error) {
	export, err := existingExport(ctx, s, name)
	if err != nil {
		return nil, err
	}
	snap, err := openSnapshot(ctx, s, export.record.Snapshot)
	if err == nil {
		err = snap.drop(dropState)
	}
	if err != nil {
		return nil, err
	}
	return snap.copyTo(ctx, prefix)
}
