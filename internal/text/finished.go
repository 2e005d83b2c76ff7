package text

import (
	"errors"
	"io"
	"math"
	"strings"
)

// An Excerpt is some adjoining bytes of a file.
type Excerpt struct {
	Offset int64
	Bytes  []byte
}

// ReadFinished is for a file that is still being written. It replaces the content of lines with those
// that start at lo or later and are terminated within the excerpt, and returns the lo for the next call.
// The excerpt must start with the file, or at least two bytes before lo. The file itself is read
// only for its byte-order mark and to number a line in an error.
func (f *Ranges) ReadFinished(file io.ReaderAt, excerpt Excerpt, lo int64, lines *Lines) (next int64, err error) {
	from := lo
	if mark, _ := f.charset.markOf(excerpt.Bytes); excerpt.Offset == 0 && lo <= int64(len(mark.bytes)) {
		from = 0 // a mark is no unfinished line
	}
	r, err := f.NewReader(file, from, math.MaxInt64)
	if err != nil {
		return lo, err
	}
	r.buf, r.from, r.readBytes, r.growing = excerpt.Bytes[r.base-excerpt.Offset:], strings.NewReader(""), 0, true
	if err := r.Read(lines); !errors.Is(err, io.EOF) {
		return lo, err
	}
	return max(lo, r.Offset()), nil
}
