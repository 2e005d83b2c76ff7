package codec

import (
	"fmt"
	"reflect"
	"sync"
)

// A valueType is what the vectors of one type share.
type valueType struct {
	shape  *shape
	schema Schema
	err    error    // why the type cannot be carried
	saved  sync.Map // an earlier Schema to the *shape that reads it
}

var valueTypes sync.Map // reflect.Type to *valueType

func valueTypeOf[T any]() *valueType {
	t := reflect.TypeFor[T]()
	known, ok := valueTypes.Load(t)
	if !ok {
		known, _ = valueTypes.LoadOrStore(t, newValueType(t))
	}
	return known.(*valueType)
}

func newValueType(t reflect.Type) *valueType {
	s, err := shapeOf(t)
	if err != nil {
		return &valueType{err: fmt.Errorf("%v cannot be encoded: %w", t, err)}
	}
	return &valueType{shape: s, schema: Schema(s.String())}
}

// savedShape returns the shape that reads data of the saved schema into the type.
func (v *valueType) savedShape(saved Schema) (*shape, error) {
	if v.err != nil || saved == v.schema {
		return v.shape, v.err
	}
	if known, ok := v.saved.Load(saved); ok {
		return known.(*shape), nil
	}
	s, err := parseSchema(saved)
	if err != nil {
		return nil, fmt.Errorf("it was %s and is now %s", saved, v.schema)
	}
	if s, err = bind(s, v.shape); err != nil {
		return nil, err
	}
	v.saved.Store(saved, s)
	return s, nil
}
