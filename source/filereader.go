package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// A filePart is what one processor has yet to read of a file.
type filePart struct {
	listedFile
	unread []format.Range // in order
	// The part stands for the bytes on disk from passed to before end. Those before passed have been reported as read.
	passed, end int64
}

func newFilePart(file listedFile, unread ...format.Range) *filePart {
	return &filePart{listedFile: file, unread: unread, end: file.Size}
}

// cut returns the part of a file that is one range, given the position of the file's end.
func (f listedFile) cut(r format.Range, end int64) *filePart {
	return &filePart{f, []format.Range{r}, f.BytesBefore(r.Lo, end), f.BytesBefore(r.Hi, end)}
}

// unreadBytes is an estimate, since a position need not be an offset in the file.
func (p *filePart) unreadBytes() int64 { return p.end - p.passed }

func unreadBytes(parts []*filePart) (total int64) {
	for _, part := range parts {
		total += part.unreadBytes()
	}
	return total
}

// pass reports the part's bytes up to an offset as read.
func (p *filePart) pass(offset int64, progress core.Progress) {
	if offset = min(offset, p.end); offset > p.passed {
		progress.Advance(offset - p.passed)
		p.passed = offset
	}
}

// An openRange is a range of a file that is being read.
type openRange[T any] struct {
	*format.Reader[T]
	content       *os.File
	stopInterrupt func() bool
}

func openFile[T any](ctx context.Context, input format.Input[T], file *format.File, r format.Range) (*openRange[T], error) {
	content, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	cursor, err := input.Open(ctx, file, content, r)
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return &openRange[T]{format.NewReader(cursor), content, interruptReads(ctx, content)}, nil
}

// Close closes the file first, as the cursor may be waiting for it.
func (o *openRange[T]) Close() error {
	o.stopInterrupt()
	return errors.Join(o.content.Close(), o.Reader.Close())
}

// A fileReader moves records from any of a processor's files to its outbox.
type fileReader[T any] struct {
	ctx      core.Context
	progress core.Progress
	plan     core.SourcePlan
	input    format.Input[T]
	census   *format.Census // nil unless the input is a pipe, whose fields are checked as it is read

	open  map[*filePart]*openRange[T] // at their first unread ranges
	batch format.Batch[T]
}

// read adds the part's next records, for which it may use so many cores. It opens the part if need be, and closes it
// and its partition at the end. Once it has added records, Fill must return.
func (r *fileReader[T]) read(part *filePart, cores int, out *core.Outbox[T]) (added, ended bool, err error) {
	cursor := r.open[part]
	if cursor == nil {
		if cursor, err = openFile(r.ctx, r.input, part.File, part.unread[0]); err != nil {
			return false, false, err
		}
		r.open[part] = cursor
	}
	switch err = cursor.Read(&r.batch, cores); err {
	case nil:
		part.unread[0].Lo, part.unread[0].Reached = r.batch.Next, true
		part.pass(r.batch.Through, r.progress)
	case io.EOF: //nolint:errorlint // an EOF that is wrapped says that a file is cut short
		delete(r.open, part)
		part.unread, err = part.unread[1:], errors.Join(cursor.Close(), blameCensus(part.Path, r.census))
	}
	if err != nil {
		return false, false, err
	}
	added, err = handOver(out, part.Path, &r.batch, r.plan)
	if ended = len(part.unread) == 0; ended {
		part.pass(part.end, r.progress)
		out.Close(part.Path)
	}
	return added, ended, err
}

func (r *fileReader[T]) close() (err error) {
	for _, cursor := range r.open {
		err = errors.Join(err, cursor.Close())
	}
	return err
}

func blameCensus(input string, census *format.Census) error {
	if census == nil || census.Err() == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", input, census.Err())
}
