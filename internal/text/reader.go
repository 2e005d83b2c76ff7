package text

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/transform"
)

// blockBytes is about how much text the lines of one allocation hold, and so what a kept line pins.
const blockBytes = 4 << 10

// Lines is what one read gave. Each read into it reuses the slices, but not the strings' memory.
// It may be used while its reader reads into another.
type Lines struct {
	Text    []string
	Offsets []int64 // where in the input each of Text starts
	Invalid []InvalidLine
	// Borrow, which the caller sets, says that it keeps nothing of Text past the next read. That saves allocations.
	Borrow bool

	reader  *Reader
	before  int64 // the lines that it had read before these
	base    int64 // the offset from which the spans count
	spans   []span
	scratch []byte // borrowed text, or a line as it is decoded
}

// An InvalidLine has bytes that are not valid in the charset, or was rejected.
type InvalidLine struct {
	Raw    string
	Offset int64
	Err    error // names the input, the line's number and the remedy
}

func (l *Lines) reset() {
	clear(l.Text)
	clear(l.Invalid)
	l.Text, l.Offsets, l.Invalid = l.Text[:0], l.Offsets[:0], l.Invalid[:0]
}

func (l *Lines) add(text string, offset int64) {
	l.Text, l.Offsets = append(l.Text, text), append(l.Offsets, offset)
}

// Reject adds line i to the invalid ones. The caller takes it out of Text and Offsets.
func (l *Lines) Reject(i int, cause error) {
	l.Invalid = append(l.Invalid, InvalidLine{strings.Clone(l.Text[i]), l.Offsets[i], l.ErrorAt(i, cause)})
}

// ErrorAt blames line i, by the input's name and the line's number.
func (l *Lines) ErrorAt(i int, cause error) error {
	i, _ = slices.BinarySearchFunc(l.spans, l.Offsets[i], func(s span, offset int64) int { return cmp.Compare(l.base+int64(s.lo), offset) })
	return l.errorAtSpan(i, cause)
}

func (l *Lines) errorAtSpan(i int, cause error) error {
	return l.reader.errorAt(l.before+int64(i+l.spans[i].joined), cause)
}

// DropBefore drops the lines that start before an offset.
func (l *Lines) DropBefore(offset int64) {
	n, _ := slices.BinarySearch(l.Offsets, offset)
	l.Text, l.Offsets = slices.Delete(l.Text, 0, n), slices.Delete(l.Offsets, 0, n)
	l.Invalid = slices.DeleteFunc(l.Invalid, func(line InvalidLine) bool { return line.Offset < offset })
}

// A Reader reads lines. LF, CRLF and CR end a line, and so does the end of the
// input. A byte-order mark is dropped, and overrides the charset.
type Reader struct {
	splitter
	name        string
	linesRead   int64
	linesBefore func() (int64, error) // nil at the start of the input

	decoder transform.Transformer
	block   strings.Builder // holds the latest decoded lines
}

// NewReader returns a reader of all the lines of r. Its errors call r by name.
func NewReader(name string, r io.Reader, charset *Charset) *Reader {
	return &Reader{splitter: newSplitter(r, charset), name: name}
}

// Quoted has the reader take a field in double quotes, between any of the ASCII
// separators, as part of one line whatever line breaks it has. With none it changes nothing.
func (r *Reader) Quoted(separators string) *Reader {
	r.separators = separators
	return r
}

// Read replaces the content of lines. It reads until it has at least one line,
// valid or not, and never waits for more. At the end it returns [io.EOF]. Lines
// may come with any error; only io.EOF completes a line that has no terminator.
func (r *Reader) Read(lines *Lines) (err error) {
	lines.reset()
	lines.reader, lines.before = r, r.linesRead
	for lines.spans = lines.spans[:0]; len(lines.spans) == 0 && err == nil; {
		lines.spans, err = r.next(lines.spans)
	}
	if errors.Is(err, ErrLineTooLong) {
		return r.errorAt(r.linesRead, err)
	}
	if lines.base = r.base; cap(lines.scratch) > 4*mostReadBytes { // it grew for a long line
		lines.scratch = nil
	}
	if len(lines.spans) > 0 && !r.shareUTF8(lines) {
		r.decodeEach(lines)
	}
	r.linesRead += int64(len(lines.spans) + r.joined)
	return err
}

// Offset returns where the lines that have not been read start. A range from there gives exactly those.
func (r *Reader) Offset() int64 { return r.offset(r.start) }

// shareUTF8 is the fast way for lines that are all valid UTF-8, and reports whether they are.
func (r *Reader) shareUTF8(lines *Lines) bool {
	spans := lines.spans
	end := spans[len(spans)-1].hi
	if !r.charset.isUTF8() || !utf8.Valid(r.buf[spans[0].lo:end]) {
		return false
	}
	block, lo := "", spans[0].lo // block is a copy of r.buf from lo on
	if lines.Borrow {
		lines.scratch = append(lines.scratch[:0], r.buf[lo:end]...)
		block = unsafe.String(unsafe.SliceData(lines.scratch), end-lo)
	}
	for _, line := range spans {
		if line.hi > lo+len(block) {
			lo = line.lo
			block = string(r.buf[lo:max(line.hi, min(lo+blockBytes, end))])
		}
		lines.add(block[line.lo-lo:line.hi-lo], r.offset(line.lo))
	}
	return true
}

func (r *Reader) decodeEach(lines *Lines) {
	for i, line := range lines.spans {
		raw, offset := r.buf[line.lo:line.hi], r.offset(line.lo)
		if text, valid := r.decode(raw, &lines.scratch); valid {
			lines.add(r.share(text), offset)
			continue
		}
		cause := fmt.Errorf("%.60q is not valid %s; name the text's charset with the Charset option", raw, r.charset.name)
		lines.Invalid = append(lines.Invalid, InvalidLine{string(raw), offset, lines.errorAtSpan(i, cause)})
	}
}

// decode returns a line as UTF-8, in the memory of raw or scratch.
func (r *Reader) decode(raw []byte, scratch *[]byte) (text []byte, valid bool) {
	if r.charset.isUTF8() {
		return raw, utf8.Valid(raw)
	}
	if r.decoder == nil {
		r.decoder = r.charset.lineEncoding().NewDecoder()
	}
	text, _, err := transform.Append(r.decoder, (*scratch)[:0], raw)
	*scratch = text
	// Decoders write U+FFFD for what is invalid. Only one that the input really holds encodes back to the same bytes.
	replaced := bytes.Contains(text, []byte("\uFFFD")) && !bytes.Equal(r.charset.encodeLine(text), raw)
	return text, err == nil && !replaced
}

// share returns text as a string that shares its allocation with the lines around it.
func (r *Reader) share(text []byte) string {
	if len(text) > blockBytes {
		return string(text)
	}
	if r.block.Cap()-r.block.Len() < len(text) {
		r.block.Reset()
		r.block.Grow(blockBytes)
	}
	r.block.Write(text)
	return r.block.String()[r.block.Len()-len(text):]
}

// errorAt blames the line that follows so many of the reader's.
func (r *Reader) errorAt(linesRead int64, cause error) error {
	number := linesRead + 1
	if r.linesBefore != nil {
		before, err := r.linesBefore()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, errors.Join(cause, err))
		}
		number += before
	}
	return fmt.Errorf("%s, line %d: %w", r.name, number, cause)
}
