package flow

import (
	"runtime"
	"slices"
	"strconv"
	"testing"
)

func TestOutgrowKeepsEveryValue(t *testing.T) {
	type odd struct { // does not divide a page, and has a pointer
		Text string
		N    [3]int32
		M    int64
	}
	var s []odd
	const n = 3 * largeBytes / 40
	for i := range n {
		old := s
		s = Outgrow(s, 1)
		if cap(s) != cap(old) {
			runtime.GC()
			if slices.ContainsFunc(slices.Concat(old, s[len(s):cap(s)]), func(o odd) bool { return o != odd{} }) {
				t.Fatalf("at %d values, the old memory or the spare capacity is not zero", i)
			}
		}
		s = append(s, odd{Text: strconv.Itoa(i), M: int64(i)})
	}
	for i, got := range s {
		if got != (odd{Text: strconv.Itoa(i), M: int64(i)}) {
			t.Fatalf("value %d is %v", i, got)
		}
	}
}
