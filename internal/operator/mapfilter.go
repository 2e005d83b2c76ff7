package operator

import (
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// MapFilter is Map and then Filter in one loop, which writes only the results that are kept.
// It runs as the filter's vertex, so it hands a panic in fn to blameMap.
func MapFilter[T, R any](fn func(T) R, keep func(R) bool, blameMap func(error) error) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[R]) (func(core.Batch[T]) error, error) {
		m := &mapFilter[T, R]{}
		return func(b core.Batch[T]) (err error) {
			defer func() {
				if m.mapping {
					if value := recover(); value != nil {
						err = blameMap(flow.NewPanicError(value))
					}
				}
			}()
			m.results, m.kept = flow.Resize(m.results, len(b.Items)), flow.Resize(m.kept, len(b.Items))
			n := m.run(b.Items, fn, keep)
			out.Emit(m.results[:n], m.stamps.Pick(b.Stamps, m.kept[:n]))
			return nil
		}, nil
	})
}

type mapFilter[T, R any] struct {
	results []R
	kept    []int32
	mapping bool
	stamps  flow.StampBuffer

	_ flow.Gap
}

// run does not branch on keep's answer: it writes each result, and moves on only past those that are kept.
func (m *mapFilter[T, R]) run(items []T, fn func(T) R, keep func(R) bool) (n int) {
	for i := range items {
		m.mapping = true
		result := fn(items[i])
		m.mapping, m.results[n], m.kept[n] = false, result, int32(i)
		step := 0
		if keep(result) {
			step = 1
		}
		n += step
	}
	return n
}
