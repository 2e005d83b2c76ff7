package source

import (
	"context"
	"runtime"

	"github.com/ramjet/ramjet/core"
)

// mostFilesAhead is how many files a stream may decode ahead, since each then keeps several batches in memory.
const mostFilesAhead = 8

// A fileStream reads its files side by side, always the one whose event time is furthest behind.
type fileStream[T any] struct {
	reader   fileReader[T]
	work     *fileWork
	files    []*filePart
	schedule schedule[*filePart]
	opened   bool
}

func (s *fileStream[T]) Start() (err error) {
	s.files, err = s.work.streamShare(s.reader.ctx.LocalIndex)
	return err
}

func (s *fileStream[T]) Fill(ctx context.Context, out *core.Outbox[T]) (done bool, err error) {
	if !s.opened {
		s.opened = true
		for _, file := range s.files {
			out.Open(file.Path)
			s.schedule.add(file.Path, file)
		}
	}
	cores := 1
	if s.schedule.len() <= mostFilesAhead {
		cores = runtime.GOMAXPROCS(0) / s.reader.ctx.LocalParallelism
	}
	for s.schedule.len() > 0 && ctx.Err() == nil {
		added, ended, err := s.reader.read(s.schedule.next(out.Progress), cores, out)
		if err != nil {
			return false, err
		}
		if s.schedule.finish(!ended); added {
			break
		}
	}
	return s.schedule.len() == 0, ctx.Err()
}

func (s *fileStream[T]) saveUnread(unread *unreadWriter) {
	for _, file := range s.files {
		unread.add(file)
	}
}

func (s *fileStream[T]) Close() error { return s.reader.close() }
