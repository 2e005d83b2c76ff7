package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/core"
)

// A destination is a sink's table as its user has named it.
type destination struct {
	connection       string
	table            relation
	key              []string
	fields           []field
	localParallelism int
	err              error
}

func newDestination[T any](connection, table string) destination {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	return destination{connection: connection, table: relation{Name: table}, fields: fields, err: errors.Join(err, checkIdentifier("table", table))}
}

func (d *destination) setSchema(name string) {
	d.table.Schema, d.err = name, errors.Join(d.err, checkIdentifier("schema", name))
}

func (d *destination) setKey(columns []string) {
	if d.key = slices.Clone(columns); len(columns) == 0 {
		d.err = errors.Join(d.err, errors.New("no key column is given"))
	}
}

func (d *destination) setParallelism(n int) {
	if d.localParallelism = n; n < 1 {
		d.err = errors.Join(d.err, fmt.Errorf("the local parallelism is %d; it must be at least 1", n))
	}
}

// A layout is a destination as the database has it.
type layout struct {
	target
	fields []field // by column
	types  []columnType
}

type columnType struct {
	// These are SQL. unlimited has no length or precision, so a cast to it never cuts a value short.
	exact, unlimited string
	isArray          bool
}

func (t columnType) isInteger() bool {
	return slices.Contains([]string{"smallint", "integer", "bigint"}, strings.TrimSuffix(t.exact, "[]"))
}

func (t columnType) lacksZone() bool {
	return strings.TrimSuffix(t.unlimited, "[]") == "timestamp without time zone"
}

// open returns the pool, and the table as it is there.
func (d destination) open(ctx core.Context) (*sql.DB, layout, error) {
	db, err := poolOf(ctx, d.connection)
	if err != nil {
		return nil, layout{}, err
	}
	l, err := d.resolve(ctx, db)
	return db, l, err
}

// resolve matches the fields with the table's columns, and checks that rows can be written.
func (d destination) resolve(ctx context.Context, db *sql.DB) (l layout, err error) {
	table, columns, types, err := describe(ctx, db, d.table)
	if l.Table = table; err != nil {
		return l, err
	}
	bound, err := bind(d.fields, columns)
	if err != nil {
		return l, fmt.Errorf("table %v: %w", l.Table, err)
	}
	for _, b := range bound {
		if b.adapt, err = adapterFor(b.field, columns[b.column], types[b.column]); err != nil {
			return l, fmt.Errorf("table %v: %w", l.Table, err)
		}
		l.Columns, l.types, l.fields = append(l.Columns, columns[b.column]), append(l.types, types[b.column]), append(l.fields, b.field)
	}
	for _, name := range d.key {
		i, err := findColumn(l.Columns, name)
		if i < 0 {
			return l, errors.Join(fmt.Errorf("the key %q is none of the columns that have a field: %q", name, l.Columns), err)
		}
		l.Key = append(l.Key, l.Columns[i])
	}
	// Planning finds a key with no unique index, a generated column and a missing privilege.
	nulls := slices.Repeat([]string{"NULL"}, len(l.Columns))
	if _, err := db.ExecContext(ctx, "EXPLAIN "+l.insert([][]string{nulls})); err != nil {
		return l, fmt.Errorf("table %v cannot be written as asked: %w", l.Table, err)
	}
	return l, nil
}

func describe(ctx context.Context, db *sql.DB, table relation) (_ relation, columns []string, types []columnType, _ error) {
	found := table
	err := eachRow(ctx, db, statement{`
		SELECT n.nspname, a.attname, format_type(a.atttypid, a.atttypmod), format_type(a.atttypid, -1), t.typcategory = 'A'
		FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_type t ON t.oid = a.atttypid
		WHERE c.oid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`, []any{table.String()},
	}, func(row *sql.Rows) error {
		var column string
		var typ columnType
		err := row.Scan(&found.Schema, &column, &typ.exact, &typ.unlimited, &typ.isArray)
		columns, types = append(columns, column), append(types, typ)
		return err
	})
	switch {
	case err != nil:
		err = fmt.Errorf("asking PostgreSQL's catalog about table %v: %w", table, err)
	case len(columns) == 0:
		err = fmt.Errorf("there is no table %v; its name is taken as it is, with its letter case and any dot, and Schema names a schema", table)
	}
	return found, columns, types, err
}

func eachRow(ctx context.Context, s session, query statement, scan func(*sql.Rows) error) error {
	rows, err := s.QueryContext(ctx, query.text, query.args...)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}
