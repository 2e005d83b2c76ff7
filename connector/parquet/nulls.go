package parquet

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	pq "github.com/parquet-go/parquet-go"
)

var errNull = errors.New("the value is null; make its field a pointer or tag it `parquet:\",optional\"` if that is no mistake")

// takesNull reports whether a null is no mistake in a field, or in an item of a slice or map.
func takesNull(t reflect.Type, optional bool) bool {
	return optional || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

// A nullGuard is the [fieldReader] that finds the nulls in a nested column which the library would turn into zeros.
// It fills nothing, and looks only at the column's levels: the definition level of a null says which node on the path it is.
type nullGuard struct {
	columnPages
	faults []error // by definition level; nil where nothing is wrong

	definitions, repetitions []byte // of the rest of the page; no repetitions outside a slice or map
}

// newNullGuard returns nil if the fields take every null that the file's column can have.
func newNullGuard(want, file *pq.Schema, path []string) *nullGuard {
	leaf, _ := file.Lookup(path...)
	g := &nullGuard{columnPages: columnPages{index: leaf.ColumnIndex}, faults: make([]error, leaf.MaxDefinitionLevel+1)}
	var field, node pq.Node = want, file
	level := 0
	for i, name := range path {
		field, node = child(field, name), child(node, name)
		if node.Optional() && !isCollection(field) && !takesNull(field.GoType(), !field.Required()) {
			g.faults[level] = fmt.Errorf("column %q: %w", strings.Join(path[:i+1], "."), errNull)
		}
		if !node.Required() {
			level++
		}
	}
	if errors.Join(g.faults...) == nil {
		return nil
	}
	return g
}

// isCollection reports whether a node is the group around a list's or a map's items.
func isCollection(node pq.Node) bool { return !node.Leaf() && node.Type().LogicalType() != nil }

func child(group pq.Node, name string) pq.Node {
	fields := group.Fields()
	return fields[slices.IndexFunc(fields, func(f pq.Field) bool { return f.Name() == name })]
}

// leaves is empty, since the reader that fills the fields names the column.
func (g *nullGuard) leaves() []int { return nil }

func (g *nullGuard) open(group pq.RowGroup, skip int64) error {
	g.definitions, g.repetitions = nil, nil
	return g.columnPages.open(group, skip)
}

// read stops only at the first value of the next batch, since a row may go on in the next page.
func (g *nullGuard) read(r *rows) error {
	row, end := -1-g.skip, int64(r.items.Len())
	for g.skip = 0; ; {
		for i, level := range g.definitions {
			if len(g.repetitions) == 0 || g.repetitions[i] == 0 {
				if row++; row == end {
					g.definitions, g.repetitions = g.definitions[i:], g.repetitions[min(i, len(g.repetitions)):]
					return nil
				}
			}
			if fault := g.faults[level]; fault != nil && row >= 0 {
				r.reject(int(row), fault)
			}
		}
		g.definitions, g.repetitions = nil, nil
		if err := g.turnPage(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		g.definitions, g.repetitions = g.page.DefinitionLevels(), g.page.RepetitionLevels()
	}
}
