package state_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/state"
	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t rapid.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func wantMismatch(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*state.MismatchError](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("the error is %v, want a mismatch with %q in it", err, want)
	}
}

// save returns the snapshot of a vertex whose processors each call put.
func save(t rapid.TB, parallelism int, put func(w *state.Writer, index int)) flow.SavedVertex {
	saved := flow.SavedVertex{Parallelism: parallelism}
	for index := range parallelism {
		var w state.Writer
		put(&w, index)
		parts, err := w.Parts()
		must(t, err)
		share := flow.Share{Index: index}
		for _, part := range parts {
			data, err := part.Bytes()
			must(t, err)
			share.Parts = append(share.Parts, data)
		}
		saved.Shares = append(saved.Shares, share)
	}
	return saved
}

func soleReader(t *testing.T, saved flow.SavedVertex) *state.Reader {
	r, err := state.NewReader(saved, 0, 1)
	must(t, err)
	return r
}

// owned returns the indexes of the keys that the engine routes to each processor.
func owned[K comparable](t rapid.TB, keys []K, parallelism int) [][]int32 {
	key, err := codec.KeyOf[K]()
	must(t, err)
	partitions := make([]uint16, len(keys))
	key.Partitions(keys, partitions)
	return new(flow.Scatter).ByOwner(partitions, parallelism)
}

func checkRescaling[K comparable](t *testing.T, name string, key *rapid.Generator[K]) {
	type row struct {
		Number int32
		Notes  []string
	}
	t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.SampledFrom(rapid.SliceOfN(key, 1, 30).Draw(t, "pool")), 1, 100).Draw(t, "keys")
		var numbers []int32
		var notes [][]string
		for i := range keys {
			numbers, notes = append(numbers, int32(i)), append(notes, slices.Repeat([]string{"note"}, i%3))
		}
		before, after := rapid.IntRange(1, 5).Draw(t, "before"), rapid.IntRange(1, 7).Draw(t, "after")
		saved := save(t, before, func(w *state.Writer, index int) {
			w.Put("index", index)
			w.PutTable("rows", int64(-index), keys, flow.At(owned(t, keys, before)[index]), codec.VectorOf(&numbers), codec.VectorOf(&notes))
		})

		for index, indexes := range owned(t, keys, after) {
			r, err := state.NewReader(saved, index, after)
			must(t, err)
			wantEqual(t, r.SameParallelism(), before == after)
			values, err := r.All[int]("index")
			must(t, err)
			wantEqual(t, len(values), before)
			for share, value := range values {
				wantEqual(t, value, state.Saved[int]{Share: share, Value: share})
			}

			var gotKeys []K
			var gotNumbers []int32
			var gotNotes [][]string
			must(t, r.Tables("rows", func(table *state.Table[K]) error {
				wantEqual(t, table.Tag, int64(-table.Share))
				gotKeys = append(gotKeys, table.Keys...)
				return table.Append(codec.VectorOf(&gotNumbers), codec.VectorOf(&gotNotes))
			}))
			must(t, r.Unclaimed())

			got, want := map[K][]row{}, map[K][]row{}
			for i, key := range gotKeys {
				got[key] = append(got[key], row{gotNumbers[i], gotNotes[i]})
			}
			for _, i := range indexes {
				want[keys[i]] = append(want[keys[i]], row{numbers[i], notes[i]})
			}
			wantEqual(t, got, want)
		}
	}))
}

func TestRowsFollowTheirKeysToAnyParallelism(t *testing.T) {
	type pair struct {
		Name string
		ID   int16
	}
	checkRescaling(t, "integer", rapid.Int64())
	checkRescaling(t, "string", rapid.String())
	checkRescaling(t, "struct", rapid.Make[pair]())
	checkRescaling(t, "empty", rapid.Just(struct{}{}))
}

func loadColumn[K comparable, V any](r *state.Reader, name string) (values []V, err error) {
	err = r.Tables(name, func(table *state.Table[K]) error { return table.Append(codec.VectorOf(&values)) })
	return values, err
}

func TestChangesAfterPuttingAreNotSaved(t *testing.T) {
	r := soleReader(t, save(t, 1, func(w *state.Writer, _ int) {
		keys, flat, deep := []int{1}, []int{2}, [][]int{{3}}
		w.PutTable("flat", 0, keys, flow.Selection{Hi: 1}, codec.VectorOf(&flat))
		w.PutTable("deep", 0, keys, flow.Selection{Hi: 1}, codec.VectorOf(&deep))
		w.Put("value", deep)
		flat[0], deep[0][0] = 0, 0
	}))
	flat, flatErr := loadColumn[int, int](r, "flat")
	deep, deepErr := loadColumn[int, []int](r, "deep")
	values, err := r.All[[][]int]("value")
	must(t, errors.Join(flatErr, deepErr, err))
	wantEqual(t, [][]int{flat, deep[0], values[0].Value[0]}, [][]int{{2}, {3}, {3}})
}

func TestALastingPartIsSavedAgainAsItWas(t *testing.T) {
	var part *flow.Part
	for _, value := range []string{"first", "ignored"} {
		values, err := soleReader(t, save(t, 1, func(w *state.Writer, _ int) { w.PutLasting("name", &part, []string{value}) })).All[[]string]("name")
		must(t, err)
		wantEqual(t, values, []state.Saved[[]string]{{Value: []string{"first"}}})
		wantEqual(t, part.Lasting, true)
	}
}

func savedCounts(t *testing.T) flow.SavedVertex {
	return save(t, 1, func(w *state.Writer, _ int) { w.GiveTable("counts", 0, []string{"a"}, codec.VectorOf(&[]int{7})) })
}

func TestStateThatDoesNotFitIsAMismatch(t *testing.T) {
	r := soleReader(t, savedCounts(t))
	wantMismatch(t, r.Unclaimed(), `state "counts"`)
	_, err := loadColumn[int, int](r, "counts")
	wantMismatch(t, err, "its key has changed from string to int64")
	_, err = loadColumn[string, bool](r, "counts")
	wantMismatch(t, err, "it was int64 and is now bool")
	wantMismatch(t, r.Tables("counts", func(table *state.Table[string]) error { return table.Append() }), "it now has 0")

	var w state.Writer
	w.Put("callback", struct{ Done func() }{})
	_, err = w.Parts()
	wantMismatch(t, err, "field Done")
}

func TestATruncatedTableGivesNoRows(t *testing.T) {
	saved := savedCounts(t)
	whole := saved.Shares[0].Parts[0]
	for n := range len(whole) {
		saved.Shares[0].Parts[0] = whole[:n]
		if r, err := state.NewReader(saved, 0, 1); err == nil {
			if values, err := loadColumn[string, int](r, "counts"); err == nil && len(values) > 0 {
				t.Errorf("%d of %d bytes give %v", n, len(whole), values)
			}
		}
	}
}

func TestTrimKeepsJustTheRowsOfSomePartitions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		keys, members := rapid.SliceOf(rapid.Int()).Draw(t, "keys"), rapid.IntRange(1, 5).Draw(t, "members")
		table := func(indexes flow.Selection) []byte {
			return save(t, 1, func(w *state.Writer, _ int) { w.PutTable("rows", 7, keys, indexes, codec.VectorOf(&keys)) }).Shares[0].Parts[0]
		}
		whole := table(flow.Selection{Hi: len(keys)})
		for member, indexes := range owned(t, keys, members) {
			kept, want := state.PartitionsWhere(func(partition int) bool { return partition%members == member }), table(flow.At(indexes))
			wantEqual(t, state.Trim(whole, kept), want)
			wantEqual(t, state.PartitionsOf(whole).And(kept), state.PartitionsOf(want))
			wantEqual(t, state.PartitionsOf(want).IsZero(), len(indexes) == 0)
		}
	})
}
