package sink

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// Files is a sink that writes a record for each item to files in a directory, which it creates if need be.
//
// Each processor that gets items writes files of its own, named
//
//	job_stage_jobID_epoch_processor_sequence.txt
//
// so that they sort in the order in which it wrote them, and never replace those of another job or run.
//
// With [core.ExactlyOnce], the default, a file is written in the hidden subdirectory ".uncommitted", and moves
// into the directory, whole and synced to disk, when the job next commits. So a reader never sees a partial
// or repeated record, and may move or delete the files that it finds. With a weaker guarantee, records are
// appended to visible files as they come, and synced at each snapshot; a restart begins new files.
// A format whose files are not valid until they end, as Parquet's are not, then ends one whenever no more items are ready.
//
// In a cluster, each member writes to the directory that it sees. If they share it, any can commit for another.
// If not, the job fails for as long as a member is absent that had files in the last snapshot.
type Files[T any] struct {
	dir       directory
	output    format.Output[T]
	extension string
	rolling   rolling
	single    string
	err       error
}

// Extension sets what the files' names end with, such as ".log" or ".csv.gz". If that is .gz or .zst, they are compressed.
func (f Files[T]) Extension(extension string) Files[T] {
	f.extension = extension
	return f.require(strings.HasPrefix(extension, ".") && isFileName(extension), "the extension %q must be a dot and the end of a file name", extension)
}

// RollBySize ends a file with the record that brings it to at least the given size, before compression.
func (f Files[T]) RollBySize(bytes int64) Files[T] {
	f.rolling.size = bytes
	return f.require(bytes > 0, "the size to roll by is %d; it must be at least 1", bytes)
}

// RollByDate starts each file's name with the time of writing, in UTC, and begins a new file when
// that text changes. The layout is as for [time.Time.Format], such as "2006-01-02", and has no slash.
// Names still sort in the order of writing if the layout's texts do.
func (f Files[T]) RollByDate(layout string) Files[T] {
	f.rolling.layout = layout
	return f.require(isFileName(time.Time{}.Format(layout)), "the date layout %q does not give a file name", layout)
}

// Single has one processor in the cluster write all items, in the stage's order, to one file, which atomically replaces
// the directory's file of that name at the first commit after the stage's input has ended.
// If the job fails or is cancelled before that, the old file stays as it is.
// With no items, the new file has no records. A restarted job carries on from its snapshot, on any
// member that shares the directory. If the name ends in .gz or .zst, the file is compressed.
func (f Files[T]) Single(name string) Files[T] {
	f.single = name
	return f.require(isFileName(name) && name != stagingName, "%q cannot be the name of a file in the directory", name)
}

// SinkVertex implements [core.Sink].
func (f Files[T]) SinkVertex() core.SinkVertex[T] {
	f = f.require(f.single == "" || f.rolling == rolling{}, "a single file cannot roll")
	f = f.require(f.single == "" || f.extension == f.output.Extension(), "a single file's extension is part of its name")
	f = f.require(f.joiner() == nil || !format.IsCompressed(f.ending()), "%s files have their own compression, and so cannot end as %q does", f.output.Extension(), f.ending())
	return core.SinkVertex[T]{
		Name: "files", Supplier: f.supply, AfterJob: f.dir.removeMarks,
		Single: f.single != "", Buffered: true, Transactional: true, Err: f.err,
	}
}

// ending is how the names of the files end.
func (f Files[T]) ending() string { return cmp.Or(f.single, f.extension) }

// joiner returns nil if the files can be appended to.
func (f Files[T]) joiner() format.Joiner {
	joiner, _ := f.output.(format.Joiner)
	return joiner
}

func (f Files[T]) require(ok bool, mistake string, args ...any) Files[T] {
	if !ok {
		f.err = errors.Join(f.err, fmt.Errorf(mistake, args...))
	}
	return f
}

// isFileName reports whether name is that of an entry directly within a directory.
func isFileName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, "/\\\x00")
}

func (f Files[T]) supply(member core.Context) (func(core.Context) (core.Processor, error), error) {
	member.Defer(func() error {
		f.dir.removeStagingIfEmpty()
		return nil
	})
	origin := f.dir.originOn(member)
	return func(ctx core.Context) (core.Processor, error) {
		encoder, err := f.output.NewEncoder(f.ending())
		switch {
		case err != nil:
			return nil, err
		case f.single != "":
			return newSingleFile(ctx, f, encoder, origin), nil
		case ctx.Guarantee == core.ExactlyOnce || f.joiner() != nil:
			return newFileSink(ctx, f, encoder, origin), nil
		}
		return newAppender(ctx, f, encoder, origin), nil
	}, f.dir.make()
}
