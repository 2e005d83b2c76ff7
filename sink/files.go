package sink

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ramjet/ramjet/core"
)

// Lines returns a sink that writes each item as a line of a file in dir, which
// it creates if need be. Each processor that gets an item writes a new file,
// named like part-00000.txt; files that are already there are left alone.
// The files are synced to disk before the job succeeds.
func Lines(dir string) Files[string] { return Files[string]{dir} }

// Files is a sink that writes to files in a directory. See [Lines].
type Files[T any] struct{ dir string }

// SinkVertex implements [core.Sink].
func (f Files[T]) SinkVertex() core.SinkVertex[T] {
	v := core.SinkVertex[T]{Name: "files", Supplier: f.supply, Buffered: true}
	if f.dir == "" {
		v.Err = errors.New("the directory's name is empty")
	}
	return v
}

func (f Files[T]) supply(core.Context) (func(core.Context) (core.Processor, error), error) {
	return func(ctx core.Context) (core.Processor, error) {
		part := &partFile{dir: f.dir, number: ctx.GlobalIndex, step: ctx.TotalParallelism}
		ctx.Defer(part.close)
		return &fileWriter[T]{lineWriter[T]{to: part}, part}, nil
	}, os.MkdirAll(f.dir, 0o777)
}

type fileWriter[T any] struct {
	lineWriter[T]
	part *partFile
}

func (w *fileWriter[T]) Complete() error {
	if err := w.Flush(); err != nil || w.part.file == nil {
		return err
	}
	return w.part.file.Sync()
}

// A partFile is created by its first write, under the first free name of those that are its processor's.
type partFile struct {
	dir          string
	number, step int
	file         *os.File
}

func (p *partFile) Write(lines []byte) (n int, err error) {
	for ; p.file == nil; p.number += p.step {
		path := filepath.Join(p.dir, fmt.Sprintf("part-%05d.txt", p.number))
		if p.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil && !errors.Is(err, fs.ErrExist) {
			return 0, err
		}
	}
	return p.file.Write(lines)
}

func (p *partFile) close() error {
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}
