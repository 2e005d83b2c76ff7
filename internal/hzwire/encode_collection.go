package hzwire

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"sort"
	"unsafe"
)

// isPacked reports whether the items of an array follow one another with no type ids or offsets.
func (t *Type) isPacked() bool {
	if t.elem.class == classPointer {
		return false
	}
	return t.elem.kind.isPrimitive() || !t.inRecord && t.elem.kind == String && t.elem.class != classJSON
}

func (t *Type) appendArray(dst []byte, p unsafe.Pointer, depth int) (_ []byte, err error) {
	if depth >= maxDepth {
		return nil, errTooDeep
	}
	first, count := t.items(p)
	item, packed := t.elem, t.isPacked()
	if t.inRecord && !packed {
		return item.appendCompactItems(dst, first, count, depth+1)
	}
	dst = appendInt32(dst, count)
	if item.class == classByte {
		return append(dst, unsafe.Slice((*byte)(first), count)...), nil
	}
	for i := range count {
		switch at := item.item(first, i); {
		case !packed:
			dst, err = item.appendObject(dst, at, depth+1)
		case item.class == classBool && t.inRecord:
			dst = appendBit(dst, i, at)
		case item.kind.isPrimitive():
			dst = item.appendPrimitive(dst, at)
		default:
			dst, err = item.appendPayload(dst, at, depth+1)
		}
		if err != nil {
			return nil, inItem(i, err)
		}
	}
	return dst, nil
}

// appendObject appends the value at p as an item of a Java collection.
func (t *Type) appendObject(dst []byte, p unsafe.Pointer, depth int) ([]byte, error) {
	if t.isNull(p) {
		return appendInt32(dst, idNull), nil
	}
	return t.appendPayload(appendInt32(dst, t.typeID()), p, depth)
}

func (t *Type) appendHashMap(dst []byte, p unsafe.Pointer, depth int) ([]byte, error) {
	keys, values, err := t.sortedEntries(p, depth)
	if err != nil {
		return nil, err
	}
	key, value := t.keys.elem, t.values.elem
	dst = appendInt32(dst, keys.len)
	for i := range keys.len {
		if dst, err = key.appendObject(dst, key.item(keys.data, i), depth+1); err == nil {
			dst, err = value.appendObject(dst, value.item(values.data, i), depth+1)
		}
		if err != nil {
			return nil, inItem(i, err)
		}
	}
	return dst, nil
}

// sortedEntries copies the map at p into two slices, in the order of the keys' bytes, so that equal maps give equal bytes.
func (t *Type) sortedEntries(p unsafe.Pointer, depth int) (keys, values sliceHeader, err error) {
	if depth >= maxDepth {
		return keys, values, errTooDeep
	}
	m := t.pointer(p).Elem()
	count := m.Len()
	keySlice, valueSlice := reflect.MakeSlice(t.keys.goType, count, count), reflect.MakeSlice(t.values.goType, count, count)
	keys = sliceHeader{keySlice.UnsafePointer(), count, count}
	values = sliceHeader{valueSlice.UnsafePointer(), count, count}

	sorter := entrySorter{make([][]byte, count), reflect.Swapper(keySlice.Interface()), reflect.Swapper(valueSlice.Interface())}
	key := t.keys.elem
	var encoded []byte
	for i, entry := 0, m.MapRange(); entry.Next(); i++ {
		keySlice.Index(i).SetIterKey(entry)
		valueSlice.Index(i).SetIterValue(entry)
		start := len(encoded)
		if encoded, err = key.appendPayload(encoded, key.item(keys.data, i), depth+1); err != nil {
			return keys, values, err
		}
		sorter.encodedKeys[i] = encoded[start:]
	}
	sort.Sort(sorter)
	if len(slices.CompactFunc(sorter.encodedKeys, bytes.Equal)) < count {
		return keys, values, fmt.Errorf("two keys of a %v would be stored as the same key", t)
	}
	return keys, values, nil
}

// entrySorter sorts three slices in step.
type entrySorter struct {
	encodedKeys          [][]byte
	swapKeys, swapValues func(i, j int)
}

func (s entrySorter) Len() int { return len(s.encodedKeys) }
func (s entrySorter) Less(i, j int) bool {
	return bytes.Compare(s.encodedKeys[i], s.encodedKeys[j]) < 0
}

func (s entrySorter) Swap(i, j int) {
	s.encodedKeys[i], s.encodedKeys[j] = s.encodedKeys[j], s.encodedKeys[i]
	s.swapKeys(i, j)
	s.swapValues(i, j)
}
