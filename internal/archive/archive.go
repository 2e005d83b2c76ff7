// Package archive is the stream in which a store's export and a member's backup are kept.
//
// # Format
//
// Later releases must read it. Numbers are big-endian.
//
//	archive  "RAMJET EXPORT\n" or "RAMJET BACKUP\n", uint16(version), item…
//	item     uint8(kind) uint64(sequence) uint32(len(name)) uint32(len(data)) name data uint64(checksum)
//
// A checksum is the XXH3 of all items so far, without their checksums, so that none can be dropped or moved.
// The last item is an [End].
package archive

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/store"
)

// A Type says what an archive is of.
type Type string

// The types.
const (
	Export Type = "export" // a stopped store, as it is
	Backup Type = "backup" // a running cluster's jobs and grid
)

func (t Type) magic() string { return "RAMJET " + strings.ToUpper(string(t)) + "\n" }

const version = 1

// A Kind says what an item is.
type Kind byte

// The kinds.
const (
	Record   Kind = iota + 1
	blobPart      // data that comes before the next Blob's
	Blob
	Log // names a stream, whose positions follow; the sequence is the first one's
	Claim
	Entry
	End
)

// An Item is one thing in an archive. Only a blob's data may exceed [store.MaxValueSize].
type Item struct {
	Kind     Kind
	Sequence uint64
	Name     string
	Data     []byte
}

type itemHeader struct {
	Kind               Kind
	Sequence           uint64
	NameSize, DataSize uint32
}

// A Writer reports its first error from every later call.
type Writer struct {
	out  *bufio.Writer
	hash *xxh3.Hasher
}

// NewWriter begins an archive, which is whole only after Finish.
func NewWriter(w io.Writer, t Type) *Writer {
	a := &Writer{bufio.NewWriter(w), xxh3.New()}
	_, _ = a.out.Write(binary.BigEndian.AppendUint16([]byte(t.magic()), version))
	return a
}

// Write adds an item.
func (a *Writer) Write(it Item) error {
	for ; len(it.Data) > store.MaxValueSize; it.Data = it.Data[store.MaxValueSize:] {
		if err := a.Write(Item{Kind: blobPart, Data: it.Data[:store.MaxValueSize]}); err != nil {
			return err
		}
	}
	summed := io.MultiWriter(a.out, a.hash)
	_ = binary.Write(summed, binary.BigEndian, itemHeader{it.Kind, it.Sequence, uint32(len(it.Name)), uint32(len(it.Data))})
	_, _ = io.WriteString(summed, it.Name)
	_, _ = summed.Write(it.Data)
	return binary.Write(a.out, binary.BigEndian, a.hash.Sum64())
}

// Finish ends the archive.
func (a *Writer) Finish() error {
	if err := a.Write(Item{Kind: End}); err != nil {
		return err
	}
	return a.out.Flush()
}

// ErrInvalid is matched by the errors that blame the input's content, rather than the reading of it.
var ErrInvalid = errors.New("the input is damaged, cut short or of another format")

type invalidError struct{ error }

func (e invalidError) Unwrap() []error { return []error{e.error, ErrInvalid} }

// Invalid returns an error that matches [ErrInvalid].
func Invalid(format string, args ...any) error { return invalidError{fmt.Errorf(format, args...)} }

// A Reader reads an archive.
type Reader struct {
	of   Type
	in   *bufio.Reader
	hash *xxh3.Hasher
}

// NewReader checks that the input begins as an archive of a type does.
func NewReader(r io.Reader, t Type) (*Reader, error) {
	a := &Reader{t, bufio.NewReader(r), xxh3.New()}
	magic := make([]byte, len(t.magic()))
	n, err := io.ReadFull(a.in, magic)
	switch found := string(magic[:n]); {
	case found != t.magic() && (found == Export.magic() || found == Backup.magic()):
		return nil, Invalid("the input is not a Ramjet %s: a backup is read by Restore, and a directory's export by jetstream.Import", t)
	case !strings.HasPrefix(t.magic(), found):
		return nil, Invalid("the input is not a Ramjet %s", t)
	}
	var written uint16
	if err == nil {
		err = binary.Read(a.in, binary.BigEndian, &written)
	}
	if err != nil {
		return nil, a.cutShort(err)
	}
	if written != version {
		return nil, Invalid("the %s has format version %d, and this build reads version %d", t, written, version)
	}
	return a, nil
}

// Each visits the items up to the end, each once its checksum holds. It refuses input that goes on after the end.
func (a *Reader) Each(visit func(Item) error) error {
	var parts []byte
	for {
		it, err := a.read()
		switch {
		case err != nil:
			return err
		case it.Kind == End:
			return a.checkEnded()
		case it.Kind == blobPart:
			parts = append(parts, it.Data...)
			continue
		case parts != nil:
			it.Data, parts = append(parts, it.Data...), nil
		}
		if err := visit(it); err != nil {
			return err
		}
	}
}

func (a *Reader) read() (Item, error) {
	summed := io.TeeReader(a.in, a.hash)
	var header itemHeader
	if err := binary.Read(summed, binary.BigEndian, &header); err != nil {
		return Item{}, a.cutShort(err)
	}
	if header.Kind < Record || header.Kind > End || header.NameSize > store.MaxNameSize || header.DataSize > store.MaxValueSize {
		return Item{}, a.damaged()
	}
	body := make([]byte, header.NameSize+header.DataSize)
	if _, err := io.ReadFull(summed, body); err != nil {
		return Item{}, a.cutShort(err)
	}
	var checksum uint64
	if err := binary.Read(a.in, binary.BigEndian, &checksum); err != nil {
		return Item{}, a.cutShort(err)
	}
	if checksum != a.hash.Sum64() {
		return Item{}, a.damaged()
	}
	return Item{header.Kind, header.Sequence, string(body[:header.NameSize]), body[header.NameSize:]}, nil
}

func (a *Reader) checkEnded() error {
	switch _, err := a.in.ReadByte(); {
	case err == nil:
		return Invalid("the %s is damaged: it goes on after its end", a.of)
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}

func (a *Reader) damaged() error { return Invalid("the %s is damaged", a.of) }

func (a *Reader) cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Invalid("the %s is cut short: %w", a.of, io.ErrUnexpectedEOF)
	}
	return err
}
