package hzwire

import (
	"fmt"
	"strings"
)

// member is a field of a stored record.
type member struct {
	name  string
	value Value
}

func (m member) fieldName() string      { return m.name }
func (f schemaField) fieldName() string { return f.name }

type named interface{ fieldName() string }

// members appends the fields of a Record.
func (v Value) members(schemas *Schemas, dst []member) ([]member, error) {
	buf, at := v.place()
	switch v.layout {
	case layoutJSON:
		return v.jsonMembers(dst)
	case layoutPortable:
		return portableMembers(buf, at, dst)
	case layoutCompact:
		return compactMembers(buf, at, schemas, dst)
	}
	key, at, err := ReadObject(buf, at, schemas)
	if err != nil {
		return dst, err
	}
	value, _, err := objectAt(buf, at)
	return append(dst, member{"key", key}, member{"value", value}), err
}

// missing is the index of a field that is not there.
const missing = -1

// lookUp returns the index of the field with exactly that name, else of the only one that differs in case.
func lookUp[F named](fields []F, name string) (int, error) {
	found, other := missing, missing
	for i := range fields {
		switch candidate := fields[i].fieldName(); {
		case candidate == name:
			return i, nil
		case strings.EqualFold(candidate, name):
			found, other = i, found
		}
	}
	if other != missing {
		return missing, fmt.Errorf("the name %s is ambiguous: it matches both %s and %s",
			name, fields[other].fieldName(), fields[found].fieldName())
	}
	return found, nil
}

func namesOf[F named](fields []F) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = strings.Clone(f.fieldName())
	}
	return names
}
