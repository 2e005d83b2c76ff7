package query_test

import (
	"testing"

	"github.com/ramjet/ramjet/query"
)

// What the predicates select is tested in internal/predicate.
func TestEachFunctionBuildsWhatItNames(t *testing.T) {
	for want, got := range map[string]interface{ String() string }{
		"true":                     query.True(),
		"false":                    query.False(),
		"a != null":                query.NotEqual("a", nil),
		"a > 1":                    query.Greater("a", 1),
		"a < 2.5":                  query.Less("a", 2.5),
		"a <= 'x'":                 query.LessOrEqual("a", "x"),
		"a BETWEEN 1 AND 2":        query.Between("a", 1, 2),
		"a IN (1, 'x')":            query.In("a", 1, "x"),
		"a ILIKE 'x%'":             query.ILike("a", "x%"),
		"a REGEX 'x+'":             query.Regex("a", "x+"),
		"this INSTANCEOF Order":    query.InstanceOf("Order"),
		"__key IN PARTITIONS [31]": query.Partition(int32(1), query.True()),
		"identity":                 query.Identity[int](),
		"a.b":                      query.Attribute[int]("a.b"),
	} {
		if got.String() != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
