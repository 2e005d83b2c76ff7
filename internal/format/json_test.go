package format_test

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/sink"
	"github.com/ramjet/ramjet/source"
)

const (
	object1 = `{"order_id": "A1", "customer": "Zoë Müller", "cents": 2500, "amount": 1250.5, "placed": "2026-03-14T00:00:00Z", "paid": true}`
	object2 = `{"OrderID":"A2","Customer":"Smith, J","Cents":1234567,"Amount":-12.25,"Placed":"2026-11-25T00:00:00Z","Paid":false,"x":[{}]}`
)

func TestJSONAsProgramsSaveIt(t *testing.T) {
	for name, change := range map[string]func(string) string{
		"clean":           strings.Clone,
		"Windows":         func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"PowerShell":      utf16,
		"Python's times":  strings.NewReplacer("T00:00:00Z", " 00:00:00").Replace,
		"data frames":     strings.NewReplacer("2500", "2500.0").Replace,
		"numbers as text": strings.NewReplacer("2500", `"2500"`, "-12.25", `"-12.25"`).Replace,
	} {
		t.Run(name, func(t *testing.T) {
			wantRead(t, file(t, change(object1+"\n \n"+object2)).JSONLines[order](), cleanOrders...)
			wantRead(t, file(t, change(" [\n"+object1+" ,\n"+object2+"]\n")).JSONArray[order](), cleanOrders...)
		})
	}
	wantRead(t, file(t, "[]").JSONArray[order]())
	wantRead(t, file(t, "").JSONLines[order]())
	wantRead(t, file(t, `["3/4/2026"]`).JSONArray[time.Time](source.MonthFirst()), day(3, 4))
}

func TestBadJSONRecordsBecomeDeadLetters(t *testing.T) {
	bad := []string{`{"cents": "n/a", "x": [1, {"y": "]"}]}`, "null", "7", `{"placed": "03/04/2026"}`}
	mentions := []string{`line 2: the value at /cents: "n/a" is not a number`, "line 3: the record is null", "line 4: the number", "DayFirst"}
	records := append(append([]string{object1}, bad...), object2)
	lines, array := strings.Join(records, "\n"), "["+strings.Join(records, ",\n")+"]"
	for content, from := range map[string]source.FileSource[order]{lines: file(t, lines).JSONLines[order](), array: file(t, array).JSONArray[order]()} {
		orders, letters := sift(t, from)
		if wantItems(t, orders, cleanOrders...); len(letters) != len(bad) {
			t.Fatal(letters)
		}
		for i, letter := range letters {
			wantLetter(t, letter, bad[i], strings.Index(content, "\n"+bad[i])+1, mentions[i])
		}
	}
}

func TestJSONThatCannotBeReadSaysWhereAndWhy(t *testing.T) {
	expect.Error(t, failure(t, file(t, object1+"\n"+object2+",").JSONLines[order]()), "in, line 2: not valid JSON")
	expect.Error(t, failure(t, file(t, "[\n"+object1+"\n]").JSONLines[order]()), "JSONArray")
	expect.Error(t, failure(t, file(t, "").JSONLines[order](source.DecimalComma())), "only the options for dates")
	for content, mention := range map[string]string{
		object1:                   "JSONLines",
		"[" + object1:             "unexpected EOF",
		"[" + object1 + ",\n\n]":  "not valid JSON",
		"[" + object1 + "]\n[]":   "line 2: more follows",
		"[\n\n{\"cents\": NaN}]":  "line 3: not valid JSON",
		"[{\"cents\": \"x\", ]}]": "not valid JSON",
		" ":                       "AllowEmpty",
	} {
		expect.Error(t, failure(t, file(t, content).JSONArray[order]()), mention)
	}
}

func TestAFieldThatNoRecordFillsIsAnError(t *testing.T) {
	type record struct {
		ID    string
		Buyer struct{ Name string }
		Note  *string
		Rank  int `json:",omitzero"`
		Score int `json:",optional"` //nolint:staticcheck // the option is ours
	}
	const lacking = `{"id": "a", "buyer": {"name": null, "nick": "x"}}`
	expect.Error(t, failure(t, file(t, lacking).JSONLines[record]()), "no record fills the field Buyer.Name", `["buyer" "id"]`)
	expect.Error(t, failure(t, file(t, "["+lacking+"]").JSONArray[record]()), "Buyer.Name")
	if got, err := read(t, file(t, strings.Repeat(lacking+"\n", 3000)+`{"Buyer": {"NAME": "b"}}`).JSONLines[record]()); err != nil || len(got) != 3001 {
		t.Errorf("got %d records and the error %v, though the last has the field", len(got), err)
	}
}

func TestNullIsNoNumber(t *testing.T) {
	type record struct {
		Cents int
		Note  string
		Tip   *int
		Rank  int `json:",omitzero"`
		Buyer struct{ Age int }
	}
	const whole = `{"cents": 1, "note": "\"cents\": null", "buyer": {"age": 2, "cents": null}, "tip": null, "rank": null}` + "\n"
	if got, err := read(t, file(t, whole+`{"note": null}`).JSONLines[record]()); err != nil || len(got) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
	expect.Error(t, failure(t, file(t, whole+`{"CENTS" : null}`).JSONLines[record]()), "line 2", `"CENTS" is null`, "Cents a pointer")
	expect.Error(t, failure(t, file(t, "["+whole+`,{"buyer":{"age":null}}]`).JSONArray[record]()), "line 2", "Buyer.Age")
}

func TestNullsAreFoundAtAnyDepth(t *testing.T) {
	type line struct{ Count int }
	type order struct {
		Buyer struct{ Age int }
		Names struct{ First string }
		Gift  *line
		Lines []line
		Stock map[string]float64
		Tips  []*int
		Parts []order
		Any   any
	}
	for record, mention := range map[string]string{
		`{"buyer": null}`:                            "field Buyer a pointer",
		`{"gift": {"count": null}}`:                  "field Gift.Count",
		`{"lines": [{"count": 1}, {"count": null}]}`: "field Lines.Count",
		`{"lines": [null]}`:                          "item at /lines/0",
		`{"parts": [{"stock": {"tea": null}}]}`:      "/parts/0/stock/tea is null; if that is no mistake, read it into a *float64",
	} {
		expect.Error(t, format.NewNullCheck[order]().Check([]byte(record)), mention)
	}
	const fine = `{"names": null, "gift": null, "lines": null, "stock": null, "tips": [null], "any": {"count": null}, "other": [null]}`
	if err := format.NewNullCheck[*order]().Check([]byte(fine)); err != nil {
		t.Error(err)
	}
	oddNames := format.NewNullCheck[struct{ Annulled, Über int }]()
	expect.Error(t, oddNames.Check([]byte(`{"annulled": null}`)), "Annulled")
	expect.Error(t, oddNames.Check([]byte(`{"\u00fcber": null}`)), "Über")
}

func TestJSONLinesAreWrittenTheSameEachTime(t *testing.T) {
	type record struct {
		Text string
		Took time.Duration
		Tags map[string]float64
	}
	dir := t.TempDir()
	to := sink.JSONLines[record](dir).Single("out")
	expect.NoError(t, write(t, to, record{"<a>\n\xff", time.Second, map[string]float64{"b": 2, "a": 1}}, record{}))
	wantItems(t, []string{load(t, filepath.Join(dir, "out"))}, "{\"Text\":\"<a>\\n\uFFFD\",\"Took\":1000000000,\"Tags\":{\"a\":1,\"b\":2}}\n{\"Text\":\"\",\"Took\":0,\"Tags\":{}}\n")
	expect.Error(t, write(t, to, record{Tags: map[string]float64{"a": math.NaN()}}), "NaN")
}
