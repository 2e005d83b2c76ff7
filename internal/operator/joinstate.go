package operator

import (
	"errors"
	"math"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/state"
)

func (j *joiner[K, T, U, R]) definition() string { return "Join(" + j.How.String() + ")" }

func (j *joiner[K, T, U, R]) Save(to *core.StateWriter) error {
	if j.watermark != endOfTime {
		w := saveHeader(to, j.definition(), j.watermark)
		j.saveSide(w, "left items", &j.left)
		j.saveSide(w, "right items", &j.right)
	}
	return nil
}

// joinRows are one side's items, as they are saved.
type joinRows[T any] struct {
	times   []int64
	matched []bool
	items   []T
}

func (r *joinRows[T]) vectors() []codec.Vector {
	return []codec.Vector{codec.VectorOf(&r.times), codec.VectorOf(&r.matched), codec.VectorOf(&r.items)}
}

func (j *joiner[K, T, U, R]) saveSide[A any](w *state.Writer, name string, side *joinSide[A]) {
	n := side.expiries.Len()
	keys, rows := make([]K, 0, n), joinRows[A]{make([]int64, 0, n), make([]bool, 0, n), make([]A, 0, n)}
	for slot, root := range side.items.roots {
		j.matches = side.items.appendBetween(j.matches[:0], root, math.MinInt64, math.MaxInt64)
		for _, id := range j.matches {
			node := &side.items.nodes[id]
			keys = append(keys, j.space.table.Keys()[slot])
			rows.times, rows.matched, rows.items = append(rows.times, node.time), append(rows.matched, node.matched), append(rows.items, node.item)
		}
	}
	w.GiveTable(name, 0, keys, rows.vectors()...)
}

func (j *joiner[K, T, U, R]) Restore(from *core.StateReader) error {
	r, err := restoreHeader(from, j.definition())
	if err != nil {
		return err
	}
	j.watermark = r.greatest
	return errors.Join(j.restoreSide(r, "left items", &j.left), j.restoreSide(r, "right items", &j.right))
}

func (j *joiner[K, T, U, R]) restoreSide[A any](r restoring, name string, side *joinSide[A]) error {
	return r.Tables(name, func(t *state.Table[K]) error {
		var rows joinRows[A]
		if err := t.Append(rows.vectors()...); err != nil {
			return err
		}
		slots := j.space.Insert(&j.space.table, t.Keys)
		j.grow()
		for i, slot := range slots {
			side.keep(slot, rows.times[i], rows.items[i], rows.matched[i])
		}
		return nil
	})
}
