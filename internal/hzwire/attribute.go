package hzwire

// Presence tells whether an attribute exists.
type Presence uint8

// The presences.
const (
	Unknowable Presence = iota // in JSON, below a null in a sample, or with no type given
	Absent
	Present
)

// Attribute is what a Go type or a stored sample tells about a path.
type Attribute struct {
	Presence Presence
	Kind     Kind     // if Present: the declared kind, even where the sample holds a null
	Others   []string // if Absent: the attributes that do exist where the path went astray
}

// KindIn looks the path up in the Go types of a map's keys and values. Either may be nil.
func (p *Path) KindIn(key, value *Type) (Attribute, error) {
	t := value
	if p.onKey {
		t = key
	}
	for steps := p.steps; t != nil; steps = steps[1:] {
		if t.class == classPointer {
			t = t.elem
		}
		switch {
		case t.class == classJSON && !t.inRecord:
			return Attribute{}, nil
		case len(steps) == 0:
			return Attribute{Presence: Present, Kind: t.kind}, nil
		case steps[0].name == "" && t.kind == Array:
			t = t.elem
		case steps[0].name == "" || t.kind != Record:
			return Attribute{Presence: Absent}, nil
		default:
			i, err := lookUp(t.fields, steps[0].name)
			if i == missing {
				return Attribute{Presence: Absent, Others: namesOf(t.fields)}, p.explain(err)
			}
			t = t.fields[i].Type
		}
	}
	return Attribute{}, nil
}

// KindInData looks the path up in one stored entry. Of an array it looks at the first item.
func (p *Path) KindInData(key, value Data) (Attribute, error) {
	if p.onKey {
		value = key
	}
	v, err := ValueOf(value)
	for steps := p.steps; err == nil; steps = steps[1:] {
		kind := v.declaredKind()
		switch {
		case v.FromJSON() || kind == Null:
			return Attribute{}, nil
		case len(steps) == 0:
			return Attribute{Presence: Present, Kind: kind}, nil
		case kind == Opaque:
			err = errOpaque(v)
		case steps[0].name == "" && kind == Array:
			v, err = v.sampleItem(p.schemas)
		case steps[0].name == "" || kind != Record:
			return Attribute{Presence: Absent}, nil
		case v.kind == Null:
			return Attribute{}, nil
		default:
			members, err := v.members(p.schemas, nil)
			if err != nil {
				return Attribute{}, p.explain(err)
			}
			i, err := lookUp(members, steps[0].name)
			if i == missing {
				return Attribute{Presence: Absent, Others: namesOf(members)}, p.explain(err)
			}
			v = members[i].value
		}
	}
	return Attribute{}, p.explain(err)
}

// declaredKind returns v's kind, or for a null the kind that its place is declared to hold, if any.
func (v Value) declaredKind() Kind {
	switch {
	case v.kind != Null:
		return v.kind
	case v.declared.array:
		return Array
	}
	return v.declared.kind
}

// sampleItem returns the first item of an array, or a null of the items' kind if there is none.
func (v Value) sampleItem(schemas *Schemas) (Value, error) {
	if v.kind == Array {
		items, err := v.open(schemas, 0)
		if err != nil {
			return Value{}, err
		}
		if items.more() {
			return items.next()
		}
	}
	return nullOf(v.declared.item()), nil
}
