package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/shard"
)

// ErrNotEmpty refuses a restore that would overwrite something, or mix with it.
var ErrNotEmpty = errors.New("the cluster is not empty")

// contents are what is kept of a backup between the reading that checks it and the one that restores it.
type contents struct {
	label label
	jobs  job.Contents
	grid  shard.Contents
}

// Restore checks a backup, and then fills the cluster from it.
func (c Cluster) Restore(ctx context.Context, r io.Reader) error {
	in, err := newRereader(r)
	if err != nil {
		return err
	}
	defer in.close()
	var all contents
	if err := in.each(ctx, all.add); err != nil {
		return err
	}
	if err := errors.Join(all.jobs.Check(), all.grid.Check()); err != nil {
		return archive.Invalid("the backup is incomplete: %w", err)
	}
	if err = c.fill(ctx, in, &all); errors.Is(err, job.ErrOccupied) || errors.Is(err, shard.ErrOccupied) {
		return fmt.Errorf("%w: %w", ErrNotEmpty, err)
	}
	return err
}

func (c *contents) add(it archive.Item) (err error) {
	switch {
	case it.Name == labelName:
		err = json.Unmarshal(it.Data, &c.label)
	case shard.IsGridItem(it):
		err = c.grid.Add(it)
	default:
		err = c.jobs.Add(it)
	}
	if err != nil {
		return archive.Invalid("this release cannot read %q in the backup: %w", it.Name, err)
	}
	return nil
}

// fill can be repeated from the start wherever it has stopped. The jobs come last, so none runs on a part of the grid.
func (c Cluster) fill(ctx context.Context, in *rereader, all *contents) error {
	jobs, err := job.NewRestore(ctx, c.Jobs, c.Store, all.label.String())
	if err != nil {
		return err
	}
	grid := c.Grid.NewRestore(jobs.ID())
	if !jobs.Resumed() { // so that a mistake does not disturb a grid that is in use
		if err := grid.CheckVacant(ctx); err != nil {
			return err
		}
	}
	if err := jobs.Begin(ctx); err != nil {
		return err
	}
	if err := grid.Reserve(ctx, &all.grid); errors.Is(err, shard.ErrOccupied) {
		return errors.Join(err, unfinished(jobs.Finish(ctx, &job.Contents{})))
	} else if err != nil {
		return unfinished(err)
	}
	err = in.each(ctx, func(it archive.Item) error {
		if shard.IsGridItem(it) {
			return grid.Install(ctx, it)
		}
		return jobs.Install(ctx, it)
	})
	if err == nil {
		err = grid.Reopen(ctx)
	}
	if err == nil {
		err = jobs.Finish(ctx, &all.jobs)
	}
	return unfinished(err)
}

// unfinished does not wrap its cause, which must not pass for a refusal that has changed nothing.
func unfinished(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("it has begun and not finished, so run it again with the same backup: %s", cause.Error())
}

// A rereader reads an archive more than once.
type rereader struct {
	from  io.ReadSeeker
	start int64
	// unread is input that cannot seek. The first reading copies it to spool.
	unread io.Reader
	spool  *os.File
}

func newRereader(r io.Reader) (*rereader, error) {
	if seeker, ok := r.(io.ReadSeeker); ok {
		if start, err := seeker.Seek(0, io.SeekCurrent); err == nil { // a pipe has the method, and fails
			return &rereader{from: seeker, start: start}, nil
		}
	}
	spool, err := os.CreateTemp("", "ramjet-restore-")
	if err != nil {
		return nil, fmt.Errorf("making a file to check the backup in: %w", err)
	}
	_ = os.Remove(spool.Name()) // where an open file can be, so that a crash leaves nothing
	return &rereader{from: spool, unread: io.TeeReader(r, spool), spool: spool}, nil
}

func (r *rereader) each(ctx context.Context, visit func(archive.Item) error) error {
	from := r.unread
	if r.unread = nil; from == nil {
		from = r.from
		if _, err := r.from.Seek(r.start, io.SeekStart); err != nil {
			return err
		}
	}
	in, err := archive.NewReader(from, archive.Backup)
	if err != nil {
		return err
	}
	return in.Each(func(it archive.Item) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(it)
	})
}

func (r *rereader) close() {
	if r.spool != nil {
		_ = r.spool.Close()
		_ = os.Remove(r.spool.Name())
	}
}
