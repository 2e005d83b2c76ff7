package jetstream

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/store"
)

// An export is a preamble and then items. An item is an itemHeader, a name, data,
// and the checksum of everything so far, so that none can be dropped or moved.
const (
	exportMagic   = "RAMJET EXPORT\n"
	exportVersion = 1
)

type itemKind byte

const (
	recordItem   itemKind = iota + 1
	blobPartItem          // data that comes before the next blobItem's
	blobItem
	logItem // names a stream, whose positions follow; the sequence is the first one's
	claimItem
	entryItem
	endItem
)

type item struct {
	kind     itemKind
	sequence uint64
	name     string
	data     []byte
}

type itemHeader struct {
	Kind               itemKind
	Sequence           uint64
	NameSize, DataSize uint32
}

type preamble struct {
	Magic   [len(exportMagic)]byte
	Version uint16
}

// An archiveWriter reports its first error from every later call.
type archiveWriter struct {
	out  *bufio.Writer
	hash *xxh3.Hasher
}

func newArchiveWriter(w io.Writer) *archiveWriter {
	a := &archiveWriter{bufio.NewWriter(w), xxh3.New()}
	_ = binary.Write(a.out, binary.BigEndian, preamble{[len(exportMagic)]byte([]byte(exportMagic)), exportVersion})
	return a
}

func (a *archiveWriter) write(it item) error {
	summed := io.MultiWriter(a.out, a.hash)
	_ = binary.Write(summed, binary.BigEndian, itemHeader{it.kind, it.sequence, uint32(len(it.name)), uint32(len(it.data))})
	_, _ = io.WriteString(summed, it.name)
	_, _ = summed.Write(it.data)
	return binary.Write(a.out, binary.BigEndian, a.hash.Sum64())
}

func (a *archiveWriter) finish() error {
	if err := a.write(item{kind: endItem}); err != nil {
		return err
	}
	return a.out.Flush()
}

type archiveReader struct {
	in   io.Reader
	hash *xxh3.Hasher
}

var errExportDamaged = errors.New("the export is damaged")

func newArchiveReader(r io.Reader) (*archiveReader, error) {
	a := &archiveReader{bufio.NewReader(r), xxh3.New()}
	var p preamble
	switch err := binary.Read(a.in, binary.BigEndian, &p); {
	case err != nil:
		return nil, cutShort(err)
	case string(p.Magic[:]) != exportMagic:
		return nil, errors.New("the input is not a Ramjet export")
	case p.Version != exportVersion:
		return nil, fmt.Errorf("the export has format version %d, and this build reads version %d", p.Version, exportVersion)
	}
	return a, nil
}

// read returns the next item once its checksum holds.
func (a *archiveReader) read() (item, error) {
	summed := io.TeeReader(a.in, a.hash)
	var header itemHeader
	if err := binary.Read(summed, binary.BigEndian, &header); err != nil {
		return item{}, cutShort(err)
	}
	if header.NameSize > store.MaxNameSize || header.DataSize > store.MaxValueSize {
		return item{}, errExportDamaged
	}
	body := make([]byte, header.NameSize+header.DataSize)
	if _, err := io.ReadFull(summed, body); err != nil {
		return item{}, cutShort(err)
	}
	var checksum uint64
	if err := binary.Read(a.in, binary.BigEndian, &checksum); err != nil {
		return item{}, cutShort(err)
	}
	if checksum != a.hash.Sum64() {
		return item{}, errExportDamaged
	}
	return item{header.Kind, header.Sequence, string(body[:header.NameSize]), body[header.NameSize:]}, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the export is cut short: %w", io.ErrUnexpectedEOF)
	}
	return err
}
