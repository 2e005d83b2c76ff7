package sqldb

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

// A cursor reads one processor's rows.
type cursor[T any] struct {
	Source[T]
	ctx core.Context
	db  *sql.DB

	tx      *sql.Tx // nil unless the query is split
	rows    *sql.Rows
	columns []string
	item    T
	targets []any // for each column, a pointer into item
	read    int64
}

func (s Source[T]) newCursor(ctx core.Context) (*cursor[T], error) {
	db, err := poolOf(ctx, s.connection)
	return &cursor[T]{Source: s, ctx: ctx, db: db}, err
}

const rowsPerFill = 1024

func fill[T any](ctx context.Context, c *cursor[T], buf *source.Buffer[T]) error {
	if c.rows == nil {
		if err := c.start(ctx); err != nil {
			return err
		}
	}
	for range rowsPerFill {
		if !c.rows.Next() {
			buf.Close()
			return errors.Join(c.rows.Err(), c.close()) // at once, or an endless job would hold the database's clean-up back
		}
		c.read++
		c.item = *new(T) // a Scanner may otherwise change what the last item points to
		if err := c.rows.Scan(c.targets...); err == nil {
			buf.Add(c.item)
		} else if err := c.reject(err, buf); err != nil {
			return err
		}
	}
	return nil
}

func (c *cursor[T]) start(ctx context.Context) (err error) {
	var through session = c.db
	query := c.whole
	if c.splitBy != "" {
		if c.tx, query, err = takeShare(c.ctx, c.db, c.whole, c.splitBy); err != nil {
			return fmt.Errorf("splitting the query by %q: %w", c.splitBy, err)
		}
		through = c.tx
	}
	if c.rows, err = through.QueryContext(ctx, query.text, query.args...); err != nil {
		return err
	}
	if c.columns, err = c.rows.Columns(); err != nil {
		return err
	}
	return c.aim()
}

// aim sets the targets.
func (c *cursor[T]) aim() error {
	if c.fields == nil {
		if c.targets = []any{&c.item}; len(c.columns) != 1 {
			return fmt.Errorf("the query has the columns %q, but a %T holds just one; read into a struct", c.columns, c.item)
		}
		return nil
	}
	bound, err := bind(c.fields, c.columns)
	c.targets = slices.Repeat([]any{ignored{}}, len(c.columns))
	for _, b := range bound {
		c.targets[b.column] = b.of(reflect.ValueOf(&c.item).Elem()).Addr().Interface()
	}
	return err
}

// ignored is the target of a column that has no field.
type ignored struct{}

func (ignored) Scan(any) error { return nil }

// reject makes a dead letter of the row, as a JSON object. It fails if the fault is not the row's.
func (c *cursor[T]) reject(cause error, buf *source.Buffer[T]) error {
	values, targets := make([]any, len(c.columns)), make([]any, len(c.columns))
	for i := range values {
		targets[i] = &values[i]
	}
	if c.rows.Scan(targets...) != nil {
		return cause
	}
	row := map[string]any{}
	for i, column := range c.columns {
		row[column] = values[i]
	}
	text, err := json.Marshal(row)
	if err != nil {
		text = fmt.Append(nil, row)
	}
	if strings.Contains(cause.Error(), "NULL") {
		cause = fmt.Errorf("%w; a NULL needs a pointer or an sql.Null", cause)
	}
	buf.Reject(c.read, string(text), fmt.Errorf("row %d%s: %w", c.read, c.share(), cause))
	return nil
}

func (c *cursor[T]) share() string {
	if c.ctx.TotalParallelism == 1 {
		return ""
	}
	return fmt.Sprintf(" of range %d", c.ctx.GlobalIndex+1)
}

// close may be called more than once.
func (c *cursor[T]) close() error {
	if c.rows != nil {
		_ = c.rows.Close() // rows.Err has told of any failure that matters
	}
	if c.tx != nil {
		rollBack(c.tx)
	}
	return nil
}
