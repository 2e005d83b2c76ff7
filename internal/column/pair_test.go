package column

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

// adding sums numbers or joins strings, and has no result while that is the zero value.
func adding[T int | string]() Fold[T, T, T] {
	var zero T
	return Fold[T, T, T]{
		Name: "Add",
		Add: func(accs []T, slots []int32, items []T) error {
			for i, slot := range slots {
				accs[slot] += items[i]
			}
			return nil
		},
		Combine:   func(acc, other *T) error { *acc += *other; return nil },
		Result:    func(acc *T) (T, error) { return *acc, nil },
		HasResult: func(acc *T) bool { return *acc != zero },
	}
}

func describe(n int, s string) string { return fmt.Sprintf("%d:%s", n, s) }

func TestCoFeedsEachHalfOfInterchangeableColumns(t *testing.T) {
	text := adding[string]()
	text.Ordered = true
	left, right := Co(Leaf(adding[int]()), Leaf(text), describe)
	if want := (Traits{Name: "Both(Add, Add)", Combines: true, Ordered: true}); left.Traits() != want || right.Traits() != want {
		t.Errorf("traits are %+v and %+v, want %+v", left.Traits(), right.Traits(), want)
	}

	a, b := left.NewColumn(), right.NewColumn()
	a.Grow(4)
	b.Grow(4)
	all, got := []int32{0, 1, 2, 3}, make([]string, 4)
	if err := errors.Join(
		left.NewAdder()(a, []int32{0, 1}, []int{1, 2}),
		right.NewAdder()(a, []int32{0}, []string{"x"}),
		left.NewAdder()(b, []int32{0}, []int{10}),
		right.NewAdder()(b, []int32{0, 2}, []string{"y", "z"}),
		a.Combine(all, b, all),
		a.Results(all, got),
	); err != nil {
		t.Fatal(err)
	}
	if want := []string{"11:xy", "2:", "0:z", "0:"}; !slices.Equal(got, want) {
		t.Errorf("results are %q, want %q", got, want)
	}
	if !a.HasResult(3) {
		t.Error("an empty pair has no result")
	}
}

func TestCoOfABadArgumentIsInvalidOnBothSides(t *testing.T) {
	reason := errors.New("bad")
	left, right := Co(Leaf(adding[int]()), Invalid[string, string](reason), describe)
	if !errors.Is(left.Err(), reason) || !errors.Is(right.Err(), reason) {
		t.Errorf("errors are %v and %v, want %v", left.Err(), right.Err(), reason)
	}
	left, right = Co(Leaf(adding[int]()), Leaf(adding[string]()), (func(int, string) string)(nil))
	if left.Err() == nil || right.Err() == nil {
		t.Errorf("with a nil function the errors are %v and %v", left.Err(), right.Err())
	}
}
