package format

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
)

var (
	errNotNumber       = errors.New("is not a number")
	errNotWhole        = errors.New("is not a whole number")
	errOutOfRange      = errors.New("is out of the field's range")
	errAmbiguousNumber = errors.New("is ambiguous, as its mark may come before decimals or thousands; settle that with the option DecimalPoint or DecimalComma")
	errRounded         = errors.New("may have lost digits in a spreadsheet; format the column there as a number or as text")
)

// A numberStyle reads numbers as people write them.
type numberStyle struct {
	decimal byte // 0 if either mark may be
	// pointIsUsual says that 1.234 is a fraction, as it is wherever commas or tabs part the fields.
	pointIsUsual bool
}

func (n numberStyle) parseFloat(cell string, bits int) (float64, error) {
	if n.decimal == '.' || n.decimal == 0 && n.pointIsUsual {
		if f, err := strconv.ParseFloat(cell, bits); err == nil {
			return f, nil
		}
	}
	plain, err := n.plain(cell)
	if errors.Is(err, errNotNumber) && !strings.ContainsAny(cell, "0123456789") { // NaN or Inf
		plain = cell
	} else if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(plain, bits)
	return f, explain(err)
}

func (n numberStyle) parseInt(cell string, bits int) (int64, error) {
	if i, err := strconv.Atoi(cell); err == nil && bits >= strconv.IntSize { // which has a short way of its own
		return int64(i), nil
	}
	return parseWhole(n, cell, bits, strconv.ParseInt)
}

func (n numberStyle) parseUint(cell string, bits int) (uint64, error) {
	return parseWhole(n, cell, bits, strconv.ParseUint)
}

func parseWhole[I any](n numberStyle, cell string, bits int, parse func(string, int, int) (I, error)) (I, error) {
	i, err := parse(cell, 10, bits)
	if err == nil {
		return i, nil
	}
	if cell, err = n.digits(cell); err != nil {
		return i, err
	}
	if i, err = parse(cell, 10, bits); err != nil {
		return i, errOutOfRange
	}
	return i, nil
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return errOutOfRange
	}
	return errNotNumber
}

// digits returns the sign and digits of a whole number, which may be written as 12.0 or 1.2e3.
func (n numberStyle) digits(cell string) (string, error) {
	const longest, firstRounded = 64, 1e11 // from there on, spreadsheets save six digits and an exponent
	n.pointIsUsual = false                 // 1.000 is as likely a thousand as one
	plain, err := n.plain(cell)
	if err != nil || !strings.ContainsAny(plain, ".eE") {
		return plain, err
	}
	switch f, err := strconv.ParseFloat(plain, 64); {
	case err != nil:
		return "", explain(err)
	case len(plain) > longest || f != 0 && -1 < f && f < 1:
		return "", errNotWhole
	case strings.ContainsAny(plain, "eE") && max(f, -f) >= firstRounded:
		return "", errRounded
	case f == 0:
		return "0", nil
	}
	if exact, ok := new(big.Rat).SetString(plain); ok && exact.IsInt() {
		return exact.Num().String(), nil
	}
	return "", errNotWhole
}

// plain returns a number with its sign in front, a decimal point and no marks between thousands.
func (n numberStyle) plain(cell string) (string, error) {
	sign, number := cutSign(cell)
	exponent := ""
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		number, exponent = number[:i], number[i:]
	}
	whole, fraction := number, ""
	decimal, err := n.decimalMark(number, exponent != "")
	if i := strings.LastIndexByte(number, decimal); i >= 0 {
		whole, fraction = number[:i], "."+number[i+1:]
	}
	whole, grouped := ungroup(whole, decimal)
	if !grouped || !isDigits(whole+strings.TrimPrefix(fraction, ".")) {
		return "", errNotNumber
	}
	return sign + whole + fraction + exponent, err
}

// cutSign knows the minus signs of typography and of accounting.
func cutSign(cell string) (sign, rest string) {
	for _, around := range [...][2]string{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}} {
		if rest, ok := strings.CutPrefix(cell, around[0]); ok {
			if rest, ok := strings.CutSuffix(rest, around[1]); ok {
				return "-", rest
			}
		}
	}
	return "", strings.TrimPrefix(cell, "+")
}

// decimalMark returns the mark that comes before the number's decimals, or would if it had any.
func (n numberStyle) decimalMark(number string, hasExponent bool) (byte, error) {
	last := strings.LastIndexAny(number, ".,")
	switch {
	case n.decimal != 0:
		return n.decimal, nil
	case last < 0:
		return '.', nil
	}
	mark, before := number[last], number[:last]
	switch mayGroup := isDigits(before) && len(before) <= 3 && before[0] != '0' && len(number)-last == 4 && !hasExponent; {
	case strings.IndexByte(before, mark) >= 0:
		return '.' + ',' - mark, nil
	case mayGroup && (mark == ',' || !n.pointIsUsual):
		return mark, errAmbiguousNumber
	}
	return mark, nil
}

// ungroup drops the marks between thousands, or lakhs, and reports whether they were in their places.
func ungroup(whole string, decimal byte) (string, bool) {
	i := strings.IndexAny(whole, ".,' ’\u00a0\u202f\u2009")
	if i < 0 {
		return whole, true
	}
	mark := string([]rune(whole[i:min(i+3, len(whole))])[:1])
	groups := strings.Split(whole, mark)
	ok := whole[i] != decimal && i > 0 && i <= 3 && whole[0] != '0' && len(groups[len(groups)-1]) == 3
	for _, group := range groups[1:] {
		ok = ok && (len(group) == 3 || len(group) == 2 && mark == ",")
	}
	return strings.Join(groups, ""), ok
}

func isDigits(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return s != ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
