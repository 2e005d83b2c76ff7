package predicate

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// maxLiteralDigits bounds the size and the scale of a big number, which conversion multiplies out.
const maxLiteralDigits = 10_000

// literal is a scalar or null that an attribute is compared with.
type literal struct {
	hzwire.Value
	object []byte // its wire form, of which Value is a view
}

// newLiteral serializes a Go value as a field of its type would be.
func newLiteral(value any) (literal, error) {
	object, err := hzwire.AppendObject(nil, value)
	var l literal
	if err == nil {
		l, _, err = readLiteral(object, 0)
	}
	if err != nil {
		return l, fmt.Errorf("a value of type %T cannot be compared: %w", value, err)
	}
	// Hazelcast compares a long with any number, but a BigInteger only with its like.
	if l.Kind() == hzwire.BigInt {
		if n, _ := l.Decimal(); n.IsInt64() {
			return newLiteral(n.Int64())
		}
	}
	return l, nil
}

// readLiteral returns the nested object at a position in buf, which it aliases, and the position after it.
func readLiteral(buf []byte, at int) (literal, int, error) {
	v, end, err := hzwire.ReadObject(buf, at, nil)
	if err != nil {
		return literal{}, 0, err
	}
	switch domainOf[v.Kind()] {
	case unorderedDomain:
		return literal{}, 0, fmt.Errorf("a literal must be a number, string, boolean, time or UUID, not %v", v.Kind())
	case decimalDomain:
		if unscaled, scale := v.Decimal(); max(int(scale), -int(scale), unscaled.BitLen()*3/10) > maxLiteralDigits {
			return literal{}, 0, fmt.Errorf("a literal may have at most %d digits", maxLiteralDigits)
		}
	}
	return literal{v, buf[at:end]}, end, nil
}

func (l literal) isNull() bool { return l.Kind() == hzwire.Null }

// String returns the literal as it would be written in SQL.
func (l literal) String() string {
	if l.isNull() || l.Kind() == hzwire.Bool || l.Kind().IsNumber() {
		return l.plainText()
	}
	return quote(l.plainText())
}

var timeLayouts = [domains]string{
	dateDomain:      time.DateOnly,
	timeDomain:      "15:04:05.999999999",
	timestampDomain: "2006-01-02T15:04:05.999999999",
	instantDomain:   time.RFC3339Nano,
}

// plainText is what Java's toString gives, except for times.
func (l literal) plainText() string {
	switch d := domainOf[l.Kind()]; d {
	case nullDomain:
		return "null"
	case boolDomain:
		return strconv.FormatBool(l.Bool())
	case charDomain:
		return string(utf16.Decode([]uint16{uint16(l.Int())}))
	case integerDomain:
		return strconv.FormatInt(l.Int(), 10)
	case floatDomain:
		if l.Kind() == hzwire.Float32 {
			return javaFloatText(l.Float(), 32)
		}
		return javaFloatText(l.Float(), 64)
	case decimalDomain:
		_, scale := l.Decimal()
		return l.fraction().FloatString(max(int(scale), 0))
	case uuidDomain:
		id := l.UUID()
		return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	case stringDomain:
		return l.Text()
	default:
		return l.Time().Format(timeLayouts[d])
	}
}

func javaFloatText(f float64, bits int) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(f))
	}
	format := byte('f')
	if size := math.Abs(f); size >= 1e7 || size < 1e-3 && size > 0 {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, bits), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		power, _ := strconv.Atoi(exponent)
		digits += "E" + strconv.Itoa(power)
	}
	return digits
}

// fraction returns an integer of any size, or a decimal, exactly.
func (l literal) fraction() *big.Rat {
	if l.Kind().IsInt() {
		return new(big.Rat).SetInt64(l.Int())
	}
	unscaled, scale := l.Decimal()
	exact, _ := new(big.Rat).SetString(fmt.Sprintf("%ve%d", unscaled, -scale))
	return exact
}
