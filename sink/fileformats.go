package sink

import "github.com/ramjet/ramjet/internal/format"

// Lines returns a sink that writes each item as a line of a ".txt" file in dir. See [Files].
func Lines(dir string) Files[string] { return FilesAs(dir, format.LinesOutput(), nil) }

// JSONLines returns a sink that writes each item as a line of a ".jsonl" file in dir. See [Files].
// Items are as encoding/json/v2 encodes them, but a [time.Duration] is its nanoseconds,
// a map's keys are sorted, and bytes of a string that are not UTF-8 become U+FFFD.
func JSONLines[T any](dir string) Files[T] { return FilesAs(dir, format.JSONLinesOutput[T](), nil) }

// CSV returns a sink that writes each struct as a row of a ".csv" file in dir, below a header. See [Files].
//
// A column has its field's name, or that in the tag `csv:"name"`. A field may be a string, number, bool, [time.Time],
// [time.Duration] or [encoding.TextMarshaler], or a pointer to one, which gives an empty cell if it is nil.
//
// Text that a spreadsheet would run as a formula, or change as it does 007 and 3-4, gets an apostrophe in front,
// which the CSV source takes off again. Bytes of a string that are not UTF-8 become U+FFFD.
func CSV[T any](dir string, options ...CSVOption) Files[T] {
	var style format.CSVStyle
	for _, o := range options {
		style.Verbatim, style.Marked = style.Verbatim || o.style.Verbatim, style.Marked || o.style.Marked
	}
	output, err := format.CSVOutput[T](style)
	return FilesAs(dir, output, err)
}

// A CSVOption changes how [CSV] writes.
type CSVOption struct{ style format.CSVStyle }

// Verbatim puts no apostrophe before any text. It is for files that only programs will read.
func Verbatim() CSVOption { return CSVOption{format.CSVStyle{Verbatim: true}} }

// ByteOrderMark starts each file with the mark by which Excel knows that it is UTF-8.
func ByteOrderMark() CSVOption { return CSVOption{format.CSVStyle{Marked: true}} }

// FilesAs is how a format in another of Ramjet's packages, such as connector/parquet, makes its sink.
func FilesAs[T any](dir string, output format.Output[T], mistake error) Files[T] {
	f := Files[T]{dir: directory(dir), output: output, extension: output.Extension(), err: mistake}
	return f.require(dir != "", "the directory's name is empty")
}
