package predicate

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// domain is a set of kinds that share one order, and one rule for converting a literal.
type domain uint8

const (
	nullDomain      domain = iota
	unorderedDomain        // arrays, records and the like
	boolDomain
	charDomain
	integerDomain
	floatDomain
	dateDomain
	timeDomain
	timestampDomain
	instantDomain
	uuidDomain
	stringDomain
	decimalDomain

	domains
)

var domainOf = [...]domain{
	hzwire.Null: nullDomain, hzwire.Bool: boolDomain, hzwire.Char: charDomain,
	hzwire.Int8: integerDomain, hzwire.Int16: integerDomain, hzwire.Int32: integerDomain, hzwire.Int64: integerDomain,
	hzwire.Float32: floatDomain, hzwire.Float64: floatDomain,
	hzwire.BigInt: decimalDomain, hzwire.Decimal: decimalDomain,
	hzwire.LocalDate: dateDomain, hzwire.LocalTime: timeDomain, hzwire.LocalDateTime: timestampDomain,
	hzwire.OffsetDateTime: instantDomain, hzwire.Date: instantDomain,
	hzwire.String: stringDomain, hzwire.UUID: uuidDomain,
	hzwire.Array: unorderedDomain, hzwire.Map: unorderedDomain, hzwire.Record: unorderedDomain, hzwire.Opaque: unorderedDomain,
}

func (d domain) isText() bool { return d == stringDomain || d == decimalDomain }

// ordinal is a place in a domain's order: two numbers, or a text.
// Every test and index works on ordinals, so each kind's order is defined once, here.
type ordinal struct {
	major, minor int64
	text         string
	// side is -1 or 1 for a place just below or above a value. No value is there, but 2.5 is among the integers.
	side int8
}

var (
	lowest  = ordinal{major: math.MinInt64, minor: math.MinInt64, side: -1}
	highest = ordinal{major: math.MaxInt64, minor: math.MaxInt64, side: 1}
)

func ordinalOf(v *hzwire.Value) ordinal {
	switch d := domainOf[v.Kind()]; d {
	case boolDomain:
		return boolOrdinal(v.Bool())
	case charDomain, integerDomain:
		return ordinal{major: v.Int()}
	case floatDomain:
		return floatOrdinal(v.Float())
	case dateDomain, timeDomain, timestampDomain, instantDomain:
		return timeOrdinal(v.Time(), d)
	case uuidDomain:
		return uuidOrdinal(v.UUID())
	case stringDomain:
		return ordinal{text: v.Text()}
	case decimalDomain:
		unscaled, scale := v.Decimal()
		return decimalOrdinal(unscaled.String(), int64(scale))
	}
	return ordinal{}
}

func (o *ordinal) compare(other *ordinal) int {
	switch {
	case o.major != other.major:
		return cmp.Compare(o.major, other.major)
	case o.minor != other.minor:
		return cmp.Compare(o.minor, other.minor)
	}
	for i := range min(len(o.text), len(other.text)) {
		if o.text[i] != other.text[i] {
			return cmp.Compare(collate(o.text[i]), collate(other.text[i]))
		}
	}
	return cmp.Or(len(o.text)-len(other.text), int(o.side-other.side))
}

// collate maps bytes so that UTF-8 sorts as Java's UTF-16 does, where U+E000 to U+FFFF come last.
func collate(b byte) byte {
	switch {
	case b < 0xee:
		return b
	case b < 0xf0:
		return b + 0x10
	}
	return b - 2
}

func boolOrdinal(b bool) ordinal {
	if b {
		return ordinal{major: 1}
	}
	return ordinal{}
}

// floatOrdinal orders as Java's Double.compare does: -0 is below 0, and NaN is one value above all others.
func floatOrdinal(f float64) ordinal {
	if math.IsNaN(f) {
		return ordinal{major: math.MaxInt64}
	}
	bits := int64(math.Float64bits(f))
	return ordinal{major: bits ^ int64(uint64(bits>>63)>>1)}
}

// timeOrdinal places t in one of the domains of time. Those without a zone take t's wall clock.
func timeOrdinal(t time.Time, d domain) ordinal {
	const day = 24 * 60 * 60
	seconds := t.Unix()
	if d != instantDomain {
		_, offset := t.Zone()
		seconds += int64(offset)
	}
	if d == timeDomain {
		seconds = (seconds%day + day) % day
	}
	return ordinal{major: seconds, minor: int64(t.Nanosecond())}
}

// uuidOrdinal orders as Java does, by two signed halves.
func uuidOrdinal(id [16]byte) ordinal {
	return ordinal{major: int64(binary.BigEndian.Uint64(id[:])), minor: int64(binary.BigEndian.Uint64(id[8:]))}
}

// decimalOrdinal places unscaled × 10^-scale.
func decimalOrdinal(unscaled string, scale int64) ordinal {
	return ordinal{text: string(appendDecimalText(nil, []byte(unscaled), scale))}
}

// appendDecimalText appends the sign and the first digit's position in five bytes of seven bits, and then
// the significant digits. Nothing is multiplied out, so a huge scale costs nothing.
func appendDecimalText(text, unscaled []byte, scale int64) []byte {
	const zero, one = 1 << 34, 1 << 33
	digits, negative := bytes.CutPrefix(unscaled, []byte("-"))
	digits = bytes.TrimLeft(digits, "0")
	magnitude := one + int64(len(digits)) - scale
	if digits = bytes.TrimRight(digits, "0"); len(digits) == 0 {
		magnitude, negative = 0, false
	} else if negative {
		magnitude = -magnitude
	}
	for shift := 28; shift >= 0; shift -= 7 {
		text = append(text, byte((zero+magnitude)>>shift)&0x7f)
	}
	if !negative {
		return append(text, digits...)
	}
	for _, digit := range digits {
		text = append(text, '0'+'9'-digit)
	}
	return append(text, '9'+1) // so that -1.2 is above -1.25
}
