// Package parquet reads and writes Parquet files as structs.
//
// It is a package of its own so that only the programs that use it link its library.
//
//	orders := p.ReadFrom(parquet.Source[Order](source.Files(in).Glob("**/*.parquet")))
//	orders.WriteTo(parquet.Sink[Order](out))
//
// Tags are those of github.com/parquet-go/parquet-go, as in `parquet:"placed_at,timestamp(microsecond)"`.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/source"
)

// Source has a [source.Files] give a struct for each row. It reads only the columns that the struct needs.
//
// A field gets the column that has its name, or the name in its tag, whatever the letter case, spaces, dots, hyphens
// and underscores. A field with no column is an error, and a null is a bad record; neither is so for a field that
// is a pointer or is tagged optional. A value that does not fit its field is a bad record too.
// Within nested structs, slices and maps, nulls are treated alike, but names and types must be exactly the file's.
//
// A record's position is the index of its row. Several cores read a file at once, whether or not order matters.
func Source[T any](files source.FileSource[string]) source.FileSource[T] {
	fields, _, err := describe[T]()
	return files.As(input[T]{fields}, err)
}

// describe returns a struct's fields and its schema.
func describe[T any]() (fields []format.Field, schema *pq.Schema, err error) {
	defer catch(&err)
	if fields, err = format.Fields(reflect.TypeFor[T](), "parquet"); err != nil {
		return nil, nil, err
	}
	return fields, pq.SchemaOf(new(T)), nil
}

// catch makes an error of a panic, which is how the library refuses some types and some damaged files.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("parquet: %v", cause)
	}
}

type input[T any] struct{ fields []format.Field }

// mostRanges bounds how often a file's footer is read.
const mostRanges = 64

// Cuts returns the first rows of row groups.
func (in input[T]) Cuts(file *format.File, bytes int64) (cuts []int64, err error) {
	content, err := os.Open(file.Path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, content.Close()) }()
	footer, err := readFooter(file, content)
	if err != nil {
		return nil, err
	}
	var rows, size int64
	for _, group := range footer.Metadata().RowGroups {
		if size >= max(bytes, file.Size/mostRanges) {
			cuts, size = append(cuts, rows), 0
		}
		for _, chunk := range group.Columns {
			size += chunk.MetaData.TotalCompressedSize
		}
		rows += group.NumRows
	}
	return append(cuts, rows), nil
}

func (in input[T]) Open(_ context.Context, file *format.File, content *os.File, r format.Range) (format.Cursor[T], error) {
	footer, err := readFooter(file, content)
	if err != nil {
		return nil, err
	}
	readers, err := bind(in.fields, footer.Schema())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Path, err)
	}
	return newCursor[T](file, footer, readers, r), nil
}

func readFooter(file *format.File, content *os.File) (footer *pq.File, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s cannot be read as Parquet: %w", file.Path, err)
		}
	}()
	defer catch(&err)
	switch {
	case file.Size == 0:
		return nil, errors.New("it is empty, or a pipe; select the files with Glob")
	case format.IsCompressed(file.Path):
		return nil, errors.New("it is compressed as a whole; decompress it first")
	}
	return pq.OpenFile(content, file.Size, pq.SkipPageIndex(true), pq.SkipBloomFilters(true), pq.ReadBufferSize(32<<10), pq.FileCompressionCodecs(limitedCodecs...))
}

// bind finds each field's column. Plain values get a reader each, and the library assembles the rest.
func bind(fields []format.Field, schema *pq.Schema) (readers []fieldReader, err error) {
	var names []string
	for _, node := range schema.Fields() {
		names = append(names, node.Name())
	}
	bound, err := format.Bind(fields, names)
	if err := errors.Join(err, format.Unbound(fields, bound, names, "parquet")); err != nil {
		return nil, err
	}
	var others []format.Field
	for i, f := range fields {
		if bound[i] < 0 {
			continue
		}
		if f.Name = names[bound[i]]; !isPlain(f) {
			others = append(others, f)
			continue
		}
		leaf, _ := schema.Lookup(f.Name)
		node := schema.Fields()[bound[i]]
		if !node.Leaf() || node.Repeated() {
			return nil, fmt.Errorf("column %q is nested or repeated, and so does not fit the %v field %s", f.Name, f.Type, f.GoName)
		}
		set := setterOf(f.Type, node.Type())
		if set == nil {
			return nil, fmt.Errorf("column %q is of the type %v, which does not fit the %v field %s", f.Name, node.Type(), f.Type, f.GoName)
		}
		readers = append(readers, &column{columnPages: columnPages{index: leaf.ColumnIndex}, field: f, set: set})
	}
	if len(others) == 0 {
		return readers, nil
	}
	rest, err := newNested(others, schema)
	if err != nil {
		return nil, err
	}
	return append(append(readers, rest), rest.guards...), nil
}
