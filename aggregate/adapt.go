package aggregate

import (
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
)

// Mapping gives op fn of each item in place of the item.
func Mapping[T, U, R any](fn func(T) U, op Op[U, R]) Op[T, R] {
	if fn == nil {
		return invalid[T, R]("Mapping", "fn is nil")
	}
	inner := op.unwrap()
	if err := inner.Err(); err != nil {
		return failed[T, R](err)
	}
	return Op[T, R](column.NewOp(inner.Traits(), inner.NewColumn, func() column.Adder[T] {
		add := inner.NewAdder()
		var scratch []U
		return func(to column.Accumulators, slots []int32, items []T) error {
			scratch = flow.Map(scratch, items[:len(slots)], fn)
			err := add(to, slots, scratch)
			clear(scratch) // or it would keep what fn made alive until a batch as long comes
			return err
		}
	}))
}

// Filtering gives op only the items for which keep is true. If there are none,
// the result is op's for no items.
func Filtering[T, R any](keep func(T) bool, op Op[T, R]) Op[T, R] {
	if keep == nil {
		return invalid[T, R]("Filtering", "keep is nil")
	}
	return relaying(op, func(out *relay[T], slots []int32, items []T) {
		for i, slot := range slots {
			if keep(items[i]) {
				out.put(slot, items[i])
			}
		}
	})
}

// FlatMapping gives op everything that fn emits for each item, in place of the
// item. emit may be called only until fn returns.
func FlatMapping[T, U, R any](fn func(item T, emit func(U)), op Op[U, R]) Op[T, R] {
	if fn == nil {
		return invalid[T, R]("FlatMapping", "fn is nil")
	}
	return relaying(op, func(out *relay[U], slots []int32, items []T) {
		var slot int32
		emit := func(item U) { out.put(slot, item) }
		for i := range slots {
			slot = slots[i]
			fn(items[i], emit)
		}
	})
}

// relaying returns an operation that gives op whatever feed puts out for each batch.
func relaying[T, U, R any](op Op[U, R], feed func(out *relay[U], slots []int32, items []T)) Op[T, R] {
	inner := op.unwrap()
	if err := inner.Err(); err != nil {
		return failed[T, R](err)
	}
	// An item may put out nothing, and so leave its accumulator empty.
	empty := inner.NewColumn()
	empty.Grow(1)
	traits := inner.Traits()
	traits.Partial = traits.Partial || !empty.HasResult(0)

	return Op[T, R](column.NewOp(traits, inner.NewColumn, func() column.Adder[T] {
		out := &relay[U]{add: inner.NewAdder()}
		return func(to column.Accumulators, slots []int32, items []T) error {
			out.to, out.err = to, nil
			feed(out, slots, items)
			out.flush()
			out.to = nil
			return out.err
		}
	}))
}

// relayBatch bounds a relay's memory, however much one item expands to.
const relayBatch = 1024

// A relay gathers items into batches for an inner operation.
type relay[T any] struct {
	add   column.Adder[T]
	to    column.Accumulators
	slots []int32
	items []T
	err   error // the first from add, after which items are dropped
}

func (r *relay[T]) put(slot int32, item T) {
	r.slots, r.items = append(r.slots, slot), append(r.items, item)
	if len(r.slots) == relayBatch {
		r.flush()
	}
}

func (r *relay[T]) flush() {
	if r.err == nil {
		r.err = r.add(r.to, r.slots, r.items)
	}
	clear(r.items)
	r.slots, r.items = r.slots[:0], r.items[:0]
}
