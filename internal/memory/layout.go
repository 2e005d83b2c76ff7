package memory

import (
	"context"
	"reflect"
	"sync"
	"time"
)

// A layout says where a type refers to memory that [Footprint] may read.
type layout struct {
	refers    bool
	referring []int // a struct's fields
	// concurrent types have the means to be used by several goroutines, so another may be changing them.
	concurrent bool
}

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	known, ok := layouts.Load(t)
	if !ok {
		known, _ = layouts.LoadOrStore(t, newLayout(t))
	}
	return known.(*layout)
}

func newLayout(t reflect.Type) *layout {
	if synchronizes(t) || t.Kind() == reflect.Pointer && synchronizes(t.Elem()) {
		return &layout{concurrent: true}
	}
	switch t.Kind() {
	case reflect.String, reflect.Slice, reflect.Map, reflect.Interface:
		return &layout{refers: true}
	case reflect.Pointer:
		return &layout{refers: t != reflect.TypeFor[*time.Location]()}
	case reflect.Array:
		return layoutOf(t.Elem())
	case reflect.Struct:
		l := &layout{}
		for i := range t.NumField() {
			field := layoutOf(t.Field(i).Type)
			if field.concurrent {
				return field
			}
			if field.refers {
				l.refers, l.referring = true, append(l.referring, i)
			}
		}
		return l
	default:
		return &layout{}
	}
}

func synchronizes(t reflect.Type) bool {
	return t.Kind() == reflect.Chan || t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" || t == reflect.TypeFor[context.Context]()
}
