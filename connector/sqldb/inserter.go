package sqldb

import (
	"context"
	"fmt"
	"math/bits"
	"reflect"
)

const (
	// batchRows is the most rows in one statement.
	batchRows = 1024
	// maxParameters is the most that PostgreSQL's protocol can bind.
	maxParameters = 1<<16 - 1
	// statementBytes is how much text and binary data a statement may have before it takes no more rows.
	statementBytes = 16 << 20
)

// An inserter writes items of T in statements of many rows. The number of rows is always
// a power of two, so that the driver and the server have few statements to keep prepared.
type inserter[T any] struct {
	fields []field
	// leading is the number of parameters that all rows share, which come first.
	leading int
	// statement returns the SQL for rows, which have a parameter for each field.
	statement func(rows [][]string) string

	texts map[int]string // by number of rows
	args  []any
}

// write inserts items. leading returns the shared parameters of the statement that starts at that item.
func (w *inserter[T]) write(ctx context.Context, s session, items []T, leading func(first int) []any) error {
	for first := 0; first < len(items); {
		var shared []any
		if leading != nil {
			shared = leading(first)
		}
		rows, err := w.bind(shared, items[first:])
		if err != nil {
			return err
		}
		_, err = s.ExecContext(ctx, w.text(rows), w.args[:w.leading+rows*len(w.fields)]...)
		if clear(w.args); err != nil {
			return err
		}
		first += rows
	}
	return nil
}

// bind sets the arguments for the next statement, and returns how many of the items it takes.
func (w *inserter[T]) bind(shared []any, items []T) (rows int, err error) {
	most := floorPowerOfTwo(min(len(items), batchRows, (maxParameters-w.leading)/len(w.fields)))
	w.args = append(w.args[:0], shared...)
	for size := 0; rows < most && size < statementBytes; rows++ {
		item := reflect.ValueOf(items[rows]) // one copy, into which all its arguments point
		for _, f := range w.fields {
			value := f.of(item)
			size += lengthOf(value)
			arg := value.Interface()
			if f.adapt != nil {
				if arg, err = f.adapt(arg); err != nil {
					return 0, err
				}
			}
			w.args = append(w.args, arg)
		}
	}
	return floorPowerOfTwo(rows), nil
}

// lengthOf returns the length of a string or slice, or of one that value points to, and otherwise 0.
func lengthOf(value reflect.Value) int {
	switch value.Kind() {
	case reflect.String, reflect.Slice:
		return value.Len()
	case reflect.Pointer:
		return lengthOf(value.Elem())
	default:
		return 0
	}
}

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

func (w *inserter[T]) text(rows int) string {
	if text, made := w.texts[rows]; made {
		return text
	}
	parameters := make([][]string, rows)
	for i := range rows * len(w.fields) {
		row := &parameters[i/len(w.fields)]
		*row = append(*row, fmt.Sprint("$", w.leading+i+1))
	}
	if w.texts == nil {
		w.texts = map[int]string{}
	}
	w.texts[rows] = w.statement(parameters)
	return w.texts[rows]
}
