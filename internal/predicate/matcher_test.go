package predicate

import (
	"log/slog"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
)

var (
	born = time.Date(1990, 5, 17, 8, 30, 0, 5, time.FixedZone("", 7200))
	ann  = person{
		Name: "Ann_1\n%", Age: 2, ID: math.MaxInt64, Serial: math.MaxUint64, Score: math.NaN(), Ratio: 0.1, Active: true,
		Born: born, Timeout: time.Second, Level: slog.LevelWarn, Token: [16]byte{0xff, 1}, Wealth: big.NewInt(-1200),
		Tags: []string{"a", "z"}, Visits: []address{{City: "Oslo"}, {City: "Rome", Zip: new(int32(100))}},
	}
)

// checkMatches tests each tree as it was built, and after a trip through its wire form.
func checkMatches(t *testing.T, value hzwire.Data, want bool, trees ...Tree) {
	t.Helper()
	for _, tree := range trees {
		for _, form := range []Tree{tree, must(Parse(must(tree.MarshalBinary())))} {
			matcher := must(NewMatcher(form, schemas))
			for range 2 { // the second time takes the short cuts
				if got, err := matcher.Match(dataOf(int64(7)), value); got != want || err != nil {
					t.Errorf("%v: got %v, %v, want %v", form, got, err, want)
				}
			}
		}
	}
}

func TestLiteralsAreNeverRounded(t *testing.T) {
	checkMatches(t, dataOf(ann), true,
		Less("Age", 2.5), Greater("Age", 1.5), Less("Age", 1<<40), Less("Age", "2.5"), Equal("Age", 2.0), Greater("Age", math.Inf(-1)),
		Less("ID", math.Exp2(63)), Less("ID", uint64(1<<63)), Equal("ID", uint64(math.MaxInt64)), Less("ID", math.NaN()),
		Equal("Serial", uint64(math.MaxUint64)), Greater("Serial", -1), Greater("Wealth", -1200.5), Equal("Wealth", "-1.20e3"),
		Equal("Ratio", float32(0.1)), Greater("Ratio", 0.1))
	checkMatches(t, dataOf(ann), false,
		Greater("Age", 2.5), GreaterOrEqual("Age", 2.5), Equal("Age", 2.5), Equal("Age", 1<<40+2), In("Age", 2.1, 1<<32+2),
		Greater("ID", math.MaxInt64), Between("Age", 2.1, 2.9), Between("Age", 3, 1), Equal("Serial", -1), Equal("Ratio", 0.1))
	checkMatches(t, dataOf(float64(1<<53)), true, Less("this", 1<<53+1), NotEqual("this", 1<<53+1), Equal("this", 1<<53))
	checkMatches(t, dataOf(int64(math.MinInt64)), false, Less("this", math.MinInt64), LessOrEqual("this", -1e19))
}

func TestGoTypesAsLiterals(t *testing.T) {
	type years uint8
	type label string
	checkMatches(t, dataOf(ann), true,
		Equal("Age", years(2)), Equal("Age", new(2)), Equal("Age", big.NewInt(2)), Equal("Age", "2"), In("Age", []int{1, 2}),
		Equal("Tags[0]", label("a")), Equal("Nick", (*string)(nil)), Equal("Timeout", time.Second), Equal("Level", slog.LevelWarn),
		Equal("Born", born.UTC()), Greater("Born", born.Add(-1)), Greater("Born", "1990-05-17T06:30Z"), Greater("Born", born.UnixMilli()),
		Equal("Token", ann.Token), Less("Token", [16]byte{}), Equal("Active", 1), Equal("__key", 7),
		Equal("Score", math.NaN()), Greater("Score", math.Inf(1)))
	checkMatches(t, dataOf(ann.Token), true, Equal("this", "ff010000-0000-0000-0000-000000000000"))
	checkMatches(t, dataOf("1.0E7"), true, Equal("this", 1e7))
	checkMatches(t, dataOf("😀"), true, Less("this", "\ufb01"), Greater("this", "é"))
}

func TestNullsAndArrays(t *testing.T) {
	checkMatches(t, dataOf(ann), true,
		Equal("Nick", nil), NotEqual("Nick", "x"), In("Nick", "x", nil), Not(Like("Nick", "%")), Not(Between("Nick", "a", "b")),
		Equal("Home", nil), Equal("Home.City", nil), NotEqual("Visits[0]", nil), Equal("Visits[2].City", nil),
		Equal("Visits[any].Zip", nil), Equal("Visits[any].Zip", 100), NotEqual("Tags[any]", "m"),
		And(Greater("Tags[any]", "m"), Not(Greater("Tags[any]", "m"))))
	checkMatches(t, dataOf(ann), false,
		Greater("Nick", ""), Not(Greater("Nick", "")), Not(Or(Greater("Nick", ""), False())), Equal("Age", nil), In("Age"),
		NotEqual("Tags[any]", "z"), Between("Tags[any]", "b", "y"))

	json := dataOf(document(`{"n": 1.0, "s": "a\u0062", "o": {}, "lack": [{}], "hold": [{"x": null}]}`))
	checkMatches(t, json, true, Equal("n", 1), Equal("s", "ab"), NotEqual("o", 1), Equal("hold[any].x", nil), Equal("no[any].x", nil))
	checkMatches(t, json, false, Equal("o", nil), Like("o", "%"), Equal("lack[any].x", nil))
}

func TestPatterns(t *testing.T) {
	checkMatches(t, dataOf(ann), true,
		Like("Name", "A%"), Like("Name", `Ann\_%\%`), Like("Name", "A______"), Like("Name", "%n%n%"), ILike("Name", "aNN%"),
		Regex("Name", `(?s)A.*`), Regex("Name", `\p{Upper}\u006e+\Q_\E\d\s\045`))
	checkMatches(t, dataOf(ann), false,
		Like("Name", "a%"), Like("Name", "Ann"), Like("Name", `A\_%`), Like("Name", "A.%"), Like("Tags[0]", "a%a"),
		Regex("Name", "Ann"), Regex("Name", "A.*"), Regex("Name", "A|%"), Regex("Name", `(?s:A).*`))
}

func TestClassesAndPartitions(t *testing.T) {
	checkMatches(t, dataOf(ann), true, InstanceOf("person"), Partition(int64(7), Equal("Age", 2)))
	checkMatches(t, dataOf(ann), false,
		InstanceOf("address"), Partition(int64(8), Tree{}), Partition(int64(7), Partition(int64(8), Tree{})), Partition(int64(7), False()))
	checkMatches(t, dataOf(int32(1)), true, InstanceOf("java.lang.Number"), Not(InstanceOf("java.lang.Long")))

	type place struct{ City string }
	key := place{"Oslo"}
	shipped := must(Parse(must(Partition(key, Tree{}).MarshalBinary())))
	if !must(match(shipped, dataOf(key), nil)) {
		t.Errorf("%v lacks the struct key that it was made from", shipped)
	}
}

func TestMismatchesAreErrors(t *testing.T) {
	for want, tree := range map[string]Tree{
		`"Age" is int32, and cannot be compared with the string 'old'`: NotEqual("Age", "old"),
		`"Age" is int32, but LIKE needs a string`:                      Or(False(), Like("Age", "2")),
		`name "Tags[any]"`: Equal("Tags", "a"),
	} {
		_, err := match(tree, nil, dataOf(ann))
		wantError(t, tree, err, want)
	}
}

func TestMatchDoesNotAllocate(t *testing.T) {
	value := dataOf(ann)
	matcher := must(NewMatcher(And(
		GreaterOrEqual("ID", 5), In("Age", 1, 2, 3), Like("Name", "A%1%"), Equal("Tags[any]", "z"), Greater("Serial", 1),
		LessOrEqual("Born", born), Equal("Token", ann.Token), Greater("Ratio", 0), InstanceOf("person"), Equal("Visits[any].Zip", nil),
	), schemas))
	if allocations := testing.AllocsPerRun(100, func() {
		if !must(matcher.Match(nil, value)) {
			t.Fatal("no match")
		}
	}); allocations > 0 {
		t.Errorf("%v allocations for each entry", allocations)
	}
}

func BenchmarkMatch(b *testing.B) {
	value, many := dataOf(ann), make([]int, 100_000)
	for i := range many {
		many[i] = i
	}
	for name, tree := range map[string]Tree{
		"int64": GreaterOrEqual("ID", 5), "int32": Less("Age", 5), "string": Equal("Name", "Ann"),
		"like": Like("Name", "A%"), "in100000": In("Age", many),
	} {
		b.Run(name, func(b *testing.B) {
			matcher := must(NewMatcher(tree, schemas))
			must(matcher.Match(nil, value)) // converts the literals
			for b.Loop() {
				must(matcher.Match(nil, value))
			}
		})
	}
}
