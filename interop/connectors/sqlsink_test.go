//go:build interop && linux

package connectors

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/connector/sqldb"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/source"
)

// keyedSinks are the two that replace rows.
func keyedSinks[T any](schema, table string, key ...string) map[string]core.Sink[T] {
	return map[string]core.Sink[T]{
		"Upsert":    sqldb.Upsert[T](shop, table, key...).Schema(schema),
		"ReplaceBy": sqldb.Insert[T](shop, table).ReplaceBy(key...).Schema(schema),
	}
}

func TestHostileIdentifiersAndValuesStayData(t *testing.T) {
	const schema, table = `s"; DROP TABLE canary; --`, `t'$1".%s\ ?`
	const qualified = `"s""; DROP TABLE canary; --"."t'$1"".%s\ ?"`
	m, db := sqlTest(t, "CREATE TABLE canary AS SELECT 'alive' AS state", `CREATE SCHEMA "s""; DROP TABLE canary; --"`,
		`CREATE TABLE `+qualified+` ("k"") VALUES ($1); --" text PRIMARY KEY, "select" text, "ünï %d $2" bytea)`)
	type row struct {
		Key    string `db:"k\") VALUES ($1); --"`
		Select *string
		Data   []byte `db:"ünï %d $2"`
	}
	var rows []row
	for _, text := range []string{"", `"`, "$1", "%s", `'); DROP TABLE canary; --`, "NULL", `\`, `\'`, "line\nbreak", "{a,b}", "😀"} {
		rows = append(rows, row{text, &text, []byte(text + "\x00\xff")})
	}
	sinks := keyedSinks[row](schema, table, `k") VALUES ($1); --`)
	sinks["Insert"] = sqldb.Insert[row](shop, table).Schema(schema)
	for name, to := range sinks {
		db.exec("TRUNCATE " + qualified)
		check(t, m.copy(source.Items(rows...), to))
		if got := m.mustRead(sqldb.Query[row](shop, "SELECT * FROM "+qualified+" ORDER BY 1")); !reflect.DeepEqual(got, rows) {
			t.Errorf("%s: got %v, want %v", name, got, rows)
		}
	}
	wantSame(t, "the canary", db.texts("SELECT * FROM canary"), "alive")
}

func TestTheLastItemOfAKeyWins(t *testing.T) {
	m, db := sqlTest(t, `CREATE TABLE excluded (id serial, a int, b text, n int, untouched text DEFAULT 'default', UNIQUE (a, b))`,
		`CREATE TABLE rounded (k numeric(3, 0) PRIMARY KEY, n int)`, `CREATE TABLE bare (k int PRIMARY KEY)`)
	type row struct {
		A, N int
		B    string
	}
	var rows []row
	latest := map[[2]int]string{}
	for n := range 30_011 {
		rows, latest[[2]int{n % 100, n % 31}] = append(rows, row{n % 100, n, fmt.Sprint(n % 31)}), fmt.Sprint(n%100, " ", n%31, " ", n, " default")
	}
	for name, to := range keyedSinks[row]("public", "excluded", "A", "b") {
		db.exec("TRUNCATE excluded")
		check(t, m.copy(source.Items(rows...), to))
		wantSame(t, name, db.texts("SELECT concat_ws(' ', a, b, n, untouched) FROM excluded"), slices.Collect(maps.Values(latest))...)
	}

	type fraction struct {
		K float64
		N int
	}
	for name, to := range keyedSinks[fraction]("public", "rounded", "k") {
		db.exec("TRUNCATE rounded")
		check(t, m.copy(source.Items(fraction{1.2, 1}, fraction{1.3, 2}, fraction{1.1, 3}), to))
		wantSame(t, name+" with keys that only the database finds equal", db.texts("SELECT t::text FROM rounded t"), "(1,3)")
	}
	type key struct{ K int }
	for name, to := range keyedSinks[key]("public", "bare", "k") {
		check(t, m.copy(source.Items(key{1}, key{1}), to))
		wantSame(t, name+" with only a key", db.texts("SELECT k FROM bare"), "1")
	}
}

func TestATimeKeepsItsInstantInAColumnWithNoZone(t *testing.T) {
	m, db := sqlTest(t, `CREATE TABLE t (at timestamp(3) PRIMARY KEY, seen timestamp, due timestamp, day date)`)
	type row struct {
		At, Day time.Time
		Seen    *time.Time
		Due     sql.Null[time.Time]
	}
	at := time.Date(2026, 3, 14, 1, 0, 0, 0, time.FixedZone("", 2*60*60))
	for name, to := range keyedSinks[row]("public", "t", "at") {
		db.exec("TRUNCATE t")
		check(t, m.copy(source.Items(row{At: at.UTC()}, row{at, at, &at, sql.Null[time.Time]{V: at, Valid: true}}), to))
		wantSame(t, name, db.texts("SELECT concat_ws(', ', at, seen, due, day) FROM t"), strings.Repeat("2026-03-13 23:00:00, ", 3)+"2026-03-14")
	}
}

func TestMistakesInWritingTables(t *testing.T) {
	m, db := sqlTest(t, `CREATE TABLE t (id int UNIQUE, name varchar(3))`)
	type row struct {
		ID   *int
		Name string
	}
	type other struct{ ID, Colour int }
	fails := func(item row, table, key string, mentions ...string) {
		t.Helper()
		for _, to := range keyedSinks[row]("public", table, key) {
			wantError(t, m.copy(source.Items(item), to), mentions...)
		}
	}
	fails(row{new(1), "a"}, "T", "id", `no table "public"."T"`)
	fails(row{new(1), "a"}, "t", "size", `the key "size"`)
	fails(row{new(1), "a"}, "t", "name", "no unique or exclusion constraint")
	fails(row{nil, "a"}, "t", "id", "key field ID is NULL")
	fails(row{new(1), "too long"}, "t", "id", "value too long")
	type fraction struct{ ID *float64 }
	wantError(t, m.copy(source.Items(fraction{new(2.9)}), sqldb.Insert[fraction](shop, "t")), "field ID", "integer", "fraction")
	type anything struct{ ID any }
	wantError(t, m.copy(source.Items(anything{2.9}), sqldb.Insert[anything](shop, "t")), "field ID", "integer", "fraction")
	wantError(t, m.copy(source.Items[other](), sqldb.Insert[other](shop, "t")), "field Colour has no column")
	wantSame(t, "rows", append(db.texts("SELECT id FROM t"), db.stagedRows()...))
}

func TestInsertNeedsNoPrivilegeToCreateOnceItsTablesExist(t *testing.T) {
	role := unique("writer")
	m, db := sqlTest(t, "CREATE TABLE t (n int)", "CREATE SCHEMA staging", "CREATE ROLE "+role, "GRANT INSERT, SELECT ON t TO "+role)
	type row struct{ N int }
	to := sqldb.Insert[row](shop, "t").StagingSchema("staging")
	limited := startMember(t, shop, sqldb.Connection{Open: func(context.Context) (*sql.DB, error) { return sql.Open("pgx", db.dsn+"&role="+role) }})
	wantError(t, limited.copy(source.Items(row{1}), to), "permission denied", "StagingSchema")

	check(t, m.copy(source.Items[row](), to))
	db.exec("GRANT USAGE ON SCHEMA staging TO "+role, "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA staging TO "+role, "REVOKE SELECT ON t FROM "+role)
	check(t, limited.copy(source.Items(row{2}), to))
	wantSame(t, "rows", db.texts("SELECT n FROM t"), "2")
}

type number struct{ N int }

// insertFrom submits a job that inserts what is sent into the table t. send returns once the sink has had the items.
func (m *member) insertFrom(trip *atomic.Bool) (j job, build func(*ramjet.Pipeline), send func(...int)) {
	items := make(chan number)
	var passed list[number]
	build = func(p *ramjet.Pipeline) {
		p.ReadFrom(source.Channel(items)).Peek(passed.add).WriteTo(failingToCommit(sqldb.Insert[number](shop, "t").LocalParallelism(1).SinkVertex(), trip))
	}
	j = m.submit(onlyWhenTold, build)
	j.must((*ramjet.Job).Snapshot)
	return j, build, func(ns ...int) {
		want := len(passed.All()) + len(ns)
		for _, n := range ns {
			select {
			case items <- number{n}:
			case <-time.After(patience):
				m.t.Fatal("the job does not read")
			}
		}
		passed.await(m.t, want)
	}
}

func TestARowThatBreaksAConstraintCanBeMendedInStaging(t *testing.T) {
	for constraint, definition := range map[string]string{
		"t_n_check": "CHECK (n > 0)",
		"t_n_fkey":  "REFERENCES known DEFERRABLE INITIALLY DEFERRED",
	} {
		t.Run(constraint, func(t *testing.T) {
			m, db := sqlTest(t, "CREATE TABLE known (n int PRIMARY KEY)", "INSERT INTO known VALUES (1), (2), (3)", "CREATE TABLE t (n int "+definition+")")
			j, _, send := m.insertFrom(new(atomic.Bool))
			send(1, -2, 3, -4, 1)
			wantSame(t, "rows before the snapshot", db.texts("SELECT n FROM t"))
			_ = j.Snapshot(bounded(t)) // the failure is checked next
			stage := db.stages()[0]
			wantError(t, j.failure(), constraint, strings.TrimPrefix(stage, "public."), "ramjet_writer = 1 and ramjet_row from 0 to 4")
			wantSame(t, "staged rows", db.stagedRows(), "(1,0,1)", "(1,1,-2)", "(1,2,3)", "(1,3,-4)", "(1,4,1)")

			db.exec("DELETE FROM "+stage+" WHERE n = -4", "UPDATE "+stage+" SET n = abs(n)")
			j.must((*ramjet.Job).Resume)
			await(t, "the rows", func() bool { return len(db.texts("SELECT n FROM t")) > 0 })
			wantSame(t, "rows", append(db.texts("SELECT n FROM t"), db.stagedRows()...), "1", "1", "2", "3")
		})
	}
}

func TestAnOldSnapshotInsertsNothingAgain(t *testing.T) {
	m, db := sqlTest(t, "CREATE TABLE t (n int)")
	var trip atomic.Bool
	j, build, send := m.insertFrom(&trip)
	send(1)
	trip.Store(true)
	_ = j.Snapshot(bounded(t)) // the failure is checked next
	wantError(t, j.failure(), errTripped.Error())
	trip.Store(false)
	check(t, j.ExportSnapshot(bounded(t), "old"))
	j.must((*ramjet.Job).Resume)
	send(2)
	j.must((*ramjet.Job).Snapshot)
	j.must((*ramjet.Job).Cancel)

	fromOld := ramjet.JobConfig{FromSnapshot: "old"}
	m.submit(fromOld, build).must((*ramjet.Job).Snapshot)
	wantSame(t, "rows", db.texts("SELECT n FROM t"), "1", "2")

	db.exec("DELETE FROM ramjet_writers")
	_, err := m.Submit(t.Context(), define(unique("job"), build), struct{}{}, fromOld)
	wantError(t, err, `1 rows for table "public"."t"`, "backup")
}

func TestAFencedWriterStagesNothing(t *testing.T) {
	m, db := sqlTest(t, "CREATE TABLE t (n int)")
	j, _, send := m.insertFrom(new(atomic.Bool))
	send(1)
	j.must((*ramjet.Job).Snapshot)
	db.exec("UPDATE ramjet_writers SET fenced = true")
	send(2)
	_ = j.Snapshot(bounded(t)) // the failure is checked next
	wantError(t, j.failure(), "later execution")
	wantSame(t, "rows", append(db.texts("SELECT n FROM t"), db.stagedRows()...), "1")
}
