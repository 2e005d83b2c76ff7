package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
)

var (
	errNotDate       = errors.New("is not a date in a common spelling; give its layout with the option TimeLayout")
	errAmbiguousDate = errors.New("is ambiguous, as its day or its month may come first; settle that with the option DayFirst or MonthFirst")
	errSerialDate    = errors.New("is a number and not a date; format the column as dates before it is saved, or read it into a number")
)

// parseTime reads a date, which may be followed by a time of day and an offset from UTC.
func (d *Dialect) parseTime(cell string) (time.Time, error) {
	zone := cmp.Or(d.Zone, time.UTC)
	if d.Layout != "" {
		t, err := time.ParseInLocation(d.Layout, cell, zone)
		if err != nil {
			return t, fmt.Errorf("does not have the layout %q", d.Layout)
		}
		return t, nil
	}
	if layout := isoLayout(cell); layout != "" {
		if t, err := time.ParseInLocation(layout, cell, zone); err == nil {
			return t, nil
		}
	}
	date, clock := cutClock(cell)
	layout, date, err := d.dateLayout(date)
	if err != nil {
		return time.Time{}, err
	}
	if clock != "" {
		clockLayout, clock := clockLayout(clock)
		layout, date = layout+" "+clockLayout, date+" "+clock
	}
	t, err := time.ParseInLocation(layout, date, zone)
	if err != nil {
		return t, errNotDate
	}
	return t, nil
}

// isoLayout is the short way for what programs write. It returns "" for the rest.
func isoLayout(cell string) string {
	switch {
	case len(cell) < len(time.DateOnly) || cell[4] != '-':
		return ""
	case len(cell) == len(time.DateOnly):
		return time.DateOnly
	case cell[len(time.DateOnly)] == 'T':
		return time.RFC3339
	}
	return time.DateTime
}

// cutClock cuts before the hour.
func cutClock(cell string) (date, clock string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, ""
	}
	date = strings.TrimRight(cell[:colon], "0123456789")
	clock = cell[len(date):]
	return strings.TrimSuffix(date, "T"), clock
}

// dateLayout returns a date with one space between its parts, and the layout of that.
func (d *Dialect) dateLayout(date string) (layout, spaced string, err error) {
	parts := strings.FieldsFunc(date, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("/-.,", r) })
	if len(parts) == 4 && !isDigit(parts[0][0]) { // the day of the week
		parts = parts[1:]
	}
	switch {
	case len(parts) == 1 && len(parts[0]) == 8 && isDigits(parts[0]):
		return "20060102", parts[0], nil
	case len(parts) > 0 && len(parts) < 3 && isDigits(parts[0]) && len(parts[0]) > 4:
		return "", "", errSerialDate
	case len(parts) != 3:
		return "", "", errNotDate
	}
	month, year := "1", "2006"
	named := slices.IndexFunc(parts, func(part string) bool { return !isDigit(part[0]) })
	if named >= 0 {
		if month = "Jan"; !isMonth(parts[named]) {
			return "", "", errNotDate
		}
		parts[named] = parts[named][:3]
	}
	if len(parts[2]) == 2 {
		year = "06"
	}
	spaced = strings.Join(parts, " ")
	order := d.Order
	switch first, second := strings.TrimLeft(parts[0], "0"), strings.TrimLeft(parts[1], "0"); {
	case len(parts[0]) == 4:
		return "2006 " + month + " 2", spaced, nil
	case named == 0:
		order = MonthFirst
	case named == 1:
		order = DayFirst
	case order != 0:
	case year == "06": // even the year may come first
		return "", "", errAmbiguousDate
	case strings.Contains(date, ".") || first == second || len(first) == 2 && first > "12":
		order = DayFirst
	case len(second) == 2 && second > "12":
		order = MonthFirst
	default:
		return "", "", errAmbiguousDate
	}
	if order == DayFirst {
		return "2 " + month + " " + year, spaced, nil
	}
	return month + " 2 " + year, spaced, nil
}

// isMonth reports whether word is a month's name in English, or three or more of its first letters.
func isMonth(word string) bool {
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if name := month.String(); len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
			return true
		}
	}
	return false
}

// clockLayout returns a time of day with no spaces, and the layout of that.
func clockLayout(clock string) (layout, tight string) {
	tight = strings.ToUpper(strings.Join(strings.Fields(clock), ""))
	for _, utc := range []string{"UTC", "GMT"} {
		if rest, ok := strings.CutSuffix(tight, utc); ok {
			if tight = rest; !strings.ContainsAny(rest, "+-") {
				tight += "Z"
			}
		}
	}
	local, offset := tight, ""
	if i := strings.IndexAny(tight, "Z+-"); i >= 0 {
		local, offset = tight[:i], tight[i:]
	}
	if layout = "15:04"; strings.Count(local, ":") == 2 {
		layout += ":05"
	}
	if strings.HasSuffix(local, "M") {
		layout = "3" + layout[2:] + "PM"
	}
	switch len(offset) {
	case 0:
		return layout, tight
	case len("+01"):
		return layout + "Z07", tight
	case len("+0100"):
		return layout + "Z0700", tight
	}
	return layout + "Z07:00", tight
}
