//go:build interop

package interop

import (
	"slices"
	"testing"
)

// features are what the generated scenarios must contain, and how often on average in a hundred of them.
var features = []struct {
	name       string
	perHundred int
	count      func(scenario) int
}{
	{"late items in tumbling windows", 40, lateItems(tumbling)},
	{"late items in sliding windows", 40, lateItems(sliding)},
	{"late items in sessions", 40, lateItems(session)},
	{"items out of order but on time", 200, disorderedItems},
	{"negative timestamps", 1000, negativeTimestamps},
	{"gaps equal to a session's timeout", 20, gapsOfOneTimeout},
	{"items that only Jet's stride accepts", 1, itemsWithinStride},
	{"bounded items behind the lag", 10, boundedItemsBehindLag},
	{"items with no row to join", 100, joinedItems(func(rows int) bool { return rows == 0 })},
	{"items with several rows to join", 100, joinedItems(func(rows int) bool { return rows > 1 })},
}

func checkFeatures(t *testing.T, scenarios []scenario) {
	for _, feature := range features {
		found := 0
		for _, s := range scenarios {
			found += feature.count(s)
		}
		t.Logf("%6d %s", found, feature.name)
		if want := feature.perHundred * len(scenarios) / 100; found < want {
			t.Errorf("%d %s, want at least %d", found, feature.name, want)
		}
	}
}

func lateItems(in stage) func(scenario) int {
	return func(s scenario) int {
		if s.Stage != in {
			return 0
		}
		return len(s.Items) - len(s.onTime())
	}
}

func disorderedItems(s scenario) int {
	if !s.Stage.windowed() {
		return 0
	}
	return countNeighbours(s.onTime(), func(a, b item) bool { return b.Time < a.Time })
}

func negativeTimestamps(s scenario) int {
	if !s.Stage.windowed() {
		return 0
	}
	return countFunc(s.onTime(), func(it item) bool { return it.Time < 0 })
}

func gapsOfOneTimeout(s scenario) (gaps int) {
	if s.Stage != session {
		return 0
	}
	timesByKey := map[int64][]int64{}
	for _, it := range s.onTime() {
		if !s.Keyed {
			it.Key = 0
		}
		timesByKey[it.Key] = append(timesByKey[it.Key], it.Time)
	}
	for _, times := range timesByKey {
		slices.Sort(times)
		gaps += countNeighbours(times, func(a, b int64) bool { return b-a == s.Size })
	}
	return gaps
}

func itemsWithinStride(s scenario) int {
	return len(s.Items) - len(withoutItemsWithinStride(s).Items)
}

func boundedItemsBehindLag(s scenario) int {
	if !s.Bounded || !s.Stage.windowed() {
		return 0
	}
	s.Bounded = false
	return lateItems(s.Stage)(s)
}

func joinedItems(has func(rows int) bool) func(scenario) int {
	return func(s scenario) int {
		if !s.Stage.joins() {
			return 0
		}
		return countFunc(s.Items, func(it item) bool {
			return has(countFunc(s.Table, func(entry item) bool { return entry.Key == it.Key }))
		})
	}
}

func countFunc[T any](values []T, match func(T) bool) (n int) {
	for _, v := range values {
		if match(v) {
			n++
		}
	}
	return n
}

func countNeighbours[T any](values []T, match func(a, b T) bool) (n int) {
	for i := 1; i < len(values); i++ {
		if match(values[i-1], values[i]) {
			n++
		}
	}
	return n
}
