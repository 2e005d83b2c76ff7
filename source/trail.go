package source

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/format"
)

// errFileChanged says that a file is no longer as the last scan found it. The next scan sorts that out.
var errFileChanged = errors.New("a watched file has changed")

// A trail follows one text as it grows, through whichever files it is moved or copied to.
type trail struct {
	savedTrail
	whereabouts whereabouts
	path        string
	matches     bool
	file        *os.File // opened when it is needed
	growing     format.Growing

	examined int64     // no line that is still to be read ends before here
	trusted  bool      // the bookmark fits, and any change would show in Size or Modified
	since    time.Time // when it was found, renamed or lost, or last grew while unlisted
	doubted  time.Time // since when a pending trail has looked like a copy
}

// savedTrail is the part of a trail that is stored in snapshots.
type savedTrail struct {
	// Name is where the text was seen last. Origin is the name from which it was rotated, or else the same.
	Name, Origin string
	ID           fileID // zero if the text is lost
	Size         int64
	Modified     time.Time
	Bookmark     bookmark
	// Pending says that the file is not read yet, as it is empty or may repeat another trail's text.
	Pending bool
}

// whereabouts say where a text is, from best to worst.
type whereabouts int

const (
	listed   whereabouts = iota
	unlisted             // deleted or moved away, but still open
	lost                 // in no known file
)

// readBytes is how much of a watched file is read at a time, unless a line is longer.
const readBytes = 64 << 10

func (t *trail) hasUnread() bool { return !t.Pending && t.whereabouts != lost && t.examined < t.Size }

// isRotated reports whether the trail's name is its origin's plus a number or date.
func (t *trail) isRotated() bool { return isRotatedFrom(t.Name, t.Origin) }

// isCurrent reports whether the trail's file is there under the name of its origin.
func (t *trail) isCurrent() bool { return t.whereabouts == listed && t.Name == t.Origin }

// matchingName is the name that the mapping function gets.
func (t *trail) matchingName() string {
	if t.matches {
		return t.Name
	}
	return t.Origin
}

// oldestFirst orders the trails of an origin as they were written: a rotated file comes before its successor.
func oldestFirst(a, b *trail) int {
	switch {
	case a.isCurrent() == b.isCurrent():
		return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(b.generation(), a.generation()))
	case a.isCurrent():
		return 1
	}
	return -1
}

// generation is 2 for "app.log.2", and 0 for a name that does not end in such a count.
func (t *trail) generation() uint64 {
	n, err := strconv.ParseUint(strings.TrimPrefix(t.Name, t.Origin+"."), 10, 16)
	if err != nil {
		return 0
	}
	return n
}

// ReadAt reads the trail's file. It fails with errFileChanged if that is no longer at its path.
func (t *trail) ReadAt(p []byte, offset int64) (int, error) {
	if err := t.open(); err != nil {
		return 0, err
	}
	return t.file.ReadAt(p, offset)
}

func (t *trail) open() error {
	if t.file != nil {
		return nil
	}
	file, err := openShared(t.path)
	if isGone(err) {
		return errFileChanged
	} else if err != nil {
		return err
	}
	t.file = file
	id, err := idOfFile(file)
	if err == nil && id != t.ID {
		err = errFileChanged
	}
	if err != nil {
		t.close()
	}
	return err
}

func (t *trail) close() {
	if t.file != nil {
		_ = t.file.Close() // it was only read
		t.file = nil
	}
}

func (t *trail) stat() (fs.FileInfo, error) {
	if err := t.open(); err != nil {
		return nil, err
	}
	return t.file.Stat()
}

// observe takes note of the file's size and time of modification.
func (t *trail) observe(size int64, modified time.Time) {
	if size != t.Size || !modified.Equal(t.Modified) {
		t.Size, t.Modified, t.examined, t.trusted = size, modified, t.Bookmark.Offset, false
	}
}

// refresh observes the file as it is now.
func (t *trail) refresh() error {
	info, err := t.stat()
	if err == nil {
		t.observe(info.Size(), info.ModTime())
	}
	return err
}

// verify fails with errFileChanged unless the file still has the text.
func (t *trail) verify() error {
	if intact, err := t.Bookmark.isIn(t); !intact {
		return cmp.Or(err, errFileChanged)
	}
	return nil
}

// clockStep is the coarsest step of any common file system's times.
const clockStep = 2 * time.Second

// check verifies the text if the file may have changed. If that fails, the trail keeps the size that its text had.
func (t *trail) check(size int64, modified, now time.Time) error {
	if t.trusted && size == t.Size && modified.Equal(t.Modified) {
		return nil
	}
	if !t.Pending {
		if err := t.verify(); err != nil {
			return err
		}
	}
	t.observe(size, modified)
	t.trusted = now.Sub(modified) > clockStep
	return nil
}

// readHead puts the bookmark at the start of the file.
func (t *trail) readHead() error {
	head, err := readExcerpt(t, 0, min(t.Size, headBytes), nil)
	t.Bookmark = bookmark{Head: head.Bytes}
	return err
}

// moveTo has the trail go on in another's file, which that gives up.
func (t *trail) moveTo(other *trail, now time.Time) {
	t.close()
	t.Name, t.ID, t.Size, t.Modified = other.Name, other.ID, other.Size, other.Modified
	t.path, t.matches, t.file, t.growing = other.path, other.matches, other.file, format.Growing{}
	t.whereabouts, t.examined, t.trusted, t.since = other.whereabouts, t.Bookmark.Offset, false, now
	other.file, other.whereabouts = nil, lost
}

func (t *trail) lose(now time.Time) {
	t.close()
	if t.whereabouts == listed {
		t.since = now
	}
	t.whereabouts, t.ID = lost, fileID{}
}

// skipToEnd passes over all that the file had when it was last observed.
func (t *trail) skipToEnd() error {
	end, err := bookmarkAt(t, t.Size)
	if err == nil {
		t.Bookmark, t.examined = end, t.Size
	}
	return err
}

// read gives the next finished records, of those that were there at the last scan. They come from the same
// read as the bytes before the bookmark, which shows that they belong to the text. buf is scratch space.
func (t *trail) read[T any](input format.Text[T], options format.Options, buf []byte, batch *format.Batch[T]) error {
	file := &format.File{Options: options, Path: t.path, Name: t.matchingName()}
	for length := int64(readBytes); ; length *= 2 {
		offset := t.Bookmark.Offset
		end := min(offset+length, t.Size)
		excerpt, err := readExcerpt(t, tailStart(offset), max(end, t.Bookmark.extent()), buf)
		if err != nil {
			return err
		}
		if fits, err := t.Bookmark.fits(t, excerpt); !fits {
			return cmp.Or(err, errFileChanged)
		}
		next, err := input.ReadFinished(&t.growing, file, t, excerpt, offset, batch)
		if err != nil {
			return err
		}
		if t.examined = end; next > offset {
			t.Bookmark.advance(excerpt, next)
		}
		if next > offset || end == t.Size {
			return nil
		}
	}
}
