package format

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unsafe"
)

// A cellParser sets a zero value of its type from a cell. Its error goes on from the cell's text, as in "is not a number".
// It takes the value's address, since a reflect.Value for each cell would cost about as much as the parsing.
type cellParser func(h *Header, c cell, into unsafe.Pointer) error

// parserOf returns nil for a type that no cell can hold.
func parserOf(t reflect.Type) cellParser {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return parseTimeCell
	case t == reflect.TypeFor[time.Duration]():
		return parseDurationCell
	case t.Kind() == reflect.Pointer:
		return pointerParser(t.Elem())
	case implements[encoding.TextUnmarshaler](t):
		return textParser(t)
	}
	return map[reflect.Kind]cellParser{
		reflect.String: parseStringCell, reflect.Bool: parseBoolCell,
		reflect.Int: parseIntCell[int], reflect.Int8: parseIntCell[int8], reflect.Int16: parseIntCell[int16],
		reflect.Int32: parseIntCell[int32], reflect.Int64: parseIntCell[int64],
		reflect.Uint: parseUintCell[uint], reflect.Uint8: parseUintCell[uint8], reflect.Uint16: parseUintCell[uint16],
		reflect.Uint32: parseUintCell[uint32], reflect.Uint64: parseUintCell[uint64],
		reflect.Float32: parseFloatCell[float32], reflect.Float64: parseFloatCell[float64],
	}[t.Kind()]
}

func parseStringCell(_ *Header, c cell, into unsafe.Pointer) error {
	*(*string)(into) = unguard(c.text)
	return nil
}

func parseIntCell[I int | int8 | int16 | int32 | int64](h *Header, c cell, into unsafe.Pointer) error {
	n, err := h.numbers.parseInt(trimSpace(c.text), 8*int(unsafe.Sizeof(I(0))))
	*(*I)(into) = I(n)
	return err
}

func parseUintCell[U uint | uint8 | uint16 | uint32 | uint64](h *Header, c cell, into unsafe.Pointer) error {
	n, err := h.numbers.parseUint(trimSpace(c.text), 8*int(unsafe.Sizeof(U(0))))
	*(*U)(into) = U(n)
	return err
}

func parseFloatCell[F float32 | float64](h *Header, c cell, into unsafe.Pointer) error {
	f, err := h.numbers.parseFloat(trimSpace(c.text), 8*int(unsafe.Sizeof(F(0))))
	*(*F)(into) = F(f)
	return err
}

func parseBoolCell(_ *Header, c cell, into unsafe.Pointer) error {
	switch c.text {
	case "true", "t", "yes", "y", "1":
		*(*bool)(into) = true
	case "false", "f", "no", "n", "0":
	default:
		if lower := strings.ToLower(c.text); lower != c.text {
			return parseBoolCell(nil, cell{text: lower}, into)
		}
		return errors.New("is not true, false, yes, no, 1 or 0")
	}
	return nil
}

func parseTimeCell(h *Header, c cell, into unsafe.Pointer) (err error) {
	*(*time.Time)(into), err = h.parseTime(trimSpace(c.text))
	return err
}

func parseDurationCell(_ *Header, c cell, into unsafe.Pointer) (err error) {
	if *(*time.Duration)(into), err = time.ParseDuration(unguard(c.text)); err != nil {
		return errors.New("is not a duration with units, such as 1.5s or 2h30m")
	}
	return nil
}

func textParser(t reflect.Type) cellParser {
	return func(_ *Header, c cell, into unsafe.Pointer) error {
		if err := reflect.NewAt(t, into).Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(unguard(c.text))); err != nil {
			return fmt.Errorf("is no %v: %w", t, err)
		}
		return nil
	}
}

// pointerParser leaves the pointer nil for an empty cell, but "" is the empty string.
func pointerParser(elem reflect.Type) cellParser {
	parse := parserOf(elem)
	if parse == nil {
		return nil
	}
	return func(h *Header, c cell, into unsafe.Pointer) error {
		if c.text == "" && !c.quoted {
			return nil
		}
		value := reflect.New(elem).UnsafePointer()
		*(*unsafe.Pointer)(into) = value
		return parse(h, c, value)
	}
}
