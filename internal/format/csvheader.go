package format

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/ramjet/ramjet/internal/text"
)

// mostTitleRows is how many rows that are not empty may come above a header.
const mostTitleRows = 50

// A table is what a source expects of its CSV files.
type table struct {
	Dialect
	separators string // those that a file may have, the likeliest first
	fields     []Field
	parsers    []cellParser // of fields
}

// A Header says how a CSV file's columns fill fields. Until that is known, it keeps the row that came nearest to telling.
// A nil Header is that of a format which needs none.
type Header struct {
	*table
	found     bool
	separator byte
	columns   []string
	bound     []int // each field's column, or -1
	matches   int   // how many fields have one

	rows, rowsBelow int // seen so far, and since the nearest
	numbers         numberStyle
	width           int // how many cells that row has
}

func (t *table) newHeader() *Header {
	if t == nil {
		return nil
	}
	return &Header{table: t, matches: -1}
}

func (h *Header) isMissing() bool { return h != nil && !h.found }

// isHopeless reports whether what was surely meant as the header is lacking, as rows follow one that names some fields.
func (h *Header) isHopeless() bool { return h.isMissing() && h.matches > 0 && h.rowsBelow > 0 }

// readBefore looks for the header in the lines that start before an offset.
func (h *Header) readBefore(ranges *text.Ranges, content io.ReaderAt, offset int64) error {
	if h == nil || offset == 0 {
		return nil
	}
	r, err := ranges.NewReader(content, 0, offset)
	for lines := new(text.Lines); err == nil && !h.found; {
		err = r.Read(lines)
		if takeErr := h.take(lines); takeErr != nil {
			return takeErr
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// take looks for the header if it is missing, and drops the lines down to it.
func (h *Header) take(lines *text.Lines) error {
	if !h.isMissing() {
		return nil
	}
	for i, line := range lines.Text {
		if len(lines.Invalid) > 0 && lines.Invalid[0].Offset < lines.Offsets[i] {
			break
		}
		switch err := h.try(line); {
		case err != nil:
			return lines.ErrorAt(i, err)
		case h.found && h.Columns != nil:
			lines.DropBefore(lines.Offsets[i])
			return nil
		case h.found:
			lines.DropBefore(lines.Offsets[i] + 1)
			return nil
		case h.rows > mostTitleRows:
			return lines.ErrorAt(i, fmt.Errorf("there is no header down to here: %w", h.complaint()))
		}
	}
	if len(lines.Invalid) > 0 { // it may be the header
		return lines.Invalid[0].Err
	}
	lines.DropBefore(math.MaxInt64)
	return nil
}

// try takes a row for the header if, with some separator, it has a column for every field that needs one.
func (h *Header) try(row string) error {
	best := Header{table: h.table, matches: -1}
	var conflict error
	for _, separator := range []byte(h.separators) {
		cells, err := splitCells(nil, row, separator)
		if err != nil {
			continue
		}
		if isBlank(cells) {
			return nil
		}
		columns := h.Columns
		if columns == nil {
			for _, c := range cells {
				columns = append(columns, unguard(c.text))
			}
		}
		bound, err := Bind(h.fields, columns)
		matches := len(slices.DeleteFunc(slices.Clone(bound), func(column int) bool { return column < 0 }))
		if matches > best.matches || matches == best.matches && len(cells) > best.width && best.width != len(h.Columns) {
			best.separator, best.columns, best.bound, best.matches, best.width, conflict = separator, columns, bound, matches, len(cells), err
		}
	}
	h.rows, h.rowsBelow = h.rows+1, h.rowsBelow+1
	best.found = best.matches > 0 && Unbound(h.fields, best.bound, best.columns, "csv") == nil
	if best.found || best.matches > h.matches || best.matches == h.matches && len(best.columns) > len(h.columns) {
		best.rows, best.numbers = h.rows, numberStyle{h.Decimal, best.separator != ';'}
		*h = best
	}
	if !h.found {
		return nil
	}
	return conflict
}

// complaint says why no row so far is the header.
func (h *Header) complaint() error {
	switch {
	case h.rows == 0:
		return errEmptyFile
	case h.matches < 0:
		return errors.New("no row can be read as CSV")
	case h.matches == 0:
		return fmt.Errorf("%w; if the file has no header, name its columns with the option Columns", Unbound(h.fields, h.bound, h.columns, "csv"))
	}
	return Unbound(h.fields, h.bound, h.columns, "csv")
}
