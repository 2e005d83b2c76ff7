package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// A page is decoded whole, so these limits keep a small file from using up the memory. Usual pages have about 1 MiB.
const (
	// MaxPageBytes is the size of the largest page that is read, once it is decompressed.
	MaxPageBytes = 256 << 20
	// MaxPageValues is the most values that a page may have.
	MaxPageValues = 32 << 20
)

var errPageTooLarge = fmt.Errorf("a page has more than the limit of %d MiB or %d values", MaxPageBytes>>20, MaxPageValues)

// checkPages goes through the headers of a column chunk's pages, for which the library allocates whatever they ask.
func checkPages(file io.ReaderAt, chunk *meta.ColumnMetaData) error {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	pages := io.NewSectionReader(file, start, chunk.TotalCompressedSize)
	buffered := bufio.NewReaderSize(pages, 512)
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered))
	for at := int64(0); at < pages.Size(); buffered.Reset(pages) {
		var h meta.PageHeader
		if err := decoder.Decode(&h); err != nil {
			return fmt.Errorf("a page's header is damaged: %w", err)
		}
		values := max(h.DataPageHeader.V.NumValues, h.DataPageHeaderV2.V.NumValues, h.DictionaryPageHeader.V.NumValues)
		if max(h.UncompressedPageSize, h.CompressedPageSize) > MaxPageBytes || values > MaxPageValues {
			return errPageTooLarge
		}
		if h.CompressedPageSize < 0 {
			return errors.New("a page's header is damaged")
		}
		var err error
		if at, err = pages.Seek(int64(h.CompressedPageSize)-int64(buffered.Buffered()), io.SeekCurrent); err != nil {
			return err
		}
	}
	return nil
}

// limitedCodecs stop at the limit even if a page's header understates its size. LZ4 cannot expand far enough to need one.
var limitedCodecs = []compress.Codec{
	limitedCodec{&pq.Gzip, streamed(func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) })},
	limitedCodec{&pq.Brotli, streamed(func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil })},
	limitedCodec{&pq.Zstd, decodeZstd},
	limitedCodec{&pq.Snappy, decodeSnappy},
}

type limitedCodec struct {
	compress.Codec
	decode func(dst, src []byte) ([]byte, error)
}

func (c limitedCodec) Decode(dst, src []byte) ([]byte, error) { return c.decode(dst, src) }

// streamed decodes a page that outgrows dst twice, so that it takes no memory until its size is known.
func streamed(newReader func(io.Reader) (io.Reader, error)) func(dst, src []byte) ([]byte, error) {
	return func(dst, src []byte) ([]byte, error) {
		for {
			r, err := newReader(bytes.NewReader(src))
			if err != nil {
				return nil, err
			}
			page := measuredPage{room: dst[:cap(dst)]}
			if _, err := io.Copy(&page, r); err != nil {
				return nil, err
			}
			if page.size <= cap(dst) {
				return dst[:page.size], nil
			}
			dst = make([]byte, page.size)
		}
	}
}

// A measuredPage keeps what it has room for, and counts the rest.
type measuredPage struct {
	room []byte
	size int
}

func (p *measuredPage) Write(data []byte) (int, error) {
	p.room = p.room[copy(p.room, data):]
	if p.size += len(data); p.size > MaxPageBytes {
		return 0, errPageTooLarge
	}
	return len(data), nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(MaxPageBytes), zstd.WithDecodeAllCapLimit(true))
})

// streamZstd's decoder starts no goroutine, and so needs no closing.
var streamZstd = streamed(func(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxPageBytes))
})

func decodeZstd(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	page, err := decoder.DecodeAll(src, dst[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		page, err = streamZstd(dst, src)
	}
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errPageTooLarge
	}
	return page, err
}

func decodeSnappy(dst, src []byte) ([]byte, error) {
	if size, _ := snappy.DecodedLen(src); size > MaxPageBytes { // Decode reports any error again
		return nil, errPageTooLarge
	}
	return snappy.Decode(dst, src)
}
