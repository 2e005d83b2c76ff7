package ramjettest

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
)

// CheckOp checks that an aggregate operation gives want for the items in every way that the engine may run it:
// one item at a time; in two parts that are combined, in either order unless it is Ordered; with a part
// deducted again; and through a snapshot. It also checks that Combine and Result share no memory with an accumulator.
// Its work is quadratic in the number of items.
func CheckOp[T, R any](t testing.TB, op aggregate.Op[T, R], items []T, want R) {
	t.Helper()
	CheckOpFunc(t, op, items, want, func(a, b R) bool { return reflect.DeepEqual(a, b) })
}

// CheckOpFunc is CheckOp with another way to compare results, such as one that allows for rounding.
func CheckOpFunc[T, R any](t testing.TB, op aggregate.Op[T, R], items []T, want R, equal func(a, b R) bool) {
	t.Helper()
	c := opCheck[T, R]{t, column.Op[T, R](op), equal}
	c.must(c.op.Err())
	c.same("adding all items", c.fold(items).result(), want)
	for i := range len(items) + 1 {
		before, after := items[:i], items[i:]
		c.checkResult(before, after, want)
		c.checkSnapshot(before, after, want)
		if traits := c.op.Traits(); traits.Combines {
			c.checkCombine(before, after, want)
			if !traits.Ordered {
				c.same("with the items in another order (is the operation Ordered?)", c.fold(after).combine(c.fold(before)).result(), want)
			}
		}
	}
}

type opCheck[T, R any] struct {
	t     testing.TB
	op    column.Op[T, R]
	equal func(a, b R) bool
}

func (c opCheck[T, R]) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("ramjettest: %v", err)
	}
}

func (c opCheck[T, R]) same(when string, got, want R) {
	c.t.Helper()
	if !c.equal(got, want) {
		c.must(fmt.Errorf("%s: got %+v, want %+v", when, got, want))
	}
}

func (c opCheck[T, R]) checkResult(before, after []T, want R) {
	c.t.Helper()
	acc := c.fold(before)
	early := acc.result()
	for i := range after {
		acc.add(after[i : i+1])
	}
	c.same("Result has changed the accumulator", acc.result(), want)
	c.same("a result changed when more items were added; Result must copy", early, c.fold(before).result())
}

func (c opCheck[T, R]) checkCombine(before, after []T, want R) {
	c.t.Helper()
	all, first, second := c.fold(nil), c.fold(before), c.fold(after)
	c.same(fmt.Sprintf("combining %d items with %d", len(before), len(after)), all.combine(first).combine(second).result(), want)
	c.same("Combine has changed its other accumulator, or shares memory with it", first.result(), c.fold(before).result())
	first.add(slices.Concat(before, after))
	second.add(slices.Concat(before, after))
	c.same("an accumulator changed with one that was combined into it; Combine must copy", all.result(), want)
	if c.op.Traits().Deducts {
		c.must(all.Deduct(slot, c.fold(before).Column, slot))
		c.same(fmt.Sprintf("deducting the first %d items", len(before)), all.result(), c.fold(after).result())
	}
}

func (c opCheck[T, R]) checkSnapshot(before, after []T, want R) {
	c.t.Helper()
	restored := accumulator[T, R]{c, c.op.NewColumn()}
	into := restored.Vectors()
	for i, v := range c.fold(before).Vectors() {
		schema, err := v.Schema()
		c.must(err)
		data, err := v.Encode(nil, flow.Selection{Hi: 1})
		c.must(err)
		decode, err := into[i].Decoder(schema)
		c.must(err)
		_, err = decode(data, 1)
		c.must(err)
	}
	restored.add(after)
	c.same(fmt.Sprintf("with a snapshot after %d items", len(before)), restored.result(), want)
}

// An accumulator is a column with one slot.
type accumulator[T, R any] struct {
	check opCheck[T, R]
	column.Column[R]
}

var slot = []int32{0}

func (c opCheck[T, R]) fold(items []T) accumulator[T, R] {
	acc := accumulator[T, R]{c, c.op.NewColumn()}
	acc.Grow(1)
	acc.add(items)
	return acc
}

func (a accumulator[T, R]) add(items []T) {
	a.check.must(a.check.op.NewAdder()(a.Column, make([]int32, len(items)), items))
}

func (a accumulator[T, R]) combine(other accumulator[T, R]) accumulator[T, R] {
	a.check.must(a.Combine(slot, other.Column, slot))
	return a
}

func (a accumulator[T, R]) result() R {
	results := make([]R, 1)
	a.check.must(a.Results(slot, results))
	return results[0]
}
