package format

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/text"
)

// JSONArray returns the input whose files are each one array of records. It shows each record to the census, unless that is nil.
func JSONArray[T any](dialect Dialect, census *Census) Input[T] {
	return jsonArray[T]{newJSONDecoder[T](dialect), census}
}

type jsonArray[T any] struct {
	jsonDecoder[T]
	census *Census
}

// Cuts finds none, as only all the text before an element can tell where it starts.
func (jsonArray[T]) Cuts(*File, int64) ([]int64, error) { return nil, nil }

func (a jsonArray[T]) Open(_ context.Context, file *File, content *os.File, r Range) (Cursor[T], error) {
	c := &arrayCursor[T]{jsonArray: a, file: file, stream: decompress(file, content), lo: r.Lo}
	c.seen.text = bufio.NewReaderSize(file.Charset.NewDecoder(bufio.NewReaderSize(c.stream, writeBytes)), writeBytes)
	c.in = jsontext.NewDecoder(&c.seen, a.strict)
	return c, nil
}

type arrayCursor[T any] struct {
	jsonArray[T]
	file   *File
	stream io.ReadCloser
	seen   recording
	in     *jsontext.Decoder
	shift  int64 // from the decoder's offsets to the text's
	lo     int64 // the elements before here were read by an earlier cursor
}

func (c *arrayCursor[T]) offset() int64   { return c.shift + c.in.InputOffset() }
func (c *arrayCursor[T]) Position() int64 { return max(c.lo, c.offset()) }
func (c *arrayCursor[T]) Close() error    { return c.stream.Close() }

func (c *arrayCursor[T]) Read(b *Batch[T]) (err error) {
	b.Reset()
	start := c.offset()
	if c.seen.dropBefore(start); start == 0 {
		err = c.enter()
	}
	for err == nil && c.offset() < start+writeBytes {
		switch {
		case c.in.PeekKind() == ']':
			err = c.leave()
		case c.offset() < c.lo:
			err = c.in.SkipValue()
		default:
			err = c.readElement(b)
		}
	}
	if err == nil || err == io.EOF { //nolint:errorlint // only the end of the array is bare
		return err
	}
	at := c.offset()
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		at = c.shift + syntax.ByteOffset
	}
	return c.errorAt(at, describeJSON(err))
}

func (c *arrayCursor[T]) enter() error {
	token, err := c.in.ReadToken()
	switch {
	case errors.Is(err, io.EOF) && !c.file.AllowEmpty:
		return errEmptyFile
	case err == nil && token.Kind() != '[':
		return errors.New("the file is not one JSON array; if it has a record on each line, read it with JSONLines")
	}
	return err
}

func (c *arrayCursor[T]) leave() (err error) {
	if _, err = c.in.ReadToken(); err == nil {
		if _, err = c.in.ReadToken(); err == nil {
			return errors.New("more follows the array")
		}
	}
	return err
}

// readElement decodes straight from the stream, and goes back to the recording only for a bad record.
func (c *arrayCursor[T]) readElement(b *Batch[T]) error {
	at, n := c.offset(), len(b.Items)
	c.seen.mark, b.Items = at, append(b.Items, *new(T))
	err := json.UnmarshalDecode(c.in, &b.Items[n])
	if _, is := errors.AsType[*json.SemanticError](err); err != nil && !is {
		return err
	}
	for rest := c.seen.from(at); len(rest) > 0 && (rest[0] <= ' ' || rest[0] == ','); rest = rest[1:] {
		at++
	}
	if err != nil {
		if err := c.skipAfresh(at); err != nil {
			return err
		}
	}
	value := c.seen.from(at)[:c.offset()-at]
	c.census.count(value)
	if err := c.retry(value, &b.Items[n], err); err != nil {
		b.Items, b.Bad = b.Items[:n], append(b.Bad, BadRecord{Raw: string(value), Offset: at, Err: c.errorAt(at, err)})
	} else {
		b.Positions = append(b.Positions, at)
	}
	return nil
}

// skipAfresh passes over the element at an offset, as the first of a new array. A decoder cannot go on within one that it has failed on.
func (c *arrayCursor[T]) skipAfresh(at int64) error {
	c.seen.next, c.shift = at, at-1
	c.in.Reset(io.MultiReader(strings.NewReader("["), &c.seen), c.strict)
	if _, err := c.in.ReadToken(); err != nil {
		return err
	}
	return c.in.SkipValue()
}

func (c *arrayCursor[T]) errorAt(offset int64, cause error) error {
	return fmt.Errorf("%s, line %d: %w", c.file.Path, c.seen.lineAt(offset), cause)
}

// A recording is a reader that keeps what it has read of late, and can give it again.
type recording struct {
	text  io.Reader
	kept  []byte
	base  int64 // the offset of kept[0]
	next  int64 // the offset of what Read gives next
	mark  int64 // where the current element starts, or later
	lines int   // those that end before base
}

func (r *recording) Read(p []byte) (n int, err error) {
	if r.next-r.mark > text.MaxLineBytes {
		return 0, fmt.Errorf("the record is longer than the limit of %d MiB (MaxLineBytes)", text.MaxLineBytes>>20)
	}
	if n = copy(p, r.from(r.next)); n == 0 {
		n, err = r.text.Read(p)
		r.kept = append(r.kept, p[:n]...)
	}
	r.next += int64(n)
	return n, err
}

func (r *recording) from(offset int64) []byte { return r.kept[offset-r.base:] }

func (r *recording) lineAt(offset int64) int {
	return 1 + r.lines + bytes.Count(r.kept[:min(max(offset-r.base, 0), int64(len(r.kept)))], []byte("\n"))
}

func (r *recording) dropBefore(offset int64) {
	r.lines = r.lineAt(offset) - 1
	r.kept, r.base, r.mark = slices.Delete(r.kept, 0, int(offset-r.base)), offset, offset
}
