package limittest

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/klauspost/compress/gzip"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/ramjet/ramjet/connector/parquet"
)

// readWideWindow reads a zstd frame of one short line, which asks for a window of 1 GiB.
func readWideWindow(t *testing.T) error {
	const magic, window, lastRawBlockOf2 = "\x28\xb5\x2f\xfd", "\x00\xa0", "\x11\x00\x00"
	return read(t, namedFile(t, "input.zst", []byte(magic+window+lastRawBlockOf2+"x\n")))
}

func parquetFile(t *testing.T, options ...pq.WriterOption) []byte {
	var file bytes.Buffer
	must(t, pq.Write(&file, []event{newEvent(1)}, options...))
	return file.Bytes()
}

func readParquet(t *testing.T, file []byte) error {
	return read(t, parquet.Source[event](namedFile(t, "input.parquet", file)))
}

// readPageWith reads a Parquet file after a change to its first page's header.
func readPageWith(change func(*meta.PageHeader)) func(*testing.T) error {
	return func(t *testing.T) error {
		file, protocol := parquetFile(t), new(thrift.CompactProtocol)
		page := file[len("PAR1"):]
		var header meta.PageHeader
		must(t, thrift.NewDecoder(protocol.NewReader(bytes.NewReader(page))).Decode(&header))
		change(&header)
		changed, err := thrift.Marshal(protocol, &header)
		must(t, err)
		copy(page, changed)
		return readParquet(t, file)
	}
}

// A swelling codec writes pages that decompress to hugeMiB, whatever their headers say.
type swelling struct {
	compress.Codec
	page []byte
}

func (s swelling) Encode(dst, _ []byte) ([]byte, error) { return append(dst[:0], s.page...), nil }

func readSwollenPage(t *testing.T, codec compress.Codec, page []byte) error {
	return readParquet(t, parquetFile(t, pq.Compression(swelling{codec, page})))
}

func readSwollenGzip(t *testing.T) error {
	var mebibyte bytes.Buffer
	w := gzip.NewWriter(&mebibyte)
	_, err := w.Write(make([]byte, 1<<20))
	must(t, err)
	must(t, w.Close())
	return readSwollenPage(t, &pq.Gzip, bytes.Repeat(mebibyte.Bytes(), hugeMiB))
}

func readSwollenZstd(t *testing.T) error {
	return readSwollenPage(t, &pq.Zstd, hugeZstd(t, "", "x"))
}

func readSwollenSnappy(t *testing.T) error {
	return readSwollenPage(t, &pq.Snappy, binary.AppendUvarint(nil, hugeMiB<<20))
}
