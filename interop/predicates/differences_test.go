//go:build interop

package predicates

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/predicate"
)

// difference is a predicate that Hazelcast answers otherwise, or refuses.
type difference struct {
	trial
	meaning predicate.Tree // selects what Ramjet does, in terms on which both agree
}

func differs(topic, mapName string, tree, meaning predicate.Tree) difference {
	return difference{treeTrial(topic, mapName, tree), meaning}
}

var differences = []difference{
	differs("decimals are equal whatever their scale", "dec", predicate.Equal("this", "2.50"), predicate.Equal("this", "2.5")),
	differs("instants are equal whatever their offset", "compact",
		predicate.Equal("instant", "2024-02-29T07:00:00Z"), predicate.Equal("instant", "2024-02-29T12:30:00+05:30")),
	differs("a fraction is not cut to a BigInteger", "big", predicate.GreaterOrEqual("this", 42.5), predicate.Greater("this", 42)),
	differs("a fraction is not cut to a boolean", "flag", predicate.Equal("this", 0.5), predicate.Equal("this", true)),
	differs("a number is not wrapped to a character", "char", predicate.Equal("this", 1<<16+'a'), predicate.False()),
	differs("2^63 is not the greatest long", "i64", predicate.Equal("this", math.Exp2(63)), predicate.False()),
	differs("a big integer compares with any number", "i64", predicate.Less("this", uint64(math.MaxUint64)), predicate.Tree{}),
	differs("milliseconds are not cut to a date", "compact", predicate.Equal("date", int64(1709209800000)), predicate.False()),
	differs("a time.Time compares with a local timestamp", "compact",
		predicate.Equal("stamp", time.Date(2024, 2, 29, 12, 30, 0, 0, time.UTC)), predicate.Equal("stamp", "2024-02-29T12:30")),
	differs("a record can be tested for null", "compact", predicate.Equal("inner", nil), predicate.Equal("inner.n", nil)),
	differs("case is ignored if no name is exact", "compact", predicate.Equal("I32", 42), predicate.Equal("i32", 42)),
	differs("InstanceOf takes a Compact type name", "compact", predicate.InstanceOf("Outer"), predicate.Tree{}),
	{sqlTrial("compact", "opt IN (42, null)"), predicate.In("opt", 42, nil)},
	{sqlTrial("compact", "NOT i32 NOT IN (1, 2)"), predicate.In("i32", 1, 2)},
}

func (d difference) check(t *testing.T, r *response, theirs answer) {
	ours := must(r.filter(d.trial, everyRef))
	if want := must(r.filter(treeTrial("", d.Map, d.meaning), everyRef)); !slices.Equal(ours, want) {
		t.Errorf("%s selects %v, want %v", d.text, ours, want)
	}
	if theirs.Error == "" && slices.Equal(ours, theirs.Selected) {
		t.Errorf("Hazelcast agrees on %s", d.text)
	}
}
