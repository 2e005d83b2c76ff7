package format

import "io"

// An Output is a way to write items of T to files.
type Output[T any] interface {
	// Extension is what the names of such files end with, such as ".csv".
	Extension() string
	// NewEncoder returns an encoder for files whose names end as name does.
	NewEncoder(name string) (Encoder[T], error)
}

// An Encoder writes one file after another.
type Encoder[T any] interface {
	// Begin starts on a file. If that is not new, it has what an encoder had written when it flushed.
	Begin(file io.Writer, isNew bool)
	// Encode takes items until Size is at least limit, and returns how many.
	Encode(items []T, limit int64) (int, error)
	// Size is how many bytes it has made since Begin, before any compression by extension.
	Size() int64
	// Flush writes what is buffered. The file is then valid, unless the output is a [Joiner] and has flushed before.
	Flush() error
}

// A Joiner is an [Output] whose files cannot be appended to. Each flush ends a segment, which is a file in itself.
type Joiner interface {
	// Join writes one file with the records of the segments.
	Join(file io.Writer, segments []*io.SectionReader) error
}

// How much is gathered before it is written without waiting for a flush. A frame is compressed with no knowledge of the others.
const (
	writeBytes = 64 << 10
	frameBytes = 1 << 20
)

// records is an Output whose files are a header and then one record after another.
type records[T any] struct {
	extension string
	header    []byte
	// newAppender returns a function that appends an item's record, with its terminator, to dst.
	newAppender func() func(dst []byte, item *T) ([]byte, error)
}

// LinesOutput returns the output that writes each item as a line.
func LinesOutput() Output[string] {
	return records[string]{extension: ".txt", newAppender: func() func([]byte, *string) ([]byte, error) {
		return func(dst []byte, line *string) ([]byte, error) { return append(append(dst, *line...), '\n'), nil }
	}}
}

func (r records[T]) Extension() string { return r.extension }

func (r records[T]) NewEncoder(name string) (_ Encoder[T], err error) {
	e := &recordEncoder[T]{header: r.header, append: r.newAppender(), gathers: writeBytes}
	if c := compressionOf(name); c != nil {
		e.gathers = frameBytes
		e.pack, err = c.newPacker()
	}
	return e, err
}

// A recordEncoder writes only whole records, and whole frames of them if it compresses.
type recordEncoder[T any] struct {
	header  []byte
	append  func([]byte, *T) ([]byte, error)
	pack    func(dst, text []byte) ([]byte, error) // nil unless it compresses
	gathers int

	file       io.Writer
	isEmpty    bool // even a file with no text needs a frame
	written    int64
	buf, frame []byte
}

func (e *recordEncoder[T]) Begin(file io.Writer, isNew bool) {
	e.file, e.isEmpty, e.written, e.buf = file, isNew, 0, e.buf[:0]
	if isNew {
		e.buf = append(e.buf, e.header...)
	}
}

func (e *recordEncoder[T]) Encode(items []T, limit int64) (int, error) {
	for i := range items {
		buf, err := e.append(e.buf, &items[i])
		if err != nil {
			return i, err
		}
		if e.buf = buf; len(buf) >= e.gathers {
			err = e.Flush()
		}
		if err != nil || e.Size() >= limit {
			return i + 1, err
		}
	}
	return len(items), nil
}

func (e *recordEncoder[T]) Size() int64 { return e.written + int64(len(e.buf)) }

func (e *recordEncoder[T]) Flush() (err error) {
	if len(e.buf) == 0 && !e.isEmpty {
		return nil
	}
	data := e.buf
	if e.pack != nil {
		e.frame, err = e.pack(e.frame[:0], data)
		data = e.frame
	}
	if err == nil {
		_, err = e.file.Write(data)
	}
	e.isEmpty, e.written = false, e.Size()
	if e.buf = e.buf[:0]; cap(e.buf) > 4*e.gathers { // it grew for a long record
		e.buf, e.frame = nil, nil
	}
	return err
}
