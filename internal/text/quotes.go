package text

import "strings"

// MaxQuotedBytes is the length of the longest record that has line breaks within quotes.
const MaxQuotedBytes = 1 << 20

// joinQuoted makes one span of the lines over which a quoted field of CSV goes.
//
// A quote that is not closed properly, or not within [MaxQuotedBytes], joins nothing, so that a stray one
// spoils only its own line. Unless the input has ended, lines whose fate is still open are left for the next read.
func (s *splitter) joinQuoted(lines []span, ended bool) []span {
	if len(lines) == 0 {
		return lines
	}
	data, mark, unit := s.buf[:lines[len(lines)-1].hi], s.charset.quote, s.charset.unit()
	quote := index(data, lines[0].lo, mark)
	if quote == len(data) {
		return lines
	}
	records := lines[:0]
	for first, last := 0, 0; first < len(lines); first = last + 1 {
		lo := lines[first].lo
		for last = first; quote < lines[last].hi; {
			end := quote // of what is dealt with
			if s.isAtEdge(data[lo:quote], -unit) {
				end = s.closingQuote(data, quote)
			}
			switch open := end == len(data); {
			case end < lines[last].hi:
			case open && !ended && end-lo <= MaxQuotedBytes:
				s.start, s.scanned, s.afterCR = lo, lo, false
				s.joined = first - len(records)
				return records
			case open || end-lo > MaxQuotedBytes || !s.isAtEdge(data[end+unit:], unit):
				last, end = first, lines[first].hi-unit
			default:
				for lines[last].hi <= end {
					last++
				}
			}
			quote = index(data, end+unit, mark)
		}
		records = append(records, span{lo: lo, hi: lines[last].hi, joined: first - len(records)})
	}
	s.joined = len(lines) - len(records)
	return records
}

// closingQuote returns where the field that opens at a quote is closed, or len(data).
func (s *splitter) closingQuote(data []byte, opening int) int {
	unit := s.charset.unit()
	for at := opening; ; at += unit { // past a doubled quote
		at = index(data, at+unit, s.charset.quote)
		if at+2*unit > len(data) || s.charset.ascii(data[at+unit:]) != '"' {
			return at
		}
	}
}

// isAtEdge reports whether only spaces come before the next separator or end of a line,
// going by step through text: from its start, or if step is negative, from its end.
func (s *splitter) isAtEdge(text []byte, step int) bool {
	at := 0
	if step < 0 {
		at = len(text) + step
	}
	for ; at >= 0 && at+s.charset.unit() <= len(text); at += step {
		if c := s.charset.ascii(text[at:]); c != ' ' {
			return c == '\n' || c == '\r' || strings.IndexByte(s.separators, c) >= 0
		}
	}
	return true
}
