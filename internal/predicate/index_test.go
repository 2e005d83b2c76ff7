package predicate

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/hzwire"
)

type holder[T any] struct {
	A  T
	As []T
}

// variety is some values of one type, as literals and as the entries that can be made of them.
type variety struct {
	literals []any
	entries  *rapid.Generator[hzwire.Data]
}

func varietyOf[T any](values ...T) (v variety) {
	for _, value := range values {
		v.literals = append(v.literals, value)
	}
	one := rapid.SampledFrom(values)
	v.entries = rapid.Custom(func(t *rapid.T) hzwire.Data {
		return dataOf(holder[T]{one.Draw(t, "A"), rapid.SliceOfN(one, 0, 3).Draw(t, "As")})
	})
	return v
}

var varieties = []variety{
	varietyOf[int64](math.MinInt64, -1, 0, 1, 2, 3, 1<<53+1, math.MaxInt64),
	varietyOf(nil, new(int32(2)), new(int32(-7))),
	varietyOf(math.Inf(-1), -1e19, -2.5, math.Copysign(0, -1), 0, 2, 2.5, 1<<53, 1<<63, math.NaN()),
	varietyOf[uint64](0, 2, 20, 1<<53+1, math.MaxUint64-1, math.MaxUint64),
	varietyOf(big.NewInt(-20), big.NewInt(-25), big.NewInt(2)),
	varietyOf("", "2", "2.5", "true", "a", "a\x00", "ab", "😀", "\ufb01", "customer-001", "customer-0010", "customer-0011", "customer-002"),
	varietyOf(true, false),
	varietyOf(born, born.Add(1), born.AddDate(-50, 0, 0)),
	varietyOf([16]byte{1}, [16]byte{1, 8: 0x80}, [16]byte{1, 15: 1}, [16]byte{0xff}),
	{[]any{nil}, rapid.SampledFrom([]hzwire.Data{
		dataOf(document(`{"A": 2, "As": [1, 2.5, null, {}]}`)), dataOf(document(`{"A": [], "As": []}`)),
		dataOf(document(`{"A": "a", "As": ["ab", "ab"]}`)), dataOf(ann), dataOf(ann)[:17],
	})},
}

var indexed = []string{"this.A", "As[any]"}

func drawTree(t *rapid.T, literals []any, depth int) Tree {
	attribute := rapid.SampledFrom([]string{"A", "A", "As[any]", "As[any]", "As[0]"}).Draw(t, "attribute")
	literal := func() any { return rapid.SampledFrom(literals).Draw(t, "literal") }
	child := func() Tree { return drawTree(t, literals, depth-1) }
	choices := []func() Tree{
		func() Tree { return Equal(attribute, literal()) },
		func() Tree { return In(attribute, literal(), literal(), literal()) },
		func() Tree { return Between(attribute, literal(), literal()) },
		func() Tree { return Greater(attribute, literal()) },
		func() Tree { return LessOrEqual(attribute, literal()) },
		func() Tree { return And(GreaterOrEqual(attribute, literal()), Less(attribute, literal())) },
		func() Tree { return Like(attribute, fmt.Sprint(literal(), "%")) },
	}
	if depth > 0 {
		choices = append(choices,
			func() Tree { return And(child(), child(), child()) },
			func() Tree { return Or(child(), child()) },
			func() Tree { return Not(child()) })
	}
	return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "choice")]()
}

func TestIndexAndRecheckEqualAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var literals []any
		var makers []*rapid.Generator[hzwire.Data]
		for _, v := range rapid.SliceOfN(rapid.SampledFrom(varieties), 1, 4).Draw(t, "varieties") {
			literals, makers = append(literals, v.literals...), append(makers, v.entries)
		}
		indexes := []*Index{must(NewIndex(indexed[0], schemas)), must(NewIndex(indexed[1], schemas))}
		entries := map[uint64]hzwire.Data{}
		for range 60 {
			ref, value := rapid.Uint64Range(0, 40).Draw(t, "ref"), rapid.OneOf(makers...).Draw(t, "value")
			for _, index := range indexes {
				if old, ok := entries[ref]; ok {
					index.Remove(nil, old, ref)
				}
				index.Add(nil, value, ref)
			}
			entries[ref] = value
		}
		for range 40 {
			checkCandidates(t, drawTree(t, literals, 2), indexes, entries)
		}
		for _, index := range indexes {
			for ref, value := range entries {
				index.Remove(nil, value, ref)
			}
			if index.ranked.blocks != nil || index.unreadable.blocks != nil {
				t.Fatalf("an emptied index holds %v and %v", index.ranked, index.unreadable)
			}
		}
	})
}

func checkCandidates(t *rapid.T, tree Tree, indexes []*Index, entries map[uint64]hzwire.Data) {
	plan := NewPlan(tree, indexed)
	if plan == nil {
		return
	}
	candidates := plan.Candidates(indexes, nil)
	if !slices.IsSorted(candidates) || len(slices.Compact(slices.Clone(candidates))) != len(candidates) {
		t.Fatalf("%v: candidates %v", tree, candidates)
	}
	matcher := must(NewMatcher(tree, schemas))
	for ref, value := range entries {
		matched, err := matcher.Match(nil, value)
		if (matched || err != nil && !tree.node().isGroup()) && !slices.Contains(candidates, ref) {
			t.Fatalf("%v: entry %d (%v, %v) is not among %v", tree, ref, matched, err, candidates)
		}
	}
}

func TestPlansAreSelective(t *testing.T) {
	attributes := []string{"ID", "Name", "Active"}
	var indexes []*Index
	for _, attribute := range attributes {
		index := must(NewIndex(attribute, schemas))
		for i := range 2000 {
			index.Add(nil, dataOf(person{ID: int64(i), Name: fmt.Sprintf("customer-%05d", i), Active: i > 0}), uint64(i))
		}
		indexes = append(indexes, index)
	}
	const noPlan = -1
	for text, want := range map[string]int{
		"ID = 7": 1, "ID = 7.5": 0, "ID IN (1, 2, 2, 9999)": 2, "Active < true": 1, "Name = null": 0,
		"ID > 500 AND Age = 0 AND ID < 1001": 500, "NOT (ID < 10 OR ID >= 20)": 10, "ID BETWEEN 9 AND 1": 0,
		"Name = customer-00123": 1, "Name LIKE 'customer-01%'": 1000,
		"Active AND ID < 300 AND Name LIKE customer-001_": 100, "Active AND (ID = 1 OR ID <= 2 OR Name = x)": 3,
		"Age = 0": noPlan, "ID != 1": noPlan, "ID = 1 OR Age = 0": noPlan, "Name LIKE %1": noPlan, "Name ILIKE c%": noPlan,
	} {
		got := noPlan
		if plan := NewPlan(SQL(text), attributes); plan != nil {
			got = len(plan.Candidates(indexes, nil))
		}
		if got != want {
			t.Errorf("%s: %d candidates, want %d", text, got, want)
		}
	}
}

func TestEntryIsRemovedAfterItsSchemaArrives(t *testing.T) {
	late := hzwire.NewSchemas(nil)
	indexes, plan := []*Index{must(NewIndex("Age", late))}, NewPlan(Equal("Age", 99), []string{"Age"})
	indexes[0].Add(nil, dataOf(ann), 5)
	before := plan.Candidates(indexes, nil)
	late.Add(must(hzwire.CodecFor[person]()).Schemas()...)
	indexes[0].Remove(nil, dataOf(ann), 5)
	if after := plan.Candidates(indexes, nil); len(before) != 1 || len(after) != 0 {
		t.Errorf("candidates %v, and after the removal %v", before, after)
	}
}

func TestPostingsAreASortedSet(t *testing.T) {
	random, model := rand.New(rand.NewPCG(1, 2)), map[uint64]bool{}
	var set postings
	for step := range 60_000 {
		ref := random.Uint64N(3000)
		if growing := step/15_000%2 == 0; growing == (random.IntN(20) > 0) {
			model[ref] = true
			set.add(posting{rank{low: ref / 7}, ref})
		} else {
			delete(model, ref)
			set.remove(posting{rank{low: ref / 7}, ref})
		}
		if step%200 != 0 {
			continue
		}
		var got []uint64
		from, to := random.Uint64N(300), random.Uint64N(500)
		set.within(rankRange{rank{low: from}, rank{low: to}}, func(run []posting) bool {
			for _, p := range run {
				got = append(got, p.ref)
			}
			return true
		})
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(ref uint64) bool { return ref/7 < from || ref/7 > to })
		if !slices.Equal(got, want) || len(set.blocks) > 2+4*len(model)/blockSize {
			t.Fatalf("step %d, %d blocks: got %v, want %v", step, len(set.blocks), got, want)
		}
	}
}

func BenchmarkIndexReplace(b *testing.B) {
	index, values := must(NewIndex("this", nil)), make([]hzwire.Data, 500_000)
	for ref := range values {
		values[ref] = dataOf(rand.Int64())
		index.Add(nil, values[ref], uint64(ref))
	}
	for i := 0; b.Loop(); i++ {
		ref := i % len(values)
		index.Remove(nil, values[ref], uint64(ref))
		index.Add(nil, values[ref], uint64(ref))
	}
}
