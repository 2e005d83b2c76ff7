package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
)

// A keyspace gives the keys of a processor's items their slots.
type keyspace[K comparable] struct {
	*keyed.Finder[K]
	table keyed.Table[K]
	keys  []K // of the last batch
}

func newKeyspace[K comparable]() (*keyspace[K], error) {
	finder, err := keyed.NewFinder[K]()
	return &keyspace[K]{Finder: finder}, err
}

func (s *keyspace[K]) slotsOf[T any](items []T, key func(T) K) []int32 {
	s.keys = keysOf(s.keys, items, key)
	return s.Insert(&s.table, s.keys)
}

// keysOf returns each item's key. key is nil if K is struct{}.
func keysOf[T any, K comparable](reuse []K, items []T, key func(T) K) []K {
	if key == nil {
		return flow.Resize(reuse, len(items))
	}
	return flow.Map(reuse, items, key)
}

// Distinct emits the first item of each key.
func Distinct[T any, K comparable](key func(T) K) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[T]) (func(core.Batch[T]) error, error) {
		space, err := newKeyspace[K]()
		var picker picker[T]
		return func(b core.Batch[T]) error {
			space.slotsOf(b.Items, key)
			picker.emit(out, b, flow.At(space.Added()))
			return nil
		}, err
	})
}

// MapStateful emits fn of each item and its key's state.
func MapStateful[T any, K comparable, S, R any](key func(T) K, fn func(*S, K, T) R) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[R]) (func(core.Batch[T]) error, error) {
		space, err := newKeyspace[K]()
		var states []S
		var results []R
		return func(b core.Batch[T]) error {
			slots := space.slotsOf(b.Items, key)
			states, results = flow.Extend(states, space.table.Slots()), flow.Resize(results, len(slots))
			for i, slot := range slots {
				results[i] = fn(&states[slot], space.keys[i], b.Items[i])
			}
			out.Emit(results, b.Stamps)
			return nil
		}, err
	})
}

// Rolling emits, for each item, its key's result so far.
func Rolling[T any, K comparable, R, O any](key func(T) K, op column.Op[T, R], shape func(K, R) O) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[O]) (func(core.Batch[T]) error, error) {
		space, err := newKeyspace[K]()
		accs, add, result := op.NewColumn(), op.NewAdder(), make([]R, 1)
		e := &expander[O]{out: out}
		return func(b core.Batch[T]) error {
			slots := space.slotsOf(b.Items, key)
			accs.Grow(space.table.Slots())
			e.begin(b.Stamps)
			for i, slot := range slots {
				if err := add(accs, slots[i:i+1], b.Items[i:i+1]); err != nil {
					return err
				}
				if !op.Traits().Partial || accs.HasResult(slot) {
					if err := accs.Results(slots[i:i+1], result); err != nil {
						return err
					}
					e.results = append(e.results, shape(space.keys[i], result[0]))
				}
				e.nextItem()
			}
			e.flush()
			return nil
		}, err
	})
}
