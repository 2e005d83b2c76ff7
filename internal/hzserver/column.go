package hzserver

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// A column writes one attribute of entries as a nested object, of the Java type that a real member gives it.
type column struct {
	path    *hzwire.Path
	schemas *hzwire.Schemas
	whole   bool // the key or the value itself
	value   [1]hzwire.Value
	source  Data // the key or value that is being read
}

func (c *column) append(dst []byte, key, value Data) ([]byte, error) {
	if c.source = value; c.path.OnKey() {
		c.source = key
	}
	if c.whole {
		return appendNested(dst, c.source, c.schemas)
	}
	values, err := c.path.Read(key, value, c.value[:0])
	if err != nil {
		return nil, err
	}
	if dst, err = c.appendObject(dst, values[0]); err != nil {
		return nil, fmt.Errorf("attribute %v: %w", c.path, err)
	}
	return dst, nil
}

func (c *column) appendObject(dst []byte, v hzwire.Value) ([]byte, error) {
	switch kind := v.Kind(); {
	case kind < hzwire.Array:
		return appendScalar(appendInt(dst, kind.TypeID()), v), nil
	case v.FromJSON():
		text, _ := v.Place()
		return appendSized(appendInt(dst, hzwire.IDJSON), text), nil
	case kind == hzwire.Array:
		return c.appendArray(dst, v)
	case kind == hzwire.Record && hzwire.FormOf(c.source).TypeID == hzwire.IDCompact:
		buffer, at := v.Place()
		if at > len(buffer) {
			break
		}
		start := len(dst)
		dst = append(appendInt(dst, hzwire.IDCompact), buffer[at:]...)
		_, end, err := hzwire.ReadObject(dst, start, c.schemas)
		if err != nil {
			return nil, err
		}
		return dst[:end], nil
	}
	return nil, fmt.Errorf("the stored %v cannot be projected by itself; project its fields, or the whole value", v)
}

// appendArray writes an array of primitives or strings as such, and any other as one of objects.
func (c *column) appendArray(dst []byte, array hzwire.Value) ([]byte, error) {
	items, err := array.Items(c.schemas, nil)
	if err != nil {
		return nil, err
	}
	kind := c.itemKind(items)
	packed := kind.ArrayTypeID() != 0 && !slices.ContainsFunc(items, func(item hzwire.Value) bool {
		return item.Kind() != kind && (kind != hzwire.String || item.Kind() != hzwire.Null)
	})
	id := hzwire.IDObjectArray
	if packed {
		id = kind.ArrayTypeID()
	}
	// A damaged array can have the same bytes as each of its items.
	limit := len(dst) + 64*len(c.source)
	dst = appendInt(appendInt(dst, id), len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		switch item := items[i]; {
		case len(dst) > limit || item.Kind() == hzwire.Array:
			err = fmt.Errorf("the stored %v is damaged, or holds arrays", array)
		case !packed:
			dst, err = c.appendObject(dst, item)
		case item.Kind() == hzwire.Null:
			dst = appendInt(dst, -1)
		default:
			dst = appendScalar(dst, item)
		}
	}
	return dst, err
}

// itemKind asks the format if the items do not tell.
func (c *column) itemKind(items []hzwire.Value) hzwire.Kind {
	if len(items) > 0 && items[0].Kind() != hzwire.Null {
		return items[0].Kind()
	}
	first, err := hzwire.NewPath(c.path.String()+"[0]", c.schemas)
	if err != nil {
		return hzwire.Null
	}
	declared, _ := first.KindInData(c.source, c.source)
	return declared.Kind
}

func appendScalar(dst []byte, v hzwire.Value) []byte {
	switch v.Kind() {
	case hzwire.Null:
		return dst
	case hzwire.Bool:
		if v.Bool() {
			return append(dst, 1)
		}
		return append(dst, 0)
	case hzwire.Int8:
		return append(dst, byte(v.Int()))
	case hzwire.Int16, hzwire.Char:
		return be.AppendUint16(dst, uint16(v.Int()))
	case hzwire.Int32:
		return appendInt(dst, int(v.Int()))
	case hzwire.Int64, hzwire.Date:
		return be.AppendUint64(dst, uint64(v.Int()))
	case hzwire.Float32:
		return be.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case hzwire.Float64:
		return be.AppendUint64(dst, math.Float64bits(v.Float()))
	case hzwire.String:
		return appendSized(dst, v.Text())
	case hzwire.UUID:
		id := v.UUID()
		return append(dst, id[:]...)
	case hzwire.BigInt, hzwire.Decimal:
		return appendDecimal(dst, v)
	}
	return appendTime(dst, v.Kind(), v.Time())
}

// appendDecimal writes the number in two's complement, and then a Decimal's scale.
func appendDecimal(dst []byte, v hzwire.Value) []byte {
	n, scale := v.Decimal()
	var flip byte
	if n.Sign() < 0 {
		n, flip = n.Not(n), 0xff
	}
	digits := n.FillBytes(make([]byte, n.BitLen()/8+1))
	for i := range digits {
		digits[i] ^= flip
	}
	if dst = appendSized(dst, digits); v.Kind() == hzwire.Decimal {
		dst = appendInt(dst, int(scale))
	}
	return dst
}

func appendTime(dst []byte, kind hzwire.Kind, t time.Time) []byte {
	if kind != hzwire.LocalTime {
		dst = append(appendInt(dst, t.Year()), byte(t.Month()), byte(t.Day()))
	}
	if kind != hzwire.LocalDate {
		dst = appendInt(append(dst, byte(t.Hour()), byte(t.Minute()), byte(t.Second())), t.Nanosecond())
	}
	if _, offset := t.Zone(); kind == hzwire.OffsetDateTime {
		dst = appendInt(dst, offset)
	}
	return dst
}
