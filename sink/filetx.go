package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// A fileTransaction is a prepared set of files, oldest first. It is kept in snapshots.
type fileTransaction struct {
	Files  []*fileEntry
	Origin origin
}

// A fileTx is a [Tx] that stages files, and commits by moving them into the directory.
type fileTx[T any] struct {
	dir    directory
	logger *slog.Logger
	series *fileSeries[T]
	origin func() (origin, error)

	open []*fileEntry // the files of the open transaction
	// begun says that the restored transactions are past. Any other is committed only once.
	begun bool
}

func newFileTx[T any](ctx core.Context, files Files[T], encoder format.Encoder[T], origin func() (origin, error)) *fileTx[T] {
	t := &fileTx[T]{dir: files.dir, logger: ctx.Logger, origin: origin}
	t.series = newFileSeries(ctx, files, encoder, func(entry *fileEntry) (*recordFile, error) {
		t.open = append(t.open, entry)
		return t.dir.stage(entry.ID)
	})
	return t
}

// Begin has no use for the id: a transaction may roll through many files, and each gets its own.
func (t *fileTx[T]) Begin(context.Context, string) error {
	t.begun = true
	return nil
}

func (t *fileTx[T]) Write(_ context.Context, items []T) error { return t.series.write(items) }

func (t *fileTx[T]) Prepare(context.Context) (fileTransaction, error) {
	origin, err := t.origin()
	if err := errors.Join(err, t.series.endFile(), t.dir.syncWithStaging()); err != nil {
		return fileTransaction{}, err
	}
	prepared := fileTransaction{t.open, origin}
	t.open = nil
	return prepared, nil
}

// Commit takes a file that is nowhere to be found as committed and then taken by a reader, unless it knows better.
func (t *fileTx[T]) Commit(_ context.Context, prepared fileTransaction) error {
	uncommitted := t.begun
	for _, entry := range prepared.Files {
		_, err := os.Lstat(t.dir.path(entry.Name))
		visible := err == nil
		switch err := t.dir.checkStaged(entry.ID, entry.Size); {
		case err == nil && visible:
			return fmt.Errorf("another file is in the way of %s", t.dir.path(entry.Name))
		case err == nil:
			if err := t.dir.publish(entry.ID, entry.Name); err != nil {
				return err
			}
			uncommitted = true // files are published in order, so the later ones cannot have been
		case !errors.Is(err, fs.ErrNotExist) || !visible && uncommitted:
			return err
		case !visible:
			logTaken(t.logger, t.dir.path(entry.Name))
		}
	}
	return t.dir.syncWithStaging()
}

func logTaken(logger *slog.Logger, path string) {
	logger.Info("a file of the snapshot is gone; assuming that it was committed, and then moved or deleted", "file", path)
}

func (t *fileTx[T]) AbortStale(_ context.Context, _ string, stale func(id string) bool) error {
	return t.dir.discardIf(stale)
}

func (t *fileTx[T]) Close() error {
	err := t.series.file.close()
	for _, entry := range t.open {
		err = errors.Join(err, t.dir.discard(entry.ID))
	}
	return err
}
