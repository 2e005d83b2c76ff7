//go:build interop && linux

package connectors

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
)

func BenchmarkSQLQuery(b *testing.B) {
	items := sales(1_000_000)
	db := sharedPostgres(b).newDatabase(b,
		fmt.Sprintf("CREATE TABLE sales AS SELECT n::bigint AS id, 'item' || n %% 1000 AS item, n::bigint %% 997 AS amount FROM generate_series(0, %d) n", len(items)-1),
		"ALTER TABLE sales ADD PRIMARY KEY (id)", "VACUUM ANALYZE sales")
	m := startMember(b, shop, db.connection())
	compare(b, len(items), func() {}, func() {
		rows, err := db.QueryContext(b.Context(), "SELECT * FROM sales")
		check(b, err)
		var got tally
		var s sale
		for rows.Next() {
			if err := rows.Scan(&s.ID, &s.Item, &s.Amount); err != nil {
				b.Fatal(err)
			}
			got.add(s)
		}
		check(b, rows.Err())
		got.want(b, items)
	}, func() {
		m.tally(sqldb.Query[sale](shop, "SELECT * FROM sales").SplitBy("id")).want(b, items)
	})
}

func BenchmarkSQLUpsert(b *testing.B) {
	benchmarkWrite(b, sqldb.Upsert[sale](shop, "sales", "id"), " ON CONFLICT (id) DO UPDATE SET item = excluded.item, amount = excluded.amount")
}

// BenchmarkSQLInsert's loop writes each row once, which after a crash is not exactly once.
func BenchmarkSQLInsert(b *testing.B) {
	benchmarkWrite(b, sqldb.Insert[sale](shop, "sales"), "")
}

// benchmarkWrite compares a sink with a loop that inserts 1,000 rows a statement, in one transaction.
func benchmarkWrite(b *testing.B, to core.Sink[sale], conflict string) {
	const perStatement = 1000
	items := sales(200 * perStatement)
	db := sharedPostgres(b).newDatabase(b, "CREATE TABLE sales (id bigint PRIMARY KEY, item text, amount bigint)")
	m := startMember(b, shop, db.connection())
	tuples := make([]string, perStatement)
	for i := range tuples {
		tuples[i] = fmt.Sprintf("($%d, $%d, $%d)", 3*i+1, 3*i+2, 3*i+3)
	}
	statement := "INSERT INTO sales VALUES " + strings.Join(tuples, ", ") + conflict

	compare(b, len(items), func() { db.exec("TRUNCATE " + strings.Join(append(db.stages(), "sales"), ", ")) }, func() {
		tx, err := db.BeginTx(b.Context(), nil)
		check(b, err)
		var args []any
		for chunk := range slices.Chunk(items, perStatement) {
			args = args[:0]
			for _, s := range chunk {
				args = append(args, s.ID, s.Item, s.Amount)
			}
			_, err := tx.ExecContext(b.Context(), statement, args...)
			check(b, err)
		}
		check(b, tx.Commit())
	}, func() { check(b, m.copy(inShares(items), to)) })
	wantSame(b, "rows", db.texts("SELECT count(*) FROM sales"), fmt.Sprint(len(items)))
}
