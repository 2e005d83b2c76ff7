package source

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/internal/text"
)

// Files returns a bounded source of the lines of the files in a directory, or
// of one file, which may be a pipe such as /dev/stdin. The files are listed
// when the job starts, and must not change while it reads them.
//
// A file whose name ends in .gz or .zst is decompressed. See [FileSource.CSV], [FileSource.JSONLines] and
// [FileSource.JSONArray] for files of records.
//
// LF, CRLF and CR end a line, and a last line needs no terminator. A line that
// is not valid in the charset fails the job, unless the stage takes dead
// letters. A line longer than [MaxLineBytes] always does.
//
// Each file is a partition, named by its path. One processor reads them in the
// order of their names, and other cores help it to decode records. Where no result
// depends on the order of the lines, all cores of all members read at once, and share
// large files between them. The stage's progress is in bytes on disk.
//
// After a restart it goes on where it was, with the files that it listed at
// first. If one that it has not finished is gone, or has another size or time
// of modification, the job fails. A pipe cannot resume.
func Files(dir string) FileSource[string] { return linesOf(fileOptions{dir: dir}) }

// FileWatcher returns an unbounded source of the lines that are added to the
// files in a directory. It ends when the directory is deleted; a directory that
// is missing when an execution starts is an error.
//
// It begins at the end of the files that are there, and skips the rest of any
// line that is unfinished; see [FileSource.From]. Later files are read from
// their start. Lines are as for [Files], but one is emitted only once it has
// its terminator. After a restart it goes on where it was. It does not read compressed files.
//
// It knows a file by its identity, by its first 256 bytes and by the last 1,024
// that it has read. So it follows one that is renamed, copied and truncated, or
// saved again with more lines, and reads a rotated file's rest before its
// successor. A file that is named like a watched one plus a number or date, as
// "app.log.1" is, counts as rotated from it even if the glob does not match. A
// new file that so far only repeats another may be a copy in the making, and is
// held back until it differs or for 5 s, plus 1 s for each 4 MiB. Bytes that
// were seen but could not be emitted are reported in the job's log.
//
// A file and those rotated from it are one partition, named by its path. The one
// that is furthest behind in event time is read next. One member reads the
// directory, unless the source has [FileSource.PerMember].
func FileWatcher(dir string) FileSource[string] {
	return linesOf(fileOptions{dir: dir, watch: true, from: FromCurrent})
}

func linesOf(options fileOptions) FileSource[string] {
	options.glob, options.Charset, options.MaxExpansion = "*", text.UTF8, format.DefaultMaxExpansion
	return FileSource[string]{options: options, input: format.Lines()}
}

// A FileSource reads files as items of T. See [Files] and [FileWatcher].
type FileSource[T any] struct {
	options fileOptions
	input   format.Input[T]
	// counted returns the input that shows its records to a census. It is nil unless records may lack fields.
	counted func(*format.Census) format.Input[T]
}

type fileOptions struct {
	format.Options
	dir, glob        string
	from             Position
	stream           bool
	watch, perMember bool
	err              error
}

// Glob selects the files whose paths within the directory match pattern. The
// default is "*". The syntax has *, ?, [a-c], [!a], {csv,txt} and backslash
// escapes; * also matches names that start with a dot.
//
// Subdirectories are read only where the pattern asks, as in "2024/*.log" or
// "**/*.log". Links to files are read, but wildcards do not enter links to
// directories, which could lead to a file twice.
func (f FileSource[T]) Glob(pattern string) FileSource[T] {
	f.options.glob = pattern
	switch {
	case !doublestar.ValidatePattern(pattern):
		return f.withMistake(fmt.Errorf("the glob %q is malformed", pattern))
	case !fs.ValidPath(pattern):
		return f.withMistake(fmt.Errorf(`the glob %q must be a path within the directory, with no empty, "." or ".." element`, pattern))
	}
	return f
}

// Charset sets the files' charset by its IANA name, such as "windows-1252". The
// default is UTF-8. A UTF-8 or UTF-16 byte-order mark overrides it, and is dropped.
func (f FileSource[T]) Charset(name string) FileSource[T] {
	charset, err := text.LookupCharset(name)
	f.options.Charset = charset
	return f.withMistake(err)
}

// MaxExpansion sets how many times its own size a compressed file may give, once it has given 256 MiB.
// One that gives more fails the job, so that a small file cannot keep it busy for hours. The default is 500.
func (f FileSource[T]) MaxExpansion(times int) FileSource[T] {
	if f.options.MaxExpansion = int64(times); times < 1 {
		return f.withMistake(fmt.Errorf("MaxExpansion(%d): it must be at least 1", times))
	}
	return f
}

// AllowEmpty makes it a success, with no items, if no file matches, or if a CSV file or JSON array has no text.
// A missing directory is still an error.
// A [FileWatcher] always allows that.
func (f FileSource[T]) AllowEmpty() FileSource[T] {
	f.options.AllowEmpty = true
	return f
}

// AsStream reads the files as an unbounded source that ends. Windows then close
// by watermark, which bounds their memory, and items can be late. Each file has
// a watermark of its own, and the one that is furthest behind is read next.
// A [FileWatcher] is always a stream.
func (f FileSource[T]) AsStream() FileSource[T] {
	f.options.stream = true
	return f
}

// From says where a [FileWatcher] begins in the files that are there when the job first starts.
// The default is [FromCurrent]. [Files] reads only [FromOldest].
func (f FileSource[T]) From(position Position) FileSource[T] {
	f.options.from = position
	switch {
	case position != FromOldest && position != FromCurrent:
		return f.withMistake(fmt.Errorf("From(%d): the position must be FromOldest or FromCurrent", position))
	case position == FromCurrent && !f.options.watch:
		return f.withMistake(errors.New("From(FromCurrent) would read nothing; use FileWatcher to read what is added to files"))
	}
	return f
}

// PerMember says that each member has files of its own in the directory, and
// reads all of them. By default the members share one directory, each file is
// read once, and the job fails if they see different files. Outside a cluster it changes nothing.
//
// Positions are saved under the member's Config.Name, which must be unique and stay with its disk.
// A member with a new name begins as if the job had just started. One that is absent keeps its
// positions until it returns, and if it has more to read, the source does not end before that.
func (f FileSource[T]) PerMember() FileSource[T] {
	f.options.perMember = true
	return f
}

// SourceVertex implements [core.Source]. Every member has a processor, if only to check that it sees the same files.
func (f FileSource[T]) SourceVertex() core.SourceVertex[T] {
	if f.options.watch {
		f = f.withMistake(f.checkWatchable())
		return core.SourceVertex[T]{Name: "file-watcher", Supplier: f.watcherSupplier, LocalParallelism: 1, Rejects: true, Resumes: true, Err: f.options.err}
	}
	return core.SourceVertex[T]{
		Name: "files", Supplier: f.supplier, LocalParallelism: 1,
		Bounded: !f.options.stream, PerCore: func(plan core.SourcePlan) bool { return !f.options.stream && plan.OrderFree },
		Distributed: true, Rejects: true, Resumes: !f.options.isPipe(), Err: f.options.err,
	}
}

func (f FileSource[T]) checkWatchable() error {
	switch _, isText := f.input.(format.Text[T]); {
	case !isText && f.options.err == nil:
		return errors.New("FileWatcher reads only lines, CSV and JSON Lines, which are whole at the end of any record")
	case format.IsCompressed(f.options.glob):
		return fmt.Errorf("FileWatcher does not read compressed files, which are all that %q matches; use Files", f.options.glob)
	}
	return nil
}

func (f FileSource[T]) withMistake(err error) FileSource[T] {
	f.options.err = errors.Join(f.options.err, err)
	return f
}

func (f FileSource[T]) newReader(ctx core.Context, plan core.SourcePlan) fileReader[T] {
	r := fileReader[T]{ctx: ctx, progress: ctx.Progress(), plan: plan, input: f.input, open: map[*filePart]*openRange[T]{}}
	if f.counted != nil && f.options.isPipe() {
		r.census = format.NewCensus[T]()
		r.input = f.counted(r.census)
	}
	return r
}

func (f FileSource[T]) supplier(plan core.SourcePlan) core.Supplier[core.SourceProcessor[T]] {
	return func(member core.Context) (func(core.Context) (core.SourceProcessor[T], error), error) {
		work, isPipe := newFileWork(f.options, member), f.options.isPipe()
		if isPipe && work.sharers > 1 {
			return nil, &core.MismatchError{Err: work.blame(fmt.Errorf("%s is a pipe, which cannot be shared", f.options.dir))}
		}
		roll, err := f.options.callRoll(member)
		newProcessor := f.processors(work, plan)
		check := sync.OnceValue(func() error { return f.checkFilled(work) })
		return func(ctx core.Context) (core.SourceProcessor[T], error) {
			if isPipe {
				return newProcessor(ctx), nil
			}
			return &resumableFiles[T]{newProcessor(ctx), work, check, custody[savedFiles]{rollCall: roll, ctx: ctx, stateName: unreadStateName}}, nil
		}, err
	}
}

// processors returns the function that makes each of a member's processors.
func (f FileSource[T]) processors(work *fileWork, plan core.SourcePlan) func(core.Context) fileProcessor[T] {
	if f.options.stream {
		return func(ctx core.Context) fileProcessor[T] {
			return &fileStream[T]{reader: f.newReader(ctx, plan), work: work}
		}
	}
	queue := sync.OnceValues(func() (*partQueue, error) {
		parts, err := work.batchShare(plan.OrderFree, f.input)
		return newPartQueue(parts, work.member.LocalParallelism), err
	})
	return func(ctx core.Context) fileProcessor[T] {
		return &fileBatch[T]{reader: f.newReader(ctx, plan), sharedQueue: queue}
	}
}
