package hzwire

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// fieldError is an error at a place within a value.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string {
	const longest = 120 // a cycle's path would fill the screen
	path := strings.TrimPrefix(e.path, ".")
	if len(path) > longest {
		path = strings.ToValidUTF8(path[:longest], "") + "..."
	}
	if strings.HasPrefix(path, "[") {
		return fmt.Sprintf("item %s: %v", path, e.err)
	}
	return fmt.Sprintf("field %s: %v", path, e.err)
}

func (e *fieldError) Unwrap() error { return e.err }

func inField(name string, err error) error { return below("."+name, err) }
func inItem(index int, err error) error    { return below(fmt.Sprintf("[%d]", index), err) }

func below(step string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{step + inner.path, inner.err}
	}
	return &fieldError{step, err}
}

func errMismatch(v Value, goType reflect.Type) error {
	switch v.kind {
	case Opaque:
		return errOpaque(v)
	case Null:
		return fmt.Errorf("the stored %v does not fit Go's %v; a pointer can hold it", v, goType)
	}
	return fmt.Errorf("the stored %v does not fit Go's %v", v, goType)
}

func listNames(names []string) string {
	const most = 30
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > most:
		names = append(names[:most:most], "...")
	}
	return strings.Join(names, ", ")
}
