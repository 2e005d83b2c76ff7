package sqldb

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/testmain"
)

func TestMain(m *testing.M) { testmain.Run(m) }

func mustFields[T any](t interface{ Fatal(...any) }) []field {
	fields, err := fieldsOf(reflect.TypeFor[T]())
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

func TestFieldsFindTheirColumns(t *testing.T) {
	type inner struct{ CreatedAt time.Time }
	type row struct {
		inner
		UserID  int
		Total   int    `db:"sum"`
		Note    string `db:",optional"`
		Skipped int    `db:"-"`
		Name    sql.NullString
	}
	fields := mustFields[row](t)
	bound, err := bind(fields, []string{"extra", "name", "SUM", "user id", "Name", "created_at", "skipped"})
	var got []string
	for _, b := range bound {
		got = append(got, fmt.Sprint(b.goName, "=", b.column))
	}
	if want := []string{"inner.CreatedAt=5", "UserID=3", "Total=2", "Name=4"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and the error %v, want %v", got, err, want)
	}

	_, err = bind(fields, []string{"userid", "user_id"})
	expect.Error(t, err, `"UserID" fits both the columns "userid" and "user_id"`)
	expect.Error(t, err, "field Total has no column")
	_, err = bind(mustFields[struct{ ID, Id int }](t), []string{"id"})
	expect.Error(t, err, "ID and Id both belong")
}

func TestMistakesAreFoundBeforeAnythingRuns(t *testing.T) {
	type Row struct{ N int }
	type misspelt struct {
		N int `db:",omitempty"`
	}
	for mention, err := range map[string]error{
		"query is empty":         Query[Row]("c", " ").SourceVertex().Err,
		"is a pointer":           Query[*Row]("c", "q").SourceVertex().Err,
		"embedded pointer":       Query[struct{ *Row }]("c", "q").SourceVertex().Err,
		"RawBytes":               Query[struct{ B sql.RawBytes }]("c", "q").SourceVertex().Err,
		"no exported fields":     Query[struct{ n int }]("c", "q").SourceVertex().Err,
		`option "omitempty"`:     Query[misspelt]("c", "q").SourceVertex().Err,
		"not a column's name":    Query[Row]("c", "q").SplitBy("").SourceVertex().Err,
		"not a struct":           Insert[int]("c", "t").SinkVertex().Err,
		"not a table's name":     Insert[Row]("c", strings.Repeat("t", 64)).SinkVertex().Err,
		"not a schema's name":    Insert[Row]("c", "t").Schema("a\x00b").SinkVertex().Err,
		"no key column":          Upsert[Row]("c", "t").SinkVertex().Err,
		"local parallelism is 0": Upsert[Row]("c", "t", "n").LocalParallelism(0).SinkVertex().Err,
	} {
		expect.Error(t, err, mention)
	}
}

func TestNoPasswordShows(t *testing.T) {
	for dsn, said := range map[string]string{
		"postgres://u:hunter2@db/x":         "cannot parse postgres://u:hunter2@db/x",
		"postgres://u:hunter/two2@db/x":     `invalid port ":hunter" after host`,
		"postgres://u:a@hunter2@db/x":       "lookup hunter2@db",
		"postgres://u:%68unter2@db/x":       "bad password hunter2",
		"postgres://db/x?password=hunter2":  "bad option hunter2",
		"host=db password='my hunter2' a=b": `missing "=" after "hunter2'"`,
		"u:hunter2@tcp(db)/x":               "access denied with hunter2",
		"Server=db;Pwd=hunter2;":            "login with hunter2 failed",
	} {
		c := Connection{Driver: dsn, DSN: dsn}
		_, err := connect(t.Context(), c)
		expect.Error(t, err, "none of those that the program imports")
		var shown bytes.Buffer
		slog.New(slog.NewJSONHandler(&shown, nil)).Info(fmt.Sprintf("%v %+v %#v %v", c, c, c, err), "connection", c, "error", redact(errors.New(said), dsn))
		if strings.Contains(shown.String(), "hunter") {
			t.Errorf("the password shows in %s", &shown)
		}
	}
}

func TestRangesRiseWithinTheColumnsValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := split{Min: rapid.Int64().Draw(t, "min")}
		s.Max = rapid.Int64Range(s.Min, math.MaxInt64).Draw(t, "max")
		n, last := rapid.IntRange(1, 50).Draw(t, "n"), s.Min
		for i := range n {
			bound := s.bound(i, n)
			if bound < last || bound > s.Max || uint64(bound-last) > uint64(s.Max-s.Min)/uint64(n)+1 && n > 1 {
				t.Fatalf("range %d starts at %d, after %d", i, bound, last)
			}
			last = bound
		}
	})
}

func TestABatchKeepsEachKeysLastItem(t *testing.T) {
	type row struct {
		A, B string
		C    *uint8
		N    int
	}
	type key struct {
		a, b string
		c    uint8
	}
	latest := latestByKey[row]{key: mustFields[row](t)[:3]}
	rapid.Check(t, func(t *rapid.T) {
		var rows []row
		last, text := map[key]int{}, rapid.SampledFrom([]string{"", "a", "aa"})
		for n := range rapid.IntRange(0, 60).Draw(t, "rows") {
			k := key{text.Draw(t, "a"), text.Draw(t, "b"), rapid.Uint8Max(1).Draw(t, "c")}
			rows, last[k] = append(rows, row{k.a, k.b, &k.c, n}), n
		}
		kept, err := latest.of(rows)
		got := map[key]int{}
		for _, r := range kept {
			got[key{r.A, r.B, *r.C}] = r.N
		}
		if err != nil || len(kept) != len(last) || !maps.Equal(got, last) {
			t.Fatalf("kept %v (error %v), want %v", got, err, last)
		}
	})
}

// A recorder notes how many parameters each statement has, and their values.
type recorder struct {
	session
	sizes  []int
	values []any
}

func (r *recorder) ExecContext(_ context.Context, query string, args ...any) (sql.Result, error) {
	if strings.Count(query, "$") != len(args) || !strings.HasSuffix(query, fmt.Sprintf("$%d)", len(args))) {
		return nil, fmt.Errorf("%d arguments for %s", len(args), query)
	}
	r.sizes, r.values = append(r.sizes, len(args)), append(r.values, args...)
	return nil, nil
}

func TestStatementsStayWithinTheirLimits(t *testing.T) {
	type row struct{ Text string }
	large := strings.Repeat("x", statementBytes/5)
	for _, c := range []struct {
		columns int
		rows    []row
		want    []int
	}{
		{1, []row{{"a"}, {"b"}, {"c"}}, []int{2, 1}},
		{1, make([]row, 2*batchRows+4), []int{batchRows, batchRows, 4}},
		{100, make([]row, batchRows), []int{51200, 51200}},
		{1, slices.Repeat([]row{{large}}, 9), []int{4, 4, 1}},
	} {
		var r recorder
		w := inserter[row]{fields: slices.Repeat(mustFields[row](t), c.columns), statement: target{}.insert}
		if err := w.write(t.Context(), &r, c.rows, nil); err != nil || !slices.Equal(r.sizes, c.want) {
			t.Fatalf("got statements of %v parameters and the error %v, want %v", r.sizes, err, c.want)
		}
		for i, value := range r.values {
			if value != c.rows[i/c.columns].Text {
				t.Fatalf("value %d is wrong", i)
			}
		}
	}
}
