package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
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

const unreadStateName = "unread files"

func (r resumableFiles[T]) Save(w *core.StateWriter) error {
	unread := unreadWriter{saved: savedFiles{Ranges: map[int][]savedRange{}}}
	r.saveUnread(&unread)
	w.Put(unreadStateName, unread.saved)
	return nil
}

func (r resumableFiles[T]) Restore(reader *core.StateReader) error {
	saved, err := reader.All[savedFiles](unreadStateName)
	r.work.restore.Do(func() { r.work.restored, r.work.saved = true, saved })
	return err
}

// savedFiles is what one processor stores in a snapshot. It takes about a dozen bytes for a file.
type savedFiles struct {
	Files []savedFile
	// Ranges are what is left of a file, by its index in Files. A file with none is left whole.
	Ranges map[int][]savedRange
}

type savedFile struct {
	// The file's name is the first Shared bytes of the name before, and then Suffix.
	Shared uint8
	Suffix string
	Stamp  uint32
}

type savedRange struct{ From, To int64 }

// An unreadWriter lists parts compactly, provided that they come mostly in order.
type unreadWriter struct {
	saved    savedFiles
	lastName string
}

func (w *unreadWriter) add(part *filePart) {
	if len(part.unread) == 0 {
		return
	}
	if part.name != w.lastName {
		shared := 0
		for shared < min(len(part.name), len(w.lastName), math.MaxUint8) && part.name[shared] == w.lastName[shared] {
			shared++
		}
		w.saved.Files = append(w.saved.Files, savedFile{uint8(shared), part.name[shared:], part.stamp})
		w.lastName = part.name
	}
	for _, r := range part.unread {
		if r != wholeFile {
			w.addRange(len(w.saved.Files)-1, r)
		}
	}
}

func (w *unreadWriter) addRange(file int, r byteRange) {
	if ranges := w.saved.Ranges[file]; len(ranges) > 0 && ranges[len(ranges)-1].To == r.lo {
		ranges[len(ranges)-1].To = r.hi
	} else {
		w.saved.Ranges[file] = append(ranges, savedRange{r.lo, r.hi})
	}
}

// fileWork is what a member's processors have to read.
type fileWork struct {
	// parts returns one part for each file, in the order of their names. It must not be called before Start.
	parts func() ([]*filePart, error)

	restore  sync.Once
	restored bool
	saved    []savedFiles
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
		parts = append(parts, &filePart{listedFile: file, unread: []byteRange{wholeFile}})
	}
	return parts, err
}

// savedParts gathers the ranges by file, and checks that the files are as they were.
func (o fileOptions) savedParts(all []savedFiles) (parts []*filePart, err error) {
	byName := map[string]*filePart{}
	for _, saved := range all {
		name := ""
		for i, f := range saved.Files {
			name = name[:f.Shared] + f.Suffix
			part := byName[name]
			if part == nil {
				part = new(filePart)
				if part.listedFile, err = o.findUnchanged(name, f.Stamp); err != nil {
					return nil, err
				}
				byName[name], parts = part, append(parts, part)
			}
			for _, r := range saved.Ranges[i] {
				part.unread = append(part.unread, byteRange{r.From, r.To})
			}
			if len(part.unread) == 0 {
				part.unread = []byteRange{wholeFile}
			}
		}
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
