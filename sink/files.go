package sink

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/ramjet/ramjet/core"
)

// Lines returns a sink that writes each item as a line of a ".txt" file in dir. See [Files].
func Lines(dir string) Files[string] {
	return newFiles(dir, format[string]{".txt", func(dst []byte, line string) ([]byte, error) {
		return append(append(dst, line...), '\n'), nil
	}})
}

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
//
// In a cluster, each member writes to the directory that it sees. If they share it, any can commit for another.
// If not, the job fails for as long as a member is absent that had files in the last snapshot.
type Files[T any] struct {
	dir     directory
	format  format[T]
	rolling rolling
	single  string
	err     error
}

// A format turns items into records.
type format[T any] struct {
	extension string
	// encode appends an item's record, with its terminator, to dst.
	encode func(dst []byte, item T) ([]byte, error)
}

func newFiles[T any](dir string, format format[T]) Files[T] {
	return Files[T]{dir: directory(dir), format: format}.require(dir != "", "the directory's name is empty")
}

// RollBySize ends a file with the record that brings it to at least the given size.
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
// With no items, the new file is empty. A restarted job carries on from its snapshot, on any
// member that shares the directory.
func (f Files[T]) Single(name string) Files[T] {
	f.single = name
	return f.require(isFileName(name) && name != stagingName, "%q cannot be the name of a file in the directory", name)
}

// SinkVertex implements [core.Sink].
func (f Files[T]) SinkVertex() core.SinkVertex[T] {
	f = f.require(f.single == "" || f.rolling == rolling{}, "a single file cannot roll")
	return core.SinkVertex[T]{
		Name: "files", Supplier: f.supply, AfterJob: f.dir.removeMarks,
		Single: f.single != "", Buffered: true, Transactional: true, Err: f.err,
	}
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
		switch {
		case f.single != "":
			return newSingleFile(ctx, f, origin), nil
		case ctx.Guarantee == core.ExactlyOnce:
			return newFileSink(ctx, f, origin), nil
		}
		return newAppender(ctx, f, origin), nil
	}, f.dir.make()
}
