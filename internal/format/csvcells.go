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
		end := 0
		for ; end < len(record) && record[end] != separator; end++ { // cells are too short for a call to pay
			if b := record[end]; b <= '\r' && (b == '\n' || b == '\r') {
				return cells, errStrayQuote
			}
		}
		switch bare := trimSpace(record[:end]); {
		case !c.quoted:
			c.text = bare
		case bare != "":
			return cells, errAfterQuote
		}
		if cells, more = append(cells, c), end < len(record); more {
			record = record[end+1:]
		}
	}
	return cells, nil
}

// trimSpace is [strings.TrimSpace], but quicker for text that starts and ends with visible ASCII.
func trimSpace(s string) string {
	if s == "" || int8(s[0]) > ' ' && int8(s[len(s)-1]) > ' ' {
		return s
	}
	return strings.TrimSpace(s)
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
