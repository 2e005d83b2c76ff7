package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/column"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/keyed"
	"github.com/ramjet/ramjet/internal/state"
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

// A perKey is a processor that keeps one row of state for each key, for ever.
type perKey[T any, K comparable, R any] struct {
	definition string
	// open returns the handler, and the columns of the state by slot.
	open func(*keyspace[K], *core.Emitter[R]) (handle func(core.Batch[T]) error, columns []codec.Vector)

	space     *keyspace[K]
	columns   []codec.Vector
	completed bool
}

func (p perKey[T, K, R]) supplier() Supplier {
	return supplying(func() core.Processor { return new(p) })
}

func (p *perKey[T, K, R]) Open(ports *core.Ports) (err error) {
	p.space, err = newKeyspace[K]()
	handle, columns := p.open(p.space, ports.Emitter(core.Output[R](0)))
	p.columns = columns
	ports.Receive(core.Input[T](0), handle)
	return err
}

func (p *perKey[T, K, R]) Complete() error {
	p.completed = true
	return nil
}

func (p *perKey[T, K, R]) Save(to *core.StateWriter) error {
	if keys := p.space.table.Keys(); !p.completed {
		saveHeader(to, p.definition, flow.NoWatermark).PutTable("state", 0, keys, flow.Selection{Hi: len(keys)}, p.columns...)
	}
	return nil
}

func (p *perKey[T, K, R]) Restore(from *core.StateReader) error {
	r, err := restoreHeader(from, p.definition)
	if err != nil {
		return err
	}
	return r.Tables("state", func(t *state.Table[K]) error {
		p.space.restoreKeys(t.Keys)
		return t.Append(p.columns...)
	})
}

// Distinct emits the first item of each key.
func Distinct[T any, K comparable](key func(T) K) Supplier {
	return perKey[T, K, T]{definition: "Distinct", open: func(space *keyspace[K], out *core.Emitter[T]) (func(core.Batch[T]) error, []codec.Vector) {
		var picker picker[T]
		return func(b core.Batch[T]) error {
			space.slotsOf(b.Items, key)
			picker.emit(out, b, flow.At(space.Added()))
			return nil
		}, nil
	}}.supplier()
}

// MapStateful emits fn of each item and its key's state.
func MapStateful[T any, K comparable, S, R any](key func(T) K, fn func(*S, K, T) R) Supplier {
	return perKey[T, K, R]{definition: "MapStateful", open: func(space *keyspace[K], out *core.Emitter[R]) (func(core.Batch[T]) error, []codec.Vector) {
		var states []S
		var results []R
		return func(b core.Batch[T]) error {
			slots := space.slotsOf(b.Items, key)
			states, results = flow.Extend(states, space.table.Slots()), flow.Resize(results, len(slots))
			flow.Prefetch(states, slots)
			for i, slot := range slots {
				results[i] = fn(&states[slot], space.keys[i], b.Items[i])
			}
			out.Emit(results, b.Stamps)
			return nil
		}, []codec.Vector{codec.VectorOf(&states)}
	}}.supplier()
}

// Rolling emits, for each item, its key's result so far.
func Rolling[T any, K comparable, R, O any](key func(T) K, op column.Op[T, R], shape func(K, R) O) Supplier {
	definition := "RollingAggregate(" + op.Traits().Name + ")"
	return perKey[T, K, O]{definition: definition, open: func(space *keyspace[K], out *core.Emitter[O]) (func(core.Batch[T]) error, []codec.Vector) {
		accs, add, result, partial := op.NewColumn(), op.NewAdder(), make([]R, 1), op.Traits().Partial
		e := &expander[O]{out: out}
		return func(b core.Batch[T]) error {
			slots := space.slotsOf(b.Items, key)
			accs.Grow(space.table.Slots())
			e.begin(b.Stamps)
			for i, slot := range slots {
				if err := add(accs, slots[i:i+1], b.Items[i:i+1]); err != nil {
					return err
				}
				if !partial || accs.HasResult(slot) {
					if err := accs.Results(slots[i:i+1], result); err != nil {
						return err
					}
					e.results = append(e.results, shape(space.keys[i], result[0]))
				}
				e.nextItem()
			}
			e.flush()
			return nil
		}, accs.Vectors()
	}}.supplier()
}
