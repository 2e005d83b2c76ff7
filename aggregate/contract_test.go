package aggregate_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/aggregate"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

// A model is the plain, sequential meaning of an operation.
type model[R any] func(items []int) (result R, ok bool)

// always is the model of an operation that has a result for any items.
func always[R any](fn func([]int) R) model[R] {
	return func(items []int) (R, bool) { return fn(items), true }
}

// unlessEmpty is the model of an operation that has no result for no items.
func unlessEmpty[R any](fn func([]int) R) model[R] {
	return func(items []int) (none R, ok bool) {
		if len(items) == 0 {
			return none, false
		}
		return fn(items), true
	}
}

// A tracked column knows which items each of its slots stands for.
type tracked[R any] struct {
	column.Column[R]
	items [][]int
}

func (c *tracked[R]) grow(n int) {
	c.Grow(n)
	for len(c.items) < n {
		c.items = append(c.items, nil)
	}
}

func (c *tracked[R]) drawSlots(t *rapid.T, n int) []int32 {
	return rapid.SliceOfN(rapid.Int32Range(0, int32(len(c.items)-1)), n, n).Draw(t, "slots")
}

// A machine makes random calls on two columns of one operation. After each, every
// slot of both must agree with the model, which also exposes shared memory.
type machine[R any] struct {
	op      column.Op[int, R]
	model   model[R]
	add     column.Adder[int]
	columns [2]*tracked[R]
	// held are results read before the last call, and heldWant what they must still be.
	held, heldWant []R
}

// checkContract tests op against its model, through every call that its traits allow.
func checkContract[R any](t *testing.T, name string, op aggregate.Op[int, R], traits column.Traits, model model[R]) {
	t.Run(name, func(t *testing.T) {
		op := column.Op[int, R](op)
		if err := op.Err(); err != nil {
			t.Fatal(err)
		}
		traits.Name = op.Traits().Name // names have a test of their own
		if op.Traits() != traits {
			t.Fatalf("traits are %+v, want %+v", op.Traits(), traits)
		}
		rapid.Check(t, func(t *rapid.T) {
			m := &machine[R]{op: op, model: model, add: op.NewAdder()}
			for i := range m.columns {
				m.columns[i] = &tracked[R]{Column: op.NewColumn()}
				m.columns[i].grow(2)
			}
			actions := map[string]func(*rapid.T){
				"": m.check, "add": m.addItems, "grow": m.grow, "reset": m.reset, "clear": m.clear, "swap": m.swap,
				"reload": m.reload,
			}
			if traits.Combines {
				actions["combine"] = m.combine
			}
			if traits.Deducts {
				actions["deduct"] = m.deduct
			}
			t.Repeat(actions)
		})
	})
}

func (m *machine[R]) drawColumn(t *rapid.T) *tracked[R] {
	return m.columns[rapid.IntRange(0, 1).Draw(t, "column")]
}

func drawItems(t *rapid.T) []int {
	return rapid.SliceOfN(rapid.IntRange(-20, 20), 0, 20).Draw(t, "items")
}

// feed adds items to c in two batches, and overwrites the batches afterwards.
func (m *machine[R]) feed(t *rapid.T, c *tracked[R], items []int) {
	slots := c.drawSlots(t, len(items))
	for i, slot := range slots {
		c.items[slot] = append(c.items[slot], items[i])
	}
	split := rapid.IntRange(0, len(items)).Draw(t, "split")
	lent := slices.Clone(items)
	must(t, m.add(c.Column, slots[:split], lent[:split]))
	must(t, m.add(c.Column, slots[split:], lent[split:]))
	clear(lent)
}

func (m *machine[R]) addItems(t *rapid.T) { m.feed(t, m.drawColumn(t), drawItems(t)) }

func (m *machine[R]) grow(t *rapid.T) { m.drawColumn(t).grow(rapid.IntRange(0, 5).Draw(t, "n")) }

func (m *machine[R]) reset(t *rapid.T) {
	c := m.drawColumn(t)
	slots := c.drawSlots(t, rapid.IntRange(0, 2).Draw(t, "n"))
	c.Reset(slots)
	for _, slot := range slots {
		c.items[slot] = nil
	}
}

func (m *machine[R]) clear(t *rapid.T) {
	c := m.drawColumn(t)
	c.Clear()
	c.items = nil
	c.grow(rapid.IntRange(1, 5).Draw(t, "n"))
}

func (m *machine[R]) swap(t *rapid.T) {
	a, b, n := m.drawColumn(t), m.drawColumn(t), rapid.IntRange(0, 3).Draw(t, "n")
	aSlots, bSlots := a.drawSlots(t, n), b.drawSlots(t, n)
	a.Swap(aSlots, b.Column, bSlots)
	for i := range n {
		a.items[aSlots[i]], b.items[bSlots[i]] = b.items[bSlots[i]], a.items[aSlots[i]]
	}
}

// reload saves some slots of one column, and appends them to a fresh column or a used one.
func (m *machine[R]) reload(t *rapid.T) {
	from, target := m.drawColumn(t), rapid.IntRange(0, 1).Draw(t, "target")
	if len(m.columns[target].items) > 5 || rapid.Bool().Draw(t, "fresh") {
		m.columns[target] = &tracked[R]{Column: m.op.NewColumn()}
	}
	to, slots := m.columns[target], from.drawSlots(t, rapid.IntRange(1, 4).Draw(t, "n"))
	copyFirst, into := rapid.Bool().Draw(t, "copy"), to.Vectors()
	for i, vector := range from.Vectors() {
		sel := flow.At(slots)
		if copyFirst {
			vector, sel = vector.Copy(sel), flow.Selection{Hi: len(slots)}
		}
		schema, err := vector.Schema()
		must(t, err)
		data, err := vector.Encode(nil, sel)
		must(t, err)
		decode, err := into[i].Decoder(schema)
		must(t, err)
		rest, err := decode(data, len(slots))
		must(t, err)
		if want := len(to.items) + len(slots); len(rest) > 0 || into[i].Len() != want {
			t.Fatalf("vector %d has %d rows and left %d bytes, want %d and 0", i, into[i].Len(), len(rest), want)
		}
	}
	for _, slot := range slots {
		to.items = append(to.items, slices.Clone(from.items[slot]))
	}
}

func (m *machine[R]) combine(t *rapid.T) {
	to, from := m.drawColumn(t), m.drawColumn(t)
	var slots, fromSlots []int32
	for range rapid.IntRange(0, 4).Draw(t, "n") {
		slot, fromSlot := to.drawSlots(t, 1)[0], from.drawSlots(t, 1)[0]
		if to == from && slot == fromSlot {
			continue
		}
		slots, fromSlots = append(slots, slot), append(fromSlots, fromSlot)
		to.items[slot] = slices.Concat(to.items[slot], from.items[fromSlot])
	}
	must(t, to.Combine(slots, from.Column, fromSlots))
}

// deduct does as a sliding window: a frame enters, later items follow, and the frame leaves.
func (m *machine[R]) deduct(t *rapid.T) {
	frame := &tracked[R]{Column: m.op.NewColumn()}
	frame.grow(3)
	m.feed(t, frame, drawItems(t))
	window := m.drawColumn(t)
	slots, frameSlots := window.drawSlots(t, 3), frame.drawSlots(t, 3)
	must(t, window.Combine(slots, frame.Column, frameSlots))
	m.feed(t, window, drawItems(t))
	must(t, window.Deduct(slots, frame.Column, frameSlots))
}

func (m *machine[R]) check(t *rapid.T) {
	if !same(m.held, m.heldWant) {
		t.Fatalf("earlier results changed to %v from %v", m.held, m.heldWant)
	}
	// Their owner may change results, and reuse the slice for the next ones.
	for _, result := range m.held {
		wipe(result)
	}
	stale := m.held
	m.held, m.heldWant = nil, nil
	for _, c := range m.columns {
		slots := []int32{0}
		for slot := range slices.Backward(c.items) {
			slots = append(slots, int32(slot))
		}
		got := make([]R, len(slots))
		copy(got, stale)
		must(t, c.Results(slots, got))
		for i, slot := range slots {
			items := c.items[slot]
			want, ok := m.model(items)
			if c.HasResult(slot) != ok || !same(got[i], want) {
				t.Fatalf("items %v give %v, %v; want %v, %v", items, got[i], c.HasResult(slot), want, ok)
			}
			if !ok && len(items) > 0 && !m.op.Traits().Partial {
				t.Fatalf("items %v have no result, but the operation is not partial", items)
			}
			m.held, m.heldWant = append(m.held, got[i]), append(m.heldWant, want)
		}
	}
}

// wipe clears a result that is a slice or a map.
func wipe(result any) {
	if v := reflect.ValueOf(result); v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		v.Clear()
	}
}

// same is deep equality, except that float64 results may differ by rounding, and NaN equals NaN.
func same[R any](got, want R) bool {
	near := func(a, b float64) bool {
		return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) || math.IsNaN(a) && math.IsNaN(b)
	}
	switch got := any(got).(type) {
	case float64:
		return near(got, any(want).(float64))
	case []float64:
		return slices.EqualFunc(got, any(want).([]float64), near)
	}
	return reflect.DeepEqual(got, want)
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fold runs op on each part apart, combines the parts in order, and reads the result.
func fold[T, R any](op aggregate.Op[T, R], parts ...[]T) (result R, err error) {
	inner := column.Op[T, R](op)
	if err := inner.Err(); err != nil {
		return result, fmt.Errorf("invalid operation: %w", err)
	}
	total, first := inner.NewColumn(), []int32{0}
	total.Grow(1)
	for _, items := range parts {
		part := inner.NewColumn()
		part.Grow(1)
		if err := inner.NewAdder()(part, make([]int32, len(items)), items); err != nil {
			return result, err
		}
		if err := total.Combine(first, part, first); err != nil {
			return result, err
		}
	}
	out := make([]R, 1)
	err = total.Results(first, out)
	return out[0], err
}

func self[T any](item T) T { return item }
