package format

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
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
	c.cutter = newArrayCutter(file.Charset.NewDecoder(bufio.NewReaderSize(c.stream, pieceBytes)))
	return c, nil
}

type arrayCursor[T any] struct {
	jsonArray[T]
	file   *File
	stream *stream
	cutter arrayCutter
	lo     int64 // the elements before here were read by an earlier cursor
}

func (c *arrayCursor[T]) Close() error { return c.stream.Close() }

func (c *arrayCursor[T]) Next(b *Batch[T]) (Decode, error) {
	b.Reset()
	piece := c.cutter.cut(b.text)
	b.text, b.Size = piece.text, int64(len(piece.text))
	b.Next, b.Through = max(c.lo, c.cutter.next.offset), c.stream.through()
	if piece.end == nil && b.Next == c.lo {
		return nil, nil
	}
	d := &pieceDecoder[T]{arrayCursor: c, arrayPiece: piece, batch: b}
	if c.census.isCounting() {
		return nil, cmp.Or(d.decode(), piece.end)
	}
	return d.decode, piece.end
}

// A pieceDecoder fills a batch from a piece. It changes nothing of the cursor.
type pieceDecoder[T any] struct {
	*arrayCursor[T]
	arrayPiece
	batch *Batch[T]

	in    jsontext.Decoder
	shift int // from the decoder's offsets to indexes in the text
	// Lines have been counted up to an index, for the latest error.
	counted, lines int
}

func (d *pieceDecoder[T]) index() int { return d.shift + int(d.in.InputOffset()) }

func (d *pieceDecoder[T]) decode() (err error) {
	if d.offset == 0 {
		err = d.enter()
	} else {
		err = d.restart("[0", 0) // the piece starts with a comma
	}
	for err == nil {
		switch {
		case d.end == nil && d.skipSpace(d.index()) == len(d.text)-1 && d.text[d.index()-1] != '[':
			return nil // only the closing comma is left, and an element is before it
		case d.in.PeekKind() == ']':
			err = d.leave()
		default:
			err = d.readElement(d.nextElement())
		}
	}
	if err == io.EOF && d.isLast() { //nolint:errorlint // only the end of the array is bare
		return nil
	}
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		return d.errorAt(d.shift+int(syntax.ByteOffset), describeJSON(err))
	}
	if errors.Is(err, d.end) {
		err = d.end // without the library's words around it
	}
	return d.errorAt(d.nextElement(), err)
}

// start has the decoder read a prefix, and then the text from an index.
func (d *pieceDecoder[T]) start(prefix string, at int) {
	d.shift = at - len(prefix)
	d.in.Reset(io.MultiReader(bytes.NewBufferString(prefix), bytes.NewReader(d.text[at:]), failingReader{cmp.Or(d.end, io.EOF)}), d.strict)
}

// restart is start for a prefix that opens an array. It passes over the first element.
func (d *pieceDecoder[T]) restart(prefix string, at int) error {
	d.start(prefix, at)
	if _, err := d.in.ReadToken(); err != nil {
		return err
	}
	return d.in.SkipValue()
}

func (d *pieceDecoder[T]) enter() error {
	d.start("", 0)
	token, err := d.in.ReadToken()
	switch {
	case errors.Is(err, io.EOF) && !d.file.AllowEmpty:
		return errEmptyFile
	case err == nil && token.Kind() != '[':
		return errors.New("the file is not one JSON array; if it has a record on each line, read it with JSONLines")
	}
	return err
}

func (d *pieceDecoder[T]) leave() (err error) {
	if _, err = d.in.ReadToken(); err == nil {
		if _, err = d.in.ReadToken(); err == nil {
			return errors.New("more follows the array")
		}
	}
	return err
}

// nextElement returns the index at which the decoder's next element starts.
func (d *pieceDecoder[T]) nextElement() int {
	at := d.skipSpace(max(d.index(), 0))
	if at < len(d.text) && d.text[at] == ',' {
		return d.skipSpace(at + 1)
	}
	return at
}

func (d *pieceDecoder[T]) skipSpace(at int) int {
	for at < len(d.text) && (d.text[at] == ' ' || d.text[at] == '\n' || d.text[at] == '\r' || d.text[at] == '\t') {
		at++
	}
	return at
}

// readElement decodes the element that starts at an index.
func (d *pieceDecoder[T]) readElement(at int) error {
	b, position := d.batch, d.offset+int64(at)
	if position < d.lo {
		return d.in.SkipValue()
	}
	n := len(b.Items)
	b.Items = append(b.Items, *new(T))
	err := json.UnmarshalDecode(&d.in, &b.Items[n])
	if err != nil {
		if _, is := errors.AsType[*json.SemanticError](err); !is {
			return err
		}
		if err := d.restart("[", at); err != nil { // a decoder cannot go on within an element that it has failed on
			return err
		}
	}
	value := d.text[at:d.index()]
	d.census.count(value)
	if err := d.retry(value, &b.Items[n], err); err != nil {
		b.Items, b.Bad = b.Items[:n], append(b.Bad, BadRecord{Raw: string(value), Offset: position, Err: d.errorAt(at, err)})
	} else {
		b.Positions = append(b.Positions, position)
	}
	return nil
}

// errorAt blames an index of the text. They must not fall from call to call.
func (d *pieceDecoder[T]) errorAt(at int, cause error) error {
	at = min(max(at, d.counted), len(d.text))
	d.counted, d.lines = at, d.lines+bytes.Count(d.text[d.counted:at], []byte("\n"))
	return fmt.Errorf("%s, line %d: %w", d.file.Path, d.line+d.lines, cause)
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }
