//go:build interop && linux

package connectors

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/source"
)

func TestStagingChangesNoValue(t *testing.T) {
	at := time.Date(2026, 3, 14, 23, 5, 9, 123456789, time.FixedZone("", -5*3600))
	type row struct {
		N int
		V any
	}
	for typ, values := range map[string][]any{
		"text":         {"", "NULL", `{"a\`, strings.Repeat("long", 100_000)},
		"char(3)":      {"a", "abc", "abc  "},
		"bit(3)":       {"101"},
		"numeric(5,2)": {1.005, "-0.125", 7},
		"float8":       {math.Pi, math.Inf(-1), math.NaN(), 5e-324},
		"bytea":        {[]byte{}, []byte("\x00\xff")},
		"timestamptz":  {at},
		"timestamp(0)": {at.UTC()},
		"date":         {at, "infinity"},
		"interval":     {90 * time.Minute, "1 year -2 days"},
		"json":         {`{"b": 1,  "a": [null]}`, "null"},
		"jsonb":        {map[string]int{"a": 1}, "[[1], 2]"},
		"box":          {"(1,1),(0,0)"},
		"mood":         {"glad"},
		"code":         {"abc"},
		"pair":         {"(1,a)", "(,)"},
		"int[]":        {[]int{1, 2}, []int{}, "{{1},{2}}", "[0:0]={7}"},
		"codes":        {"{a,b}", "{}"},
	} {
		t.Run(typ, func(t *testing.T) {
			m, db := sqlTest(t, "CREATE TYPE mood AS ENUM ('glad')", "CREATE DOMAIN code AS varchar(3)", "CREATE DOMAIN codes AS text[]",
				"CREATE TYPE pair AS (a int, b text)", "CREATE TABLE plain (n int, v "+typ+")", "CREATE TABLE t (LIKE plain)")
			var rows []row
			for n, value := range append(values, nil) {
				rows = append(rows, row{n, value})
				_, err := db.ExecContext(t.Context(), "INSERT INTO plain VALUES ($1, $2)", n, value)
				check(t, err)
			}
			check(t, m.copy(source.Items(rows...), sqldb.Insert[row](shop, "t")))
			wantSame(t, "rows", append(db.texts("SELECT t::text FROM t"), db.stagedRows()...), db.texts("SELECT plain::text FROM plain")...)
		})
	}
}

func TestAValueThatDoesNotFitIsNeverStaged(t *testing.T) {
	type row struct{ V string }
	for typ, value := range map[string]string{"varchar(3)": "1011", "char(3)": "1011", "bit(3)": "1011", "numeric(3)": "1011", "code": "1011", "varchar(3)[]": "{1011}"} {
		t.Run(typ, func(t *testing.T) {
			m, db := sqlTest(t, "CREATE DOMAIN code AS varchar(3)", "CREATE TABLE t (v "+typ+")")
			wantError(t, m.copy(source.Items(row{value}), sqldb.Insert[row](shop, "t")), "writing in transaction", "SQLSTATE 22")
			wantSame(t, "rows", append(db.texts("SELECT v FROM t"), db.stagedRows()...))
		})
	}
}

func TestRowsAreInsertedInTheOrderOfTheirItems(t *testing.T) {
	m, db := sqlTest(t, "CREATE TABLE t (id serial, n int)")
	items := make([]number, 20_011)
	for i := range items {
		items[i].N = i + 1
	}
	check(t, m.copy(source.Items(items...), sqldb.Insert[number](shop, "t")))
	wantSame(t, "rows in their places", db.texts("SELECT count(*) FROM t WHERE id = n"), fmt.Sprint(len(items)))
}
