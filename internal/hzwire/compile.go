package hzwire

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"sync"
)

// compilation is a Go type and all the types within it.
type compilation struct {
	root    *Type
	records []*Type
	schemas []*Schema
}

// usage is a Go type in one of the places that change how it is stored.
type usage struct {
	goType          reflect.Type
	inRecord, inKey bool
}

var compilations sync.Map // usage to *compilation

func compile(goType reflect.Type, isKey bool) (*compilation, error) {
	root := usage{goType: goType, inKey: isKey}
	if cached, ok := compilations.Load(root); ok {
		return cached.(*compilation), nil
	}
	c := compiler{compilation: new(compilation), inKey: isKey, seen: map[usage]*Type{}}
	var err error
	if c.root, err = c.typeOf(goType, false); err == nil {
		err = c.addSchemas()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot serialize %v: %w", goType, err)
	}
	cached, _ := compilations.LoadOrStore(root, c.compilation)
	return cached.(*compilation), nil
}

type compiler struct {
	*compilation
	inKey bool
	seen  map[usage]*Type
}

var errAddress = errors.New("a key must not hold a pointer, whose equality depends on an address")

// typeOf compiles a type. In a cycle it returns one that is unfinished, but already has its class and kind.
func (c *compiler) typeOf(goType reflect.Type, inRecord bool) (t *Type, err error) {
	key := usage{goType, inRecord, c.inKey}
	if t, ok := c.seen[key]; ok {
		return t, nil
	}
	t = &Type{goType: goType, size: goType.Size(), inRecord: inRecord, inKey: c.inKey}
	if goType.Kind() == reflect.Pointer {
		return t, c.fillPointer(t)
	}
	c.seen[key] = t

	var special bool
	if t.class, t.kind, special = specialClass(goType, inRecord); special {
		if t.class == classBinary {
			t.elem = byteItem
		}
		return t, nil
	}
	sameSize := Int8 + Kind(bits.TrailingZeros(uint(t.size)))
	switch goType.Kind() {
	case reflect.Bool:
		t.class, t.kind = classBool, Bool
	case reflect.Int:
		t.class, t.kind = classInt, Int64
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		t.class, t.kind = classInt, sameSize
	case reflect.Uint8, reflect.Uint16, reflect.Uint32:
		t.class, t.kind = classUint, sameSize+1
	case reflect.Uint, reflect.Uint64:
		t.class, t.kind = classUint, bigKind(inRecord)
	case reflect.Float32:
		t.class, t.kind = classFloat, Float32
	case reflect.Float64:
		t.class, t.kind = classFloat, Float64
	case reflect.String:
		t.class, t.kind = classString, String
	case reflect.Slice:
		t.class, t.kind = classSlice, Array
		err = c.fillArray(t)
	case reflect.Array:
		t.class, t.kind = classArray, Array
		err = c.fillArray(t)
	case reflect.Map:
		t.class, t.kind = classMap, Map
		err = c.fillMap(t)
	case reflect.Struct:
		t.class, t.kind = classStruct, Record
		c.addRecord(t)
		err = c.addFields(t, goType, 0, false)
	default:
		err = fmt.Errorf("%v has no stored form, like every %v", goType, goType.Kind())
	}
	return t, err
}

// fillPointer compiles a pointer. These are not shared, so that a caller may wrap the element.
func (c *compiler) fillPointer(t *Type) (err error) {
	switch {
	case c.inKey:
		return errAddress
	case t.goType.Elem().Kind() == reflect.Pointer:
		return fmt.Errorf("%v has two kinds of nil, and only one can be stored", t.goType)
	}
	if t.elem, err = c.typeOf(t.goType.Elem(), t.inRecord); err != nil {
		return err
	}
	t.class, t.kind = classPointer, t.elem.kind
	if t.kind == Map && t.inRecord {
		c.wrap(t)
	}
	return nil
}

var byteItem = &Type{goType: reflect.TypeFor[byte](), size: 1, class: classByte, kind: Int8}

func (c *compiler) fillArray(t *Type) (err error) {
	if t.elem, err = c.typeOf(t.goType.Elem(), t.inRecord); err != nil {
		return err
	}
	switch {
	case t.elem.class == classUint && t.elem.size == 1:
		t.elem = byteItem
	case t.inRecord && (t.elem.kind == Array || t.elem.kind == Map):
		t.elem = c.wrap(t.elem)
	}
	return nil
}

func (c *compiler) fillMap(t *Type) (err error) {
	if t.goType.Key().Kind() == reflect.Pointer {
		return errAddress
	}
	// In a cycle the slices' types are needed before they are finished.
	t.keys, t.values = c.sliceOf(t.goType.Key(), t), c.sliceOf(t.goType.Elem(), t)
	if err := c.fillArray(t.keys); err != nil {
		return err
	}
	return c.fillArray(t.values)
}

func (c *compiler) sliceOf(item reflect.Type, in *Type) *Type {
	goType := reflect.SliceOf(item)
	return &Type{goType: goType, size: goType.Size(), class: classSlice, kind: Array, inRecord: in.inRecord}
}

// wrap puts an array or a map, or the one that t points to, in a record of its own.
func (c *compiler) wrap(t *Type) *Type {
	if t.class == classPointer {
		t.elem, t.kind = c.wrap(t.elem), Record
		return t
	}
	wrapper := &Type{goType: t.goType, size: t.size, class: classWrapper, kind: Record, inRecord: true, elem: t}
	wrapper.addField(field{Type: t, name: wrapperField, goName: wrapperField})
	c.addRecord(wrapper)
	return wrapper
}

func (c *compiler) addRecord(t *Type) {
	t.index = len(c.records)
	c.records = append(c.records, t)
}
