package format_test

import (
	"encoding/csv"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

func writeCSV[T any](t testing.TB, items []T, options ...sink.CSVOption) (path string) {
	dir := t.TempDir()
	expect.NoError(t, write(t, sink.CSV[T](dir, options...).Single("out.csv"), items...))
	return filepath.Join(dir, "out.csv")
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	type note struct{ Text string }
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+49 30 1234": "'+49 30 1234", "-x": "'-x", "@SUM(A1)": "'@SUM(A1)", " =1": `"' =1"`, "\t1": "\"'\t1\"", "＝1": "'＝1",
		`=A("b")`: `"'=A(""b"")"`, "'=1": "''=1", "007": "'007", "4111111111111111": "'4111111111111111", "1E5": "'1E5", "3-4": "'3-4",
		"SEPT2": "'SEPT2", "$5": "'$5", "TRUE": "'TRUE", "#N/A": "'#N/A", "a;=1": `"a;=1"`, "Total": `"Total"`, "": `""`,
		"1001": "1001", "A1": "A1", "'tis": "'tis", "/42": "/42", "May": "May", "10 Downing St": "10 Downing St",
	} {
		path := writeCSV(t, []note{{text}})
		wantItems(t, []string{load(t, path)}, "Text\n"+want+"\n")
		wantRead(t, source.Files(path).CSV[note](), note{text})
	}
	wantItems(t, []string{load(t, writeCSV(t, []note{{"=1"}, {"a\xff"}}, sink.Verbatim(), sink.ByteOrderMark()))}, "\uFEFFText\n=1\na\uFFFD\n")
}

func TestCSVReadsBackUnchanged(t *testing.T) {
	type record struct {
		A, B  string
		Maybe *string
		N     int64
		F     float64
		At    time.Time
		Took  time.Duration
	}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(strings.Split("\"~,~;~|~\t~\n~\r~ ~\u00a0~'~=~-~0~1~.~é~a~total~\uFEFF~\x00", "~")), 0, 5),
		func(parts []string) string { return strings.Join(parts, "") })
	records := rapid.SliceOf(rapid.Custom(func(t *rapid.T) record {
		return record{
			text.Draw(t, "a"), text.Draw(t, "b"), rapid.Ptr(text, true).Draw(t, "maybe"), rapid.Int64().Draw(t, "n"),
			rapid.Float64Range(math.Inf(-1), math.Inf(1)).Draw(t, "f"), time.Unix(0, rapid.Int64().Draw(t, "at")).UTC(), time.Duration(rapid.Int64().Draw(t, "took")),
		}
	}))
	var all []record
	for seed := range 1000 {
		all = append(all, records.Example(seed)...)
	}
	path := writeCSV(t, all)
	wantRead(t, source.Files(path).CSV[record](), all...)
	if rows, err := csv.NewReader(strings.NewReader(load(t, path))).ReadAll(); err != nil || len(rows) != len(all)+1 {
		t.Errorf("encoding/csv read %d rows of %d records, with the error %v", len(rows), len(all), err)
	}
}
