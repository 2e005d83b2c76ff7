package predicate

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strings"
	"testing"
)

func TestMistakesInBuilding(t *testing.T) {
	deep, large := Equal("a", 1), Equal("a", 1)
	for range MaxDepth {
		deep, large = Or(And(deep, Equal("b", 1)), False(), Equal("c", 1)), And(large, large)
	}
	for _, c := range []struct {
		tree Tree
		want string
	}{
		{Equal("a", address{}), "type predicate.address cannot be compared"},
		{In("a", 1, func() {}), "type func() cannot be compared"},
		{Equal("a", []int{1}), "not array"},
		{Equal("a", new(big.Int).Lsh(big.NewInt(1), 1<<20)), "at most 10000 digits"},
		{Not(And(Tree{}, Less("a", nil))), "null has no order"},
		{Equal("a..b", 1), `"a..b"`},
		{Like("a", "\xff"), "not UTF-8"},
		{Regex("a", "a)(b"), "unexpected )"},
		{Regex("a", "a(?=b)"), "at position 2, look-around"},
		{Regex("a", `(a)\1`), "back-reference"},
		{Regex("a", "a*+"), "possessive"},
		{Regex("a", "[a-z&&[^b]]"), "intersection"},
		{Regex("a", "(?U)a"), "a flag"},
		{InstanceOf(""), "needs the name"},
		{Or(Partition(1, Equal("a", 1)), False()), "inside Or or Not"},
		{Not(Partition(1, Tree{})), "inside Or or Not"},
		{deep, "100 levels"},
		{large, "10000 parts"},
		{SQL(""), "position 1: expected an attribute, found the end"},
		{SQL("a = 1 b"), `position 7: expected AND, OR or the end, found "b"`},
		{SQL("a = 'x"), "position 5: the quote is never closed"},
		{SQL("a in (1,)"), "position 9: expected a value"},
		{SQL("a not = 1"), "position 7: expected BETWEEN"},
		{SQL("x and a > null"), "position 7: attribute"},
		{SQL(strings.Repeat("(", 1e6)), "100 levels"},
	} {
		wantError(t, c.tree, c.tree.Err(), c.want)
		if _, err := c.tree.MarshalBinary(); err == nil || c.tree.IsTrue() {
			t.Errorf("%v can be used", c.tree)
		}
	}
}

func TestSQL(t *testing.T) {
	for text, want := range map[string]string{
		"a=1 or b<>2 And not c":            "a = '1' OR (b != '2' AND c != 'true')",
		"(a==1 or\n%b>=-2.5)and c!=NULL":   "(a = '1' OR b >= '-2.5') AND c != null",
		"a not between 1 and 2 and b<=''":  "a NOT BETWEEN '1' AND '2' AND b <= ''",
		"a in(x,'y, z','null') or 'in'<2":  "a IN ('x', 'y, z', 'null') OR 'in' < '2'",
		"not a not like x% or b regex '('": "",
	} {
		if got := SQL(text); want == "" && got.Err() == nil || want != "" && got.String() != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

// golden holds what a Hazelcast 5.7 member writes.
var golden = map[string]interface{ MarshalBinary() ([]byte, error) }{
	"00000000 fffffffe 01 ffffffec 00000003 00000001 61 fffffff9 00000001":                   Equal("a", int32(1)),
	"00000000 fffffffe 01 ffffffec 00000002 00000001 61 fffffff9 00000009 fffffff9 00000001": Between("a", int32(1), int32(9)),
	"00000000 fffffffe 01 ffffffec 00000001 00000002 fffffffe 01 ffffffec 00000004 00000001 61 fffffff8 0000000000000001 01 00 " +
		"fffffffe 01 ffffffec 00000005 00000001 62 00000002 7825": And(GreaterOrEqual("a", 1), Like("b", "x%")),
	"00000000 fffffffe 01 ffffffe2 00000001 00000002 00000001 61 00000001 62": Attributes[struct{ A, B int }]("a", "b"),
}

func unhex(text string) []byte { return must(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }

func TestWireForm(t *testing.T) {
	for text, value := range golden {
		want := unhex(text)
		if got := must(value.MarshalBinary()); !slices.Equal(got, want) {
			t.Errorf("%v: got %x, want %x", value, got, want)
		}
		for end := 1; end < len(want); end++ {
			if tree, err := Parse(want[:end]); err == nil || tree.Err() == nil {
				t.Errorf("%x, which is cut short, is read as %v", want[:end], tree)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	const start = " fffffffe 01 ffffffec "
	for text, want := range map[string]string{
		strings.Repeat(start+"0000000a", 1e5):                               "100 levels",
		start + "00000001 7fffffff" + strings.Repeat(start+"0000000d", 1e5): "10000 parts",
		start + "00000007 00000001 61 7fffffff":                             "damaged",
		start + "0000000f":                                                  "class 15 is not supported",
		start + "0000000e 00":                                               "bytes follow",
		"ffffff9c aced":                                                     "damaged",
		"ffffff9c aced0005 73720000 00000000":                               "not a built-in predicate",
	} {
		_, err := Parse(unhex("00000000" + text))
		wantError(t, text, err, want)
	}
}

// checkUsable requires that a valid tree survives its wire form, and can be run.
func checkUsable(t *testing.T, tree Tree) {
	shipped, err := Parse(must(tree.MarshalBinary()))
	if err != nil || !tree.node().restrictsPartitions() && shipped.String() != tree.String() {
		t.Fatalf("%v arrives as %v", tree, shipped)
	}
	here, hereErr := match(tree, dataOf(1), dataOf(ann))
	there, thereErr := match(shipped, dataOf(1), dataOf(ann))
	if hereErr == nil && thereErr == nil && here != there {
		t.Fatalf("%v is %v, but %v after shipping", tree, here, there)
	}
}

func FuzzSQL(f *testing.F) {
	f.Add("Active AND NOT (Age BETWEEN 1 AND 2.5e0 OR Name NOT IN ('it''s', null)) or Wealth<1e9")
	f.Add(`Tags[any] ILIKE 'a\_%' or Name regex '(?s:[^]\s].)\p{Alpha}\Q.\E' and Born>='2020-01-01T00:00Z'`)
	f.Fuzz(func(t *testing.T, text string) {
		tree := SQL(text)
		if tree.Err() != nil {
			return
		}
		checkUsable(t, tree)
		// These prefixes are dropped at each reading.
		if printed := tree.String(); !strings.Contains(text, "%%") && !strings.Contains(text, "this.") && SQL(printed).String() != printed {
			t.Fatalf("%s is read as %v", printed, SQL(printed))
		}
	})
}

func FuzzParse(f *testing.F) {
	for text := range golden {
		f.Add(unhex(text))
	}
	f.Add(must(Partition(1, Or(In("Born", born, nil), Less("Wealth", uint64(1<<63)), InstanceOf("a"))).MarshalBinary()))
	f.Fuzz(func(t *testing.T, data []byte) {
		if tree, err := Parse(data); err == nil {
			checkUsable(t, tree)
		}
	})
}
