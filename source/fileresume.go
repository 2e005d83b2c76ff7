package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/core"
)

// A fileProcessor is a processor of [Files].
type fileProcessor[T any] interface {
	core.SourceProcessor[T]
	core.Starter
	// saveUnread adds the processor's share of what is left to read. It is called once for each snapshot.
	saveUnread(*unreadWriter)
}

// resumableFiles makes a processor a [core.Snapshotter]. Its state is what is left
// to read, so it shrinks as the job goes on, and finished files may be removed.
type resumableFiles[T any] struct {
	fileProcessor[T]
	work *fileWork
}

const unreadStateName = "unread ranges"

func (r resumableFiles[T]) Save(w *core.StateWriter) error {
	var unread unreadWriter
	r.saveUnread(&unread)
	w.Put(unreadStateName, unread.ranges)
	return nil
}

func (r resumableFiles[T]) Restore(reader *core.StateReader) error {
	saved, err := reader.All[[]savedRange](unreadStateName)
	r.work.restore.Do(func() { r.work.restored, r.work.saved = true, slices.Concat(saved...) })
	return err
}

// A savedRange is an unread range of a file, as it is stored in a snapshot.
type savedRange struct {
	// The file's name is the first Shared bytes of the name in the range before, and then Suffix.
	Shared int
	Suffix string
	Stamp  uint32
	From   int64
	To     int64 // 0 for the end of the file
}

// An unreadWriter lists ranges compactly, provided that they come mostly in order.
type unreadWriter struct {
	ranges   []savedRange
	lastName string
}

func (w *unreadWriter) add(part *filePart) {
	for _, r := range part.unread {
		if r.hi == fileEnd {
			r.hi = 0
		}
		if last := len(w.ranges) - 1; part.name == w.lastName && r.lo > 0 && w.ranges[last].To == r.lo {
			w.ranges[last].To = r.hi
			continue
		}
		shared := 0
		for shared < min(len(part.name), len(w.lastName)) && part.name[shared] == w.lastName[shared] {
			shared++
		}
		w.ranges = append(w.ranges, savedRange{shared, part.name[shared:], part.stamp, r.lo, r.hi})
		w.lastName = part.name
	}
}

// fileWork is what a member's processors have to read.
type fileWork struct {
	// parts returns one part for each file, in the order of their names. It must not be called before Start.
	parts func() ([]*filePart, error)

	restore  sync.Once
	restored bool
	saved    []savedRange
}

func newFileWork(options fileOptions, member core.Context) *fileWork {
	w := new(fileWork)
	w.parts = sync.OnceValues(func() (parts []*filePart, err error) {
		if w.restored {
			parts, err = options.savedParts(w.saved)
		} else {
			parts, err = options.wholeFiles()
		}
		return deal(parts, member.MemberCount)[member.MemberIndex], err
	})
	return w
}

func (o fileOptions) wholeFiles() (parts []*filePart, err error) {
	files, err := o.list()
	for _, file := range files {
		parts = append(parts, &filePart{listedFile: file, unread: []byteRange{{0, fileEnd}}})
	}
	return parts, err
}

// savedParts gathers the ranges by file, and checks that the files are as they were.
func (o fileOptions) savedParts(saved []savedRange) (parts []*filePart, err error) {
	byName, name := map[string]*filePart{}, ""
	for _, r := range saved {
		name = name[:r.Shared] + r.Suffix
		part := byName[name]
		if part == nil {
			file, err := o.findUnchanged(name, r.Stamp)
			if err != nil {
				return nil, err
			}
			part = &filePart{listedFile: file}
			byName[name], parts = part, append(parts, part)
		}
		part.unread = append(part.unread, byteRange{r.From, cmp.Or(r.To, fileEnd)})
	}
	slices.SortFunc(parts, func(a, b *filePart) int { return cmp.Compare(a.name, b.name) })
	for _, part := range parts {
		slices.SortFunc(part.unread, func(a, b byteRange) int { return cmp.Compare(a.lo, b.lo) })
	}
	return parts, nil
}

func (o fileOptions) findUnchanged(name string, stamp uint32) (listedFile, error) {
	file, err := o.find(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = &core.MismatchError{Err: fmt.Errorf("cannot resume, as a file that was not read to its end is gone: %w", err)}
	case err == nil && file.stamp != stamp:
		err = &core.MismatchError{Err: fmt.Errorf("cannot resume, as %s has changed in size or time of modification since the job started", file.path)}
	}
	return file, err
}
