package hzwire

import (
	"encoding/json/jsontext"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"
)

type basket struct {
	Total  float64
	Paid   bool
	Owner  *order
	Orders []order
	Tags   []string
	Sizes  map[string]int8
}

// show lists values, with the content of strings and bools too.
func show(values ...Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		switch texts[i] = v.String(); v.Kind() {
		case String:
			texts[i] += " " + v.Text()
		case Bool:
			texts[i] += fmt.Sprint(" ", v.Bool())
		}
	}
	return strings.Join(texts, ", ")
}

func wantAttributes(t *testing.T, key, value Data, cases map[string]string) {
	t.Helper()
	for attribute, want := range cases {
		path := must(NewPath(attribute, registry))
		for range 2 { // with no plan, then with one
			if got, err := path.Read(key, value, nil); err != nil || show(got...) != want {
				t.Errorf("%s is %s, %v; want %s", attribute, show(got...), err, want)
			}
		}
	}
}

func TestPathsInCompact(t *testing.T) {
	value := encode(basket{Total: 1.5, Paid: true, Orders: []order{{1, 10, "a"}, {2, 20, "b"}}, Tags: []string{}, Sizes: map[string]int8{"s": 3}})
	wantAttributes(t, encode(order{ID: 7}), value, map[string]string{
		"Total": "float64 1.5", "this.paid": "bool true", "this": "record", "__key.id": "int64 7",
		"orders": "array of record", "orders[1].customer": "string b", "orders[any].price": "int64 10, int64 20",
		"orders[2].id": "null", "orders[any].none": "null, null", "orders.id": "null", "tags[any]": "null",
		"owner": "null record", "owner.id": "null", "none": "null", "total.x": "null", "total[0]": "null",
		"sizes!values[0]": "int8 3",
	})
}

func TestPathsInOtherFormats(t *testing.T) {
	wantAttributes(t, nil, goldenPortable, map[string]string{"N": "int32 7", "s": "string ab", "x": "null", "__key": "null"})
	wantAttributes(t, encode("k"), encode([]order{{ID: 1}, {ID: 2}}), map[string]string{
		"__key": "string k", "__key.a": "null", "this[any].id": "int64 1, int64 2",
	})
	wantAttributes(t, nil, document(`{"a": {"b\u0043": "x\n"}, "n": [1, 2.5, 1e2, 9223372036854775808, true, null], "A": [], "m": [[1], [2]]}`),
		map[string]string{
			"a.bc": "JSON string x\n", "a": "JSON record", "A[any]": "", "n[any].x": "", "A[0]": "null", "m[any][0]": "JSON int64 1, JSON int64 2",
			"n[any]": "JSON int64 1, JSON float64 2.5, JSON float64 100, JSON float64 9.223372036854776e+18, JSON bool true, JSON null",
		})
}

func TestAPathFollowsChangesOfSchema(t *testing.T) {
	path := must(NewPath("id", registry))
	var got []Value
	first := encode(order{ID: 1})
	for _, d := range []Data{first, first, encode(struct{ A, ID float64 }{0, 2}), encode(box[int]{}), first, encode(struct{ ID int8 }{3}), nil} {
		got = must(path.Read(nil, d, got))
	}
	if want := "int64 1, int64 1, float64 2, null, int64 1, int8 3, null"; show(got...) != want {
		t.Errorf("got %s, want %s", show(got...), want)
	}
}

func TestPathErrors(t *testing.T) {
	for _, attribute := range []string{"", "a.", ".a", "a[", "a[]", "a[-1]", "a[x]", "a[0]b", "[0]", strings.Repeat("a.", 200) + "a"} {
		_, err := NewPath(attribute, nil)
		wantError(t, err, "attribute")
	}
	for want, d := range map[string]Data{
		"Java-serialized": unhex("00000000 ffffff9c aced"),
		"ambiguous":       document(`{"AB": 1, "aB": 2}`),
		"not valid JSON":  unhex("00000000 ffffff7e 00000002 7b22"),
		"unknown Compact": unhex("00000000 ffffffc9 0000000000000001"),
	} {
		_, err := must(NewPath("ab", registry)).Read(nil, d, nil)
		wantError(t, err, "attribute ab", want)
	}
}

func TestKindsInTypesAndSamples(t *testing.T) {
	keyType, valueType := must(CodecFor[jsontext.Value]()).Type(), must(CodecFor[*basket]()).Type()
	key, value := document("{}"), encode(basket{Owner: &order{}, Orders: []order{{}}})
	for attribute, want := range map[string]Attribute{
		"this":           {Present, Record, nil},
		"total":          {Present, Float64, nil},
		"tags":           {Present, Array, nil},
		"tags[any]":      {Present, String, nil},
		"orders[3].id":   {Present, Int64, nil},
		"sizes!keys[0]":  {Present, String, nil},
		"owner.costumer": {Absent, Null, []string{"Customer", "ID", "Price"}},
		"total.x":        {Absent, Null, nil},
		"paid[0]":        {Absent, Null, nil},
		"__key.a":        {},
	} {
		path := must(NewPath(attribute, registry))
		inType, inData := must(path.KindIn(keyType, valueType)), must(path.KindInData(key, value))
		if !reflect.DeepEqual(inType, want) || !reflect.DeepEqual(inData, want) {
			t.Errorf("%s is %v in the type and %v in the data, want %v", attribute, inType, inData, want)
		}
	}
	path := must(NewPath("owner.id", registry))
	if must(path.KindInData(nil, encode(basket{}))).Presence != Unknowable || must(path.KindIn(nil, nil)).Presence != Unknowable {
		t.Error("a null or a missing type told something")
	}
}

func TestNestedObjects(t *testing.T) {
	registry.Add(must(CodecFor[order]()).Schemas()...)
	now := time.Now()
	var buf []byte
	for _, literal := range []any{nil, "a", []order{{}}, []string{"b"}, now, new(big.Int).SetInt64(-5), (*int)(nil), int8(1)} {
		buf = must(AppendObject(buf, literal))
	}
	var got []Value
	for at := 0; at < len(buf); {
		v, end, err := ReadObject(buf, at, registry)
		if err != nil {
			t.Fatal(err)
		}
		got, at = append(got, v), end
	}
	if want := "null, string a, array, array of string, offset date-time, big integer, null, int8 1"; show(got...) != want {
		t.Fatalf("got %s, want %s", show(got...), want)
	}
	if n, _ := got[5].Decimal(); n.Int64() != -5 || !got[4].Time().Equal(now) || show(must(got[3].Items(nil, nil))...) != "string b" {
		t.Errorf("the contents changed: %v", got)
	}
	_, err := AppendObject(nil, func() {})
	wantError(t, err, "func")
}
