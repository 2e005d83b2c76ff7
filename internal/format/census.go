package format

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Census finds the fields of a struct that no JSON record fills. It is not safe for concurrent use until it is done.
type Census struct {
	unfilled []member
	records  int
	example  []string // the names in the first record
}

// A member is a field that JSON must fill.
type member struct {
	goName string
	path   []memberName // from the record down
}

// NewCensus returns a census of the fields of T, and of the structs within it, that are not optional.
func NewCensus[T any]() *Census {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return &Census{unfilled: appendMembers(nil, t, member{})}
}

func appendMembers(members []member, t reflect.Type, outer member) []member {
	for _, f := range jsonFields(t) {
		if mayLack(f) {
			continue
		}
		m := member{strings.TrimPrefix(outer.goName+"."+f.GoName, "."), append(slices.Clone(outer.path), memberNameOf(f))}
		members = appendMembers(append(members, m), f.Type, m)
	}
	return members
}

// Done reports whether every field has been filled.
func (c *Census) Done() bool { return len(c.unfilled) == 0 }

// Err returns an error if there have been records, and a field that none of them has filled.
func (c *Census) Err() error {
	if c.Done() || c.records == 0 {
		return nil
	}
	var names []string
	for _, m := range c.unfilled {
		names = append(names, m.goName)
	}
	return fmt.Errorf("no record fills the field %s (the first has the names %.40q); give the name in a tag such as `json:\"total\"`, or make the field a pointer or tag it `json:\",optional\"`",
		strings.Join(names, " or "), c.example[:min(len(c.example), 50)])
}

// isCounting is false for a nil census.
func (c *Census) isCounting() bool { return c != nil && !c.Done() }

func (c *Census) count(value []byte) {
	if !c.isCounting() {
		return
	}
	record := membersOf(value)
	if record == nil {
		return
	}
	if c.records++; c.records == 1 {
		for name := range record {
			c.example = append(c.example, name)
		}
		slices.Sort(c.example)
	}
	c.unfilled = slices.DeleteFunc(c.unfilled, func(m member) bool { return fills(record, m.path) })
}

// membersOf returns nil for what is not an object.
func membersOf(value []byte) (object map[string]jsontext.Value) {
	if json.Unmarshal(value, &object) != nil {
		return nil
	}
	return object
}

func fills(object map[string]jsontext.Value, path []memberName) bool {
	for name, value := range object {
		if path[0].matches(name) && value.Kind() != 'n' && (len(path) == 1 || fills(membersOf(value), path[1:])) {
			return true
		}
	}
	return false
}
