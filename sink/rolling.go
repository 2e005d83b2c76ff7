package sink

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
)

// rolling says when one file ends and the next begins. The zero value is never.
type rolling struct {
	size   int64
	layout string
}

// datePrefix returns what the name of a file that is written now starts with.
func (r rolling) datePrefix() string {
	if r.layout == "" {
		return ""
	}
	return time.Now().UTC().Format(r.layout) + "_"
}

// A fileEntry describes a file of a series. It is kept in snapshots.
type fileEntry struct {
	ID   string // its name while it is uncommitted
	Name string // its name in the directory
	Size int64
}

// A fileSeries writes one processor's records to a file after another. It makes no empty file.
type fileSeries[T any] struct {
	encoder   format.Encoder[T]
	extension string
	rolling   rolling
	ids       *idSeries
	// create makes each file. The series sets the entry's size when it ends the file.
	create func(*fileEntry) (*recordFile, error)

	file       *recordFile // nil between files
	entry      *fileEntry
	datePrefix string
}

func newFileSeries[T any](ctx core.Context, files Files[T], encoder format.Encoder[T], create func(*fileEntry) (*recordFile, error)) *fileSeries[T] {
	return &fileSeries[T]{encoder: encoder, extension: files.extension, rolling: files.rolling, ids: newIDSeries(ctx), create: create}
}

func (s *fileSeries[T]) write(items []T) error {
	if prefix := s.rolling.datePrefix(); prefix != s.datePrefix {
		if err := s.endFile(); err != nil {
			return err
		}
		s.datePrefix = prefix
	}
	for limit := cmp.Or(s.rolling.size, math.MaxInt64); len(items) > 0; {
		if s.file == nil {
			if err := s.beginFile(); err != nil {
				return err
			}
		}
		n, err := s.encoder.Encode(items, limit)
		if err != nil {
			return err
		}
		if items = items[n:]; s.encoder.Size() >= limit {
			if err := s.endFile(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *fileSeries[T]) beginFile() (err error) {
	id := s.ids.next()
	s.entry = &fileEntry{ID: id, Name: s.datePrefix + id + s.extension}
	if s.file, err = s.create(s.entry); err == nil {
		s.encoder.Begin(s.file, true)
	}
	return err
}

// sync makes the current file's records durable.
func (s *fileSeries[T]) sync() error {
	if err := s.encoder.Flush(); err != nil {
		return err
	}
	return s.file.sync()
}

// endFile syncs and closes the current file, if there is one.
func (s *fileSeries[T]) endFile() error {
	if s.file == nil {
		return nil
	}
	err := errors.Join(s.sync(), s.file.close())
	s.entry.Size, s.file = s.file.size, nil
	return err
}
