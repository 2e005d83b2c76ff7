package hzwire

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path reads one attribute from stored entries. It is for one goroutine at a time.
type Path struct {
	attribute   string
	onKey, many bool
	steps       []step
	schemas     *Schemas

	direct  directField
	budget  budget
	members []member // scratch
}

// step goes into a record's field if it has a name, else into an array's item.
type step struct {
	name  string
	index int

	schema *Schema      // the last one met here
	field  *schemaField // nil if that schema lacks it
}

// anyIndex is the index of [any].
const anyIndex = -1

// directField is the short cut for a path that is one 8-byte field of the last schema met.
type directField struct {
	schemaID int64
	at       int // in the Data; 0 if there is no short cut
	kind     Kind
}

var segmentSyntax = regexp.MustCompile(`^([^\[\]]+)((?:\[(?:any|\d{1,9})\])*)$`)

// NewPath parses an attribute: a.b, a[0], a[any], this, this.a, __key or __key.a. Schemas may be nil.
func NewPath(attribute string, schemas *Schemas) (*Path, error) {
	if strings.Count(attribute, ".")+strings.Count(attribute, "[") > maxDepth {
		return nil, fmt.Errorf("attribute %.40q... has more than %d steps", attribute, maxDepth)
	}
	p := &Path{attribute: attribute, schemas: schemas}
	for i, segment := range strings.Split(attribute, ".") {
		parts := segmentSyntax.FindStringSubmatch(segment)
		if parts == nil {
			return nil, fmt.Errorf("attribute %q: %q is not of the form name, name[0] or name[any]", attribute, segment)
		}
		switch name := parts[1]; {
		case i == 0 && name == "__key":
			p.onKey = true
		case i > 0 || name != "this":
			p.steps = append(p.steps, step{name: name})
		}
		for _, subscript := range strings.FieldsFunc(parts[2], func(r rune) bool { return r == '[' || r == ']' }) {
			index, err := strconv.Atoi(subscript)
			if err != nil {
				index, p.many = anyIndex, true
			}
			p.steps = append(p.steps, step{index: index})
		}
	}
	return p, nil
}

// String returns the attribute as it was given.
func (p *Path) String() string { return p.attribute }

// OnKey reports whether the path reads the key, not the value.
func (p *Path) OnKey() bool { return p.onKey }

// Many reports whether the path has an [any], without which Read appends exactly one Value.
func (p *Path) Many() bool { return p.many }

// Read appends the attribute's value, or its values for [any]. What is missing is null, and so is [any] of
// an empty array; but as in Hazelcast, [any] of a JSON array gives only what is there. An exact name wins,
// and otherwise case is ignored. Looking inside an opaque value is an error.
func (p *Path) Read(key, value Data, dst []Value) ([]Value, error) {
	if p.onKey {
		value = key
	}
	if f := &p.direct; f.at != 0 && f.at+8 <= len(value) &&
		int64At(value, headerSize) == f.schemaID && int32At(value, typeIDAt) == IDCompact {
		return append(dst, Value{bits: uint64(int64At(value, f.at)), shape: shape{kind: f.kind}}), nil
	}
	return p.read(value, dst)
}

func (p *Path) read(d Data, dst []Value) ([]Value, error) {
	v, err := ValueOf(d)
	if err == nil {
		p.budget = budgetFor(len(d))
		dst, err = p.walk(v, p.steps, dst)
	}
	return dst, p.explain(err)
}

func (p *Path) explain(err error) error {
	if err != nil {
		return fmt.Errorf("attribute %s: %w", p.attribute, err)
	}
	return nil
}

func (p *Path) walk(v Value, steps []step, dst []Value) (_ []Value, err error) {
	for i := range steps {
		switch s := &steps[i]; {
		case v.kind == Opaque:
			return dst, errOpaque(v)
		case s.name == "" && v.kind == Array:
			return p.walkItems(v, s.index, steps[i+1:], dst)
		case s.name == "" || v.kind != Record:
			return append(dst, Value{}), nil
		case v.layout == layoutCompact:
			v, err = p.compactField(v, s)
		default:
			v, err = p.member(v, s.name)
		}
		if err != nil {
			return dst, err
		}
	}
	return append(dst, v), nil
}

// walkItems goes on from the items of an array that an index selects.
func (p *Path) walkItems(array Value, index int, rest []step, dst []Value) ([]Value, error) {
	items, err := array.open(p.schemas, 0)
	if err != nil {
		return dst, err
	}
	if index >= items.count || items.count == 0 && !array.FromJSON() {
		return append(dst, Value{}), nil
	}
	if index != anyIndex {
		items.count = index + 1
	}
	start := len(dst)
	for err = p.budget.spend(items.count); err == nil && items.more(); {
		var item Value
		if item, err = items.next(); err == nil && items.index > index {
			dst, err = p.walk(item, rest, dst)
		}
	}
	if index == anyIndex && array.FromJSON() {
		found := slices.DeleteFunc(dst[start:], func(v Value) bool { return !v.FromJSON() })
		dst = dst[:start+len(found)]
	}
	return dst, err
}

func (p *Path) member(record Value, name string) (_ Value, err error) {
	if p.members, err = record.members(p.schemas, p.members[:0]); err != nil {
		return Value{}, err
	}
	if err := p.budget.spend(len(p.members)); err != nil {
		return Value{}, err
	}
	i, err := lookUp(p.members, name)
	if i == missing {
		return Value{}, err
	}
	return p.members[i].value, nil
}

func (p *Path) compactField(v Value, s *step) (Value, error) {
	buf, at := v.place()
	id, err := schemaIDAt(buf, at)
	if err == nil && (s.schema == nil || s.schema.id != id) {
		err = p.plan(s, id)
	}
	if err != nil || s.field == nil {
		return Value{}, err
	}
	var record compactRecord
	if err := record.open(buf, at, s.schema); err != nil {
		return Value{}, err
	}
	return record.field(s.field)
}

// plan prepares a step for records of another schema.
func (p *Path) plan(s *step, id int64) error {
	schema, err := p.schemas.Find(id)
	if err != nil {
		return err
	}
	i, err := lookUp(schema.fields, s.name)
	if err != nil {
		return err
	}
	if s.schema, s.field = schema, nil; i == missing {
		return nil
	}
	s.field = &schema.fields[i]
	if len(p.steps) == 1 && s.field.isFixed() && kinds[s.field.kind].width == 8 {
		p.direct = directField{id, headerSize + 8 + s.field.at, s.field.kind}
		if schema.variables > 0 {
			p.direct.at += 4
		}
	}
	return nil
}
