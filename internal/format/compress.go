package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// DefaultMaxExpansion is about half of what gzip can do at all, and many times what it does for real data.
	DefaultMaxExpansion = 500
	// freeBytes is how much any compressed file may give, since a small one can well be all alike.
	freeBytes = 256 << 20
	// maxWindowBytes is also the limit of the zstd command.
	maxWindowBytes = 128 << 20
)

// A compression makes frames. Any number of them, one after another, are a valid file.
type compression struct {
	newReader func(io.Reader) (io.ReadCloser, error)
	// newPacker returns a function that appends a frame to dst.
	newPacker func() (func(dst, text []byte) ([]byte, error), error)
}

// compressionOf returns nil for the name of a plain file.
func compressionOf(name string) *compression {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz", ".gzip":
		return &compression{func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }, newGzipPacker}
	case ".zst", ".zstd":
		return &compression{newZstdReader, newZstdPacker}
	}
	return nil
}

// IsCompressed reports whether a name ends as that of a compressed file does.
func IsCompressed(name string) bool { return compressionOf(name) != nil }

func newGzipPacker() (func(dst, text []byte) ([]byte, error), error) {
	w := gzip.NewWriter(nil)
	return func(dst, text []byte) ([]byte, error) {
		frame := bytes.NewBuffer(dst)
		w.Reset(frame)
		_, err := w.Write(text)
		err = errors.Join(err, w.Close())
		return frame.Bytes(), err
	}, nil
}

func newZstdPacker() (func(dst, text []byte) ([]byte, error), error) {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithWindowSize(frameBytes))
	return func(dst, text []byte) ([]byte, error) { return w.EncodeAll(text, dst), nil }, err
}

func newZstdReader(r io.Reader) (io.ReadCloser, error) {
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxMemory(maxWindowBytes))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// A stream is the text of a file, from its start.
type stream struct {
	io.ReadCloser
	content *countingReader
}

// through returns how much of the file itself has been read.
func (s *stream) through() int64 { return s.content.count.Load() }

type countingReader struct {
	from  io.Reader
	count atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.count.Add(int64(n))
	return n, err
}

// decompress returns the text of a file. A compressed one is unpacked on another core, ahead of its reader.
func decompress(file *File, from io.Reader) *stream {
	content := &countingReader{from: from}
	if c := compressionOf(file.Path); c != nil {
		return &stream{c.unpack(file, content), content}
	}
	return &stream{io.NopCloser(content), content}
}

func (c *compression) unpack(file *File, content *countingReader) io.ReadCloser {
	return readAhead(func(to io.Writer) error {
		gauge := &expansionGauge{read: &content.count, to: to, limit: file.MaxExpansion}
		r, err := c.newReader(content)
		if err == nil {
			_, err = io.Copy(gauge, struct{ io.Reader }{r}) // gzip's WriteTo takes a cut-off header for the end
			_ = r.Close()                                   // it could only repeat the error
		}
		switch {
		case content.count.Load() == 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			err = errors.New("it is cut short")
		case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
			err = fmt.Errorf("it needs a window of more than the limit of %d MiB", maxWindowBytes>>20)
		case err == nil:
			return nil
		}
		return fmt.Errorf("decompressing %s: %w", file.Path, err)
	})
}

// An expansionGauge takes what comes out of a decompressor, and stops it if that is far more than it has read.
type expansionGauge struct {
	to             io.Writer
	read           *atomic.Int64
	written, limit int64
}

func (g *expansionGauge) Write(p []byte) (int, error) {
	if g.written += int64(len(p)); g.written > freeBytes && g.written/g.read.Load() > g.limit {
		return 0, fmt.Errorf("it expands to more than %d times its size; raise MaxExpansion if that is no mistake", g.limit)
	}
	return g.to.Write(p)
}
