package parquet

import (
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/sink"
)

// Sink returns a sink that writes each struct as a row of a ".parquet" file in dir. See [sink.Files].
//
// Pages are compressed with Snappy, unless a field's tag names another codec. A time is written in nanoseconds, unless its
// tag names another unit; one that they cannot express, as they cannot the zero time, fails the job.
// RollBySize goes by an estimate, which it checks every few rows.
func Sink[T any](dir string) sink.Files[T] {
	fields, schema, err := describe[T]()
	return sink.FilesAs(dir, output[T]{schema, slices.DeleteFunc(fields, func(f format.Field) bool { return !isNanoseconds(f) })}, err)
}

// rowGroupBytes is what a writer holds in memory, and so about the unit in which a file is divided among readers.
const rowGroupBytes = 16 << 20

type output[T any] struct {
	schema *pq.Schema
	times  []format.Field // those that are written in nanoseconds
}

func (output[T]) Extension() string { return ".parquet" }

func (o output[T]) NewEncoder(string) (_ format.Encoder[T], err error) {
	defer catch(&err)
	return &encoder[T]{times: o.times, writer: o.newWriter(nil)}, nil
}

func (o output[T]) newWriter(file io.Writer) *pq.GenericWriter[T] {
	return pq.NewGenericWriter[T](file, o.schema, pq.Compression(&pq.Snappy))
}

// Join implements [format.Joiner].
func (o output[T]) Join(file io.Writer, segments []*io.SectionReader) (err error) {
	defer catch(&err)
	w := o.newWriter(file)
	for _, segment := range segments {
		f, err := pq.OpenFile(segment, segment.Size())
		if err != nil {
			return err
		}
		for _, group := range f.RowGroups() {
			if _, err := w.WriteRowGroup(group); err != nil {
				return err
			}
		}
	}
	return w.Close()
}

type encoder[T any] struct {
	times  []format.Field
	writer *pq.GenericWriter[T]

	file       io.Writer
	unfinished bool  // a segment has begun
	groupStart int64 // the writer's size when the row group began
}

func (e *encoder[T]) Begin(file io.Writer, isNew bool) {
	e.writer.Reset(file)
	e.file, e.unfinished, e.groupStart = file, isNew, 0
}

func (e *encoder[T]) Encode(items []T, limit int64) (n int, err error) {
	defer catch(&err)
	if err := e.checkTimes(items); err != nil {
		return 0, err
	}
	const rowsPerCheck = 128
	for rows := range slices.Chunk(items, rowsPerCheck) {
		e.unfinished = true
		if _, err := e.writer.Write(rows); err != nil {
			return n, err
		}
		if e.Size()-e.groupStart >= rowGroupBytes {
			err, e.groupStart = e.writer.Flush(), e.Size()
		}
		if n += len(rows); err != nil || e.Size() >= limit {
			break
		}
	}
	return n, err
}

func (e *encoder[T]) Size() int64 { return e.writer.Size() }

func (e *encoder[T]) Flush() (err error) {
	if !e.unfinished {
		return nil
	}
	defer catch(&err)
	defer e.Begin(e.file, false)
	return e.writer.Close()
}

func isNanoseconds(f format.Field) bool {
	return (f.Type == timeType || f.Type == reflect.PointerTo(timeType)) && !slices.ContainsFunc(f.Options, func(option string) bool {
		return option == "date" || strings.HasPrefix(option, "timestamp") && !strings.Contains(option, "nano")
	})
}

// checkTimes refuses the times that the library would write as other times.
func (e *encoder[T]) checkTimes(items []T) error {
	const mostSeconds = math.MaxInt64 / int64(time.Second)
	for _, f := range e.times {
		zeroIsNull := f.Optional && f.Type == timeType
		for i := range items {
			v := reflect.Indirect(f.Of(reflect.ValueOf(&items[i]).Elem()))
			if !v.IsValid() {
				continue
			}
			if t := v.Addr().Interface().(*time.Time); max(t.Unix(), -t.Unix()) >= mostSeconds && (!zeroIsNull || !t.IsZero()) {
				return fmt.Errorf("field %s is %v, which nanoseconds cannot express; tag it `parquet:\",timestamp(microsecond)\"`, or optional if zero means none", f.GoName, t)
			}
		}
	}
	return nil
}
