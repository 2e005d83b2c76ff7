//go:build interop

package interop

import (
	"math"
	"os"
	"strings"
	"testing"
)

// A difference pins both engines' answers to a scenario on which they are meant to disagree.
type difference struct {
	topic       string // the first cell of its row in docs/from-jet.md
	scenario    scenario
	jet, ramjet answer
}

var differences = []difference{{
	topic: "Sliding sum of zero",
	scenario: scenario{
		shape: shape{Stage: sliding, Op: sum}, Size: 20, Step: 10,
		Items: []item{{Time: 1, Value: 5}, {Time: 11, Value: -5}},
	},
	jet:    rows(over(-10, 10, 5), over(10, 30, -5)),
	ramjet: rows(over(-10, 10, 5), over(0, 20, 0), over(10, 30, -5)),
}, {
	topic:    "Watermark stride",
	scenario: scenario{shape: shape{Stage: session, Op: count}, Size: 1000, Items: at(109, 105)},
	jet:      rows(over(105, 1109, 2)),
	ramjet:   rows(over(109, 1109, 1)),
}, {
	topic:    "Late items in bounded input",
	scenario: scenario{shape: shape{Stage: tumbling, Op: count}, Size: 10, Bounded: true, Items: at(12, 9)},
	jet:      rows(over(10, 20, 1)),
	ramjet:   rows(over(0, 10, 1), over(10, 20, 1)),
}, {
	topic: "Which watermark judges an item",
	scenario: scenario{
		shape: shape{Stage: tumbling, Op: count}, Size: 10,
		Items: []item{{Time: 1, Partition: 1}, {Time: 25}, {Time: 5}, {Time: 2, Partition: 1}},
	},
	jet:    rows(over(0, 10, 3), over(20, 30, 1)),
	ramjet: rows(over(0, 10, 2), over(20, 30, 1)),
}, {
	topic:    "When a session closes",
	scenario: scenario{shape: shape{Stage: session, Op: count}, Size: 10, Recount: 10, Items: at(0, 10)},
	jet:      rows(over(10, 20, 1)),
	ramjet:   rows(over(0, 10, 1), over(10, 20, 1)),
}, {
	topic: "Integer sum",
	scenario: scenario{
		shape: shape{Stage: tumbling, Op: sum}, Size: 10,
		Items: []item{{Value: math.MaxInt64}, {Value: 1}, {Value: -2}},
	},
	jet:    answer{Failure: "long overflow"},
	ramjet: rows(over(0, 10, math.MaxInt64-1)),
}, {
	topic: "Integer average",
	scenario: scenario{
		shape: shape{Stage: tumbling, Op: average}, Size: 10,
		Items: []item{{Value: 1 << 62}, {Value: 1 << 62}},
	},
	jet:    answer{Failure: "long overflow"},
	ramjet: rows(over(0, 10, 1<<62)),
}}

func at(times ...int64) (items []item) {
	for _, t := range times {
		items = append(items, item{Time: t})
	}
	return items
}

func over(start, end, value int64) row { return row{Start: start, End: end, Value: value} }
func rows(all ...row) answer           { return answer{Rows: all} }

func TestDifferencesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/from-jet.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range differences {
		if !strings.Contains(string(page), "\n| "+d.topic+" |") {
			t.Errorf("docs/from-jet.md has no row %q", d.topic)
		}
	}
}
