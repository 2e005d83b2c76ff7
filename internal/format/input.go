// Package format turns the bytes of files into items, and items into such bytes: lines, CSV and JSON, plain or compressed.
//
// Its interfaces are all that the file sources and sinks know of a format. They divide, resume,
// roll and commit files of any format in the same way, so one with a large library can live in a package of its own.
package format

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"sync"

	"github.com/ramjet/ramjet/internal/text"
)

// An Input is a way to read files as items of T. It is safe for concurrent use.
type Input[T any] interface {
	Divider
	// Open returns a cursor on a range of the file, whose content is open and unread.
	// The content of a whole file may be a pipe. The caller closes it, before the cursor.
	Open(ctx context.Context, file *File, content *os.File, r Range) (Cursor[T], error)
}

// A Divider finds the parts of a file that can be read at the same time.
type Divider interface {
	// Cuts returns rising positions, about so many bytes apart, at which ranges may meet,
	// and last the position of the file's end. It returns none if the file must be read in one go.
	Cuts(file *File, bytes int64) ([]int64, error)
}

// A Cursor reads a range of a file, in two steps, so that a [Reader] can give the costly one to several cores.
type Cursor[T any] interface {
	// Next takes the next records for a batch, and returns [io.EOF] with the last. It does what must be done
	// in order, and returns the rest, if there is any. It is not called again after an error.
	Next(*Batch[T]) (Decode, error)
	Close() error
}

// A Decode completes a batch. It is called exactly once, perhaps while the cursor takes and decodes later ones.
type Decode func() error

// Finish calls d unless it is nil, and returns its error or else the cursor's.
func (d Decode) Finish(cursorErr error) error {
	if d == nil {
		return cursorErr
	}
	return cmp.Or(d(), cursorErr)
}

// A Range stands for the records whose positions are from Lo to before Hi.
// A position is an offset in the decompressed bytes, or a row's index in a format that has no such thing.
type Range struct {
	Lo, Hi int64
	// Reached says that Lo is a cursor's position, and not a cut, which may be anywhere in a record.
	Reached bool
}

// Whole is the range of all of a file.
var Whole = Range{Hi: math.MaxInt64}

// A Batch is what one read gave. The next read reuses the slices.
type Batch[T any] struct {
	Items     []T
	Positions []int64 // of Items
	Bad       []BadRecord
	// Next is the position where the later records start, and Through about how many bytes on disk come before them.
	Next, Through int64
	// Size is about how many bytes the records had before they were decoded.
	Size int64

	lines text.Lines
	text  []byte
}

// A BadRecord is one that gives no item.
type BadRecord = text.InvalidLine

// Reset empties the batch.
func (b *Batch[T]) Reset() { b.Items, b.Positions, b.Bad = b.Items[:0], b.Positions[:0], b.Bad[:0] }

// Options hold for all the files of a source.
type Options struct {
	Charset *text.Charset
	// MaxExpansion is how many times its size a compressed file may give, once it has given [freeBytes].
	MaxExpansion int64
	// AllowEmpty says that a file with no text needs no header.
	AllowEmpty bool
}

var errEmptyFile = errors.New("the file is empty; use AllowEmpty if that is no mistake")

// A File is one to be read. All its cursors share it.
type File struct {
	Options
	Path string
	Name string // within the source's directory
	Size int64  // 0 for a pipe

	makeRanges sync.Once
	ranges     *text.Ranges
}

// BytesBefore estimates how many of the file's bytes come before a position, from the position of its end.
func (f *File) BytesBefore(position, end int64) int64 {
	if position >= end {
		return f.Size
	}
	return int64(float64(position) / float64(end) * float64(f.Size))
}
