package predicate

import (
	"cmp"
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// convert places a literal that is not null among the values of a domain, by Hazelcast's rules of coercion.
// A number is never rounded: one that the domain lacks falls between its neighbours.
func (l literal) convert(d domain) (o ordinal, ok bool) {
	switch kind := l.Kind(); {
	case d == domainOf[kind]:
		return ordinalOf(&l.Value), true
	case d == stringDomain:
		return ordinal{text: l.plainText()}, !kind.IsTime()
	case kind == hzwire.String:
		return convertText(l.Text(), d)
	case kind == hzwire.OffsetDateTime:
		return timeOrdinal(l.Time(), d), timeLayouts[d] != ""
	case kind == hzwire.Bool && d == decimalDomain:
		return decimalOrdinal(strconv.FormatInt(boolOrdinal(l.Bool()).major, 10), 0), true
	case kind.IsFloat():
		return convertFloat(l.Float(), d)
	case kind.IsInt() && timeLayouts[d] != "":
		return timeOrdinal(time.UnixMilli(l.Int()).UTC(), d), true
	case kind.IsInt() && d == decimalDomain:
		return decimalOrdinal(l.plainText(), 0), true
	case kind.IsNumber():
		return convertFraction(l.fraction(), d)
	}
	return ordinal{}, false
}

func convertFloat(f float64, d domain) (ordinal, bool) {
	switch {
	case d == floatDomain:
		return floatOrdinal(f), true
	case d == decimalDomain:
		return parseDecimal(strconv.FormatFloat(f, 'e', -1, 64))
	case d == integerDomain && f == 0 && math.Signbit(f):
		return ordinal{side: -1}, true
	case math.IsNaN(f):
		f = math.MaxFloat64
	}
	return convertFraction(new(big.Rat).SetFloat64(max(-math.MaxFloat64, min(f, math.MaxFloat64))), d)
}

func convertFraction(exact *big.Rat, d domain) (ordinal, bool) {
	switch d {
	case boolDomain:
		return boolOrdinal(exact.Sign() != 0), true
	case floatDomain:
		nearest, _ := exact.Float64()
		nearest = max(-math.MaxFloat64, min(nearest, math.MaxFloat64))
		o := floatOrdinal(nearest)
		o.side = int8(exact.Cmp(new(big.Rat).SetFloat64(nearest)))
		return o, true
	case integerDomain, charDomain:
		whole, rest := new(big.Int).QuoRem(exact.Num(), exact.Denom(), new(big.Int))
		switch {
		case whole.IsInt64():
			return ordinal{major: whole.Int64(), side: int8(rest.Sign())}, true
		case whole.Sign() < 0:
			return lowest, true
		}
		return highest, true
	}
	return ordinal{}, false
}

var (
	floatSyntax   = regexp.MustCompile(`^([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[fFdD]?$|^([+-]?Infinity|NaN)$`)
	decimalSyntax = regexp.MustCompile(`^(?:\+|(-))?(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?$`)
	uuidSyntax    = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// textLayouts are what Java parses. Go reads a fraction after the seconds unasked.
var textLayouts = [domains][]string{
	dateDomain:      {time.DateOnly},
	timeDomain:      {time.TimeOnly, "15:04"},
	timestampDomain: {"2006-01-02T15:04:05", "2006-01-02T15:04"},
	instantDomain: {
		time.RFC3339, "2006-01-02T15:04Z07:00", "Mon Jan 02 15:04:05 UTC 2006", "Mon Jan 02 15:04:05 GMT 2006",
	},
}

func convertText(text string, d domain) (ordinal, bool) {
	switch d {
	case boolDomain:
		return boolOrdinal(strings.EqualFold(text, "true")), true
	case charDomain:
		if units := utf16.Encode([]rune(text)); len(units) == 1 {
			return ordinal{major: int64(units[0])}, true
		}
	case integerDomain:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return ordinal{major: n}, true
		}
		fallthrough
	case floatDomain:
		if number := floatSyntax.FindStringSubmatch(strings.TrimSpace(text)); number != nil {
			if f, err := strconv.ParseFloat(number[1]+number[2], 64); err == nil || errors.Is(err, strconv.ErrRange) {
				return convertFloat(f, d)
			}
		}
	case decimalDomain:
		return parseDecimal(text)
	case uuidDomain:
		if id, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && uuidSyntax.MatchString(text) {
			return uuidOrdinal([16]byte(id)), true
		}
	}
	for _, layout := range textLayouts[d] {
		if t, err := time.Parse(layout, text); err == nil {
			return timeOrdinal(t, d), true
		}
	}
	return ordinal{}, false
}

func parseDecimal(text string) (ordinal, bool) {
	parts := decimalSyntax.FindStringSubmatch(text)
	if parts == nil {
		return ordinal{}, false
	}
	sign, whole, fraction := parts[1], parts[2], parts[3]
	exponent, err := strconv.ParseInt(cmp.Or(parts[4], "0"), 10, 32)
	return decimalOrdinal(sign+whole+fraction, int64(len(fraction))-exponent), err == nil && whole+fraction != ""
}
