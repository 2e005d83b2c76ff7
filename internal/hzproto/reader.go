package hzproto

import (
	"fmt"
	"io"
	"slices"
)

// A Reader cuts a stream into messages, and joins their fragments. Its buffer grows only as bytes arrive.
type Reader struct {
	// Limit is the most bytes in a message. It starts as [MaxMessage], and may be changed between reads.
	Limit int

	src        io.Reader
	buf        []byte
	start, end int // of the bytes that are not yet handed out

	unfinished map[int64][]Message // in pieces, by fragment id
	held       int                 // bytes in those
}

const (
	leastBuffer    = 16 << 10
	mostIdleBuffer = 4 << 20
	mostUnfinished = 64
	// leastPiece keeps the pieces of an unfinished message few. One growing piece would be copied again and again.
	leastPiece = 64 << 10
)

// NewReader returns a reader of src, from which any [Greeting] must have been read.
func NewReader(src io.Reader) *Reader { return &Reader{Limit: MaxMessage, src: src} }

// Buffered reports whether bytes of a later message have arrived.
func (r *Reader) Buffered() bool { return r.start < r.end }

// Next returns the next message, which is lent until the next call. The error is [io.EOF] if the stream ends
// between messages. No message can be read after an error.
func (r *Reader) Next() (Message, error) {
	for {
		m, err := r.throughFinal()
		if err != nil {
			return nil, err
		}
		if _, flags := headerOf(m); flags&flagUnfragmented != flagUnfragmented {
			if m, err = r.join(m); err != nil {
				return nil, err
			}
			if m == nil {
				continue
			}
		}
		if size, _ := headerOf(m); size < responseHead {
			return nil, malformed("its first frame has only %d bytes", size)
		}
		return m, nil
	}
}

// throughFinal returns the frames up to one that is marked as final.
func (r *Reader) throughFinal() (Message, error) {
	if !r.Buffered() {
		if r.start, r.end = 0, 0; len(r.buf) > mostIdleBuffer {
			r.buf = nil
		}
	}
	for length, depth := 0, 0; ; {
		if r.end-r.start < length+frameHeader {
			if err := r.fill(length + frameHeader); err != nil {
				return nil, err
			}
		}
		size, flags := headerOf(r.buf[r.start+length:])
		switch {
		case size < frameHeader:
			return nil, malformed("a frame claims %d bytes", size)
		case size > r.Limit-length-r.held:
			return nil, fmt.Errorf("%w: it has at least %d bytes, and the limit is %d", ErrTooLarge, int64(size)+int64(length+r.held), r.Limit)
		case flags&(flagBegin|flagEnd) != 0:
			if depth = nest(depth, flags); depth > MaxDepth {
				return nil, errTooDeep
			}
		}
		if length += size; flags&flagFinal != 0 {
			if err := r.fill(length); err != nil {
				return nil, err
			}
			r.start += length
			return r.buf[r.start-length : r.start : r.start], nil
		}
	}
}

var errTooDeep = fmt.Errorf("%w: it is nested more than %d deep", ErrTooLarge, MaxDepth)

func nest(depth int, flags uint16) int {
	switch {
	case flags&flagBegin != 0:
		return depth + 1
	case flags&flagEnd != 0:
		return max(depth-1, 0)
	}
	return depth
}

// fill reads until n bytes are buffered.
func (r *Reader) fill(n int) error {
	for r.end-r.start < n {
		if r.end == len(r.buf) {
			old := r.buf[r.start:r.end]
			if most := r.Limit + frameHeader; len(old) >= len(r.buf)/2 && len(r.buf) < most {
				size := max(2*len(r.buf), leastBuffer)
				if size >= r.Limit/2 { // the buffers before the last then come to half of it
					size = max(most, leastBuffer)
				}
				r.buf = make([]byte, size)
			}
			r.start, r.end = 0, copy(r.buf, old)
		}
		read, err := r.src.Read(r.buf[r.end:])
		if r.end += read; err != nil && r.end-r.start < n {
			if err == io.EOF && (r.Buffered() || len(r.unfinished) > 0) {
				return io.ErrUnexpectedEOF
			}
			return err
		}
	}
	return nil
}

// join adds a fragment, whose first frame is its id, to its message. It returns that if it is now whole.
func (r *Reader) join(fragment Message) (Message, error) {
	rest := frames(fragment)
	flags, head := rest.flags(), rest.next()
	if len(head) < 8 {
		return nil, malformed("a fragment has no id")
	}
	id := int64(le.Uint64(head))
	pieces, begun := r.unfinished[id]
	switch {
	case begun == (flags&flagFirstFragment != 0):
		return nil, malformed("a fragment of message %d is out of order", id)
	case !begun && len(r.unfinished) == mostUnfinished:
		return nil, fmt.Errorf("%w: over %d messages are in fragments at once", ErrTooLarge, mostUnfinished)
	case !begun || len(pieces[len(pieces)-1]) >= leastPiece:
		pieces = append(pieces, nil)
	}
	last := &pieces[len(pieces)-1]
	*last, r.held = append(*last, rest...), r.held+len(rest)
	if flags&flagLastFragment == 0 {
		if r.unfinished == nil {
			r.unfinished = map[int64][]Message{}
		}
		r.unfinished[id] = pieces
		return nil, nil
	}
	delete(r.unfinished, id)
	m := slices.Concat(pieces...)
	if r.held -= len(m); len(m) == 0 {
		return nil, errCutShort
	}
	for all, depth := frames(m), 0; len(all) > 0; all.next() {
		if depth = nest(depth, all.flags()); depth > MaxDepth {
			return nil, errTooDeep
		}
	}
	return m, nil
}
