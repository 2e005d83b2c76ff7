package source

import (
	"context"
	"math"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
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
	work    *fileWork
	check   func() error
	custody custody[savedFiles]
}

const unreadStateName = "unread files"

func (r *resumableFiles[T]) Start() error {
	if err := r.fileProcessor.Start(); err != nil {
		return err
	}
	return r.check()
}

func (r *resumableFiles[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	return r.custody.fill(ctx, out, r.fileProcessor.Fill)
}

func (r *resumableFiles[T]) Save(w *core.StateWriter) error {
	unread := newUnreadWriter()
	r.saveUnread(unread)
	unread.saved.TotalBytes = r.work.totalBytes
	r.custody.save(w, unread.saved, len(unread.saved.Files) == 0)
	return nil
}

func (r *resumableFiles[T]) Restore(reader *core.StateReader) error {
	saved, err := r.custody.restore(reader)
	r.work.restore.Do(func() { r.work.saved = saved })
	return err
}

// savedFiles is what one processor stores in a snapshot. It takes about a dozen bytes for a file.
type savedFiles struct {
	Files []savedFile
	// Ranges are what is left of a file, by its index in Files. A file with none is left whole.
	Ranges map[int][]savedRange
	// TotalBytes counts the files that are finished too, so that progress goes on from where it was.
	TotalBytes int64
}

type savedFile struct {
	// The file's name is the first Shared bytes of the name before, and then Suffix.
	Shared uint8
	Suffix string
	Stamp  uint32
}

type savedRange struct {
	From, To int64
	Reached  bool
}

// An unreadWriter lists parts compactly, provided that they come mostly in order.
type unreadWriter struct {
	saved    savedFiles
	lastName string
}

func newUnreadWriter() *unreadWriter {
	return &unreadWriter{saved: savedFiles{Ranges: map[int][]savedRange{}}}
}

func (w *unreadWriter) add(part *filePart) {
	if len(part.unread) == 0 {
		return
	}
	if part.Name != w.lastName {
		shared := 0
		for shared < min(len(part.Name), len(w.lastName), math.MaxUint8) && part.Name[shared] == w.lastName[shared] {
			shared++
		}
		w.saved.Files = append(w.saved.Files, savedFile{uint8(shared), part.Name[shared:], part.stamp})
		w.lastName = part.Name
	}
	for _, r := range part.unread {
		if r != format.Whole {
			w.addRange(len(w.saved.Files)-1, r)
		}
	}
}

func (w *unreadWriter) addRange(file int, r format.Range) {
	if ranges := w.saved.Ranges[file]; len(ranges) > 0 && ranges[len(ranges)-1].To == r.Lo {
		ranges[len(ranges)-1].To = r.Hi
	} else {
		w.saved.Ranges[file] = append(ranges, savedRange{r.Lo, r.Hi, r.Reached})
	}
}
