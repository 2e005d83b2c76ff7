package hzwire

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"uuid"
)

// scalar writes v as a scalar of a kind, unless something would be lost.
func (c *caster) scalar(kind Kind, v Value) error {
	text, ok := v.Text(), v.kind == String
	switch {
	case kind == Bool:
		ok = text == "true" || text == "false"
		c.out = append(c.out, map[string]byte{"true": 1}[text])
	case kind.IsFloat():
		ok = c.float(kind, text)
	case kind.IsNumber():
		ok = c.exactNumber(kind, text)
	case !ok:
	case kind == String:
		c.out = appendSized(c.out, text)
	case kind == Char:
		units := utf16.Encode([]rune(text))
		if ok = len(units) == 1; ok {
			c.out = appendUint(c.out, 2, uint64(units[0]))
		}
	case kind == UUID:
		id, err := uuid.Parse(text)
		c.out, ok = append(c.out, id[:]...), err == nil
	case c.time(kind, text) != nil:
		return errUnfit(v, fmt.Sprintf("%v, which is written as %s", kind, timeLayouts[kind]))
	}
	if !ok {
		return errUnfit(v, kind)
	}
	return nil
}

// parseDecimal reads a JSON number exactly, as a Decimal.
func parseDecimal(text string) (v Value, ok bool) {
	if number := jsontext.Value(text); len(text) > maxDigits || number.Kind() != '0' || !number.IsValid() {
		return v, false
	}
	mantissa, exponent, scientific := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	scale := len(fraction)
	if scientific {
		power, err := strconv.ParseInt(exponent, 10, 16)
		scale, ok = scale-int(power), ok && err == nil
	}
	if !ok {
		return v, false
	}
	return Value{view(appendBigInt(nil, unscaled)[4:]), uint64(scale), shape{kind: Decimal}}, true
}

func (c *caster) exactNumber(kind Kind, text string) bool {
	number, ok := parseDecimal(text)
	switch {
	case !ok:
	case kind == Decimal:
		c.out = appendInt32(appendSized(c.out, number.raw), int(number.Int()))
	case kind == BigInt:
		n := number.exactBigInt()
		if ok = n != nil; ok {
			c.out = appendBigInt(c.out, n)
		}
	default:
		var n int64
		n, ok = number.exactInt()
		unused := 64 - 8*kinds[kind].width
		c.out, ok = appendUint(c.out, kinds[kind].width, uint64(n)), ok && n<<unused>>unused == n
	}
	return ok
}

// float rounds a fraction to the nearest float, as everyone expects, but not an integer.
func (c *caster) float(kind Kind, text string) bool {
	size := 8 * kinds[kind].width
	_, ok := parseDecimal(text)
	if !ok && !slices.Contains([]string{"NaN", "+Inf", "-Inf"}, text) {
		return false
	}
	f, err := strconv.ParseFloat(text, size)
	if isInteger := ok && !strings.ContainsAny(text, ".eE"); err != nil ||
		isInteger && text != strconv.FormatFloat(f, 'f', 0, size) && text != strconv.FormatFloat(f, 'f', -1, size) {
		return false
	}
	bits := math.Float64bits(f)
	if kind == Float32 {
		bits = uint64(math.Float32bits(float32(f)))
	}
	if c.isKey {
		bits = canonicalFloat(bits, kind)
	}
	c.out = appendUint(c.out, kinds[kind].width, bits)
	return true
}

func (c *caster) time(kind Kind, text string) error {
	t, err := time.Parse(timeLayouts[kind], text)
	switch {
	case err != nil:
		return err
	case kind == Date && t.Nanosecond()%1e6 != 0:
		return errors.New("a date has no more than milliseconds")
	case kind == Date:
		c.out = appendInt64(c.out, t.UnixMilli())
		return nil
	case c.isKey:
		t = t.UTC()
	}
	whole, err := appendTime(nil, t)
	if err != nil {
		return err
	}
	if kind == LocalTime {
		whole = whole[dateWidth:]
	}
	c.out = append(c.out, whole[:kinds[kind].width]...)
	return nil
}
