package source

import (
	"errors"
	"io"

	"github.com/ramjet/ramjet/internal/format"
)

// MapLines has the source give fn's result in place of each line. file is the
// path within the directory, with slashes, or the base name of a single file.
// For a watched file that has been rotated to a name that the glob does not match, it is the name from before.
// Several processors may call fn at once.
func (f FileSource[T]) MapLines[R any](fn func(file, line string) R) FileSource[R] {
	if fn == nil {
		return f.As[R](nil, nilFunction("MapLines"))
	}
	return f.As(format.MapLines(fn), nil)
}

// CSV has the source give a struct for each row below a file's header.
//
// A field gets the column that has its name, or the name in its tag `csv:"name"`, whatever the letter case, spaces, dots,
// hyphens and underscores. A field with no column is an error, and an empty cell is a bad record unless its field is a
// string; neither is so for a field that is a pointer or is tagged `csv:",optional"`. Other columns are passed over.
// A field may be a string, number, bool, [time.Time], [time.Duration] or [encoding.TextUnmarshaler], or a pointer to one.
//
// The header is the first row that has the columns needed, and shows whether commas, semicolons, tabs or bars part the cells.
// Empty rows are passed over. Numbers and dates may be spelled in the common ways. One that is ambiguous makes a bad
// record, whose error names the option that settles it. A bad record fails the job, unless the stage takes dead letters.
func (f FileSource[T]) CSV[R any](options ...FormatOption) FileSource[R] {
	dialect, mistake := dialectOf(options)
	input, err := format.CSV[R](dialect)
	return f.As(input, errors.Join(mistake, err))
}

// JSONLines has the source give an R for each line that is not empty, as encoding/json/v2 decodes it, except that names
// match whatever their letter case, hyphens and underscores, that a time may be spelled as in [FileSource.CSV], and
// that an int, int32, int64 or float64 may be written as 12.0 or "12".
// A bad record fails the job, unless the stage takes dead letters.
//
// [Files] fails, before it emits anything, if no record fills some field that is neither a pointer nor tagged
// optional, omitzero or omitempty. For a pipe it can tell that only at the end.
func (f FileSource[T]) JSONLines[R any](options ...FormatOption) FileSource[R] {
	return jsonSource(f.options, options, func(d format.Dialect, c *format.Census) format.Input[R] { return format.JSONLines[R](d, c) })
}

// JSONArray is like [FileSource.JSONLines] for files that are each one array, which need not fit in memory.
// Text that is not JSON always fails the job, since nothing tells where the next record starts. It is only for [Files].
func (f FileSource[T]) JSONArray[R any](options ...FormatOption) FileSource[R] {
	return jsonSource(f.options, options, format.JSONArray[R])
}

func jsonSource[T any](files fileOptions, options []FormatOption, newInput func(format.Dialect, *format.Census) format.Input[T]) FileSource[T] {
	dialect, err := dialectOf(options)
	if dialect.Separator != 0 || dialect.Columns != nil || dialect.Ragged || dialect.Totals != 0 || dialect.Decimal != 0 {
		err = errors.Join(err, errors.New("JSON takes only the options for dates and times"))
	}
	counted := func(c *format.Census) format.Input[T] { return newInput(dialect, c) }
	return FileSource[T]{options: files, input: counted(nil), counted: counted}.withMistake(err)
}

// As is how a format in another of Ramjet's packages, such as connector/parquet, makes its source.
func (f FileSource[T]) As[R any](input format.Input[R], mistake error) FileSource[R] {
	return FileSource[R]{options: f.options, input: input}.withMistake(mistake)
}

// checkFilled reads files until each field has been filled by some record, which the first one usually does.
// A job that resumes has passed the check, so nothing of it is kept in snapshots.
func (f FileSource[T]) checkFilled(work *fileWork) error {
	if f.counted == nil || work.saved != nil || work.place > 0 {
		return nil
	}
	parts, err := work.parts()
	census, batch := format.NewCensus[T](), new(format.Batch[T])
	for input := f.counted(census); len(parts) > 0 && err == nil && !census.Done(); parts = parts[1:] {
		var cursor *openRange[T]
		if cursor, err = openFile(work.member, input, parts[0].File, format.Whole); err != nil {
			return err
		}
		for err == nil && !census.Done() {
			if err = work.member.Err(); err == nil {
				err = cursor.Read(batch, 1)
			}
		}
		if err == io.EOF { //nolint:errorlint // as in fileReader.read
			err = nil
		}
		err = errors.Join(err, cursor.Close())
	}
	if err != nil {
		return err
	}
	return blameCensus(f.options.dir, census)
}
