package keyed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

// A checkedTable is a table that compares every answer with a map's.
type checkedTable[K comparable] struct {
	t      rapid.TB
	finder *Finder[K]
	table  Table[K]
	slots  map[K]int32
	peak   int // the most keys since it was cleared
}

func newCheckedTable[K comparable](t rapid.TB) *checkedTable[K] {
	finder, err := NewFinder[K]()
	if err != nil {
		t.Fatal(err)
	}
	return &checkedTable[K]{t: t, finder: finder, slots: map[K]int32{}}
}

func (c *checkedTable[K]) insert(keys []K) {
	slots := c.finder.Insert(&c.table, keys)
	var added []int32
	for i, key := range keys {
		if _, ok := c.slots[key]; !ok {
			c.slots[key], added = slots[i], append(added, int32(i))
		}
	}
	if !slices.Equal(c.finder.Added(), added) {
		c.t.Fatalf("added the keys at %v, want %v", c.finder.Added(), added)
	}
	c.peak = max(c.peak, len(c.slots))
	c.check(keys, slots)
}

func (c *checkedTable[K]) lookup(keys []K) { c.check(keys, c.finder.Lookup(&c.table, keys)) }

// delete reads the slots of one lookup between deletions, which must leave them valid.
func (c *checkedTable[K]) delete(keys []K) {
	slots := c.finder.Lookup(&c.table, keys)
	c.check(keys, slots)
	var zero K
	for i, key := range keys {
		if _, ok := c.slots[key]; ok {
			c.finder.Delete(&c.table, slots[i])
			delete(c.slots, key)
			if left := c.table.Keys()[slots[i]]; left != zero {
				c.t.Fatalf("a free slot holds %#v", left)
			}
		}
	}
}

func (c *checkedTable[K]) clear() {
	c.table.Clear()
	clear(c.slots)
	c.peak = 0
}

func (c *checkedTable[K]) check(keys []K, slots []int32) {
	if len(slots) != len(keys) || c.table.Len() != len(c.slots) || c.table.Slots() != c.peak {
		c.t.Fatalf("%d answers, %d keys and %d slots; want %d, %d and %d",
			len(slots), c.table.Len(), c.table.Slots(), len(keys), len(c.slots), c.peak)
	}
	for i, key := range keys {
		want, ok := c.slots[key]
		if !ok {
			want = -1
		}
		if slots[i] != want || ok && c.table.Keys()[want] != key {
			c.t.Fatalf("key %#v is in slot %d, want %d", key, slots[i], want)
		}
	}
}

func checkAgainstMap[K comparable](t *testing.T, name string, key *rapid.Generator[K]) {
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
		c, pool := newCheckedTable[K](t), rapid.SliceOfN(key, 40, 80).Draw(t, "pool")
		batch := rapid.SliceOfN(rapid.SampledFrom(pool), 0, 60)
		t.Repeat(map[string]func(*rapid.T){
			"":           func(*rapid.T) { c.lookup(pool) },
			"insert":     func(t *rapid.T) { c.insert(batch.Draw(t, "keys")) },
			"insert all": func(*rapid.T) { c.insert(pool) },
			"delete":     func(t *rapid.T) { c.delete(batch.Draw(t, "keys")) },
			"clear":      func(*rapid.T) { c.clear() },
		})
	}))
}

type compound struct {
	Name  string
	Shard int8
	ID    [2]byte
}

// bytesOf draws strings from few bytes, so that many differ only in their length or in one place.
func bytesOf(minLen, maxLen int, alphabet ...byte) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(alphabet), minLen, maxLen), func(b []byte) string { return string(b) })
}

func TestTableAgreesWithAMap(t *testing.T) {
	checkAgainstMap(t, "int64", rapid.Int64())
	checkAgainstMap(t, "int8", rapid.Int8())
	checkAgainstMap(t, "uint32", rapid.Uint32())
	checkAgainstMap(t, "bool", rapid.Bool())
	checkAgainstMap(t, "empty", rapid.Just(struct{}{}))
	checkAgainstMap(t, "short string", bytesOf(0, 8, 0, 'a'))
	checkAgainstMap(t, "long string", bytesOf(7, 40, 0, 'a'))
	checkAgainstMap(t, "invalid UTF-8", bytesOf(0, 9, 0, 0xef, 0xf0, 0xf8, 0xff))
	checkAgainstMap(t, "struct", rapid.Make[compound]())
}

func checkSplitting[K comparable](t *testing.T, name string, key func(int) K) {
	t.Run(name, func(t *testing.T) {
		c, random := newCheckedTable[K](t), rand.New(rand.NewPCG(1, 2))
		keys := make([]K, 2*splitEntries)
		for i := range keys {
			keys[i] = key(i)
		}
		batch := func() []K { return keys[random.IntN(len(keys)-500):][:500] }
		// The index splits at half of splitEntries, and on average its segments are full at twice that.
		for len(c.slots) < splitEntries*9/8 {
			c.insert(batch())
			c.delete(batch()[:100])
		}
		c.lookup(keys)
		if segments := c.table.index.segments; len(segments) != manySegments || len(segments[0].entries) <= 2*splitEntries/manySegments {
			t.Fatal("the index did not split and then grow")
		}
		// The first Clear keeps the segments, and the second lets them go.
		for range 2 {
			c.clear()
			c.insert(keys[:10])
			c.lookup(keys[:1000])
		}
		if n := len(c.table.index.segments); n != 1 {
			t.Errorf("an index of ten keys has kept %d segments", n)
		}
	})
}

func TestTableAgreesWithAMapAfterItsIndexSplits(t *testing.T) {
	checkSplitting(t, "int64", func(i int) int64 { return int64(i) << 20 })
	checkSplitting(t, "string", func(i int) string { return fmt.Sprint(strings.Repeat("x", i%12), i) })
	checkSplitting(t, "struct", func(i int) compound { return compound{Name: fmt.Sprint(i / 100), Shard: int8(i % 100)} })
}

func TestBothZerosAndAllNaNsAreOneKey(t *testing.T) {
	c := newCheckedTable[float64](t)
	slots := c.finder.Insert(&c.table, []float64{0, math.NaN(), math.Copysign(0, -1), -math.NaN(), 1})
	if want := []int32{0, 1, 0, 1, 2}; !slices.Equal(slots, want) {
		t.Errorf("the slots are %v, want %v", slots, want)
	}
}
