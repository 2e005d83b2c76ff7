package text

import (
	"errors"
	"io"
	"sync"
)

// mostCountsKept bounds the memory for a file that grows without end and keeps having errors.
const mostCountsKept = 1024

// Ranges makes readers for parts of one file. It is safe for concurrent use.
type Ranges struct {
	name    string
	charset *Charset

	// Lines are counted only to number one in an error. The counts are kept, so
	// that a file with errors in every range is not counted from the start for each.
	mu          sync.Mutex
	linesBefore map[int64]int64 // by offset
}

// NewRanges returns the ranges of a file, which errors call by name.
func NewRanges(name string, charset *Charset) *Ranges {
	return &Ranges{name: name, charset: charset, linesBefore: map[int64]int64{}}
}

// NewReader returns a reader of the lines that start from offset lo to before
// hi, which must be greater. It reads the last of them to its end, so adjoining
// ranges give every line once, wherever they meet.
func (f *Ranges) NewReader(file io.ReaderAt, lo, hi int64) (*Reader, error) {
	s, err := newRangeSplitter(file, f.charset, lo, hi)
	if err != nil {
		return nil, err
	}
	count := sync.OnceValues(func() (int64, error) { return f.countBefore(file, lo) })
	return &Reader{splitter: s, name: f.name, linesBefore: count}, nil
}

// countBefore returns the number of lines that start before offset.
func (f *Ranges) countBefore(file io.ReaderAt, offset int64) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var from int64
	for counted := range f.linesBefore {
		if from < counted && counted <= offset {
			from = counted
		}
	}
	count := f.linesBefore[from]
	if from == offset {
		return count, nil
	}
	s, err := newRangeSplitter(file, f.charset, from, offset)
	for spans := []span(nil); err == nil; count += int64(len(spans)) {
		spans, err = s.next(spans)
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	if len(f.linesBefore) == mostCountsKept {
		clear(f.linesBefore)
	}
	f.linesBefore[offset] = count
	return count, nil
}
