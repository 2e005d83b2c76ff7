package codec

import (
	"fmt"
	"slices"
)

// bind returns a shape with the encoding of saved and the memory layout of current.
// It fails if reading the one as the other would lose or misread anything.
func bind(saved, current *shape) (*shape, error) {
	b := binder{}
	root, err := b.bind(saved, current, "")
	if err != nil {
		return nil, err
	}
	for _, s := range b {
		s.measure()
	}
	return root, nil
}

// A binder remembers each pair of a saved and a current shape, which closes the cycles.
type binder map[[2]*shape]*shape

func (b binder) bind(saved, current *shape, at path) (s *shape, err error) {
	if s, ok := b[[2]*shape{saved, current}]; ok {
		return s, nil
	}
	// A type that has gained a second pair of marshaling methods still reads what the first one wrote.
	for _, s := range append(marshaledShapes(current.typ), current) {
		if s.name != "" && s.name == saved.name {
			return s, nil
		}
	}
	if current.name != "" || saved.kind != current.kind || saved.length != current.length {
		return nil, fmt.Errorf("%v was %v and is now %v", at, saved, current)
	}
	s = &shape{kind: saved.kind, length: saved.length, recursive: saved.recursive, typ: current.typ, size: current.size}
	b[[2]*shape{saved, current}] = s
	switch s.kind {
	case structKind:
		s.fields, err = b.bindFields(saved.fields, current.fields, at)
	case pointerKind:
		s.elem, err = b.bind(saved.elem, current.elem, at)
	case mapKind:
		if s.key, err = b.bind(saved.key, current.key, at.mapKey()); err != nil {
			return nil, err
		}
		fallthrough
	default:
		s.elem, err = b.bind(saved.elem, current.elem, at.element())
	}
	return s, err
}

func (b binder) bindFields(saved, current []field, at path) ([]field, error) {
	fields := make([]field, len(saved))
	for i, f := range saved {
		match := slices.IndexFunc(current, func(c field) bool { return c.name == f.name })
		if match < 0 {
			return nil, fmt.Errorf("%v was %v and no longer exists", at.field(f.name), f.shape)
		}
		s, err := b.bind(f.shape, current[match].shape, at.field(f.name))
		if err != nil {
			return nil, err
		}
		fields[i] = field{f.name, current[match].offset, s}
	}
	return fields, nil
}
