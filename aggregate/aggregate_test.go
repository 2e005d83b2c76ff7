package aggregate_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/column"
)

var (
	combines = column.Traits{Combines: true}
	deducts  = column.Traits{Combines: true, Deducts: true}
	partial  = column.Traits{Combines: true, Partial: true}
	grows    = column.Traits{Combines: true, Grows: true}
	ordered  = column.Traits{Combines: true, Ordered: true}
	collects = column.Traits{Combines: true, Ordered: true, Grows: true}
)

func residue(n int) int            { return n % 3 }
func square(n int) int             { return n * n }
func half(n int) float64           { return float64(n) / 2 }
func positive(n int) bool          { return n > 0 }
func byResidue(a, b int) int       { return cmp.Compare(residue(a), residue(b)) }
func join(a, b string) string      { return a + "," + b }
func repeat(n int, emit func(int)) { each(slices.Repeat([]int{n}, max(residue(n), 0)), emit) }

func each(items []int, emit func(int)) {
	for _, item := range items {
		emit(item)
	}
}

func flatMapped[U any](items []int, fn func(int, func(U))) []U {
	out := []U{}
	for _, item := range items {
		fn(item, func(u U) { out = append(out, u) })
	}
	return out
}

func mapped[U any](items []int, fn func(int) U) []U {
	return flatMapped(items, func(item int, emit func(U)) { emit(fn(item)) })
}

func list(items []int) []int { return mapped(items, self) }

func positives(items []int) []int {
	return slices.DeleteFunc(list(items), func(n int) bool { return !positive(n) })
}

func sorted(items []int, cmp func(a, b int) int) []int {
	items = list(items)
	slices.SortStableFunc(items, cmp)
	return items
}

func sum(items []int) (total int) {
	each(items, func(n int) { total += n })
	return total
}

func mean(items []int) float64  { return float64(sum(items)) / float64(len(items)) }
func joined(items []int) string { return strings.Join(mapped(items, strconv.Itoa), ",") }

func perResidue[R any](model model[R]) model[map[int]R] {
	return always(func(items []int) map[int]R {
		groups, results := map[int][]int{}, map[int]R{}
		each(items, func(n int) { groups[residue(n)] = append(groups[residue(n)], n) })
		for key, group := range groups {
			if result, ok := model(group); ok {
				results[key] = result
			}
		}
		return results
	})
}

func TestOperationsMatchTheirModels(t *testing.T) {
	count, total, greatest := aggregate.Count[int](), aggregate.Sum(self[int]), aggregate.Max(self[int])
	maximum := unlessEmpty(slices.Max[[]int])
	greatestPositive := aggregate.Filtering(positive, greatest)
	positiveMaximum := model[int](func(items []int) (int, bool) { return maximum(positives(items)) })

	checkContract(t, "Count", count, deducts, always(func(items []int) int64 { return int64(len(items)) }))
	checkContract(t, "Sum", total, deducts, always(sum))
	checkContract(t, "Sum of floats", aggregate.Sum(half), combines, always(func(items []int) float64 { return half(sum(items)) }))
	checkContract(t, "Average", aggregate.Average(self[int]), deducts, always(mean))
	checkContract(t, "Average of floats", aggregate.Average(half), combines, always(func(items []int) float64 { return mean(items) / 2 }))
	checkContract(t, "LinearTrend", aggregate.LinearTrend(self[int], square), combines, always(func(xs []int) float64 {
		n, sx, sxx := len(xs), sum(xs), sum(mapped(xs, square))
		sxy := sum(mapped(xs, func(x int) int { return x * square(x) }))
		return float64(n*sxy-sx*sxx) / float64(n*sxx-sx*sx)
	}))
	// Rounding removes an error of 1% from integers this small.
	checkContract(t, "Quantiles", aggregate.Quantiles(func(n int) int { return n + 20 }, 0.5, 0, 1, 0.25), combines,
		unlessEmpty(func(items []int) []int {
			s, last := sorted(items, cmp.Compare), len(items)-1
			return []int{s[last/2] + 20, s[0] + 20, s[last] + 20, s[last/4] + 20}
		}))

	checkContract(t, "Min", aggregate.Min(strconv.Itoa), combines, unlessEmpty(func(items []int) string { return slices.Min(mapped(items, strconv.Itoa)) }))
	checkContract(t, "Max", greatest, combines, maximum)
	checkContract(t, "MinBy", aggregate.MinBy(cmp.Compare[int]), combines, unlessEmpty(slices.Min[[]int]))
	checkContract(t, "MaxBy", aggregate.MaxBy(cmp.Compare[int]), combines, maximum)
	checkContract(t, "Any", aggregate.Any[int](), combines, unlessEmpty(func(items []int) int { return items[0] }))
	checkContract(t, "Reduce", aggregate.Mapping(strconv.Itoa, aggregate.Reduce(join)), ordered, unlessEmpty(joined))
	checkContract(t, "TopN", aggregate.TopN(6, cmp.Compare[int]), combines, always(func(items []int) []int {
		return sorted(items, func(a, b int) int { return b - a })[:min(6, len(items))]
	}))
	checkContract(t, "BottomN", aggregate.BottomN(1, cmp.Compare[int]), combines, always(func(items []int) []int {
		return sorted(items, cmp.Compare)[:min(1, len(items))]
	}))

	checkContract(t, "ToSlice", aggregate.ToSlice[int](), collects, always(list))
	checkContract(t, "Sorted", aggregate.Sorted(byResidue), collects, always(func(items []int) []int { return sorted(items, byResidue) }))
	checkContract(t, "ToSet", aggregate.ToSet[int](), grows, always(func(items []int) map[int]struct{} {
		set := map[int]struct{}{}
		each(items, func(n int) { set[n] = struct{}{} })
		return set
	}))
	checkContract(t, "ToMap", aggregate.ToMap(residue, strconv.Itoa, join), collects, perResidue(always(joined)))
	stars := func(n int) string { return strings.Repeat("*", max(residue(n), 0)) }
	for _, separator := range []string{"", ", "} {
		checkContract(t, fmt.Sprintf("Concat with %q", separator), aggregate.Mapping(stars, aggregate.Concat(separator)), collects,
			always(func(items []int) string { return strings.Join(mapped(items, stars), separator) }))
	}

	checkContract(t, "Filtering", aggregate.Filtering(positive, total), deducts, always(func(items []int) int { return sum(positives(items)) }))
	checkContract(t, "Filtering to nothing", greatestPositive, partial, positiveMaximum)
	checkContract(t, "FlatMapping", aggregate.FlatMapping(repeat, aggregate.ToSlice[int]()), collects,
		always(func(items []int) []int { return flatMapped(items, repeat) }))
	checkContract(t, "FlatMapping to nothing", aggregate.FlatMapping(repeat, greatest), partial,
		func(items []int) (int, bool) { return maximum(flatMapped(items, repeat)) })
	checkContract(t, "MapResult", aggregate.MapResult(total, square), deducts, always(func(items []int) int { return square(sum(items)) }))
	checkContract(t, "MapResult of nothing", aggregate.MapResult(greatestPositive, strconv.Itoa), partial,
		func(items []int) (string, bool) {
			if n, ok := positiveMaximum(items); ok {
				return strconv.Itoa(n), true
			}
			return "", false
		})
	checkContract(t, "GroupingBy", aggregate.GroupingBy(residue, aggregate.ToSlice[int]()), collects, perResidue(always(list)))
	checkContract(t, "GroupingBy nested", aggregate.GroupingBy(residue, aggregate.GroupingBy(residue, total)), grows, perResidue(perResidue(always(sum))))
	checkContract(t, "GroupingBy to nothing", aggregate.GroupingBy(residue, greatestPositive), grows, perResidue(positiveMaximum))
	checkContract(t, "Both", aggregate.Both(greatestPositive, aggregate.ToSlice[int]()), collects, always(func(items []int) aggregate.Pair[int, []int] {
		n, _ := positiveMaximum(items)
		return aggregate.Pair[int, []int]{First: n, Second: list(items)}
	}))
	checkContract(t, "AllOf", aggregate.AllOf(total, aggregate.Sum(square), aggregate.Sum(residue)), deducts, always(func(items []int) []int {
		return []int{sum(items), sum(mapped(items, square)), sum(mapped(items, residue))}
	}))
	checkContract(t, "AllOf none", aggregate.AllOf[int, int](), deducts, always(func([]int) []int { return []int{} }))

	funcs := aggregate.Funcs[int, int, int]{
		Add:     func(acc *int, n int) { *acc += n },
		Result:  func(acc *int) int { return *acc },
		Ordered: true,
	}
	checkContract(t, "New without Combine", aggregate.New(funcs), column.Traits{Ordered: true}, always(sum))
	funcs.Combine = func(acc, other *int) { *acc += *other }
	funcs.Deduct = func(acc, other *int) { *acc -= *other }
	funcs.Ordered = false
	checkContract(t, "New", aggregate.New(funcs), deducts, always(sum))
}

func errOf[T, R any](op aggregate.Op[T, R]) error { return column.Op[T, R](op).Err() }

func TestBadArgumentsGiveInvalidOperations(t *testing.T) {
	var noFn func(int) int
	good, bad := aggregate.Sum(square), aggregate.Sum(noFn)
	add, merge, result := func(*int, int) {}, func(_, _ *int) {}, func(*int) int { return 0 }
	type funcs = aggregate.Funcs[int, int, int]
	for i, c := range []struct {
		err  error
		want string
	}{
		{errOf(bad), "aggregate.Sum: fn is nil"},
		{errOf(aggregate.Average(noFn)), "Average: fn is nil"},
		{errOf(aggregate.Min(noFn)), "Min: fn is nil"},
		{errOf(aggregate.Max(noFn)), "Max: fn is nil"},
		{errOf(aggregate.MinBy[int](nil)), "MinBy: cmp is nil"},
		{errOf(aggregate.MaxBy[int](nil)), "MaxBy: cmp is nil"},
		{errOf(aggregate.Reduce[int](nil)), "Reduce: fn is nil"},
		{errOf(aggregate.TopN[int](1, nil)), "TopN: cmp is nil"},
		{errOf(aggregate.TopN(0, byResidue)), "TopN: n is 0"},
		{errOf(aggregate.BottomN[int](1, nil)), "BottomN: cmp is nil"},
		{errOf(aggregate.BottomN(-1, byResidue)), "BottomN: n is -1"},
		{errOf(aggregate.Sorted[int](nil)), "Sorted: cmp is nil"},
		{errOf(aggregate.ToMap(noFn, square, nil)), "ToMap: key is nil"},
		{errOf(aggregate.ToMap(square, noFn, nil)), "ToMap: value is nil"},
		{errOf(aggregate.LinearTrend(noFn, square)), "LinearTrend: x is nil"},
		{errOf(aggregate.LinearTrend(square, noFn)), "LinearTrend: y is nil"},
		{errOf(aggregate.Quantiles(noFn, 0.5)), "Quantiles: fn is nil"},
		{errOf(aggregate.Quantiles(square)), "no quantile"},
		{errOf(aggregate.Quantiles(square, 0.5, 99)), "quantile 99 is outside"},
		{errOf(aggregate.Quantiles(square, -0.1)), "quantile -0.1 is outside"},
		{errOf(aggregate.Quantiles(square, math.NaN())), "quantile NaN is outside"},
		{errOf(aggregate.New(funcs{Result: result})), "New: Add is nil"},
		{errOf(aggregate.New(funcs{Add: add})), "New: Result is nil"},
		{errOf(aggregate.New(funcs{Add: add, Deduct: merge, Result: result})), "Deduct is set without Combine"},
		{errOf(aggregate.Mapping(noFn, good)), "Mapping: fn is nil"},
		{errOf(aggregate.Filtering(nil, good)), "Filtering: keep is nil"},
		{errOf(aggregate.FlatMapping[int](nil, good)), "FlatMapping: fn is nil"},
		{errOf(aggregate.GroupingBy(noFn, good)), "GroupingBy: key is nil"},
		{errOf(aggregate.MapResult(good, noFn)), "MapResult: fn is nil"},

		{errOf(aggregate.Mapping(square, bad)), "Sum: fn is nil"},
		{errOf(aggregate.Filtering(positive, bad)), "Sum: fn is nil"},
		{errOf(aggregate.FlatMapping(repeat, bad)), "Sum: fn is nil"},
		{errOf(aggregate.GroupingBy(residue, bad)), "Sum: fn is nil"},
		{errOf(aggregate.MapResult(bad, square)), "Sum: fn is nil"},
		{errOf(aggregate.Both(bad, good)), "Sum: fn is nil"},
		{errOf(aggregate.AllOf(good, bad, good)), "Sum: fn is nil"},
		{errOf(aggregate.Both(good, aggregate.Op[int, int]{})), "zero value"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("case %d: the error is %v, want %q in it", i, c.err, c.want)
		}
	}
}

// failure returns the error with which op fails on the given parts.
func failure[T, R any](op aggregate.Op[T, R], parts ...[]T) error {
	_, err := fold(op, parts...)
	return err
}

// checkWrappersFail tests that op's error comes through every wrapper.
func checkWrappersFail[T, R any](t *testing.T, want error, op aggregate.Op[T, R], parts ...[]T) {
	t.Helper()
	keep := func(T) bool { return true }
	for name, err := range map[string]error{
		"none":        failure(op, parts...),
		"Mapping":     failure(aggregate.Mapping(self[T], op), parts...),
		"Filtering":   failure(aggregate.Filtering(keep, op), parts...),
		"FlatMapping": failure(aggregate.FlatMapping(func(item T, emit func(T)) { emit(item) }, op), parts...),
		"MapResult":   failure(aggregate.MapResult(op, self[R]), parts...),
		"GroupingBy":  failure(aggregate.GroupingBy(keep, op), parts...),
		"Both":        failure(aggregate.Both(op, aggregate.Count[T]()), parts...),
		"AllOf":       failure(aggregate.AllOf(op), parts...),
	} {
		if !errors.Is(err, want) {
			t.Errorf("wrapper %s: the error is %v, want %v", name, err, want)
		}
	}
}

func TestWrappersPassErrorsOn(t *testing.T) {
	unique := aggregate.ToMap(self[int], square, nil)
	thenDistinct := []int{-1, -1}
	for n := range 3000 {
		thenDistinct = append(thenDistinct, n)
	}
	checkWrappersFail(t, aggregate.ErrDuplicateKey, unique, thenDistinct)
	checkWrappersFail(t, aggregate.ErrDuplicateKey, unique, []int{7}, []int{7})
	checkWrappersFail(t, aggregate.ErrOverflow, aggregate.Sum(self[int8]), []int8{100, 100})
}

func TestToMapNamesTheDuplicateKey(t *testing.T) {
	err := failure(aggregate.ToMap(self[string], strings.ToUpper, nil), []string{"ann", "bob", "ann"})
	if err == nil || !strings.Contains(err.Error(), `duplicate key "ann"`) {
		t.Errorf("the error is %v", err)
	}
}

func TestFlatMappingKeepsALongExpansionInOrder(t *testing.T) {
	upTo := func(n int, emit func(int)) {
		for i := range n {
			emit(i)
		}
	}
	items := []int{5000, 3, 2000}
	got, err := fold(aggregate.FlatMapping(upTo, aggregate.ToSlice[int]()), items)
	must(t, err)
	if want := flatMapped(items, upTo); !slices.Equal(got, want) {
		t.Errorf("got %d items, want %d in order", len(got), len(want))
	}
}

func TestTopNRejectsWithOneComparison(t *testing.T) {
	comparisons := func(rejected int) (n int) {
		op := aggregate.TopN(3, func(a, b int) int { n++; return a - b })
		must(t, failure(op, append([]int{7, 8, 9}, make([]int, rejected)...)))
		return n
	}
	if extra := comparisons(100) - comparisons(0); extra != 100 {
		t.Errorf("100 rejected items took %d comparisons", extra)
	}
}

func TestEmptiedSlotsLetGoOfTheirItems(t *testing.T) {
	type item = *[64]byte
	keep := func(item) bool { return true }
	kept := aggregate.Both(aggregate.MapResult(aggregate.ToSlice[item](), self), aggregate.GroupingBy(keep, aggregate.Any[item]()))
	op := column.Op[item, bool](aggregate.MapResult(
		aggregate.Mapping(self[item], aggregate.Filtering(keep, kept)),
		func(aggregate.Pair[[]item, map[bool]item]) bool { return true }))
	first := []int32{0}
	for name, empty := range map[string]func(column.Accumulators){
		"Reset": func(c column.Accumulators) { c.Reset(first) },
		"Clear": column.Accumulators.Clear,
	} {
		c, add := op.NewColumn(), op.NewAdder()
		c.Grow(1)
		batch := []item{new([64]byte)}
		ref := weak.Make(batch[0])
		must(t, add(c, first, batch))
		must(t, c.Results(first, make([]bool, 1)))
		clear(batch)
		empty(c)
		runtime.GC()
		if ref.Value() != nil {
			t.Errorf("the item is still reachable after %s", name)
		}
		runtime.KeepAlive(c)
		runtime.KeepAlive(add)
	}
}

func allocationsPerBatch[R any](t *testing.T, op aggregate.Op[int, R]) float64 {
	inner := column.Op[int, R](op)
	c, add := inner.NewColumn(), inner.NewAdder()
	slots, items := make([]int32, 100), slices.Repeat([]int{1}, 100)
	return testing.AllocsPerRun(10, func() {
		c.Grow(1)
		if err := add(c, slots, items); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSteadyAddingDoesNotAllocate(t *testing.T) {
	for name, allocations := range map[string]float64{
		"Count":       allocationsPerBatch(t, aggregate.Count[int]()),
		"Sum":         allocationsPerBatch(t, aggregate.Sum(square)),
		"Average":     allocationsPerBatch(t, aggregate.Average(half)),
		"Max":         allocationsPerBatch(t, aggregate.Max(square)),
		"TopN":        allocationsPerBatch(t, aggregate.TopN(3, byResidue)),
		"LinearTrend": allocationsPerBatch(t, aggregate.LinearTrend(square, half)),
		"Filtering":   allocationsPerBatch(t, aggregate.Filtering(positive, aggregate.Count[int]())),
		"GroupingBy":  allocationsPerBatch(t, aggregate.GroupingBy(residue, aggregate.Count[int]())),
	} {
		if allocations != 0 {
			t.Errorf("%s allocates %v times per batch", name, allocations)
		}
	}
}
