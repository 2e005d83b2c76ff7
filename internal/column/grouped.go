package column

import (
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
)

// GroupBy returns an operation that runs inner once for each key. A key for
// which inner has no result is left out. inner must be valid.
//
// It does not deduct: reading a result visits every key, so sliding by Combine
// alone costs no more.
func GroupBy[T any, K comparable, R any](key func(T) K, inner Op[T, R]) Op[T, map[K]R] {
	of := inner.Traits()
	traits := Traits{Name: "GroupingBy(" + of.Name + ")", Combines: of.Combines, Ordered: of.Ordered, Grows: true}
	newInner := inner.newColumn
	newColumn := func() Column[map[K]R] { return &grouped[K, R]{newInner: newInner} }
	return NewOp(traits, newColumn, func() Adder[T] {
		add := inner.NewAdder()
		var innerSlots []int32
		return func(to Accumulators, slots []int32, items []T) error {
			c := to.(*grouped[K, R])
			// Each run of items for one slot is a batch for that slot's inner column.
			for start, end := 0, 0; start < len(slots); start = end {
				acc := &c.dense[slots[start]]
				innerSlots = innerSlots[:0]
				for ; end < len(slots) && slots[end] == slots[start]; end++ {
					innerSlots = append(innerSlots, acc.slotOf(key(items[end])))
				}
				if err := add(c.grownInner(acc), innerSlots, items[start:end]); err != nil {
					return err
				}
			}
			return nil
		}
	})
}

// groups is one slot of a grouped column. It has an inner column of its own,
// so that it can be swapped or dropped in constant time.
type groups[K comparable, R any] struct {
	keys  []K         // by inner slot
	slots map[K]int32 // the inverse of keys
	inner Column[R]   // nil until there is a key
}

// slotOf returns key's inner slot, and assigns the next one to a new key.
func (g *groups[K, R]) slotOf(key K) int32 {
	slot, ok := g.slots[key]
	if !ok {
		if g.slots == nil {
			g.slots = make(map[K]int32)
		}
		slot = int32(len(g.keys))
		g.slots[key] = slot
		g.keys = append(g.keys, key)
	}
	return slot
}

func (g *groups[K, R]) allSlots() []int32 {
	slots := make([]int32, len(g.keys))
	for i := range slots {
		slots[i] = int32(i)
	}
	return slots
}

func (g *groups[K, R]) result() (map[K]R, error) {
	byKey := make(map[K]R, len(g.keys))
	if len(g.keys) == 0 {
		return byKey, nil
	}
	results := make([]R, len(g.keys))
	if err := g.inner.Results(g.allSlots(), results); err != nil {
		return nil, err
	}
	for slot, key := range g.keys {
		if g.inner.HasResult(int32(slot)) {
			byKey[key] = results[slot]
		}
	}
	return byKey, nil
}

type grouped[K comparable, R any] struct {
	dense[groups[K, R]]
	newInner func() Column[R]
}

// grownInner returns acc's inner column, with a slot for each of its keys.
func (c *grouped[K, R]) grownInner(acc *groups[K, R]) Column[R] {
	if acc.inner == nil {
		acc.inner = c.newInner()
	}
	acc.inner.Grow(len(acc.keys))
	return acc.inner
}

func (c *grouped[K, R]) Combine(slots []int32, from Accumulators, fromSlots []int32) error {
	return c.zip(slots, from.(*grouped[K, R]).dense, fromSlots, func(acc, other *groups[K, R]) error {
		if len(other.keys) == 0 {
			return nil
		}
		innerSlots := make([]int32, len(other.keys))
		for i, key := range other.keys {
			innerSlots[i] = acc.slotOf(key)
		}
		return c.grownInner(acc).Combine(innerSlots, other.inner, other.allSlots())
	})
}

func (c *grouped[K, R]) Deduct([]int32, Accumulators, []int32) error {
	return fmt.Errorf("deduct from groups: %w", errors.ErrUnsupported)
}

func (c *grouped[K, R]) Swap(slots []int32, other Accumulators, otherSlots []int32) {
	c.swap(slots, other.(*grouped[K, R]).dense, otherSlots)
}

func (c *grouped[K, R]) Vectors() []codec.Vector { return []codec.Vector{groupsVector[K, R]{c}} }

func (c *grouped[K, R]) Results(slots []int32, out []map[K]R) (err error) {
	for i, slot := range slots {
		if out[i], err = c.dense[slot].result(); err != nil {
			return err
		}
	}
	return nil
}

func (c *grouped[K, R]) HasResult(int32) bool { return true }
