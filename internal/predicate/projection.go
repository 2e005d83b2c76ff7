package predicate

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// The factory and class ids of Hazelcast's projections.
const (
	projectionFactory = -30

	singleAttributeClass = 0
	multiAttributeClass  = 1
	identityClass        = 2
)

// Projection is an immutable choice of what to take from an entry, as an R. The zero Projection is the identity.
type Projection[R any] struct {
	attributes []string
	intoFields bool
	err        error
}

// Attribute projects one attribute, and drops the entries where it is null.
func Attribute[R any](name string) Projection[R] {
	return validated(Projection[R]{attributes: []string{name}})
}

// Attributes projects attributes into the fields of the struct R, in order.
func Attributes[R any](names ...string) Projection[R] {
	return validated(Projection[R]{attributes: slices.Clone(names), intoFields: true})
}

// validated finds a projection's mistakes by making a projector of it.
func validated[R any](p Projection[R]) Projection[R] {
	if _, err := p.Projector(nil); err != nil {
		p.err = fmt.Errorf("projecting %v into %v: %w", p, reflect.TypeFor[R](), err)
	}
	return p
}

// IsIdentity reports whether the projection takes the whole entry, which needs no Projector.
func (p Projection[R]) IsIdentity() bool { return len(p.attributes) == 0 && !p.intoFields }

// Columns returns the number of fields that the projection fills, or 0 if it gives one whole value.
func (p Projection[R]) Columns() int {
	if !p.intoFields {
		return 0
	}
	return len(p.attributes)
}

// String returns the attributes' names, or "identity".
func (p Projection[R]) String() string {
	switch {
	case p.IsIdentity():
		return "identity"
	case p.intoFields:
		return "(" + strings.Join(p.attributes, ", ") + ")"
	}
	return p.attributes[0]
}

// Check returns a mistake made in building the projection, or an error for an attribute that does not exist.
// The arguments are as for [Tree.Check].
func (p Projection[R]) Check(key, value *hzwire.Type, schemas *hzwire.Schemas, stored func() ([]Sample, error)) error {
	c, err := newChecker(key, value, schemas, stored), p.err
	for i := 0; err == nil && i < len(p.attributes); i++ {
		err = c.check(p.attributes[i], func(hzwire.Kind) error { return nil })
	}
	return err
}

// MarshalBinary returns the projection as Hazelcast's Data.
func (p Projection[R]) MarshalBinary() ([]byte, error) {
	w := newData()
	switch {
	case p.err != nil:
		return nil, p.err
	case p.IsIdentity():
		w.identified(projectionFactory, identityClass)
	case p.intoFields:
		w.identified(projectionFactory, multiAttributeClass)
		w.ints(len(p.attributes))
	default:
		w.identified(projectionFactory, singleAttributeClass)
	}
	for _, attribute := range p.attributes {
		w.text(canonical(attribute))
	}
	return w, nil
}

// Projector applies a Projection to entries. It is for one goroutine.
type Projector[R any] struct {
	columns []column
	decoder *hzwire.Decoder[R] // of a single attribute
	isInt64 bool               // R is, so an integer needs no decoder
	value   [1]hzwire.Value
}

// column is an attribute, and for several of them the field that each fills.
type column struct {
	path    *hzwire.Path
	field   reflect.StructField
	decoder *hzwire.TypeDecoder
}

// Projector returns a projector that finds Compact schemas in schemas. The identity has none.
func (p Projection[R]) Projector(schemas *hzwire.Schemas) (_ *Projector[R], err error) {
	switch {
	case p.err != nil:
		return nil, p.err
	case len(p.attributes) == 0:
		return nil, errors.New("no attribute is named")
	}
	projector := &Projector[R]{columns: make([]column, len(p.attributes))}
	for i, attribute := range p.attributes {
		path, err := hzwire.NewPath(attribute, schemas)
		if err != nil {
			return nil, err
		}
		if path.Many() {
			return nil, errors.New("[any] cannot be projected; name the array itself")
		}
		projector.columns[i].path = path
	}
	if p.intoFields {
		err = bindFields(projector.columns, reflect.TypeFor[R](), schemas)
	} else {
		projector.isInt64 = reflect.TypeFor[R]() == reflect.TypeFor[int64]()
		projector.decoder, err = hzwire.DecoderOf[R](schemas)
	}
	return projector, err
}

func bindFields(columns []column, t reflect.Type, schemas *hzwire.Schemas) (err error) {
	if t.Kind() != reflect.Struct || t.NumField() != len(columns) {
		return fmt.Errorf("that is not a struct of %d fields", len(columns))
	}
	for i := range columns {
		c := &columns[i]
		if c.field = t.Field(i); !c.field.IsExported() {
			return fmt.Errorf("field %s is not exported", c.field.Name)
		}
		if c.decoder, err = hzwire.NewTypeDecoder(c.field.Type, schemas); err != nil {
			return fmt.Errorf("field %s: %w", c.field.Name, err)
		}
	}
	return nil
}

// Project overwrites *into with the entry's projection, which aliases neither key nor value.
// It reports false if the entry is dropped.
func (p *Projector[R]) Project(key, value hzwire.Data, into *R) (ok bool, err error) {
	for i := range p.columns {
		c := &p.columns[i]
		values, err := c.path.Read(key, value, p.value[:0])
		switch {
		case err != nil:
			return false, err
		case p.decoder == nil:
			err = c.fill(values[0], unsafe.Pointer(into))
		case values[0].Kind() == hzwire.Null:
			return false, nil
		case p.isInt64 && values[0].Kind().IsInt():
			*(*int64)(unsafe.Pointer(into)) = values[0].Int()
		default:
			err = p.decoder.DecodeValue(values[0], into)
		}
		if err != nil {
			return false, fmt.Errorf("projecting attribute %q: %w", c.path, err)
		}
	}
	return true, nil
}

func (c *column) fill(v hzwire.Value, record unsafe.Pointer) error {
	if v.Kind() == hzwire.Null && !canBeNil(c.field.Type) {
		return fmt.Errorf("it is null or missing, so field %s must be a *%v", c.field.Name, c.field.Type)
	}
	return c.decoder.DecodeValue(v, unsafe.Add(record, c.field.Offset))
}

func canBeNil(t reflect.Type) bool {
	return slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, t.Kind())
}
