package format

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A cellParser sets a zero value from a cell. Its error goes on from the cell's text, as in "is not a number".
type cellParser func(h *Header, c cell, into reflect.Value) error

// parserOf returns nil for a type that no cell can hold.
func parserOf(t reflect.Type) cellParser {
	switch v := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return func(h *Header, c cell, into reflect.Value) (err error) {
			*into.Addr().Interface().(*time.Time), err = h.parseTime(strings.TrimSpace(c.text))
			return err
		}
	case t == reflect.TypeFor[time.Duration]():
		return parseDuration
	case t.Kind() == reflect.Pointer:
		return pointerParser(t.Elem())
	case implements[encoding.TextUnmarshaler](t):
		return parseText
	case t.Kind() == reflect.String:
		return func(_ *Header, c cell, into reflect.Value) error {
			into.SetString(unguard(c.text))
			return nil
		}
	case t.Kind() == reflect.Bool:
		return parseBool
	case v.CanInt():
		return numberParser(t.Bits(), numberStyle.parseInt, reflect.Value.SetInt)
	case v.CanUint():
		return numberParser(t.Bits(), numberStyle.parseUint, reflect.Value.SetUint)
	case v.CanFloat():
		return numberParser(t.Bits(), numberStyle.parseFloat, reflect.Value.SetFloat)
	}
	return nil
}

func numberParser[N any](bits int, parse func(numberStyle, string, int) (N, error), set func(reflect.Value, N)) cellParser {
	return func(h *Header, c cell, into reflect.Value) error {
		n, err := parse(h.numbers, strings.TrimSpace(c.text), bits)
		set(into, n)
		return err
	}
}

// pointerParser leaves the pointer nil for an empty cell, but "" is the empty string.
func pointerParser(elem reflect.Type) cellParser {
	parse := parserOf(elem)
	if parse == nil {
		return nil
	}
	return func(h *Header, c cell, into reflect.Value) error {
		if c.text == "" && !c.quoted {
			return nil
		}
		into.Set(reflect.New(elem))
		return parse(h, c, into.Elem())
	}
}

func parseDuration(_ *Header, c cell, into reflect.Value) error {
	d, err := time.ParseDuration(unguard(c.text))
	if into.SetInt(int64(d)); err != nil {
		return errors.New("is not a duration with units, such as 1.5s or 2h30m")
	}
	return nil
}

func parseText(_ *Header, c cell, into reflect.Value) error {
	if err := into.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(unguard(c.text))); err != nil {
		return fmt.Errorf("is no %v: %w", into.Type(), err)
	}
	return nil
}

func parseBool(_ *Header, c cell, into reflect.Value) error {
	switch strings.ToLower(c.text) {
	case "true", "t", "yes", "y", "1":
		into.SetBool(true)
	case "false", "f", "no", "n", "0":
	default:
		return errors.New("is not true, false, yes, no, 1 or 0")
	}
	return nil
}

// A cellPrinter appends a value as a cell.
type cellPrinter func(dst []byte, v reflect.Value) ([]byte, error)

// printerOf returns nil for a type that no cell can hold.
func (s CSVStyle) printerOf(t reflect.Type) cellPrinter {
	switch v := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			return v.Addr().Interface().(*time.Time).AppendText(dst)
		}
	case t == reflect.TypeFor[time.Duration]():
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			return s.appendText(dst, time.Duration(v.Int()).String()), nil
		}
	case t.Kind() == reflect.Pointer:
		return s.pointerPrinter(t.Elem())
	case implements[encoding.TextMarshaler](t):
		return func(dst []byte, v reflect.Value) ([]byte, error) {
			text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
			return s.appendText(dst, string(text)), err
		}
	case t.Kind() == reflect.String:
		return func(dst []byte, v reflect.Value) ([]byte, error) { return s.appendText(dst, v.String()), nil }
	case t.Kind() == reflect.Bool:
		return func(dst []byte, v reflect.Value) ([]byte, error) { return strconv.AppendBool(dst, v.Bool()), nil }
	case v.CanInt():
		return func(dst []byte, v reflect.Value) ([]byte, error) { return strconv.AppendInt(dst, v.Int(), 10), nil }
	case v.CanUint():
		return func(dst []byte, v reflect.Value) ([]byte, error) { return strconv.AppendUint(dst, v.Uint(), 10), nil }
	case v.CanFloat():
		bits := t.Bits()
		return func(dst []byte, v reflect.Value) ([]byte, error) { return appendFloat(dst, v.Float(), bits), nil }
	}
	return nil
}

func (s CSVStyle) pointerPrinter(elem reflect.Type) cellPrinter {
	printElem := s.printerOf(elem)
	if printElem == nil {
		return nil
	}
	return func(dst []byte, v reflect.Value) ([]byte, error) {
		if v.IsNil() {
			return dst, nil
		}
		cell, err := printElem(dst, v.Elem())
		if len(cell) == len(dst) {
			cell = append(cell, `""`...)
		}
		return cell, err
	}
}

// appendFloat has an exponent only where the digits would be too many to read.
func appendFloat(dst []byte, f float64, bits int) []byte {
	if size := max(f, -f); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}
