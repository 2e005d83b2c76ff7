package format

import "time"

// A Dialect settles what a file leaves open. The zero value settles nothing, so what is ambiguous is an error.
type Dialect struct {
	Separator byte
	Columns   []string // stand in for a header
	Ragged    bool     // rows may stop short, or go on with empty cells
	Totals    Totals

	Decimal byte // the decimal mark
	Order   DateOrder
	Layout  string // the one way in which times are written
	Zone    *time.Location
}

// A DateOrder says how to read 03/04/2026.
type DateOrder int

// The orders.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

// Totals says what a row is whose first cell is "Total".
type Totals int

// What such a row can be.
const (
	TotalsAreSums Totals = iota + 1
	TotalsAreRecords
)
