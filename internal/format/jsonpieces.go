package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"

	"github.com/ramjet/ramjet/internal/text"
)

const (
	// pieceBytes is how much of a JSON array a batch has at least, unless it is the last.
	pieceBytes = 64 << 10
	// overreadBytes is how far beyond that a cutter reads at once, in search of the element's end.
	overreadBytes = 4 << 10
)

var errElementTooLong = fmt.Errorf("the record is longer than the limit of %d MiB (MaxLineBytes)", text.MaxLineBytes>>20)

// An arrayPiece is some whole elements of an array. Two that adjoin both have the comma between them.
type arrayPiece struct {
	text   []byte
	offset int64 // of text
	line   int   // on which text starts
	// end says why no text follows. It is nil if the piece ends with a comma.
	end error
}

// An arrayCutter cuts a JSON array into pieces. It looks only at quotes, brackets and commas, and so is right up to
// the first mistake in the text. That lies in a piece which starts where it should, and whose decoder will find it.
type arrayCutter struct {
	from io.Reader
	next arrayPiece // with what has been read of it
	nesting
}

func newArrayCutter(from io.Reader) arrayCutter {
	return arrayCutter{from: from, next: arrayPiece{line: 1}}
}

// cut returns the next piece, in the memory of buf. It must not be called after one that has an end.
func (c *arrayCutter) cut(buf []byte) arrayPiece {
	if cap(buf) > 4*pieceBytes { // it grew for a long element
		buf = nil
	}
	piece := c.next
	piece.text = append(buf[:0], piece.text...)
	piece.readTo(c.from, pieceBytes+overreadBytes)
	scanned := min(len(piece.text), pieceBytes)
	c.skim(piece.text[:scanned])
	for scanned < len(piece.text) {
		if i := c.findComma(piece.text[scanned:]); i >= 0 {
			comma := scanned + i
			c.next = arrayPiece{
				text: append(c.next.text[:0], piece.text[comma:]...), end: piece.end,
				offset: piece.offset + int64(comma), line: piece.lineAt(comma),
			}
			piece.text, piece.end = piece.text[:comma+1], nil
			break
		}
		scanned = len(piece.text)
		piece.readTo(c.from, scanned+overreadBytes)
	}
	return piece
}

// readTo reads until the text has that size or an end.
func (p *arrayPiece) readTo(from io.Reader, size int) {
	if p.end == nil && len(p.text) > pieceBytes+text.MaxLineBytes {
		p.end = errElementTooLong
	}
	for p.end == nil && len(p.text) < size {
		p.text = slices.Grow(p.text, size-len(p.text))
		n, err := from.Read(p.text[len(p.text):size])
		p.text, p.end = p.text[:len(p.text)+n], err
	}
}

func (p *arrayPiece) lineAt(index int) int {
	return p.line + bytes.Count(p.text[:index], []byte("\n"))
}

// isLast reports whether the piece has the end of the file.
func (p *arrayPiece) isLast() bool { return errors.Is(p.end, io.EOF) }

// A nesting is where in the structure of JSON a text has got.
type nesting struct {
	depth           int
	quoted, escaped bool
}

func (n *nesting) step(b byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case b == '"':
		n.quoted = !n.quoted
	case n.quoted:
		n.escaped = b == '\\'
	case b == '[' || b == '{':
		n.depth++
	case b == ']' || b == '}':
		n.depth--
	}
}

// findComma goes to the next comma between the outermost elements, and returns its index, or -1.
func (n *nesting) findComma(data []byte) int {
	for i, b := range data {
		if b == ',' && n.depth == 1 && !n.quoted {
			return i
		}
		n.step(b)
	}
	return -1
}

// A word is eight bytes of text, the first in its lowest bits. A set of its bytes has the top bit of each.
const (
	eachByte = 0x0101010101010101
	allBytes = 0x80 * eachByte
)

// bytesWithin returns the set of a word's bytes that are ASCII characters from lo to hi.
func bytesWithin(word, lo, hi uint64) uint64 {
	low := word &^ allBytes
	return (low + (0x80-lo)*eachByte) &^ (low + (0x7f-hi)*eachByte) &^ word & allBytes
}

// skim is step for each byte, but goes by words. Up to the next with a bracket or backslash, only the number of quotes matters.
func (n *nesting) skim(data []byte) {
	for len(data) >= 8 {
		var quotes, passed, marks uint64
		for ; ; data = data[8:] {
			word := binary.LittleEndian.Uint64(data)
			quotes, marks = bytesWithin(word, '"', '"'), bytesWithin(word|0x20*eachByte, '{', '}') // and so [, \ and ]
			if marks != 0 || n.escaped || len(data) < 16 {
				break
			}
			passed ^= quotes
		}
		n.quoted = n.quoted != (bits.OnesCount64(passed)%2 == 1)
		n.stepWord(data[:8], quotes|marks)
		data = data[8:]
	}
	for _, b := range data {
		n.step(b)
	}
}

// stepWord is step for a set of a word's bytes, and for those that are escaped.
func (n *nesting) stepWord(word []byte, set uint64) {
	for next := uint64(0x80); ; {
		if n.escaped {
			set |= next
		}
		if set == 0 {
			return
		}
		bit := bits.TrailingZeros64(set)
		n.step(word[bit/8])
		set, next = set&(set-1), 1<<bit<<8
	}
}
