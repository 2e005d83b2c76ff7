package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ramjet/ramjet/internal/text"
)

// A cell is a field of a CSV record, without its quotes or, if it had none, the spaces around it.
type cell struct {
	text   string
	quoted bool
}

var (
	errUnclosedQuote = fmt.Errorf("a quote is opened, and not closed at the end of a cell within %d MiB", text.MaxQuotedBytes>>20)
	errAfterQuote    = errors.New(`text follows the closing quote; a quote within quotes is written ""`)
	errStrayQuote    = errors.New("a stray quote has joined lines; name the separator with the option Separator")
)

// mostCells bounds the memory for a line of nothing but separators.
const mostCells = 1 << 16

// splitCells appends a record's cells, which share its memory. On an error it returns those before the bad one.
//
// encoding/csv cannot do this job: it changes CRLF within quotes, and does not tell "" from an empty cell.
func splitCells(cells []cell, record string, separator byte) ([]cell, error) {
	for more := true; more; {
		if len(cells) == mostCells {
			return cells, fmt.Errorf("the row has more than the limit of %d cells", mostCells)
		}
		for record != "" && record[0] == ' ' {
			record = record[1:]
		}
		var c cell
		if c.quoted = record != "" && record[0] == '"'; c.quoted {
			var closed bool
			if c.text, record, closed = cutQuoted(record[1:]); !closed {
				return cells, errUnclosedQuote
			}
		}
		bare := record
		end := strings.IndexByte(record, separator)
		if more = end >= 0; more {
			bare, record = record[:end], record[end+1:]
		}
		switch bare = strings.TrimSpace(bare); {
		case c.quoted && bare != "":
			return cells, errAfterQuote
		case !c.quoted:
			if c.text = bare; strings.IndexByte(bare, '"') >= 0 && hasLineBreakAfterQuote(bare, record, more) {
				return cells, errStrayQuote
			}
		}
		cells = append(cells, c)
	}
	return cells, nil
}

// cutQuoted cuts at the quote that closes a cell.
func cutQuoted(s string) (inside, after string, closed bool) {
	for end, doubled := 0, false; ; end, doubled = end+2, true {
		i := strings.IndexByte(s[end:], '"')
		if i < 0 {
			return "", "", false
		}
		if end += i; end+1 < len(s) && s[end+1] == '"' {
			continue
		}
		if inside = s[:end]; doubled {
			inside = strings.ReplaceAll(inside, `""`, `"`)
		}
		return inside, s[end+1:], true
	}
}

// hasLineBreakAfterQuote reports whether lines were joined for a quote that follows some other separator than the file's.
func hasLineBreakAfterQuote(bare, rest string, more bool) bool {
	if more {
		rest, _, _ = strings.Cut(rest, `"`)
		bare += rest
	}
	return strings.ContainsAny(bare, "\r\n")
}

// isBlank reports whether a row is empty. One whose only mark is a single "" is a record of empty cells.
func isBlank(cells []cell) bool {
	quoted := 0
	for _, c := range cells {
		if c.text != "" {
			return false
		}
		if c.quoted {
			quoted++
		}
	}
	return quoted != 1
}
