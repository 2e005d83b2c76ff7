// Package window defines windows of event time and their results.
//
// Durations are whole milliseconds. A window covers [Start, End), comes out
// when the watermark reaches its end or the input ends, and is left out if it
// has no items. Its result has the event time End minus a millisecond.
package window

import (
	"time"

	"github.com/ramjet/ramjet/internal/span"
)

// A Definition says how items are grouped by event time.
type Definition span.Window

// Tumbling windows follow one another without overlap, counted from the Unix epoch.
// An item is late if the watermark has reached its window's end.
func Tumbling(size time.Duration) Definition { return Sliding(size, size) }

// Sliding windows start every step, which must divide size. An item is late, and
// left out of all its windows, if the watermark has reached the end of the first.
func Sliding(size, step time.Duration) Definition { return Definition(span.Sliding(size, step)) }

// Session windows run from an item to timeout after the last item that follows within less than timeout of another.
// An item is late if it is before the watermark.
func Session(timeout time.Duration) Definition { return Definition(span.Session(timeout)) }

// Offset shifts the bounds of tumbling or sliding windows. Days at UTC+8 have the offset -8 * time.Hour.
func (d Definition) Offset(by time.Duration) Definition {
	return Definition(span.Window(d).WithOffset(by))
}

// EarlyResults repeats the present value of every open window at this period of the wall clock, with Early set.
func (d Definition) EarlyResults(every time.Duration) Definition {
	return Definition(span.Window(d).WithEarlyResults(every))
}

// A Result covers [Start, End). The times are in UTC.
type Result[R any] struct {
	Start, End time.Time
	Value      R
	Early      bool
}

// A Keyed is one key's result, and covers [Start, End). The times are in UTC.
type Keyed[K comparable, R any] struct {
	Start, End time.Time
	Key        K
	Value      R
	Early      bool
}
