//go:build interop && linux

package connectors

import (
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func sqlTest(t *testing.T, statements ...string) (*member, *database) {
	t.Parallel()
	db := sharedPostgres(t).newDatabase(t, statements...)
	return startMember(t, shop, db.connection()), db
}

func TestColumnsFindTheirFields(t *testing.T) {
	m, _ := sqlTest(t)
	type audit struct{ CreatedAt time.Time }
	type customer struct {
		audit
		CustomerID int64
		Name       string `db:"full name"`
		Age        *int
		Email      sql.Null[string]
		Photo      []byte
		Balance    float64
		Note       string `db:",optional"`
	}
	got := m.mustRead(sqldb.Query[customer](shop, `SELECT * FROM (VALUES
		(1, 'Ann', 30, 'a@b', '\x00ff'::bytea, 1.5, $1::timestamptz, 'x'), (2, $2, NULL, NULL, NULL, 0, $1, 'y')
		) v (customer_id, "Full Name", age, email, photo, balance, created_at, unwanted)`, time.Unix(1000, 0), "'; --"))
	want := []customer{
		{audit{time.Unix(1000, 0)}, 1, "Ann", new(30), sql.Null[string]{V: "a@b", Valid: true}, []byte{0, 0xff}, 1.5, ""},
		{audit: audit{time.Unix(1000, 0)}, CustomerID: 2, Name: "'; --"},
	}
	for i := range got {
		got[i].CreatedAt = got[i].CreatedAt.Local()
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}

	_, err := m.read(sqldb.Query[customer](shop, `SELECT 1 AS customer_id WHERE false`))
	wantError(t, err, "field Age has no column", "field audit.CreatedAt has no column", `"customer_id"`)
	_, err = m.read(sqldb.Query[int](shop, `SELECT 1 AS a, 2 AS b`))
	wantError(t, err, `["a" "b"]`, "struct")
	_, err = m.read(sqldb.Query[int](shop, `SELECT 1/(3000-n) FROM generate_series(1, 5000) n`))
	wantError(t, err, "division by zero")
}

func TestRowsThatDoNotFitAreDeadLetters(t *testing.T) {
	m, _ := sqlTest(t)
	type row struct{ N int8 }
	query := sqldb.Query[row](shop, `SELECT * FROM (VALUES (1), (NULL), (300), (4)) v (n)`)
	_, err := m.read(query)
	wantError(t, err, "row 2", `"n"`, "pointer")

	var letters list[core.DeadLetter]
	got, err := m.NewPipeline().ReadFrom(query).DeadLetters(letters.sink()).Map(func(r row) string { return fmt.Sprint(r.N) }).Collect(bounded(t))
	check(t, err)
	for _, letter := range letters.All() {
		got = append(got, letter.Origin+" "+letter.Item)
	}
	wantSame(t, "items and letters", got, "1", "4", `:2 {"n":null}`, `:3 {"n":300}`)
}

func TestASplitQueryReadsEachRowOnce(t *testing.T) {
	m, db := sqlTest(t, `CREATE TABLE t AS SELECT n::text AS name, n AS dense, nullif(n % 7, 0) AS "we""ird; --", 5 AS same, NULL::int AS nulls, n / 3.0 AS fraction,
		CASE n WHEN 0 THEN -9223372036854775808 WHEN 1 THEN 9223372036854775807 ELSE n END::bigint AS wide FROM generate_series(0, 2999) n`)
	type row struct{ Name string }
	read := func(column string, processors, below int) ([]string, error) {
		return m.NewPipeline().ReadFrom(sqldb.Query[row](shop, "SELECT * FROM t WHERE dense < $1 -- a comment\n;", below).SplitBy(column)).
			LocalParallelism(processors).Map(func(r row) string { return r.Name }).Collect(bounded(t))
	}
	for i, column := range []string{"dense", `we"ird; --`, "same", "nulls", "wide"} {
		for _, rows := range []int{0, 2500} {
			got, err := read(column, 5-i%4, rows)
			check(t, err)
			wantSame(t, column, got, numbers(0, rows)...)
		}
	}
	for _, column := range []string{"fraction", "name", "missing"} {
		_, err := read(column, 2, 10)
		wantError(t, err, fmt.Sprintf("splitting the query by %q", column))
	}

	// A job that goes on must not keep the query's transactions open.
	var got list[row]
	m.submit(often, func(p *ramjet.Pipeline) {
		p.ReadFrom(sqldb.Query[row](shop, "SELECT * FROM t").SplitBy("dense")).WriteTo(got.sink())
		p.ReadFrom(source.Channel(make(chan int))).WriteTo(sink.Discard[int]())
	})
	got.await(t, 3000)
	await(t, "the transactions' end", func() bool {
		return len(db.texts(`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'`)) == 0
	})
}

func TestErrorsShowNoPassword(t *testing.T) {
	_, db := sqlTest(t)
	for password, cause := range map[string]string{"wrong-secret": "password authentication failed", "se%cret-sauce": "parse"} {
		m := startMember(t, shop, sqldb.Connection{Driver: "pgx", DSN: strings.Replace(db.dsn, postgresPassword, password, 1)})
		_, err := m.read(sqldb.Query[int](shop, "SELECT 1"))
		wantError(t, err, `data connection "shop"`, cause)
		for e := err; e != nil; e = errors.Unwrap(e) {
			if text := fmt.Sprintf("%v %+v", e, e); strings.Contains(text, "cret") || strings.Contains(text, "sauce") {
				t.Errorf("the error shows the password %q: %s", password, text)
			}
		}
	}
}
