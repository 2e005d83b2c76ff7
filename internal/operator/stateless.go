package operator

import (
	"context"
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/flow"
)

// Map emits fn of each item.
func Map[T, R any](fn func(T) R) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[R]) (func(core.Batch[T]) error, error) {
		var results []R
		return func(b core.Batch[T]) error {
			results = flow.Map(results, b.Items, fn)
			out.Emit(results, b.Stamps)
			return nil
		}, nil
	})
}

// Peek shows each item to fn, if that is not nil, and passes it on.
func Peek[T any](fn func(T)) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[T]) (func(core.Batch[T]) error, error) {
		return func(b core.Batch[T]) error {
			for i := 0; fn != nil && i < len(b.Items); i++ {
				fn(b.Items[i])
			}
			out.Emit(b.Items, b.Stamps)
			return nil
		}, nil
	})
}

// Filter emits the items that keep accepts.
func Filter[T any](keep func(T) bool) Supplier {
	return transforming(func(_ *core.Ports, out *core.Emitter[T]) (func(core.Batch[T]) error, error) {
		var verdicts []bool
		var kept []int32
		var picker picker[T]
		return func(b core.Batch[T]) error {
			verdicts = flow.Map(verdicts, b.Items, keep)
			kept = indexesWhere(kept, verdicts)
			picker.emit(out, b, flow.At(kept))
			return nil
		}, nil
	})
}

// indexesWhere takes the verdicts 64 at a time as the bits of a word. A branch on each could not be predicted.
func indexesWhere(reuse []int32, verdicts []bool) []int32 {
	indexes, n := flow.Resize(reuse, len(verdicts)), 0
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(verdicts))), len(verdicts))
	for base := 0; base < len(bytes); base += 64 {
		for word := packBits(bytes[base:min(base+64, len(bytes))]); word != 0; word &= word - 1 {
			indexes[n] = int32(base + bits.TrailingZeros64(word))
			n++
		}
	}
	return indexes[:n]
}

// packBits makes bit i of a word from byte i, which is 0 or 1.
func packBits(bytes []byte) (word uint64) {
	const gather = 0x0102040810204080 // moves the low bit of each of eight bytes into the top byte
	i := 0
	for ; i+8 <= len(bytes); i += 8 {
		word |= binary.LittleEndian.Uint64(bytes[i:]) * gather >> 56 << (i & 63)
	}
	for ; i < len(bytes); i++ {
		word |= uint64(bytes[i]) << (i & 63)
	}
	return word
}

// A picker takes parts of batches, and copies only if it must.
type picker[T any] struct {
	items  []T
	stamps flow.StampBuffer
}

// pick returns the selected items, whose indexes must rise. They are valid until the next call.
func (p *picker[T]) pick(items []T, sel flow.Selection) []T {
	if sel.Indexes == nil || sel.Len() == len(items) {
		return items[:sel.Hi][sel.Lo:]
	}
	p.items = flow.Append(p.items[:0], items, sel)
	return p.items
}

func (p *picker[T]) emit(out *core.Emitter[T], b core.Batch[T], sel flow.Selection) {
	p.stamps.Restart(b.Stamps)
	p.stamps.Append(b.Stamps, sel)
	out.Emit(p.pick(b.Items, sel), p.stamps.Stamps)
}

// FlatMap emits what fn passes to emit.
func FlatMap[T, R any](fn func(item T, emit func(R))) Supplier {
	return transforming(func(ports *core.Ports, out *core.Emitter[R]) (func(core.Batch[T]) error, error) {
		e := &expander[R]{out: out, limit: ports.BatchSize()}
		emit := func(result R) { e.add(result) }
		return func(b core.Batch[T]) error {
			e.begin(b.Stamps)
			for i := range b.Items {
				fn(b.Items[i], emit)
				e.nextItem()
			}
			e.flush()
			return nil
		}, nil
	})
}

// An expander collects any number of results for each item of a batch, and gives them their item's stamps.
type expander[R any] struct {
	out     *core.Emitter[R]
	limit   int
	results []R

	from    core.Stamps
	stamped bool
	item    int32   // the item whose results are being collected
	origins []int32 // the item of each result
	stamps  flow.StampBuffer

	_ flow.Gap
}

func (e *expander[R]) begin(from core.Stamps) {
	e.from, e.stamped, e.item = from, from.Times != nil || from.Positions != nil, 0
}

func (e *expander[R]) add(result R) {
	if e.results = append(e.results, result); len(e.results) >= e.limit {
		e.flush()
	}
}

func (e *expander[R]) nextItem() {
	if e.stamped {
		e.attribute()
		e.item++
	}
}

func (e *expander[R]) attribute() {
	for len(e.origins) < len(e.results) {
		e.origins = append(e.origins, e.item)
	}
}

func (e *expander[R]) flush() {
	stamps := e.from
	if e.stamped {
		e.attribute()
		stamps = e.stamps.Pick(e.from, e.origins)
	}
	results := e.results
	e.results, e.origins = results[:0], e.origins[:0]
	e.out.Emit(results, stamps)
}

// Drain hands each batch's items to take, which must not keep the slice.
func Drain[T any](take func(context.Context, []T)) Supplier {
	return transforming(func(ports *core.Ports, _ *core.Emitter[T]) (func(core.Batch[T]) error, error) {
		return func(b core.Batch[T]) error {
			take(ports.Context, b.Items)
			return nil
		}, nil
	})
}
