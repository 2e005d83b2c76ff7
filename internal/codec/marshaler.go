package codec

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
	"strings"
	"unsafe"
)

// marshalerForms are the ways in which a type can encode itself, the preferred one first.
var marshalerForms = []struct {
	kind           shapeKind
	name           string
	encode, decode reflect.Type
}{
	{binaryKind, "binary", marshalerType, reflect.TypeFor[encoding.BinaryUnmarshaler]()},
	{gobKind, "gob", reflect.TypeFor[gob.GobEncoder](), reflect.TypeFor[gob.GobDecoder]()},
}

// withoutParentheses keeps a generic type's arguments from ending its name early.
var withoutParentheses = strings.NewReplacer("(", "<", ")", ">")

// marshaledShapes returns a shape for each way in which t encodes itself.
func marshaledShapes(t reflect.Type) (shapes []*shape) {
	for _, form := range marshalerForms {
		if p := reflect.PointerTo(t); p.Implements(form.encode) && p.Implements(form.decode) && !embedsMarshaler(t) {
			name := form.name + "(" + withoutParentheses.Replace(t.String()) + ")"
			shapes = append(shapes, &shape{kind: form.kind, name: name, typ: t, size: t.Size(), width: 1})
		}
	}
	return shapes
}

// embedsMarshaler reports whether t may have its marshaling methods from one of its fields.
// Reflection cannot tell a promoted method from one that t declares.
func embedsMarshaler(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		for _, form := range marshalerForms {
			if f.Anonymous && (f.Type.Implements(form.encode) || reflect.PointerTo(f.Type).Implements(form.encode)) {
				return true
			}
		}
	}
	return false
}

func (s *shape) marshal(p unsafe.Pointer) (data []byte, err error) {
	if value := reflect.NewAt(s.typ, p).Interface(); s.kind == gobKind {
		data, err = value.(gob.GobEncoder).GobEncode()
	} else {
		data, err = value.(encoding.BinaryMarshaler).MarshalBinary()
	}
	if err != nil {
		return nil, fmt.Errorf("encode %v: %w", s.typ, err)
	}
	return data, nil
}

// unmarshal trusts the type neither to check its input nor to let go of it.
func (s *shape) unmarshal(p unsafe.Pointer, data []byte) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("panic: %v", reason)
		}
		if err != nil {
			err = fmt.Errorf("decode %v: %w", s.typ, err)
		}
	}()
	value, data := reflect.NewAt(s.typ, p).Interface(), bytes.Clone(data)
	if s.kind == gobKind {
		return value.(gob.GobDecoder).GobDecode(data)
	}
	return value.(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
}
