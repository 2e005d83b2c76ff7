package format

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/ramjet/ramjet/internal/text"
)

var (
	errEmptyCell = errors.New("is empty; make its field a pointer or tag it `csv:\",optional\"` if that is no mistake")
	errTotalRow  = errors.New("the row may be the sum of the others; settle that with the option SkipTotals or KeepTotals")
)

// CSV returns the input that fills a struct from each row below a file's header.
func CSV[T any](d Dialect) (Text[T], error) {
	t := &table{Dialect: d, separators: ",;\t|"}
	if d.Separator != 0 {
		t.separators = string(rune(d.Separator))
	}
	var err error
	if t.fields, err = csvFields[T](); err != nil {
		return Text[T]{}, err
	}
	for _, f := range t.fields {
		parse := parserOf(f.Type)
		if parse == nil {
			return Text[T]{}, unfitError[T](f, "TextUnmarshaler")
		}
		t.parsers = append(t.parsers, parse)
	}
	if d.Columns != nil {
		bound, conflict := Bind(t.fields, d.Columns)
		err = cmp.Or(conflict, Unbound(t.fields, bound, d.Columns, "csv"))
	}
	return Text[T]{table: t, parses: true, decode: func(_ string, h *Header, lines *text.Lines, last []T) []T {
		var cells []cell
		return decodeEach(lines, last, func(row string, item *T) error { return h.fill(unsafe.Pointer(item), row, &cells) })
	}}, err
}

func csvFields[T any]() ([]Field, error) {
	fields, err := Fields(reflect.TypeFor[T](), "csv")
	for _, f := range fields {
		for _, option := range f.Options {
			if option != "optional" {
				return nil, fmt.Errorf(`field %s of %v has the option %q; the only one is "optional"`, f.GoName, reflect.TypeFor[T](), option)
			}
		}
	}
	return fields, err
}

func unfitError[T any](f Field, lacking string) error {
	return fmt.Errorf("field %s of %v is a %v, which does not fit a cell; make it an encoding.%s, or tag it `csv:\"-\"`", f.GoName, reflect.TypeFor[T](), f.Type, lacking)
}

// fill sets the fields of a zero struct from a row. It changes nothing of the header, which several cores may share.
func (h *Header) fill(item unsafe.Pointer, row string, scratch *[]cell) error {
	cells, err := splitCells((*scratch)[:0], row, h.separator)
	if *scratch = cells; err != nil {
		return fmt.Errorf("%s: %w", h.label(len(cells)), err)
	}
	if err := h.checkRow(cells); err != nil {
		return err
	}
	for i, column := range h.bound {
		if column < 0 {
			continue
		}
		var c cell
		if column < len(cells) {
			c = cells[column]
		}
		f := &h.fields[i]
		switch err := h.parsers[i](h, c, unsafe.Add(item, f.offset)); {
		case err == nil:
		case c.text != "":
			return fmt.Errorf("%s: %.60q %w", h.label(column), c.text, err)
		case !f.Optional:
			return fmt.Errorf("%s %w", h.label(column), errEmptyCell)
		default:
			reflect.NewAt(f.Type, unsafe.Add(item, f.offset)).Elem().SetZero()
		}
	}
	return nil
}

// checkRow returns an error unless the cells are a record, each in its column.
func (h *Header) checkRow(cells []cell) error {
	total := h.Totals != TotalsAreRecords && !cells[0].quoted && isTotal(cells[0].text)
	switch got, want := len(cells), len(h.columns); {
	case isBlank(cells) || total && h.Totals == TotalsAreSums:
		return errNoRecord
	case total:
		return fmt.Errorf("%s is %q, so %w", h.label(0), cells[0].text, errTotalRow)
	case got > want && !isBlank(cells[want:]):
		return fmt.Errorf("the row has too many cells, %d for %d; a value with %q in it needs quotes", got, want, h.separator)
	case got != want && !h.Ragged && (got > want || h.columns[got] != "" || got+1 < want):
		return fmt.Errorf("the header has %d cells and the row has %d; use the option RaggedRows if only empty ones at its end differ", want, got)
	}
	return nil
}

func (h *Header) label(column int) string {
	if column >= len(h.columns) {
		return fmt.Sprint("column ", column+1)
	}
	return fmt.Sprintf("column %d (%.40s)", column+1, h.columns[column])
}
