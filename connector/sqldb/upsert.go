package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
)

// Upsert returns a sink that keeps the last item of each key in a PostgreSQL table, through the data
// connection of that name. T is a struct. The key columns must have a unique index together, and no NULLs.
//
// Rows are written in batches, as soon as no more items are ready. A restart writes some again, so a row may go back to
// an earlier value for a moment. Where that matters, or triggers count the writes, use [InsertSink.ReplaceBy].
func Upsert[T any](connection, table string, key ...string) UpsertSink[T] {
	d := newDestination[T](connection, table)
	d.setKey(key)
	return UpsertSink[T]{d}
}

// An UpsertSink writes items of T to a table. See [Upsert].
type UpsertSink[T any] struct{ to destination }

// Schema sets the table's schema. By default the search path finds it.
func (s UpsertSink[T]) Schema(name string) UpsertSink[T] {
	s.to.setSchema(name)
	return s
}

// LocalParallelism sets the number of processors on each member. The default is as many as keep the items' order.
func (s UpsertSink[T]) LocalParallelism(n int) UpsertSink[T] {
	s.to.setParallelism(n)
	return s
}

// SinkVertex implements [core.Sink].
func (s UpsertSink[T]) SinkVertex() core.SinkVertex[T] {
	v := sink.New(fmt.Sprintf("upsert(%s)", s.to.table.Name), s.open).Receive(receive[T]).Flush(flush[T]).SinkVertex()
	v.LocalParallelism, v.Idempotent, v.Err = s.to.localParallelism, true, s.to.err
	v.Permissions = []access.Permission{access.Connection(s.to.connection)}
	return v
}

// An upserter is a processor's state.
type upserter[T any] struct {
	db       *sql.DB
	table    relation
	inserter inserter[T]
	latest   latestByKey[T]
	items    []T
}

func (s UpsertSink[T]) open(ctx core.Context) (*upserter[T], error) {
	db, l, err := s.to.open(ctx)
	if err != nil {
		return nil, err
	}
	return &upserter[T]{
		db: db, table: l.Table, latest: latestByKey[T]{key: l.keyFields()},
		inserter: inserter[T]{fields: l.fields, statement: l.insert},
	}, nil
}

// rowsPerCommit is how many items share a transaction while more keep coming.
const rowsPerCommit = 8 * batchRows

func receive[T any](ctx context.Context, u *upserter[T], item T) error {
	if u.items = append(u.items, item); len(u.items) < rowsPerCommit {
		return nil
	}
	return flush(ctx, u)
}

func flush[T any](ctx context.Context, u *upserter[T]) error {
	if len(u.items) == 0 {
		return nil
	}
	if err := u.write(ctx); err != nil {
		return fmt.Errorf("writing to table %v: %w", u.table, err)
	}
	clear(u.items)
	u.items = u.items[:0]
	return nil
}

func (u *upserter[T]) write(ctx context.Context) error {
	latest, err := u.latest.of(u.items)
	if err != nil {
		return err
	}
	err = atomically(ctx, u.db, func(tx *sql.Tx) error { return u.inserter.write(ctx, tx, latest, nil) })
	if !hasState(err, cardinalityViolation) {
		return err
	}
	// Keys that differ in Go are equal in the database, as after rounding. Only the items' order tells which is last.
	return atomically(ctx, u.db, func(tx *sql.Tx) (err error) {
		for i := 0; i < len(u.items) && err == nil; i++ {
			err = u.inserter.write(ctx, tx, u.items[i:i+1], nil)
		}
		return err
	})
}

// cardinalityViolation is the SQLSTATE of a statement that has two rows for one key.
const cardinalityViolation = "21000"

func hasState(err error, state string) bool {
	found, ok := errors.AsType[interface {
		error
		SQLState() string
	}](err)
	return ok && found.SQLState() == state
}
