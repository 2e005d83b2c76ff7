package source

import (
	"context"
	"errors"
	"io"
	"math"
	"os"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/text"
)

// A byteRange stands for the lines that start from offset lo to before hi.
type byteRange struct{ lo, hi int64 }

var wholeFile = byteRange{0, math.MaxInt64}

// A filePart is what one processor has yet to read of a file.
type filePart struct {
	listedFile
	unread []byteRange  // in order
	ranges *text.Ranges // shared by the parts of a file; nil until it is needed

	// Set while the first unread range is open.
	file          *os.File
	lines         *text.Reader
	stopInterrupt func() bool
}

func (p *filePart) unreadBytes() (n int64) {
	for _, r := range p.unread {
		n += max(min(r.hi, p.size)-r.lo, 0)
	}
	return n
}

func (p *filePart) open(ctx context.Context, charset *text.Charset) (err error) {
	if p.file, err = os.Open(p.path); err != nil {
		return err
	}
	p.stopInterrupt = interruptReads(ctx, p.file)
	first := p.unread[0]
	if first == wholeFile { // with no seeking, which a pipe does not allow
		p.lines = text.NewReader(p.path, p.file, charset)
		return nil
	}
	if p.ranges == nil {
		p.ranges = text.NewRanges(p.path, charset)
	}
	p.lines, err = p.ranges.NewReader(p.file, first.lo, first.hi)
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
	ctx     core.Context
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
	switch err = part.lines.Read(&r.lines); {
	case err == nil:
		part.unread[0].lo = part.lines.Offset()
	case errors.Is(err, io.EOF):
		part.unread, err = part.unread[1:], part.close()
	}
	if err != nil {
		return false, false, err
	}
	added, err = r.handOver(out, part.path, part.name)
	if ended = len(part.unread) == 0; ended {
		out.Close(part.path)
	}
	return added, ended, err
}

// handOver lends out the lines that were read last, which are from the named file.
func (r *fileReader[T]) handOver(out *core.Outbox[T], partition, file string) (added bool, err error) {
	r.items = r.convert(file, r.lines.Text, r.items)
	return len(r.items)+len(r.lines.Invalid) > 0, handOverLines(out, partition, r.items, &r.lines, r.plan)
}
