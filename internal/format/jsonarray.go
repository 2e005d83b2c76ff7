package format

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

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
	c.seen.from = file.Charset.NewDecoder(c.stream)
	c.in = jsontext.NewDecoder(&c.seen, a.strict)
	return c, nil
}

type arrayCursor[T any] struct {
	jsonArray[T]
	file   *File
	stream io.ReadCloser
	seen   recording
	in     *jsontext.Decoder
	lo     int64 // the elements before here were read by an earlier cursor
}

func (c *arrayCursor[T]) Position() int64 { return max(c.lo, c.in.InputOffset()) }
func (c *arrayCursor[T]) Close() error    { return c.stream.Close() }

func (c *arrayCursor[T]) Read(b *Batch[T]) (err error) {
	b.Reset()
	start := c.in.InputOffset()
	if c.seen.dropBefore(start); start == 0 {
		err = c.enter()
	}
	for err == nil && c.in.InputOffset() < start+writeBytes {
		switch {
		case c.in.PeekKind() == ']':
			err = c.leave()
		case c.in.InputOffset() < c.lo:
			err = c.in.SkipValue()
		default:
			err = c.readElement(b)
		}
	}
	if err == nil || err == io.EOF { //nolint:errorlint // only the end of the array is bare
		return err
	}
	at := c.in.InputOffset()
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		at = syntax.ByteOffset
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
	before, n := c.in.InputOffset(), len(b.Items)
	c.seen.mark = before
	b.Items = append(b.Items, *new(T))
	err := json.UnmarshalDecode(c.in, &b.Items[n])
	if _, is := errors.AsType[*json.SemanticError](err); err != nil && !is {
		return err
	}
	for c.in.StackDepth() > 1 || c.in.InputOffset() == before { // the rest of a bad one
		if _, err := c.in.ReadToken(); err != nil {
			return err
		}
	}
	value := c.seen.between(before, c.in.InputOffset())
	for value[0] <= ' ' || value[0] == ',' {
		value = value[1:]
	}
	at := c.in.InputOffset() - int64(len(value))
	c.census.count(value)
	if err := c.retry(value, &b.Items[n], err); err != nil {
		b.Items, b.Bad = b.Items[:n], append(b.Bad, BadRecord{Raw: string(value), Offset: at, Err: c.errorAt(at, err)})
	} else {
		b.Positions = append(b.Positions, at)
	}
	return nil
}

func (c *arrayCursor[T]) errorAt(offset int64, cause error) error {
	return fmt.Errorf("%s, line %d: %w", c.file.Path, c.seen.lineAt(offset), cause)
}

// A recording is a reader that keeps what it has read of late.
type recording struct {
	from  io.Reader
	kept  []byte
	base  int64 // the offset of kept[0]
	lines int   // those that end before base
	mark  int64 // where the current element starts, or later
}

func (r *recording) Read(p []byte) (int, error) {
	if r.base+int64(len(r.kept))-r.mark > text.MaxLineBytes {
		return 0, fmt.Errorf("the record is longer than the limit of %d MiB (MaxLineBytes)", text.MaxLineBytes>>20)
	}
	n, err := r.from.Read(p)
	r.kept = append(r.kept, p[:n]...)
	return n, err
}

func (r *recording) between(lo, hi int64) []byte { return r.kept[lo-r.base : hi-r.base] }

func (r *recording) lineAt(offset int64) int {
	return 1 + r.lines + bytes.Count(r.kept[:min(max(offset-r.base, 0), int64(len(r.kept)))], []byte("\n"))
}

func (r *recording) dropBefore(offset int64) {
	r.lines = r.lineAt(offset) - 1
	r.kept, r.base, r.mark = slices.Delete(r.kept, 0, int(offset-r.base)), offset, offset
}
