//go:build interop

package interop

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A stage is the kind of stage that a scenario tests.
type stage string

const (
	tumbling  stage = "tumbling"
	sliding   stage = "sliding"
	session   stage = "session"
	rolling   stage = "rolling"
	innerJoin stage = "inner join"
	leftJoin  stage = "left join"
)

func (s stage) windowed() bool { return s == tumbling || s == sliding || s == session }
func (s stage) joins() bool    { return s == innerJoin || s == leftJoin }

// An operation aggregates the items' values.
type operation string

const (
	count   operation = "count"
	sum     operation = "sum"
	maximum operation = "max"     // has no deduct
	average operation = "average" // rounded towards zero
)

// A shape is a scenario's pipeline, apart from its durations.
type shape struct {
	Stage stage
	Op    operation // unless the stage joins
	Keyed bool      // unless the stage joins
}

// A scenario is a pipeline and its input. Scenario.java reads it. Times are in milliseconds.
type scenario struct {
	shape
	Bounded bool
	Size    int64 // of a window, or a session's timeout
	Step    int64 // of a sliding window
	Lag     int64
	Recount int64 // if set, the size of tumbling windows that count the stage's results
	Items   []item
	Table   []item // of a join; its values are not 0
}

type item struct {
	Key, Value, Time int64
	Partition        int // of unbounded input
}

// A row is a result of any stage. Fields that do not apply are 0.
type row struct {
	Key, Value int64
	Start, End int64
	Match      int64 // the value of the table's item
}

// An answer is what an engine made of a scenario.
type answer struct {
	Rows    []row
	Failure string
}

// canonical removes the order that neither engine promises: that between keys, and all of a join's.
func (s scenario) canonical(rows []row) []row {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b row) int {
		if s.Stage.joins() {
			return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value), cmp.Compare(a.Match, b.Match))
		}
		return cmp.Compare(a.Key, b.Key)
	})
}

// arrivals yields the items of a scenario with one partition, each with the watermark that it meets.
func (s scenario) arrivals() iter.Seq2[item, int64] {
	return func(yield func(item, int64) bool) {
		watermark := int64(math.MinInt64)
		for _, it := range s.Items {
			if watermark = max(watermark, it.Time-s.Lag); !yield(it, watermark) {
				return
			}
		}
	}
}

// onTime returns the items that Ramjet's windows are documented to accept.
func (s scenario) onTime() (items []item) {
	for it, watermark := range s.arrivals() {
		if s.Bounded || watermark < s.deadline(it) {
			items = append(items, it)
		}
	}
	return items
}

// deadline is the least watermark at which it is late.
func (s scenario) deadline(it item) int64 {
	if s.Stage == session {
		return it.Time + 1
	}
	frame := cmp.Or(s.Step, s.Size)
	return roundDown(it.Time, frame) + frame
}

func roundDown(t, unit int64) int64 { return t - (t%unit+unit)%unit }
