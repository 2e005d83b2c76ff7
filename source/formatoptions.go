package source

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/format"
)

// A FormatOption settles what a CSV or JSON file leaves open. JSON takes only those for dates and times.
type FormatOption struct {
	apply   func(*format.Dialect)
	mistake error
}

func dialectOf(options []FormatOption) (d format.Dialect, err error) {
	for _, o := range options {
		if err = errors.Join(err, o.mistake); o.apply != nil {
			o.apply(&d)
		}
	}
	return d, err
}

// DayFirst reads 03/04/2026 as the third of April.
func DayFirst() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Order = format.DayFirst }}
}

// MonthFirst reads 03/04/2026 as the fourth of March.
func MonthFirst() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Order = format.MonthFirst }}
}

// TimeLayout reads every time with one layout, as for [time.Parse].
func TimeLayout(layout string) FormatOption {
	if layout == "" {
		return FormatOption{mistake: errors.New("TimeLayout was given an empty layout")}
	}
	return FormatOption{apply: func(d *format.Dialect) { d.Layout = layout }}
}

// TimeZone is the zone of dates and times that name no offset. The default is UTC.
func TimeZone(zone *time.Location) FormatOption {
	if zone == nil {
		return FormatOption{mistake: errors.New("TimeZone was given a nil location")}
	}
	return FormatOption{apply: func(d *format.Dialect) { d.Zone = zone }}
}

// DecimalPoint reads 1,234 as over a thousand, and 1.234 as a little over one.
func DecimalPoint() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Decimal = '.' }}
}

// DecimalComma reads 1.234 as over a thousand, and 1,234 as a little over one.
func DecimalComma() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Decimal = ',' }}
}

// Separator names what parts the cells of CSV, in place of the one that the header shows.
func Separator(separator rune) FormatOption {
	if !strings.ContainsRune(",;\t|:~^!#\x01\x1f", separator) {
		return FormatOption{mistake: fmt.Errorf("%q cannot be a separator; use one of , ; | : ~ ^ ! #, a tab, U+0001 or U+001F", separator)}
	}
	return FormatOption{apply: func(d *format.Dialect) { d.Separator = byte(separator) }}
}

// Columns names the columns of CSV files that have no header.
func Columns(names ...string) FormatOption {
	if len(names) == 0 {
		return FormatOption{mistake: errors.New("Columns was given no names")}
	}
	names = slices.Clone(names)
	return FormatOption{apply: func(d *format.Dialect) { d.Columns = names }}
}

// RaggedRows lets a row of CSV lack empty cells at its end, or have more of them than there are columns.
// By default such a row is a bad record, since its values may have slipped into the wrong columns.
func RaggedRows() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Ragged = true }}
}

// SkipTotals passes over the rows of CSV whose first cell is Total, Subtotal or Grand total, without quotes.
// By default such a row is a bad record, since it may or may not be the sum of the others.
func SkipTotals() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Totals = format.TotalsAreSums }}
}

// KeepTotals reads the rows that [SkipTotals] would pass over like any others.
func KeepTotals() FormatOption {
	return FormatOption{apply: func(d *format.Dialect) { d.Totals = format.TotalsAreRecords }}
}
