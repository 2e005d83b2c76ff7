package codec

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"unsafe"
)

// MaxDepth is how deeply a value may nest in others of a recursive type: the length of the longest linked list.
const MaxDepth = 100_000

// A shape says how values are encoded and where their parts lie in memory.
// Shapes form a graph, which has a cycle where a type is recursive.
type shape struct {
	kind      shapeKind
	name      string // the whole schema, if that shows no parts
	key, elem *shape
	length    int     // of an array
	fields    []field // in the order of their encoding
	recursive bool    // set on at least one shape of every cycle

	// A shape that was parsed from a schema lacks the rest.
	typ   reflect.Type
	size  uintptr
	width int  // the bytes that a value takes at least, without what it points to
	raw   bool // a value's memory is its encoding, and any bytes are a value
	flat  bool // see Vector.Flat
}

type field struct {
	name   string
	offset uintptr
	shape  *shape
}

type shapeKind uint8

const (
	_          shapeKind = iota // parsed, and known only by its name
	signedKind                  // an integer
	bitsKind                    // any other real number
	boolKind
	stringKind
	timeKind
	binaryKind
	gobKind
	pointerKind
	sliceKind
	mapKind
	arrayKind
	structKind
)

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// shapeOf returns t's shape, or an error that names the part of t that cannot be carried.
func shapeOf(t reflect.Type) (*shape, error) {
	c := compiler{shapes: map[reflect.Type]*shape{}, open: map[*shape]bool{}}
	root, err := c.compile(t, "")
	if err != nil {
		return nil, err
	}
	for _, s := range c.shapes {
		s.measure()
	}
	return root, nil
}

type compiler struct {
	shapes map[reflect.Type]*shape
	open   map[*shape]bool // those that enclose the current one
}

func (c *compiler) compile(t reflect.Type, at path) (*shape, error) {
	if s, ok := c.shapes[t]; ok {
		s.recursive = s.recursive || c.open[s]
		return s, nil
	}
	s := &shape{typ: t, size: t.Size()}
	c.shapes[t], c.open[s] = s, true
	defer delete(c.open, s)
	return s, c.fill(s, at)
}

func (c *compiler) fill(s *shape, at path) (err error) {
	t := s.typ
	if isTime(t) {
		s.kind, s.name = timeKind, "time"
		return nil
	}
	if forms := marshaledShapes(t); len(forms) > 0 {
		*s = *forms[0]
		return nil
	}
	switch kind := t.Kind(); kind {
	case reflect.Bool:
		s.kind, s.name = boolKind, "bool"
	case reflect.Int, reflect.Int64:
		s.setNumber(signedKind, reflect.Int64, 8)
	case reflect.Int8, reflect.Int16, reflect.Int32:
		s.setNumber(signedKind, kind, s.size)
	case reflect.Uint, reflect.Uintptr, reflect.Uint64:
		s.setNumber(bitsKind, reflect.Uint64, 8)
	case reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Float32, reflect.Float64:
		s.setNumber(bitsKind, kind, s.size)
	case reflect.Complex64, reflect.Complex128:
		s.kind, s.name, s.length, s.elem = arrayKind, kind.String(), 2, &shape{size: s.size / 2}
		s.elem.setNumber(bitsKind, kind, s.elem.size)
	case reflect.String:
		s.kind, s.name = stringKind, "string"
	case reflect.Pointer:
		s.kind = pointerKind
		s.elem, err = c.compile(t.Elem(), at)
	case reflect.Slice:
		s.kind = sliceKind
		s.elem, err = c.compile(t.Elem(), at.element())
	case reflect.Array:
		s.kind, s.length = arrayKind, t.Len()
		s.elem, err = c.compile(t.Elem(), at.element())
	case reflect.Map:
		err = c.fillMap(s, at)
	case reflect.Struct:
		err = c.fillStruct(s, at)
	case reflect.Interface:
		err = fmt.Errorf("%v is an interface, %v; use a concrete type, or %s", at, t, marshalAdvice)
	default:
		err = fmt.Errorf("%v is of type %v, which means nothing in another process; remove it, or %s", at, t, marshalAdvice)
	}
	return err
}

const marshalAdvice = "give the type that holds it MarshalBinary and UnmarshalBinary methods"

func (s *shape) setNumber(kind shapeKind, as reflect.Kind, width uintptr) {
	s.kind, s.name, s.width = kind, as.String(), int(width)
	s.raw, s.flat = littleEndian && width == s.size, true
}

func (c *compiler) fillMap(s *shape, at path) (err error) {
	s.kind = mapKind
	if _, err := compileKey(s.typ.Key()); err != nil {
		return fmt.Errorf("%v is a map whose key could not be found again: %w", at, err)
	}
	if s.key, err = c.compile(s.typ.Key(), at.mapKey()); err != nil {
		return err
	}
	s.elem, err = c.compile(s.typ.Elem(), at.element())
	return err
}

func (c *compiler) fillStruct(s *shape, at path) error {
	s.kind = structKind
	for f := range s.typ.Fields() {
		if f.Name == "_" {
			continue
		}
		if !f.IsExported() && !f.Anonymous {
			advice := marshalAdvice
			if embedsMarshaler(s.typ) {
				advice += ", and a name for its embedded marshaler"
			}
			return fmt.Errorf("%v is unexported; export it, or %s", at.field(f.Name), advice)
		}
		of, err := c.compile(f.Type, at.field(f.Name))
		if err != nil {
			return err
		}
		s.fields = append(s.fields, field{f.Name, f.Offset, of})
	}
	return nil
}

// measure sets width, raw and flat. It needs the whole graph, so it cannot run while that is built.
func (s *shape) measure() {
	if s.width > 0 {
		return
	}
	switch {
	case s.hollow(), s.kind == boolKind, s.kind == stringKind:
		s.width, s.flat = 1, true
	case s.kind == timeKind:
		s.width, s.flat = timeWidth, true
	case s.kind == arrayKind:
		s.elem.measure()
		s.width, s.raw, s.flat = s.length*s.elem.width, s.elem.raw, s.elem.flat
	case s.kind == structKind:
		s.raw, s.flat = true, true
		for _, f := range s.fields {
			f.shape.measure()
			s.raw = s.raw && f.shape.raw && f.offset == uintptr(s.width)
			s.flat = s.flat && f.shape.flat
			s.width += f.shape.width
		}
		s.raw = s.raw && uintptr(s.width) == s.size
	default:
		s.width = 1
	}
}

// hollow reports whether s is an array or a struct with no parts.
func (s *shape) hollow() bool {
	return s.kind == arrayKind && s.length == 0 || s.kind == structKind && len(s.fields) == 0
}

// nth returns the address of element i in a run of values that starts at first.
func (s *shape) nth(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*s.size)
}

// at returns the variable at p.
func (s *shape) at(p unsafe.Pointer) reflect.Value { return reflect.NewAt(s.typ, p).Elem() }

// variable returns a new variable and its address.
func (s *shape) variable() (reflect.Value, unsafe.Pointer) {
	v := reflect.New(s.typ)
	return v.Elem(), v.UnsafePointer()
}

func memory(p unsafe.Pointer, size int) []byte { return unsafe.Slice((*byte)(p), size) }

// A path leads to a part of a value, as in ".Orders[].Price". It is for errors.
type path string

func (p path) field(name string) path { return p + "." + path(name) }
func (p path) element() path          { return p + "[]" }
func (p path) mapKey() path           { return p + "[key]" }

func (p path) String() string {
	if name, ok := strings.CutPrefix(string(p), "."); ok {
		return "field " + name
	}
	if p == "" {
		return "it"
	}
	return "element " + string(p)
}
