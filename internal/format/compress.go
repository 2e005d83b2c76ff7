package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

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

// decompress returns the text of a file. A compressed one is unpacked on another core, ahead of its reader.
func decompress(file *File, content io.Reader) io.ReadCloser {
	c := compressionOf(file.Path)
	if c == nil {
		return io.NopCloser(content)
	}
	return readAhead(func(to io.Writer) error {
		gauge := &expansionGauge{from: content, to: to, limit: file.MaxExpansion}
		r, err := c.newReader(gauge)
		if err == nil {
			_, err = io.Copy(gauge, struct{ io.Reader }{r}) // gzip's WriteTo takes a cut-off header for the end
			_ = r.Close()                                   // it could only repeat the error
		}
		switch {
		case gauge.read == 0 || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			err = errors.New("it is cut short")
		case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
			err = fmt.Errorf("it needs a window of more than the limit of %d MiB", maxWindowBytes>>20)
		case err == nil:
			return nil
		}
		return fmt.Errorf("decompressing %s: %w", file.Path, err)
	})
}

// An expansionGauge stands on both sides of a decompressor, and stops it if far more comes out than goes in.
type expansionGauge struct {
	from                 io.Reader
	to                   io.Writer
	read, written, limit int64
}

func (g *expansionGauge) Read(p []byte) (int, error) {
	n, err := g.from.Read(p)
	g.read += int64(n)
	return n, err
}

func (g *expansionGauge) Write(p []byte) (int, error) {
	if g.written += int64(len(p)); g.written > freeBytes && g.written/g.read > g.limit {
		return 0, fmt.Errorf("it expands to more than %d times its size; raise MaxExpansion if that is no mistake", g.limit)
	}
	return g.to.Write(p)
}
