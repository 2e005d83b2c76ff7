package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/ramjet/ramjet/internal/text"
)

// A Text is an [Input] whose records are lines, and so one that can be read while it is written.
type Text[T any] struct {
	table  *table // nil unless files have a header
	copies bool   // items share no memory with their lines
	// parses says that decode is worth another core, and may have the lines in any order once the census is done.
	parses bool
	census *Census
	// decode returns the items of the lines, in the memory of last. It leaves only their offsets in lines.
	decode func(file string, header *Header, lines *text.Lines, last []T) []T
}

// Lines returns the input whose items are the lines themselves.
func Lines() Text[string] {
	return Text[string]{decode: func(_ string, _ *Header, lines *text.Lines, _ []string) []string { return lines.Text }}
}

// MapLines returns the input that has fn's result for each line.
func MapLines[T any](fn func(file, line string) T) Text[T] {
	return Text[T]{decode: func(file string, _ *Header, lines *text.Lines, last []T) []T {
		items := last[:0]
		for _, line := range lines.Text {
			items = append(items, fn(file, line))
		}
		return items
	}}
}

// errNoRecord says that a line is to be passed over.
var errNoRecord = errors.New("no record")

// decodeEach is a Text's decode for a parser that fills a zero item from a line.
func decodeEach[T any](lines *text.Lines, last []T, parse func(line string, item *T) error) []T {
	items, kept := slices.Grow(last[:0], len(lines.Text))[:len(lines.Text)], 0
	clear(items)
	for i, line := range lines.Text {
		err := parse(line, &items[kept])
		if err == nil {
			lines.Offsets[kept] = lines.Offsets[i]
			kept++
			continue
		}
		if clear(items[kept : kept+1]); !errors.Is(err, errNoRecord) {
			lines.Reject(i, err)
		}
	}
	lines.Offsets = lines.Offsets[:kept]
	return items[:kept]
}

// separators are those between quoted fields, if the format has any.
func (t Text[T]) separators() string {
	if t.table == nil {
		return ""
	}
	return t.table.separators
}

// Cuts implements [Divider].
func (t Text[T]) Cuts(file *File, bytes int64) (cuts []int64, _ error) {
	if IsCompressed(file.Path) {
		return nil, nil
	}
	for cut := bytes; cut < file.Size; cut += bytes {
		cuts = append(cuts, cut)
	}
	return append(cuts, file.Size), nil
}

// Open implements [Input].
func (t Text[T]) Open(ctx context.Context, file *File, content *os.File, r Range) (_ Cursor[T], err error) {
	c := &lineCursor[T]{format: t, file: file, header: t.table.newHeader(), lo: r.Lo}
	if r == Whole || IsCompressed(file.Path) { // with no seeking, which a pipe does not allow either
		c.stream = decompress(file, content)
		c.lines = text.NewReader(file.Path, c.stream, file.Charset).Quoted(t.separators())
		return c, nil
	}
	file.makeRanges.Do(func() { file.ranges = text.NewRanges(file.Path, file.Charset).Quoted(t.separators()) })
	if !r.Reached {
		if c.lo, err = file.ranges.Align(ctx, content, r.Lo); err != nil {
			return nil, err
		}
	}
	if err := c.header.readBefore(file.ranges, content, c.lo); err != nil {
		return nil, err
	}
	c.lines, err = file.ranges.NewReader(content, c.lo, r.Hi)
	return c, err
}

type lineCursor[T any] struct {
	format Text[T]
	file   *File
	stream *stream // nil unless the file is read from its start
	lines  *text.Reader
	header *Header
	lo     int64 // a stream's lines before here are read only for the header
}

func (c *lineCursor[T]) Next(b *Batch[T]) (Decode, error) {
	b.lines.Borrow = c.format.copies
	start := c.lines.Offset()
	end := c.lines.Read(&b.lines)
	if end != nil && !errors.Is(end, io.EOF) {
		return nil, end
	}
	if err := c.header.take(&b.lines); err != nil {
		return nil, err
	}
	if end != nil && c.header.isMissing() && (c.header.rows > 0 || !c.file.AllowEmpty) {
		return nil, fmt.Errorf("%s: %w", c.file.Path, c.header.complaint())
	}
	b.lines.DropBefore(c.lo)
	next := c.lines.Offset()
	b.Next, b.Through, b.Size = max(c.lo, next), next, next-start
	if c.stream != nil {
		b.Through = c.stream.through()
	}
	decode := func() error {
		c.format.decodeLines(c.file.Name, c.header, b)
		return nil
	}
	if !c.format.parses || c.format.census.isCounting() {
		return nil, Decode(decode).Finish(end)
	}
	return decode, end
}

func (c *lineCursor[T]) Close() error {
	if c.stream == nil {
		return nil
	}
	return c.stream.Close()
}

// decodeLines fills the batch from its lines, which are all below the header.
func (t Text[T]) decodeLines(file string, header *Header, b *Batch[T]) {
	b.Items = t.decode(file, header, &b.lines, b.Items)
	b.Positions, b.Bad = b.lines.Offsets, b.lines.Invalid
}
