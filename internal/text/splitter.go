package text

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// MaxLineBytes is the length of the longest line that is read, without its terminator.
const MaxLineBytes = 64 << 20

// ErrLineTooLong is the cause of the error for a line of more than [MaxLineBytes].
var ErrLineTooLong = fmt.Errorf("the line is longer than the limit of %d MiB (MaxLineBytes)", MaxLineBytes>>20)

// Reads start small, so that small files and quiet sockets cost little memory, and double while they come back full.
const (
	firstReadBytes = 4 << 10
	mostReadBytes  = 64 << 10
)

// A splitter finds the lines in a stream of bytes, without decoding them.
type splitter struct {
	from      io.Reader
	charset   *Charset
	readBytes int
	limit     int64 // lines that start here or later belong to another range
	growing   bool  // the end of the input does not end a line
	// separators, unless empty, may come between fields in quotes, whose line breaks end no line.
	separators string
	joined     int // how many such line breaks the last read had

	buf     []byte
	base    int64 // the offset of buf[0]
	start   int   // where in buf the unfinished line starts
	scanned int   // the unfinished line has no terminator before here

	atHead   bool // a byte-order mark may yet turn up
	afterCR  bool // the last line ended in CR, so an LF at start is part of its terminator
	skipping bool // the unfinished line belongs to an earlier range
}

// A span is where a line lies in a splitter's buffer, without its terminator.
type span struct {
	lo, hi int
	joined int // the quoted line breaks before it in its read
}

func newSplitter(from io.Reader, charset *Charset) splitter {
	return splitter{from: from, charset: charset, readBytes: firstReadBytes, limit: math.MaxInt64, atHead: true}
}

// newRangeSplitter finds the lines that start from offset lo to before hi.
func newRangeSplitter(file io.ReaderAt, charset *Charset, lo, hi int64) (splitter, error) {
	s := newSplitter(nil, charset)
	if lo > 0 {
		var head [longestMark]byte
		n, err := file.ReadAt(head[:], 0)
		if err != nil && err != io.EOF {
			return s, err
		}
		mark, _ := charset.markOf(head[:n])
		// Whatever line the code unit before lo is part of, or ends, is not this range's.
		s.charset, s.atHead, s.skipping = mark.charset, false, true
		s.base = lo - 1 - (lo-1)%int64(s.charset.unit())
	}
	s.from, s.limit = io.NewSectionReader(file, s.base, math.MaxInt64-s.base), hi
	return s, nil
}

// next reads once, and returns the lines that this completes in the memory of
// spans. They are valid until the next call, and also if there is an error.
func (s *splitter) next(spans []span) ([]span, error) {
	spans, s.joined = spans[:0], 0
	err := s.read()
	if s.atHead && !s.dropMark(err != nil) {
		return spans, nil
	}
	spans = s.scan(spans)
	atEnd := errors.Is(err, io.EOF) && !s.growing
	if atEnd && s.start < len(s.buf) {
		spans = append(spans, span{lo: s.start, hi: len(s.buf)})
		s.start, s.scanned = len(s.buf), len(s.buf)
	}
	if spans = s.dropEarlier(spans); s.separators != "" {
		spans = s.joinQuoted(spans, atEnd)
	}
	spans, ended := s.dropLater(spans)
	switch {
	case len(spans) > 0 && spans[0].hi-spans[0].lo > MaxLineBytes: // the others came of one read
		return spans[:0], ErrLineTooLong
	case ended:
		return spans, io.EOF
	case s.scanned-s.start > MaxLineBytes:
		return spans, ErrLineTooLong
	}
	return spans, err
}

// read drops the finished lines and appends to the unfinished one.
func (s *splitter) read() error {
	if s.start > 0 {
		unfinished := s.buf[s.start:]
		if cap(s.buf) > 4*mostReadBytes { // it grew for a long line
			s.buf = nil
		}
		s.buf = append(s.buf[:0], unfinished...)
		s.base, s.scanned, s.start = s.base+int64(s.start), s.scanned-s.start, 0
	}
	held := len(s.buf)
	if cap(s.buf)-held < s.readBytes {
		s.buf = slices.Grow(s.buf, held+s.readBytes)
	}
	n, err := s.from.Read(s.buf[held : held+s.readBytes])
	s.buf = s.buf[:held+n]
	if n == s.readBytes {
		s.readBytes = min(2*n, mostReadBytes)
	}
	return err
}

// dropMark settles the charset, and reports false if that needs more bytes.
func (s *splitter) dropMark(noMore bool) bool {
	mark, certain := s.charset.markOf(s.buf)
	if !certain && !noMore {
		return false
	}
	s.charset, s.atHead = mark.charset, false
	s.start, s.scanned = len(mark.bytes), len(mark.bytes)
	s.limit = max(s.limit, int64(s.start)+1) // the first line belongs to the range that has its mark
	return true
}

// scan appends the terminated lines. It remembers where the next LF and the
// next CR are, so text that has only one kind is searched once for the other.
func (s *splitter) scan(spans []span) []span {
	lf, cr, unit := s.charset.lf, s.charset.cr, s.charset.unit()
	data := s.buf[:len(s.buf)-(len(s.buf)-s.start)%unit]
	start, afterCR := s.start, s.afterCR
	nextLF, nextCR := index(data, s.scanned, lf), index(data, s.scanned, cr)
	for nextLF != nextCR { // they meet only at the end of data
		if nextCR < nextLF {
			spans = append(spans, span{lo: start, hi: nextCR})
			start, afterCR = nextCR+unit, true
			nextCR = index(data, start, cr)
			continue
		}
		if !afterCR || nextLF > start {
			spans = append(spans, span{lo: start, hi: nextLF})
		}
		start, afterCR = nextLF+unit, false
		nextLF = index(data, start, lf)
	}
	s.start, s.scanned, s.afterCR = start, len(data), afterCR
	return spans
}

// dropEarlier drops the line that began in an earlier range.
func (s *splitter) dropEarlier(spans []span) []span {
	switch {
	case s.skipping && len(spans) > 0:
		spans, s.skipping = slices.Delete(spans, 0, 1), false
	case s.skipping:
		s.start = s.scanned
	}
	return spans
}

// dropLater drops the lines of later ranges, and reports whether this range has no more.
func (s *splitter) dropLater(spans []span) (_ []span, ended bool) {
	for len(spans) > 0 && s.offset(spans[len(spans)-1].lo) >= s.limit {
		spans, s.joined = spans[:len(spans)-1], spans[len(spans)-1].joined
	}
	return spans, s.offset(s.start) >= s.limit
}

func (s *splitter) offset(inBuf int) int64 { return s.base + int64(inBuf) }
