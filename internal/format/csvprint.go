package format

import (
	"encoding"
	"reflect"
	"strconv"
	"time"
)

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
