//go:build interop

package predicates

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/predicate"
)

// pools lists the texts of the values that entries and literals are made of, by type.
var pools = map[string][]string{
	"flag":   {"true", "false", "TRUE", "yes"},
	"i8":     {"-128", "-1", "0", "1", "2", "3", "127"},
	"i32":    {"-2147483648", "-3", "0", "1", "2", "3", "42", "16777217", "2147483647"},
	"i64":    {"-9223372036854775808", "-3", "0", "1", "2", "42", "1099511627776", "9007199254740993", "9223372036854775807"},
	"f64":    {"-Infinity", "-2.5", "-0.0", "0.0", "0.1", "1.0", "2.5", "42.0", "9007199254740992.0", "1e300", "Infinity", "NaN"},
	"number": {"-3", "-2.5", "0", "0.1", "1", "1.0", "2", "2.5", "42", "4.2e1"},
	"s": {
		"", "a", "A", "ab", "aB", "abc", "a%c", "a_c", `a\c`, "a.c", "a\nc", "a\rc", "a\vc", "a c", "it's", "42", "2.5", "1.0E300",
		"true", "null", "é", "É", "\ufb01", "😀", "a😀c", "customer-0000001", "customer-0000002",
	},
	"char":    {"a", "b", "*", "é"},
	"dec":     {"-1.25", "-1.2", "0", "0.001", "0.1", "2.5", "42", "1E+30", "123456789012345678901234567890.5"},
	"big":     {"-99999999999999999999", "-3", "0", "42", "18446744073709551615"},
	"uuid":    {"00112233-4455-6677-8899-aabbccddeeff", "00112233-4455-6677-0899-aabbccddeeff", "f0112233-4455-6677-8899-aabbccddeeff"},
	"date":    {"1969-12-31", "2024-02-29", "2024-03-01"},
	"time":    {"00:00", "12:30:15", "12:30:15.000000001", "23:59:59.999"},
	"stamp":   {"1969-12-31T23:59:59.5", "2024-02-29T12:30", "2024-02-29T12:30:00.25"},
	"instant": {"1969-12-31T23:59:59.5Z", "2024-02-29T12:30:00+05:30", "2024-02-29T08:00:00Z", "2024-02-29T01:00:00-08:00"},
	"millis":  {"-1", "0", "1709209800000"},
}

var (
	likePatterns = []string{"", "%", "_", "a%", "A%", "%c", "a_c", `a\%c`, `a\_c`, `a\c`, "%b%", "a%b%c", "a.c", "é", "it's", "customer-000000%", "__"}
	regexes      = []string{
		"a", "a.*", "a.c", "(?s)a.c", "(?s:a).c", "a|ab", `a\sc`, `a\Sc`, `a\hc`, `a\vc`, `\d+`, "[^a]*", "(?i)AB?", `\Qa.c\E`, `a[\s_]c`,
		`\p{Alpha}+`, `\p{L}`, `\u00e9`, `\0141b`, "^ab$", "(?<x>a)b{1,2}c?", ".", `\w+-\d{7}`, "a[]_]c",
	}
)

// attribute is a path, and the pool of its values.
type attribute struct{ path, pool string }

func attributes(list string) (all []attribute) {
	for item := range strings.FieldsSeq(list) {
		path, pool, differs := strings.Cut(item, ":")
		if !differs {
			pool = path
		}
		all = append(all, attribute{path, pool})
	}
	return all
}

const (
	inAllFormats = `flag i64 s this.s:s absent:i32 inner.n:i32 inner.s:s inner.absent:s longs[any]:i64 longs[1]:i64 tags[any]:s tags[0]:s
		inner.longs[any]:i64 items[any].n:i32 items[any].s:s items[1].n:i32 items[0].longs[any]:i64 __key.id:i32 __key.region:s `
	inRecords = inAllFormats + "i8 i16:i8 i32 f32:f64 f64 dec date time stamp instant items[any].longs[any]:i64 "
)

// attributesOf has the attributes of the maps that peers.PredicateEntries fills.
var attributesOf = func() map[string][]attribute {
	all := map[string][]attribute{
		"compact":  attributes(inRecords + "opt:i32"),
		"portable": attributes(inRecords + "char"),
		"json":     attributes(inAllFormats + "number inner:i32 longs:i64"),
	}
	for _, pool := range []string{"flag", "i32", "i64", "f64", "s", "char", "uuid", "dec", "big", "millis"} {
		all[pool] = attributes("__key:i32 this:" + pool + " this:" + pool)
	}
	return all
}()

var numberPools = []string{"i8", "i32", "i64", "f64", "number"}

// generator makes predicates on one map that stay clear of the deliberate differences.
type generator struct {
	*rand.Rand
	mapName string
}

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func newGenerator(random *rand.Rand) generator {
	g := generator{Rand: random}
	g.mapName = pick(g, "compact", "portable", "json", pick(g, slices.Sorted(maps.Keys(attributesOf))...))
	return g
}

func (g generator) attribute() attribute { return pick(g, attributesOf[g.mapName]...) }

// text returns a string that converts to the attribute's type.
func (g generator) text(a attribute) string {
	switch {
	case a.pool == "millis":
		return pick(g, "Thu Jan 01 00:00:00 UTC 1970", "Thu Feb 29 12:30:00 GMT 2024")
	case a.pool == "number": // Hazelcast converts for the type that it meets first, so both must hold the literal
		return pick(g, pools["number"]...)
	case slices.Contains(numberPools, a.pool) && g.IntN(3) == 0:
		return pick(g, pools[pick(g, numberPools...)]...)
	}
	return pick(g, pools[a.pool]...)
}

// literal returns a Go value that converts to the attribute's type.
func (g generator) literal(a attribute) any {
	text := g.text(a)
	if g.IntN(4) == 0 {
		return text
	}
	switch a.pool {
	case "flag":
		return pick[any](g, true, false, 0, 7)
	case "s":
		return pick[any](g, text, text, text, 42, 2.5, 1e300, true)
	case "char":
		return []rune(text)[0]
	case "dec":
		return pick[any](g, text, 42, 0.1, 2.5, -1.25, big.NewInt(42))
	case "big":
		return pick[any](g, 42, -3, uint64(1<<64-1))
	case "instant":
		return must(time.Parse(time.RFC3339, text))
	case "millis":
		return must(strconv.ParseInt(pick(g, pools["millis"]...), 10, 64))
	}
	if !slices.Contains(numberPools, a.pool) {
		return text
	}
	// Hazelcast takes the float 2^63 for the greatest long, and 2^31 as a float32 for the greatest int.
	f := must(strconv.ParseFloat(text, 64))
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if n == int64(int8(n)) {
			return pick[any](g, int8(n), int16(n), int32(n), n, float32(n), f)
		}
		return n
	}
	return pick[any](g, f, float32(f))
}

func (g generator) literalOrNull(a attribute) any {
	if g.IntN(8) == 0 {
		return nil
	}
	return g.literal(a)
}

func several[T any](g generator, most int, item func() T) []T {
	items := make([]T, 1+g.IntN(most))
	for i := range items {
		items[i] = item()
	}
	return items
}

func (g generator) tree(depth int) predicate.Tree {
	child := func() predicate.Tree { return g.tree(depth - 1) }
	switch choice := g.IntN(40); {
	case choice == 0:
		return pick(g, predicate.Tree{}, predicate.False())
	case depth == 0 || choice < 16:
		return g.test(g.attribute())
	case choice < 24:
		return predicate.And(several(g, 3, child)...)
	case choice < 32:
		return predicate.Or(several(g, 3, child)...)
	}
	return predicate.Not(child())
}

func (g generator) test(a attribute) predicate.Tree {
	switch choice := g.IntN(10); {
	case a.pool == "s" && choice < 3:
		return pick(g, predicate.Like, predicate.ILike)(a.path, pick(g, likePatterns...))
	case a.pool == "s" && choice < 5:
		return predicate.Regex(a.path, pick(g, regexes...))
	}
	switch g.IntN(6) {
	case 0, 1:
		return pick(g, predicate.Equal, predicate.NotEqual)(a.path, g.literalOrNull(a))
	case 2:
		return predicate.In(a.path, several(g, 5, func() any { return g.literalOrNull(a) })...)
	case 3:
		return predicate.Between(a.path, g.literal(a), g.literal(a))
	}
	return pick(g, predicate.Greater, predicate.GreaterOrEqual, predicate.Less, predicate.LessOrEqual)(a.path, g.literal(a))
}

// mismatch returns a test that may not suit its attribute's type.
func (g generator) mismatch() predicate.Tree {
	return pick(g, predicate.Like(g.attribute().path, "4%"), predicate.Greater(g.attribute().path, "abc"))
}

func (g generator) sql(depth int) string {
	child := func() string { return g.sql(depth - 1) }
	switch choice := g.IntN(10); {
	case depth == 0 || choice < 4:
		return g.sqlTest(g.attribute())
	case choice < 8:
		return child() + g.keyword(pick(g, "and", "or")) + child()
	case choice < 9:
		return "(" + child() + ")"
	}
	// Hazelcast's parser fails on NOT a NOT IN (...).
	if test := g.sqlTest(g.attribute()); g.IntN(2) == 0 && !strings.Contains(strings.ToLower(test), " not ") {
		return g.keyword("not") + test
	}
	return g.keyword("not") + "( " + child() + " )"
}

func (g generator) keyword(word string) string {
	return " " + pick(g, word, strings.ToUpper(word)) + " "
}

func (g generator) sqlTest(a attribute) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
	value := func() string {
		text := g.text(a)
		if a.pool == "s" || a.pool == "millis" || g.IntN(3) == 0 {
			return quote(text)
		}
		return text
	}
	subject := a.path + pick(g, "", "", g.keyword("not"))
	switch choice := g.IntN(10); {
	case a.pool == "flag" && choice < 3:
		return a.path
	case a.pool == "s" && choice < 3:
		return subject + g.keyword(pick(g, "like", "ilike")) + quote(pick(g, likePatterns[1:]...))
	case a.pool == "s" && choice < 4:
		return subject + g.keyword("regex") + quote(pick(g, regexes...))
	}
	switch g.IntN(6) {
	case 0:
		return subject + g.keyword("between") + value() + g.keyword("and") + value()
	case 1:
		return subject + g.keyword("in") + "(" + strings.Join(several(g, 4, value), pick(g, ",", ", ")) + ")"
	case 2:
		return a.path + pick(g, " = ", " != ") + pick(g, "null", "NULL")
	}
	return fmt.Sprintf(pick(g, "%s%s%s ", "%s %s %s"), a.path, pick(g, "=", "==", "!=", "<>", "<", "<=", ">", ">="), value())
}
