package source

import (
	"bytes"
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/text"
)

// Saved bookmarks depend on these sizes.
const (
	headBytes = 256
	tailBytes = 1024
)

// A bookmark is an offset, and enough of the text to know it again in any file. It is stored in snapshots.
type bookmark struct {
	Offset int64
	// Head is the start of the text, up to headBytes. It is not hashed, so that a part of it can be
	// recognised. It ends at Offset at the latest, unless that is 0.
	Head []byte
	// TailHash is the XXH3 hash of up to tailBytes before Offset.
	TailHash uint64
}

// bookmarkAt returns the bookmark for an offset, or errFileChanged if the file is shorter.
func bookmarkAt(file io.ReaderAt, offset int64) (bookmark, error) {
	head, err := readExcerpt(file, 0, min(offset, headBytes), nil)
	if err != nil {
		return bookmark{}, err
	}
	tail, err := readExcerpt(file, tailStart(offset), offset, nil)
	return bookmark{offset, head.Bytes, xxh3.Hash(tail.Bytes)}, err
}

// extent is the least size of a file that has the bookmark.
func (b bookmark) extent() int64 { return max(b.Offset, int64(len(b.Head))) }

// isIn reports whether the file has the bookmark's text. It fails with errFileChanged
// if the file is too short to tell, as it is for a moment while it is rewritten.
func (b bookmark) isIn(file io.ReaderAt) (bool, error) {
	tail, err := readExcerpt(file, tailStart(b.Offset), b.Offset, nil)
	if err != nil {
		return false, err
	}
	return b.fits(file, tail)
}

// fits is isIn for a file whose bytes around the offset have been read.
func (b bookmark) fits(file io.ReaderAt, around text.Excerpt) (bool, error) {
	if b.Offset > 0 && tailHash(around, b.Offset) != b.TailHash {
		return false, nil
	}
	head, err := readExcerpt(file, 0, int64(len(b.Head)), nil)
	return err == nil && bytes.Equal(head.Bytes, b.Head), err
}

// advance moves the bookmark on, within an excerpt that it fits.
func (b *bookmark) advance(excerpt text.Excerpt, offset int64) {
	if b.Offset < headBytes {
		b.Head = bytes.Clone(excerpt.Bytes[:min(offset, headBytes)])
	}
	b.Offset, b.TailHash = offset, tailHash(excerpt, offset)
}

// startsLike reports whether two texts are the same as far as both heads go.
func (b bookmark) startsLike(other bookmark) bool {
	n := min(len(b.Head), len(other.Head))
	return n > 0 && bytes.Equal(b.Head[:n], other.Head[:n])
}

// mayBeHeader reports whether the text is no more than a line, which unrelated files may well share.
func (b bookmark) mayBeHeader() bool {
	return b.Offset < headBytes && bytes.Count(b.Head, []byte("\n")) <= 1
}

func tailStart(offset int64) int64 { return max(0, offset-tailBytes) }

func tailHash(excerpt text.Excerpt, offset int64) uint64 {
	return xxh3.Hash(excerpt.Bytes[tailStart(offset)-excerpt.Offset : offset-excerpt.Offset])
}

// readExcerpt reads from offset lo to before hi, into buf if that is large enough.
// It fails with errFileChanged if the file is shorter.
func readExcerpt(file io.ReaderAt, lo, hi int64, buf []byte) (text.Excerpt, error) {
	if int64(cap(buf)) < hi-lo {
		buf = make([]byte, hi-lo)
	}
	n, err := file.ReadAt(buf[:hi-lo], lo)
	if errors.Is(err, io.EOF) {
		err = errFileChanged
	}
	return text.Excerpt{Offset: lo, Bytes: buf[:n]}, err
}
