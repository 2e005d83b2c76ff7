package source

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/text"
)

// A filePart is a whole file or, if it has ranges, the lines that start from offset lo to before hi.
type filePart struct {
	listedFile
	ranges *text.Ranges
	lo, hi int64

	// Set while the part is open.
	file          *os.File
	lines         *text.Reader
	stopInterrupt func() bool
}

func (p *filePart) open(ctx context.Context, charset *text.Charset) (err error) {
	if p.file, err = os.Open(p.path); err != nil {
		return err
	}
	p.stopInterrupt = interruptReads(ctx, p.file)
	if p.ranges == nil {
		p.lines = text.NewReader(p.path, p.file, charset)
		return nil
	}
	p.lines, err = p.ranges.NewReader(p.file, p.lo, p.hi)
	return err
}

// close does nothing unless the part is open.
func (p *filePart) close() error {
	if p.file == nil {
		return nil
	}
	file := p.file
	p.stopInterrupt()
	p.file, p.lines = nil, nil
	return file.Close()
}

// A fileReader moves lines from any of a processor's files to its outbox.
type fileReader[T any] struct {
	ctx     context.Context
	plan    core.SourcePlan
	charset *text.Charset
	convert lineConverter[T]

	lines text.Lines
	items []T
}

// read adds the part's next lines. It opens the part if need be, and closes it
// and its partition at the end. Once it has added lines, Fill must return.
func (r *fileReader[T]) read(part *filePart, out *core.Outbox[T]) (added, ended bool, err error) {
	if part.file == nil {
		if err := part.open(r.ctx, r.charset); err != nil {
			return false, false, err
		}
	}
	err = part.lines.Read(&r.lines)
	if ended = errors.Is(err, io.EOF); err != nil && !ended {
		return false, false, err
	}
	r.items = r.convert(part.name, r.lines.Text, r.items)
	err = handOverLines(out, part.path, r.items, &r.lines, r.plan)
	if ended && err == nil {
		out.Close(part.path)
		err = part.close()
	}
	return len(r.items)+len(r.lines.Invalid) > 0, ended, err
}
