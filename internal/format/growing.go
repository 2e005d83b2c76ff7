package format

import (
	"fmt"
	"io"

	"github.com/ramjet/ramjet/internal/text"
)

// A Growing is what is known of a file that is still being written. The zero value is nothing.
type Growing struct {
	ranges *text.Ranges
	header *Header
}

// Missing returns what is wrong with the file's rows so far, if none of them is the header that it needs.
func (g *Growing) Missing() error {
	if !g.header.isMissing() || g.header.rows == 0 {
		return nil
	}
	return g.header.complaint()
}

// ReadFinished replaces the content of the batch, as [text.Ranges.ReadFinished] does that of lines.
// Its calls for one file must each begin where the last one ended.
func (t Text[T]) ReadFinished(g *Growing, file *File, content io.ReaderAt, excerpt text.Excerpt, lo int64, b *Batch[T]) (next int64, err error) {
	if g.ranges == nil {
		ranges, header := text.NewRanges(file.Path, file.Charset).Quoted(t.separators()), t.table.newHeader()
		if err := header.readBefore(ranges, content, lo); err != nil {
			return lo, err
		}
		*g = Growing{ranges, header}
	}
	if next, err = g.ranges.ReadFinished(content, excerpt, lo, &b.lines); err != nil {
		return lo, err
	}
	if err := g.header.take(&b.lines); err != nil {
		return lo, err
	}
	t.decodeLines(file.Name, g.header, b)
	if g.header.isHopeless() {
		return lo, fmt.Errorf("%s: %w", file.Path, g.header.complaint())
	}
	return next, nil
}
