package hzwire

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

// addFields adds to t the fields of a struct that lies at an offset in it: t's own, or an embedded one.
func (c *compiler) addFields(t *Type, goType reflect.Type, offset uintptr, optional bool) error {
	for f := range goType.Fields() {
		if err := c.addStructField(t, f, offset+f.Offset, optional); err != nil {
			return inField(f.Name, err)
		}
	}
	return nil
}

func (c *compiler) addStructField(t *Type, f reflect.StructField, offset uintptr, optional bool) error {
	tag := f.Tag.Get("hz")
	name, option, _ := strings.Cut(tag, ",")
	optional = optional || option == "optional"
	_, _, special := specialClass(f.Type, true)
	switch {
	case f.Name == "_", tag == "-" && !c.inKey:
		return nil
	case tag == "-":
		return errors.New("a key cannot skip a field, or different keys would be stored as one")
	case option != "" && option != "optional":
		return fmt.Errorf("the hz tag has the unknown option %q", option)
	case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && !special:
		return c.addFields(t, f.Type, offset, optional)
	case !f.IsExported():
		return errors.New("it is unexported; export it, or skip it with `hz:\"-\"`")
	}
	fieldType, err := c.typeOf(f.Type, true)
	if err != nil {
		return err
	}
	t.addField(field{
		Type: fieldType, name: cmp.Or(name, f.Name), goName: f.Name, offset: offset,
		optional: optional || f.Type.Kind() == reflect.Pointer,
	})
	return nil
}

// addField adds f, or its keys and its values if it is a map.
func (t *Type) addField(f field) {
	f.verbatim = f.size == 8 && (f.class == classInt || f.class == classFloat && !f.inKey)
	if f.class == classMap {
		values := f
		values.Type, values.name, values.isMapValues = f.values, f.name+valuesSuffix, true
		t.fields = append(t.fields, values)
		f.wholeMap, f.Type, f.name, f.valuesName = f.Type, f.keys, f.name+keysSuffix, values.name
	}
	t.fields = append(t.fields, f)
}

// addSchemas lays out every record, once all the types are finished.
func (c *compiler) addSchemas() error {
	for _, t := range c.records {
		if err := t.layOut(); err != nil {
			return err
		}
		if !slices.ContainsFunc(c.schemas, func(s *Schema) bool { return s.id == t.schema.id }) {
			c.schemas = append(c.schemas, t.schema)
		}
	}
	return nil
}

func (t *Type) layOut() (err error) {
	declared := make([]schemaField, len(t.fields))
	for i, f := range t.fields {
		declared[i] = schemaField{name: f.name, fieldKind: f.fieldKind()}
	}
	if t.schema, err = newSchema(t.compactName(), declared); err != nil {
		return err
	}
	position := func(name string) int {
		return slices.IndexFunc(declared, func(f schemaField) bool { return f.name == name })
	}
	slices.SortFunc(t.fields, func(a, b field) int { return position(a.name) - position(b.name) })
	for i, f := range t.fields {
		f.slot = declared[i].at
		if f.wholeMap != nil {
			f.valuesSlot = declared[position(f.valuesName)].at
		}
		switch {
		case f.isMapValues:
		case !declared[i].isFixed():
			t.others = append(t.others, f)
		case f.kind == Bool:
			t.bools = append(t.bools, f)
		default:
			t.numbers = append(t.numbers, f)
		}
	}
	slices.SortFunc(t.numbers, func(a, b field) int { return a.slot - b.slot })
	return nil
}

// qualifiers matches the packages and local-type numbers in a generic type's name. They are left out,
// because a key's bytes depend on the name and must not change when code moves.
var qualifiers = regexp.MustCompile(`[^\[\](){},;* ]*\.|·\d+`)

func (t *Type) compactName() string {
	if t.class == classWrapper {
		return wrapperName
	}
	return cmp.Or(chosenName(t.goType), qualifiers.ReplaceAllString(t.goType.Name(), ""), "struct")
}

// chosenName returns what a struct's CompactName method says for the zero value, or "".
func chosenName(goType reflect.Type) string {
	defer func() { _ = recover() }() // the method may be promoted from an embedded pointer, which is nil
	if named, ok := reflect.TypeAssert[interface{ CompactName() string }](reflect.New(goType)); ok {
		return named.CompactName()
	}
	return ""
}
