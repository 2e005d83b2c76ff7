package text

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// mostCountsKept bounds the memory for a file that grows without end and keeps having errors.
const mostCountsKept = 1024

// Ranges makes readers for parts of one file. It is safe for concurrent use.
type Ranges struct {
	name       string
	charset    *Charset
	separators string

	// Lines are counted only to number one in an error. The counts are kept, so
	// that a file with errors in every range is not counted from the start for each.
	mu          sync.Mutex
	linesBefore map[int64]int64 // by offset

	aligning sync.Mutex
	aligned  []int64 // offsets that are not within quotes, in order
}

// NewRanges returns the ranges of a file, which errors call by name.
func NewRanges(name string, charset *Charset) *Ranges {
	return &Ranges{name: name, charset: charset, linesBefore: map[int64]int64{}, aligned: []int64{0}}
}

// Quoted is as for a [Reader]. A range must then start at a reader's offset, or at one from [Ranges.Align].
func (f *Ranges) Quoted(separators string) *Ranges {
	f.separators = separators
	return f
}

// Align returns an offset from which the same lines start as from lo, and that is not within quotes.
// Only the text before lo can tell, so it goes through that, from the nearest offset that it has aligned.
func (f *Ranges) Align(ctx context.Context, file io.ReaderAt, lo int64) (int64, error) {
	if f.separators == "" {
		return lo, nil
	}
	f.aligning.Lock()
	defer f.aligning.Unlock()
	i, known := slices.BinarySearch(f.aligned, lo)
	if known {
		return lo, nil
	}
	s, err := newRangeSplitter(file, f.charset, f.aligned[i-1], lo)
	s.separators = f.separators
	for spans := []span(nil); err == nil; err = cmp.Or(err, ctx.Err()) {
		if spans, err = s.next(spans); len(spans) > 0 {
			lo = max(lo, s.offset(spans[len(spans)-1].hi)+1)
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, fmt.Errorf("%s: %w", f.name, err)
	}
	i, _ = slices.BinarySearch(f.aligned, lo)
	f.aligned = slices.Insert(f.aligned, i, lo)
	return lo, nil
}

// NewReader returns a reader of the lines that start from offset lo to before
// hi, which must be greater. It reads the last of them to its end, so adjoining
// ranges give every line once, wherever they meet.
func (f *Ranges) NewReader(file io.ReaderAt, lo, hi int64) (*Reader, error) {
	s, err := newRangeSplitter(file, f.charset, lo, hi)
	if err != nil {
		return nil, err
	}
	s.separators = f.separators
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
