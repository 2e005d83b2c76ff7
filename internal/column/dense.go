package column

import "github.com/ramjet/ramjet/internal/flow"

// dense stores one A per slot, and an empty slot holds A's zero value.
// The spare capacity is always zero too, so growing into it costs nothing.
type dense[A any] []A

func (d *dense[A]) Grow(n int) { *d = flow.Cover(*d, n) }

func (d *dense[A]) Reset(slots []int32) {
	var empty A
	accs := *d
	for _, slot := range slots {
		accs[slot] = empty
	}
}

func (d *dense[A]) Clear() {
	clear(*d)
	*d = (*d)[:0]
}

func (d *dense[A]) swap(slots []int32, other dense[A], otherSlots []int32) {
	accs := *d
	for i, slot := range slots {
		a, b := &accs[slot], &other[otherSlots[i]]
		*a, *b = *b, *a
	}
}

// zip calls fn on each pair of slots, and stops at the first error.
func (d *dense[A]) zip(slots []int32, other dense[A], otherSlots []int32, fn func(acc, other *A) error) error {
	accs := *d
	for i, slot := range slots {
		if err := fn(&accs[slot], &other[otherSlots[i]]); err != nil {
			return err
		}
	}
	return nil
}
