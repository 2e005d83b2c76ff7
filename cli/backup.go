package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/ramjet/ramjet/internal/api"
)

// standardStream is the file name that stands for stdin or stdout.
const standardStream = "-"

// A transfer counts the bytes that are written to it.
type transfer struct{ bytes atomic.Int64 }

func (t *transfer) Write(p []byte) (int, error) {
	t.bytes.Add(int64(len(p)))
	return len(p), nil
}

// show shows the progress towards a total, which is 0 if it is not known.
func (t *transfer) show(ctx context.Context, s *session, label string, total int64) (stop func()) {
	return s.showProgress(ctx, label, func(context.Context) progress {
		done := t.bytes.Load()
		return progress{text: size(done), share: float64(done) / float64(max(total, 1)), sized: total > 0}
	})
}

func (t *transfer) report(s *session, format, file string) error {
	bytes := t.bytes.Load()
	return s.print(struct {
		File  string `json:"file"`
		Bytes int64  `json:"bytes"`
	}{file, bytes}, fmt.Sprintf(format, size(bytes), oneLine(file)))
}

type backupCommand struct {
	File      string `arg:"" help:"The file to write, or - for standard output."`
	Overwrite bool   `help:"Replace the file if it exists."`
	clientFlags
}

func (c *backupCommand) run(ctx context.Context, s *session) error {
	var t transfer
	write := func(w io.Writer) error {
		defer t.show(ctx, s, "backup", 0)()
		return c.use(s, func(client *api.Client) error { return client.Backup(ctx, io.MultiWriter(w, &t)) })
	}
	switch existing, err := os.Stat(c.File); {
	case c.File == standardStream && isTerminal(s.stdout):
		return misuse("a backup is not for a terminal; name a file")
	case c.File == standardStream:
		return write(s.stdout)
	case err == nil && !existing.Mode().IsRegular():
		return misuse("%s is not a plain file", c.File)
	case err == nil && !c.Overwrite:
		return api.Conflict.Errorf("%s exists; give --overwrite to replace it", c.File)
	}
	if err := writeWhole(c.File, write); err != nil {
		return err
	}
	return t.report(s, "Wrote %s to %s.", c.File)
}

// writeWhole leaves either all that write has written, readable only by its owner, or what was there before.
func writeWhole(path string, write func(io.Writer) error) error {
	partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err = write(partial); err == nil {
		err = partial.Sync()
	}
	if err = cmp.Or(err, partial.Close()); err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		_ = os.Remove(partial.Name())
	}
	return err
}

type restoreCommand struct {
	File string `arg:"" help:"The backup, or - for standard input."`
	clientFlags
}

func (c *restoreCommand) run(ctx context.Context, s *session) (err error) {
	from := os.Stdin
	if c.File != standardStream {
		if from, err = os.Open(c.File); err != nil {
			return api.NotFound.Errorf("%v", err)
		}
		defer func() { _ = from.Close() }()
	}
	info, err := from.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return misuse("%s is a directory, and a backup is one file", c.File)
	}
	var t transfer
	stop := t.show(ctx, s, "restore", info.Size())
	err = c.use(s, func(client *api.Client) error { return client.Restore(ctx, io.TeeReader(from, &t)) })
	if stop(); err != nil {
		return err
	}
	return t.report(s, "Restored %s from %s.", c.File)
}
