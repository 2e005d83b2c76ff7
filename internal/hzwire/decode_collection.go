package hzwire

import (
	"bytes"
	"encoding"
	"fmt"
	"reflect"
	"unsafe"
)

// firstGrowth is the most bytes that a slice gets on the strength of a stored count alone.
const firstGrowth = 64 << 10

func (r *reading) open(v Value, depth int) (cursor, error) {
	items, err := v.open(r.schemas, depth+1)
	if err == nil {
		err = r.spend(items.count)
	}
	return items, err
}

func (r *reading) array(t *Type, v Value, p unsafe.Pointer, depth int) error {
	items, err := r.open(v, depth)
	if err != nil {
		return err
	}
	if t.class == classArray && items.count != t.goType.Len() {
		return fmt.Errorf("%w: it has %d items", errMismatch(v, t.goType), items.count)
	}
	if t.elem.class == classByte && v.isBytes() {
		if content := items.buf[items.at:][:items.count]; t.class == classSlice {
			*(*[]byte)(p) = append([]byte{}, content...)
		} else {
			copy(unsafe.Slice((*byte)(p), len(content)), content)
		}
		return nil
	}
	if t.class == classSlice && items.count == 0 {
		*(*[]struct{})(p) = []struct{}{} // empty, but not nil
	}
	first, room := t.items(p)
	for i := range items.count {
		if i == room {
			room = min(items.count, max(4*room, 1+firstGrowth/int(t.elem.size+1)))
			slice := t.pointer(p).Elem()
			slice.Grow(room - i)
			slice.SetLen(room)
			first = slice.UnsafePointer()
		}
		if err := r.nextItem(&items, t.elem, t.elem.item(first, i), depth); err != nil {
			return inItem(i, err)
		}
	}
	return nil
}

func (r *reading) nextItem(items *cursor, t *Type, p unsafe.Pointer, depth int) error {
	item, err := items.next()
	if err != nil {
		return err
	}
	return r.decode(t, item, p, depth+1)
}

func (v Value) isBytes() bool {
	return v.kind == Array && v.layout == layoutPacked && v.declared.kind == Int8
}

// fromBytes reads a byte array into a UUID or a BinaryUnmarshaler.
func (r *reading) fromBytes(t *Type, v Value, p unsafe.Pointer) error {
	content, _, ok := sizedAt(v.place())
	if !ok || r.spend(len(content)) != nil {
		return errDamaged
	}
	switch {
	case t.class == classUUID && len(content) == 16:
		*(*[16]byte)(p) = [16]byte(content)
	case t.class == classBinary:
		if err := t.pointer(p).Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(bytes.Clone(content)); err != nil {
			return fmt.Errorf("%w: %w", errMismatch(v, t.goType), err)
		}
	default:
		return errMismatch(v, t.goType)
	}
	return nil
}

func (r *reading) hashMap(t *Type, v Value, p unsafe.Pointer, depth int) error {
	items, err := r.open(v, depth)
	if err != nil {
		return err
	}
	return r.entries(t, &items, &items, p, depth)
}

// mapArrays reads a map from the two arrays that a record holds it in.
func (r *reading) mapArrays(t *Type, keys, values Value, p unsafe.Pointer, depth int) error {
	if keys.kind == Null && values.kind == Null {
		return nil
	}
	var cursors [2]cursor
	for i, v := range [2]Value{keys, values} {
		if v.kind != Array {
			return errMismatch(v, t.goType)
		}
		var err error
		if cursors[i], err = r.open(v, depth); err != nil {
			return err
		}
	}
	if cursors[0].count != cursors[1].count {
		return fmt.Errorf("the stored map has %d keys and %d values", cursors[0].count, cursors[1].count)
	}
	return r.entries(t, &cursors[0], &cursors[1], p, depth)
}

func (r *reading) entries(t *Type, keys, values *cursor, p unsafe.Pointer, depth int) error {
	m := reflect.MakeMap(t.goType)
	t.pointer(p).Elem().Set(m)
	key, value := reflect.New(t.goType.Key()), reflect.New(t.goType.Elem())
	for i := 0; keys.more(); i++ {
		key.Elem().SetZero()
		value.Elem().SetZero()
		err := r.nextItem(keys, t.keys.elem, key.UnsafePointer(), depth)
		if err == nil {
			err = r.nextItem(values, t.values.elem, value.UnsafePointer(), depth)
		}
		if err != nil {
			return inItem(i, err)
		}
		if m.SetMapIndex(key.Elem(), value.Elem()); m.Len() == i {
			return inItem(i, fmt.Errorf("two stored keys are the same key of Go's %v", t))
		}
	}
	return nil
}

// unwrap reads the array or map in a wrapper record.
func (r *reading) unwrap(t *Type, v Value, p unsafe.Pointer, depth int) error {
	var record compactRecord
	buf, at := v.place()
	if err := record.find(buf, at, r.schemas); err != nil {
		return err
	}
	fields := record.schema.fields
	var parts [2]Value
	if record.schema.name != wrapperName || len(fields) == 0 || len(fields) > len(parts) || (len(fields) == 2) != (t.class == classMap) {
		return fmt.Errorf("the stored record %s does not fit Go's %v", record.schema.name, t)
	}
	for i := range fields {
		var err error
		if parts[i], err = record.field(&fields[i]); err != nil {
			return err
		}
	}
	if t.class == classMap {
		return r.mapArrays(t, parts[0], parts[1], p, depth+1)
	}
	return r.decode(t, parts[0], p, depth+1)
}
