package parquet

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	pq "github.com/parquet-go/parquet-go"

	"github.com/ramjet/ramjet/internal/format"
)

// A nested is the [fieldReader] of the fields that are not plain. It has the library assemble a struct of only those.
type nested struct {
	fields  []format.Field
	columns []int
	schema  *pq.Schema
	record  reflect.Value
	guards  []fieldReader // must read along with it

	rows pq.Rows // nil unless a row group is open
	row  [1]pq.Row
}

// newNested takes fields whose names are exactly those of the file's columns.
func newNested(fields []format.Field, file *pq.Schema) (_ *nested, err error) {
	defer catch(&err)
	var declared []reflect.StructField
	for i, f := range fields {
		tag := fmt.Sprintf("parquet:%q", strings.Join(append([]string{f.Name}, f.Options...), ","))
		declared = append(declared, reflect.StructField{Name: fmt.Sprint("F", i), Type: f.Type, Tag: reflect.StructTag(tag)})
	}
	record := reflect.New(reflect.StructOf(declared))
	n := &nested{fields: fields, schema: pq.SchemaOf(record.Interface()), record: record.Elem()}
	for _, path := range n.schema.Columns() {
		want, _ := n.schema.Lookup(path...)
		switch have, found := file.Lookup(path...); {
		case !found && len(path) > 1 && want.Node.Optional():
		case !found || !have.Node.Leaf() || have.MaxRepetitionLevel != want.MaxRepetitionLevel:
			return nil, fmt.Errorf("there is no column %s among %q; names within a field must be exact, and a slice may need the tag `parquet:\",list\"`", strings.Join(path, "."), below(file, path[0]))
		case describeType(have.Node.Type()) != describeType(want.Node.Type()):
			return nil, fmt.Errorf("column %s is of the type %v, and its field of the type %v", strings.Join(path, "."), have.Node.Type(), want.Node.Type())
		default:
			n.columns = append(n.columns, have.ColumnIndex)
			if guard := newNullGuard(n.schema, file, path); guard != nil {
				n.guards = append(n.guards, guard)
			}
		}
	}
	return n, nil
}

func below(file *pq.Schema, name string) (paths []string) {
	for _, path := range file.Columns() {
		if path[0] == name {
			paths = append(paths, strings.Join(path, "."))
		}
	}
	return paths
}

// describeType is the same for the ways in which files spell one type.
func describeType(t pq.Type) string {
	return strings.NewReplacer("INT(64,true)", "INT64", "INT(32,true)", "INT32", "BYTE_ARRAY", "STRING", "UTC=false", "UTC=true").Replace(t.String())
}

func (n *nested) leaves() []int { return n.columns }

func (n *nested) open(group pq.RowGroup, skip int64) error {
	conversion, err := pq.Convert(n.schema, group.Schema())
	if err != nil {
		return err
	}
	if n.rows = pq.ConvertRowGroup(group, conversion).Rows(); skip == 0 {
		return nil
	}
	return n.rows.SeekToRow(skip)
}

func (n *nested) read(r *rows) error {
	for row := range r.items.Len() {
		switch got, err := n.rows.ReadRows(n.row[:]); {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case got == 0:
			return errTooFewValues
		}
		n.record.SetZero()
		if err := n.schema.Reconstruct(n.record.Addr().Interface(), n.row[0]); err != nil {
			return err
		}
		for i := range n.fields {
			n.fields[i].Of(r.items.Index(row)).Set(n.record.Field(i))
		}
	}
	return nil
}

func (n *nested) close() error {
	if n.rows == nil {
		return nil
	}
	open := n.rows
	n.rows = nil
	return open.Close()
}
