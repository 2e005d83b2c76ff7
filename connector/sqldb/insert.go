package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
)

// Insert returns a sink that adds each item to a PostgreSQL table exactly once, through the data connection of
// that name. T is a struct. The table needs no key, and the server no prepared transactions.
//
// Rows wait in staging tables, and move to the table when the job's snapshot has been committed.
// The sink creates those and one more, called ramjet_writers, unless they are there.
func Insert[T any](connection, table string) InsertSink[T] {
	return InsertSink[T]{to: newDestination[T](connection, table)}
}

// An InsertSink writes items of T to a table. See [Insert].
type InsertSink[T any] struct {
	to            destination
	stagingSchema string
}

// ReplaceBy has an item replace the row that has its values in the key columns, which must have a unique index together.
func (s InsertSink[T]) ReplaceBy(key ...string) InsertSink[T] {
	s.to.setKey(key)
	return s
}

// Schema sets the table's schema. By default the search path finds it.
func (s InsertSink[T]) Schema(name string) InsertSink[T] {
	s.to.setSchema(name)
	return s
}

// StagingSchema sets the schema of the sink's own tables. The default is the table's.
func (s InsertSink[T]) StagingSchema(name string) InsertSink[T] {
	s.stagingSchema, s.to.err = name, errors.Join(s.to.err, checkIdentifier("schema", name))
	return s
}

// LocalParallelism sets the number of processors on each member. The default is as many as keep the items' order.
func (s InsertSink[T]) LocalParallelism(n int) InsertSink[T] {
	s.to.setParallelism(n)
	return s
}

// SinkVertex implements [core.Sink].
func (s InsertSink[T]) SinkVertex() core.SinkVertex[T] {
	v := sink.Transactional[T, staged](fmt.Sprintf("insert(%s)", s.to.table.Name), s.open).SinkVertex()
	v.LocalParallelism, v.Err = s.to.localParallelism, s.to.err
	v.Permissions = []access.Permission{access.Connection(s.to.connection)}
	return v
}

// A stager is a processor's [sink.Tx].
type stager[T any] struct {
	ledger
	inserter inserter[T]
	key      []field

	open staged // the latest transaction; its Writer is 0 before the first
	tx   *sql.Tx
}

func (s InsertSink[T]) open(ctx core.Context) (*stager[T], error) {
	db, l, err := s.to.open(ctx)
	if err != nil {
		return nil, err
	}
	stage := l.stageIn(cmp.Or(s.stagingSchema, l.Table.Schema))
	if err := createStaging(ctx, db, stage, l); err != nil {
		return nil, fmt.Errorf("creating the staging tables in schema %q, which StagingSchema can change: %w", stage.Schema, err)
	}
	return &stager[T]{
		ledger: ledger{db, stage.Schema}, key: l.keyFields(), open: staged{To: l.target, Stage: stage, Batched: l.canBatch()},
		inserter: inserter[T]{fields: l.fields, leading: 2, statement: func(rows [][]string) string { return l.stageStatement(stage, rows) }},
	}, nil
}

func (s *stager[T]) Begin(ctx context.Context, id string) (err error) {
	if s.open.Writer == 0 {
		if s.open.Writer, err = s.enrol(ctx, id, s.open.Stage); err != nil {
			return err
		}
		s.open.WriterID = id
	}
	s.open.First = s.open.End
	s.tx, err = begin(ctx, s.db)
	return err
}

func (s *stager[T]) Write(ctx context.Context, items []T) (err error) {
	var scratch []byte
	for _, f := range s.key { // for its check
		for i := range items {
			if scratch, err = appendKey(scratch[:0], f, reflect.ValueOf(&items[i]).Elem()); err != nil {
				return err
			}
		}
	}
	err = s.inserter.write(ctx, s.tx, items, func(first int) []any { return []any{s.open.Writer, s.open.End + int64(first)} })
	s.open.End += int64(len(items))
	return err
}

func (s *stager[T]) Prepare(ctx context.Context) (staged, error) {
	if err := checkNotFenced(ctx, s.tx, s.open); err != nil {
		return staged{}, err
	}
	return s.open, s.tx.Commit()
}

func (s *stager[T]) Close() error {
	if s.tx != nil {
		rollBack(s.tx)
	}
	return nil
}
