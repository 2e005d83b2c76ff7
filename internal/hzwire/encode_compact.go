package hzwire

import (
	"slices"
	"sync"
	"unsafe"
)

func (t *Type) appendRecord(dst []byte, p unsafe.Pointer, depth int) (_ []byte, err error) {
	if depth >= maxDepth {
		return nil, errTooDeep
	}
	variables := t.schema.variables
	dst = appendInt64(dst, t.schema.id)
	if variables > 0 {
		dst = appendInt32(dst, 0)
	}
	start := len(dst)
	for i := range t.numbers {
		if f := &t.numbers[i]; f.verbatim {
			dst = appendInt64(dst, *(*int64)(unsafe.Add(p, f.offset)))
		} else {
			dst = f.appendPrimitive(dst, unsafe.Add(p, f.offset))
		}
	}
	for i := range t.bools {
		dst = appendBit(dst, i, unsafe.Add(p, t.bools[i].offset))
	}
	if variables == 0 {
		return dst, nil
	}

	var few [fewOffsets]int32
	offsets, borrowed := offsetsFor(variables, &few)
	for i := range t.others {
		f := &t.others[i]
		at := unsafe.Add(p, f.offset)
		offsets[f.slot] = int32(len(dst) - start)
		switch {
		case f.class == classString:
			dst = appendSized(dst, *(*string)(at))
		case f.wholeMap != nil:
			dst, err = f.appendMapArrays(dst, at, start, offsets, depth+1)
		case f.isNull(at):
			offsets[f.slot] = nullLength
		default:
			dst, err = f.appendPayload(dst, at, depth+1)
		}
		if err != nil {
			return nil, inField(f.goName, err)
		}
	}
	dst = appendOffsets(dst, start-4, start, offsets)
	giveBack(borrowed)
	return dst, nil
}

// appendBit appends the bool at p as bit i of a run.
func appendBit(dst []byte, i int, p unsafe.Pointer) []byte {
	if i%8 == 0 {
		dst = append(dst, 0)
	}
	dst[len(dst)-1] |= *(*byte)(p) << (i % 8)
	return dst
}

// appendCompactItems appends an array of variable or nullable items.
func (t *Type) appendCompactItems(dst []byte, first unsafe.Pointer, count, depth int) (_ []byte, err error) {
	dst = appendInt32(appendInt32(dst, 0), count)
	start := len(dst)
	var few [fewOffsets]int32
	offsets, borrowed := offsetsFor(count, &few)
	for i := range offsets {
		at := t.item(first, i)
		if t.isNull(at) {
			offsets[i] = nullLength
			continue
		}
		offsets[i] = int32(len(dst) - start)
		if dst, err = t.appendPayload(dst, at, depth); err != nil {
			return nil, inItem(i, err)
		}
	}
	dst = appendOffsets(dst, start-8, start, offsets)
	giveBack(borrowed)
	return dst, nil
}

// appendMapArrays appends a map field as the arrays of its keys and its values, and sets their offsets.
func (f *field) appendMapArrays(dst []byte, p unsafe.Pointer, start int, offsets []int32, depth int) ([]byte, error) {
	t := f.wholeMap
	if t.isNull(p) {
		offsets[f.slot], offsets[f.valuesSlot] = nullLength, nullLength
		return dst, nil
	}
	keys, values, err := t.sortedEntries(p, depth)
	if err != nil {
		return nil, err
	}
	if dst, err = t.keys.appendArray(dst, unsafe.Pointer(&keys), depth); err != nil {
		return nil, err
	}
	offsets[f.valuesSlot] = int32(len(dst) - start)
	return t.values.appendArray(dst, unsafe.Pointer(&values), depth)
}

// fewOffsets is how many offsets wait on the stack until their width is known.
const fewOffsets = 16

var spareOffsets = sync.Pool{New: func() any { return new([]int32) }}

// offsetsFor returns room for count offsets: few, or else a borrowed slice.
func offsetsFor(count int, few *[fewOffsets]int32) (offsets []int32, borrowed *[]int32) {
	if count <= fewOffsets {
		return few[:count], nil
	}
	borrowed = borrow(count)
	return *borrowed, borrowed
}

func borrow(count int) *[]int32 {
	offsets := spareOffsets.Get().(*[]int32)
	*offsets = slices.Grow((*offsets)[:0], count)[:count]
	return offsets
}

func giveBack(borrowed *[]int32) {
	if borrowed != nil {
		spareOffsets.Put(borrowed)
	}
}
