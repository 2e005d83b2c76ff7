package source

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"math"

	"github.com/ramjet/ramjet/core"
)

// A fileStream reads its files side by side, always the one whose event time is furthest behind.
type fileStream[T any] struct {
	reader fileReader[T]
	files  fileHeap
	opened bool
	turns  int
}

type streamedFile struct {
	filePart
	progress int64 // as last seen; the true value can only be greater
	turn     int   // breaks ties in favour of the file that has waited longest
}

func newFileStream[T any](reader fileReader[T], files []listedFile) *fileStream[T] {
	s := &fileStream[T]{reader: reader, turns: len(files)}
	for i, file := range files { // in order, and so already a heap
		s.files = append(s.files, &streamedFile{filePart{listedFile: file}, math.MinInt64, i})
	}
	return s
}

func (s *fileStream[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !s.opened {
		s.opened = true
		for _, file := range s.files {
			out.Open(file.path)
		}
	}
	for len(s.files) > 0 && ctx.Err() == nil {
		file := s.slowest(out)
		added, ended, err := s.reader.read(&file.filePart, out)
		if err != nil {
			return false, err
		}
		if ended {
			heap.Pop(&s.files)
		} else {
			file.turn, s.turns = s.turns, s.turns+1
			heap.Fix(&s.files, 0)
		}
		if added {
			break
		}
	}
	return len(s.files) == 0, ctx.Err()
}

// slowest brings the file with the least progress to the top of the heap. As
// progress only grows, that is the top file as soon as its own is up to date.
func (s *fileStream[T]) slowest(out *core.Outbox[T]) *streamedFile {
	for {
		file := s.files[0]
		file.progress = out.Progress(file.path)
		if heap.Fix(&s.files, 0); s.files[0] == file {
			return file
		}
	}
}

func (s *fileStream[T]) Close() (err error) {
	for _, file := range s.files {
		err = errors.Join(err, file.close())
	}
	return err
}

// A fileHeap implements [heap.Interface].
type fileHeap []*streamedFile

func (h fileHeap) Len() int      { return len(h) }
func (h fileHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h fileHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].progress, h[j].progress), cmp.Compare(h[i].turn, h[j].turn)) < 0
}

func (h *fileHeap) Push(file any) { *h = append(*h, file.(*streamedFile)) }
func (h *fileHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
