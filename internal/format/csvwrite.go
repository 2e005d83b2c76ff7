package format

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

// A CSVStyle says how CSV is written.
type CSVStyle struct {
	Verbatim bool // text gets no guard against spreadsheets
	Marked   bool // files start with a byte-order mark
}

// CSVOutput returns the output that writes a struct's field names as a header, and each item as a row.
func CSVOutput[T any](style CSVStyle) (Output[T], error) {
	out := records[T]{extension: ".csv"}
	fields, err := csvFields[T]()
	if err != nil {
		return out, err
	}
	if style.Marked {
		out.header = []byte("\uFEFF")
	}
	printers := make([]cellPrinter, len(fields))
	for i, f := range fields {
		if printers[i] = style.printerOf(f.Type); printers[i] == nil {
			return out, unfitError[T](f, "TextMarshaler")
		}
		out.header = append(style.appendText(out.header, f.Name), ',')
	}
	out.header[len(out.header)-1] = '\n'
	appendRow := func(dst []byte, item *T) (_ []byte, err error) {
		v, start := reflect.ValueOf(item).Elem(), len(dst)
		for i, printCell := range printers {
			if dst, err = printCell(dst, fields[i].Of(v)); err != nil {
				return nil, fmt.Errorf("field %s: %w", fields[i].GoName, err)
			}
			dst = append(dst, ',')
		}
		if dst = dst[:len(dst)-1]; len(dst)-start < len(printers) { // an empty row would be passed over
			dst = append(dst, `""`...)
		}
		return append(dst, '\n'), nil
	}
	out.newAppender = func() func([]byte, *T) ([]byte, error) { return appendRow }
	return out, nil
}

// appendText appends a cell that reads back as the text, whichever of the usual separators a reader assumes.
func (s CSVStyle) appendText(dst []byte, text string) []byte {
	quoted, ascii := isTotal(text) || len(trimSpace(text)) < len(text), true
	for i := range len(text) {
		switch c := text[i]; {
		case c > ';':
			ascii = ascii && c < utf8.RuneSelf
		case c == ',' || c == '"' || c == ';' || c == '\t' || c == '\n' || c == '\r':
			quoted = true
		}
	}
	if !ascii {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	if quoted {
		dst, text = append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)
	}
	if !s.Verbatim && needsGuard(text) {
		dst = append(dst, guard)
	}
	if dst = append(dst, text...); quoted {
		dst = append(dst, '"')
	}
	return dst
}
