package aggregate_test

import (
	"cmp"
	"strconv"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
)

// savedAs returns what a snapshot knows an operation by: its name and its vectors' schemas.
func savedAs[T, R any](op aggregate.Op[T, R]) string {
	inner := column.Op[T, R](op)
	text := inner.Traits().Name + ":"
	for _, vector := range inner.NewColumn().Vectors() {
		schema, err := vector.Schema()
		if err != nil {
			return err.Error()
		}
		text += " " + string(schema)
	}
	return text
}

// A change here makes existing snapshots unreadable.
func TestStoredNamesAndSchemas(t *testing.T) {
	const (
		wide    = "struct{Hi uint64; Lo uint64}"
		reduced = "struct{Value int64; Present bool}"
	)
	count, order := aggregate.Count[int](), cmp.Compare[int]
	for _, c := range [][2]string{
		{savedAs(count), "Count: int64"},
		{savedAs(aggregate.Sum(square)), "Sum: " + wide},
		{savedAs(aggregate.Sum(half)), "Sum: float64"},
		{savedAs(aggregate.Average(half)), "Average: float64 int64"},
		{savedAs(aggregate.LinearTrend(square, half)),
			"LinearTrend: struct{Count int64; OriginX int64; OriginY float64; MeanX float64; MeanY float64; SumXX float64; SumXY float64}"},
		{savedAs(aggregate.Quantiles(square, 0.5)), "Quantiles: struct{Sketch binary(aggregate.sketch); Min int64; Max int64}"},
		{savedAs(aggregate.Min(square)), "Min: " + reduced},
		{savedAs(aggregate.Max(square)), "Max: " + reduced},
		{savedAs(aggregate.MinBy(order)), "MinBy: " + reduced},
		{savedAs(aggregate.MaxBy(order)), "MaxBy: " + reduced},
		{savedAs(aggregate.Any[int]()), "Any: " + reduced},
		{savedAs(aggregate.Reduce(order)), "Reduce: " + reduced},
		{savedAs(aggregate.TopN(10, order)), "TopN(10): []int64"},
		{savedAs(aggregate.BottomN(3, order)), "BottomN(3): []int64"},
		{savedAs(aggregate.ToSlice[int]()), "ToSlice: []int64"},
		{savedAs(aggregate.Sorted(order)), "ToSlice: []int64"},
		{savedAs(aggregate.ToSet[int]()), "ToSet: map[int64]struct{}"},
		{savedAs(aggregate.ToMap(square, half, nil)), "ToMap: map[int64]float64"},
		{savedAs(aggregate.Concat(", ")), `Concat(", "): []uint8`},
		{savedAs(aggregate.MapResult(aggregate.Filtering(positive, count), self)), "Count: int64"},
		{savedAs(aggregate.Both(count, aggregate.Max(square))), "Both(Count, Max): int64 " + reduced},
		{savedAs(aggregate.AllOf(count, count)), "AllOf(Count, Count): struct{} int64 int64"},
		{savedAs(aggregate.GroupingBy(strconv.Itoa, aggregate.Average(half))), "GroupingBy(Average): groups(string | float64 | int64)"},
		{savedAs(aggregate.New(aggregate.Funcs[int, string, string]{Add: func(*string, int) {}, Result: func(*string) string { return "" }})), "Custom: string"},
	} {
		if got, want := c[0], c[1]; got != want {
			t.Errorf("an operation is saved as %s, want %s", got, want)
		}
	}
}

func TestSavedGroupsRefuseWhatDoesNotFit(t *testing.T) {
	op := column.Op[int, map[string]int64](aggregate.GroupingBy(strconv.Itoa, aggregate.Count[int]()))
	c := op.NewColumn()
	c.Grow(1)
	must(t, op.NewAdder()(c, []int32{0}, []int{7}))
	vector := c.Vectors()[0]

	for saved, want := range map[codec.Schema]string{
		"int64":                          "it was int64 and is now groups(string | int64)",
		"groups(string | int64 | int64)": "and is now groups(string | int64)",
		"groups(bool | int64)":           "in its groups, it was bool and is now string",
	} {
		if _, err := vector.Decoder(saved); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("loading %s: the error is %v, want %q in it", saved, err, want)
		}
	}

	data, err := vector.Encode(nil, flow.Selection{Hi: 1})
	must(t, err)
	if want := "\x01\x017\x01\x00\x00\x00\x00\x00\x00\x00"; string(data) != want {
		t.Errorf("the stored form is %q, want %q", data, want)
	}
	decode, err := vector.Decoder("groups(string | int64)")
	must(t, err)
	for n := range len(data) {
		if _, err := decode(data[:n], 1); err == nil {
			t.Errorf("%d of %d bytes were accepted", n, len(data))
		}
	}

	if got := savedAs(aggregate.GroupingBy(self[*int], aggregate.Count[*int]())); !strings.Contains(got, "cannot be a key") {
		t.Errorf("groups by a pointer are saved as %s", got)
	}
}
