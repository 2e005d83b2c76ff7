package sqldb

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

// Query returns a bounded source of a query's rows, through the data connection of that name. args are bound to the
// query's placeholders. T is a struct, or for a query of one column, that column's value.
//
// One processor reads the rows, in the query's order. A row that does not fit T fails the job, unless the stage
// has dead letters. The source cannot resume: no snapshot commits while it runs, and a restart runs the query again.
func Query[T any](connection, query string, args ...any) Source[T] {
	s := Source[T]{connection: connection, whole: statement{query, slices.Clone(args)}}
	switch t := reflect.TypeFor[T](); {
	case isRowPointer(t):
		s.err = fmt.Errorf("%v is a pointer; read into the struct itself", t)
	case isValue(t):
		s.err = checkValue("the item", t)
	default:
		s.fields, s.err = fieldsOf(t)
	}
	if strings.TrimSpace(query) == "" {
		s.err = errors.Join(s.err, errors.New("the query is empty"))
	}
	return s
}

// A Source reads rows into items of T. See [Query].
type Source[T any] struct {
	connection string
	whole      statement
	fields     []field // nil if T is a single value
	splitBy    string
	err        error
}

type statement struct {
	text string
	args []any
}

// SplitBy reads a PostgreSQL query with a processor for each core of the cluster, in no order. Each reads an
// equal range of column, which must be an integer among the query's results and should have an index. All see the
// database at the same instant. The query runs once for each range, so it must give the same rows every time.
func (s Source[T]) SplitBy(column string) Source[T] {
	s.splitBy, s.err = column, errors.Join(s.err, checkIdentifier("column", column))
	return s
}

// SourceVertex implements [core.Source].
func (s Source[T]) SourceVertex() core.SourceVertex[T] {
	builder := source.Batch(fmt.Sprintf("query(%s)", s.connection), s.newCursor).FillBuffer(fill[T]).Destroy((*cursor[T]).close)
	v := builder.SourceVertex()
	if s.splitBy != "" {
		v = builder.Distributed(1).SourceVertex()
		v.PerCore = func(core.SourcePlan) bool { return true }
	}
	v.Err = s.err
	v.Permissions = []access.Permission{access.Connection(s.connection)}
	return v
}
