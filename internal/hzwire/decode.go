package hzwire

import (
	"fmt"
	"math"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"
)

// TypeDecoder is a [Decoder] for a type that is known only at run time.
type TypeDecoder struct {
	root    *Type
	schemas *Schemas
	plans   sync.Map               // planKey to *plan
	recent  []atomic.Pointer[plan] // by Type.index
}

// NewTypeDecoder returns a decoder of values into t.
func NewTypeDecoder(t reflect.Type, schemas *Schemas) (*TypeDecoder, error) {
	c, err := compile(t, false)
	if err != nil {
		return nil, err
	}
	return newTypeDecoder(c, schemas), nil
}

func newTypeDecoder(c *compilation, schemas *Schemas) *TypeDecoder {
	return &TypeDecoder{root: c.root, schemas: schemas, recent: make([]atomic.Pointer[plan], len(c.records))}
}

// DecodeValue overwrites the variable at into, which must be of the decoder's type.
func (dec *TypeDecoder) DecodeValue(v Value, into unsafe.Pointer) error {
	if dec.root.class >= classString { // bools and numbers are always set whole
		dec.root.pointer(into).Elem().SetZero()
	}
	return dec.decodeValue(v, into)
}

func (dec *TypeDecoder) decodeData(d Data, p unsafe.Pointer) error {
	switch class := dec.root.class; {
	case len(d) < headerSize:
	case class == classStruct && int32At(d, typeIDAt) == IDCompact:
		r := reading{dec, budgetFor(len(d))}
		return dec.explain(r.compactRecord(dec.root, d, headerSize, p, 0))
	case class == classString && int32At(d, typeIDAt) == idString:
		if text, _, ok := sizedAt(d, headerSize); ok {
			*(*string)(p) = string(text)
			return nil
		}
	}
	v, err := ValueOf(d)
	if err != nil {
		return dec.explain(err)
	}
	return dec.decodeValue(v, p)
}

func (dec *TypeDecoder) decodeValue(v Value, p unsafe.Pointer) error {
	r := reading{dec, budgetFor(len(v.raw))}
	return dec.explain(r.decode(dec.root, v, p, 0))
}

func (dec *TypeDecoder) explain(err error) error {
	if err == nil {
		return nil
	}
	return errReading(dec.root, err)
}

func errReading(t *Type, err error) error { return fmt.Errorf("cannot read %v: %w", t, err) }

// reading is one call of a decoder. Its methods fill variables that are zero.
type reading struct {
	*TypeDecoder
	budget
}

func (r *reading) decode(t *Type, v Value, p unsafe.Pointer, depth int) error {
	switch {
	case t.class == classWrapper:
		return r.decode(t.elem, v, p, depth)
	case v.kind == Null:
		return t.setNull(v, p)
	case t.class == classPointer:
		target := reflect.New(t.elem.goType).UnsafePointer()
		*(*unsafe.Pointer)(p) = target
		return r.decode(t.elem, v, target, depth)
	case v.FromJSON() && !t.readsJSONItself(v):
		return unmarshalJSON(v, t.pointer(p), t.class == classStruct)
	case v.kind < Array || v.FromJSON():
		if err := r.spend(len(v.raw)); err != nil {
			return err
		}
		return t.setScalar(v, p)
	case v.isBytes() && t.class != classSlice && t.class != classArray:
		return r.fromBytes(t, v, p)
	case depth >= maxDepth:
		return errTooDeep
	case v.kind == Record && t.class == classStruct:
		return r.record(t, v, p, depth)
	case v.kind == Record && v.layout == layoutCompact:
		return r.unwrap(t, v, p, depth)
	case v.kind == Map && t.class == classMap:
		return r.hashMap(t, v, p, depth)
	case v.kind == Array && (t.class == classSlice || t.class == classArray):
		return r.array(t, v, p, depth)
	}
	return errMismatch(v, t.goType)
}

// readsJSONItself reports whether setScalar takes v. It does for integers, since encoding/json refuses 3.0.
func (t *Type) readsJSONItself(v Value) bool {
	exact := v.kind == Int64 || v.kind == Float64 && math.Abs(v.Float()) < 1<<53
	return t.class == classJSON || exact && (t.class == classInt || t.class == classUint)
}
