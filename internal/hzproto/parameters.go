package hzproto

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// parameters are those of a message or a custom type. The fixed-size ones share a frame, and the others follow.
type parameters struct{ fixed, variable []parameter }

type parameter struct {
	name  string
	index []int // of the field; none for a message's only parameter
	added bool
	*fixed
	format
}

func (p *parameter) in(v reflect.Value) reflect.Value {
	for _, i := range p.index {
		v = v.Field(i)
	}
	return v
}

// parametersOf returns a struct's fields. Any other type is a lone parameter, which may be null if it is Data.
func parametersOf(t reflect.Type) (all parameters) {
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[DataList]() {
		all.add(parameter{name: "value"}, t, t == reflect.TypeFor[Data]())
		return all
	}
	for _, field := range reflect.VisibleFields(t) {
		if !field.Anonymous {
			tags := strings.Split(field.Tag.Get("hz"), ",")
			all.add(parameter{name: field.Name, index: field.Index, added: slices.Contains(tags, "added")}, field.Type, slices.Contains(tags, "nullable"))
		}
	}
	return all
}

func (all *parameters) add(p parameter, t reflect.Type, mayBeNull bool) {
	if p.fixed = fixedOf(t); p.fixed != nil {
		all.fixed = append(all.fixed, p)
		return
	}
	if p.format = formatOf(t); mayBeNull {
		p.format = nullable(p.format)
	}
	all.variable = append(all.variable, p)
}

// write puts the fixed-size parameters in the open frame, closes it, and appends the others.
func (all parameters) write(w *writer, v reflect.Value) {
	for i := range all.fixed {
		w.buf = all.fixed[i].put(w.buf, all.fixed[i].in(v))
	}
	w.close()
	for i := range all.variable {
		all.variable[i].write(w, all.variable[i].in(v))
	}
}

func (all parameters) read(packed []byte, f *frames, v reflect.Value) error {
	for i := range all.fixed {
		switch p := &all.fixed[i]; {
		case len(packed) >= p.size:
			p.get(packed, p.in(v))
			packed = packed[p.size:]
		case p.added:
			packed = nil
		default:
			return fmt.Errorf("%s: %w", p.name, errCutShort)
		}
	}
	for i := range all.variable {
		if p := &all.variable[i]; !p.added || !f.atEnd() {
			if err := p.read(f, p.in(v)); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

// custom returns the format of a custom type, which has no frame for fixed-size parameters unless it has some.
func (all parameters) custom() format {
	return format{func(w *writer, v reflect.Value) {
		if w.mark(flagBegin); len(all.fixed) > 0 {
			w.open(0)
		}
		all.write(w, v)
		w.mark(flagEnd)
	}, func(f *frames, v reflect.Value) error {
		var packed []byte
		err := f.begin()
		if err == nil && len(all.fixed) > 0 {
			packed, err = f.plain()
		}
		if err == nil {
			err = all.read(packed, f, v)
		}
		if err != nil {
			return err
		}
		return f.end()
	}}
}
