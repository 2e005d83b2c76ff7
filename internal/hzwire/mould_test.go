package hzwire

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"math"
	"math/big"
	"testing"
	"time"
	"uuid"

	"pgregory.net/rapid"
)

func toJSON(d Data) string { return string(must(ToJSON(d, registry, 1<<20))) }

func mouldOf(examples ...Data) *Mould {
	moulds := Moulds{Schemas: registry}
	for _, d := range examples {
		if err := moulds.Learn(d); err != nil {
			panic(err)
		}
	}
	return moulds.All()[0]
}

func fromJSON(m *Mould, text string) (Data, error) {
	d, _, err := m.FromJSON(jsontext.Value(text), false)
	return d, err
}

func comesBackFromJSON[T any](t *testing.T) {
	t.Run(must(CodecFor[T]()).Type().String(), rapid.MakeCheck(func(t *rapid.T) {
		v := rapid.Make[T]().Draw(t, "value")
		for _, d := range []Data{encode(box[T]{v}), encode([]T{v, v})} {
			if got, err := fromJSON(mouldOf(d), toJSON(d)); !bytes.Equal(got, d) {
				t.Fatalf("%s gave %v\n got %x\nwant %x", toJSON(d), err, got, d)
			}
		}
	}))
}

func TestJSONGivesTheSameBytesBack(t *testing.T) {
	comesBackFromJSON[everything](t)
	comesBackFromJSON[bool](t)
	comesBackFromJSON[int64](t)
	comesBackFromJSON[uint64](t)
	comesBackFromJSON[float32](t)
	comesBackFromJSON[float64](t)
	comesBackFromJSON[*string](t)
	comesBackFromJSON[[16]byte](t)
	comesBackFromJSON[[]bool](t)
	comesBackFromJSON[map[order][]float64](t)
	comesBackFromJSON[map[string]int8](t)
	comesBackFromJSON[struct{}](t)
}

func TestHowValuesLookAsJSON(t *testing.T) {
	for _, c := range []struct {
		name, json string
		data       Data
	}{
		{"int64", `9223372036854775807`, encode(math.MaxInt64)},
		{"big integer", `1267650600228229401496703205376`, encode(new(big.Int).Lsh(big.NewInt(1), 100))},
		{"decimal", `1.50`, unhex("00000000 ffffffe5 00000002 0096 00000002")},
		{"decimal", `15e3`, unhex("00000000 ffffffe5 00000001 0f fffffffd")},
		{"float32", `0.1`, encode(float32(0.1))},
		{"float64", `"-Inf"`, encode(math.Inf(-1))},
		{"string", `"<é>\n"`, encode("<é>\n")},
		{"char", `"é"`, unhex("00000000 fffffffb 00e9")},
		{"bytes", `"AQL/"`, encode([]byte{1, 2, 255})},
		{"[]string", `["a",""]`, encode([]string{"a", ""})},
		{"uuid", `"00112233-4455-6677-8899-aabbccddeeff"`, encode(uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff"))},
		{"time", `"2026-01-02T03:04:05.000000006+01:00"`, encode(time.Date(2026, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600)))},
		{"local date", `"2026-01-02"`, unhex("00000000 ffffffcd 000007ea 01 02")},
		{"local time", `"03:04:05"`, unhex("00000000 ffffffcc 03 04 05 00000000")},
		{"date", `"1970-01-01T00:00:00.001Z"`, unhex("00000000 ffffffe7 0000000000000001")},
		{"json", `{"a":[12345678901234567890]}`, document(`{"a":[12345678901234567890]}`)},
		{"map", `{"1":"a"}`, encode(map[int32]string{1: "a"})},
		{"Rec", `{"id":42,"in":{"x":7},"name":"ab","opt":null}`, encode(goldenRec{ID: 42, Name: "ab", In: goldenIn{7}})},
		{"box[map[string][]int]", `{"V":{"a":[1]}}`, encode(box[map[string][]int]{map[string][]int{"a": {1}}})},
		{"portable 1/2", `{"n":7,"s":"ab"}`, goldenPortable},
		{"portable 1/2", `{"s":[{}]}`, otherSeeds()[1]},
	} {
		m := mouldOf(c.data)
		if m.String() != c.name || toJSON(c.data) != c.json {
			t.Errorf("got %v %s, want %s %s", m, toJSON(c.data), c.name, c.json)
		}
		for _, m := range []*Mould{m, BuiltInMould(c.name)} {
			if m == nil {
				continue
			}
			if got, err := fromJSON(m, c.json); !bytes.Equal(got, c.data) {
				t.Errorf("%s as %v is %x, %v; want %x", c.json, m, got, err, c.data)
			}
		}
	}
}

func TestJSONThatAReaderCouldNotTakeIsRefused(t *testing.T) {
	orders, trees := mouldOf(encode(order{})), mouldOf(encode(tree{}))
	for _, c := range []struct {
		mould      *Mould
		json, want string
	}{
		{BuiltInMould("int64"), `9223372036854775808`, "does not fit int64"},
		{BuiltInMould("int64"), `1.5`, "does not fit int64"},
		{BuiltInMould("int64"), `1e999999999`, "does not fit int64"},
		{BuiltInMould("int8"), `128`, "does not fit int8"},
		{BuiltInMould("float64"), `9007199254740993`, "does not fit float64"},
		{BuiltInMould("float32"), `1e39`, "does not fit float32"},
		{BuiltInMould("bool"), `1`, "does not fit bool"},
		{BuiltInMould("string"), `{}`, "does not fit string"},
		{BuiltInMould("time"), `"today"`, "written as 2006-01-02T15:04:05"},
		{BuiltInMould("bytes"), `"!"`, "base64"},
		{BuiltInMould("json"), `{"a":1,"a":2}`, "not valid JSON"},
		{orders, `[]`, "does not fit an object"},
		{orders, `{"ID":1,"Price":2}`, "Customer is missing"},
		{orders, `{"ID":1,"id":1}`, "ID is given twice"},
		{orders, `{"Prize":2}`, `no field "Prize"; the fields are Customer, ID, Price`},
		{orders, `{"ID":null,"Price":2,"Customer":""}`, "field ID: null does not fit int64"},
		{orders, `{"ID":1,"Price":2,"Customer":3}`, "field Customer: 3 does not fit string"},
		{trees, `{"Left":{},"Right":null,"Children":null,"Label":""}`, "field Left: no stored value shows"},
		{mouldOf(encode(box[time.Time]{})), `{"V":null}`, "no stored value has a null"},
		{mouldOf(unhex("00000000 ffffff9c 00")), `1`, "Java-serialized object cannot be made"},
	} {
		_, err := fromJSON(c.mould, c.json)
		wantError(t, err, c.want)
	}
}

func TestAMouldJoinsWhatItHasSeen(t *testing.T) {
	type both = pair[*order, []goldenIn]
	m := mouldOf(encode(both{First: &order{}}), encode(both{Second: []goldenIn{{}}}))
	d := must(fromJSON(m, `{"first": {"id": "9007199254740993", "price": 2e3, "customer": null}, "second": [{"x": 1}]}`))
	wantDecoded(t, d, both{&order{ID: 1<<53 + 1, Price: 2000}, []goldenIn{{1}}})
}

func TestKeysFromJSONAreCanonical(t *testing.T) {
	want := encode(pair[float64, time.Time]{0, time.Unix(0, 0).UTC()})
	got, _, err := mouldOf(want).FromJSON(jsontext.Value(`{"First":-0.0,"Second":"1970-01-01T01:00:00+01:00"}`), true)
	if !bytes.Equal(got, want) {
		t.Errorf("got %x, %v; want %x", got, err, want)
	}
}

func TestJSONHasALimit(t *testing.T) {
	if _, err := ToJSON(encode(make([]bool, 1000)), registry, 1000); !errors.Is(err, ErrLongJSON) {
		t.Errorf("got %v", err)
	}
}

// exerciseJSON takes bytes that may be damaged. Any error will do, but what is printed must be JSON.
func exerciseJSON(t failer, d Data) {
	text, err := ToJSON(d, registry, 1<<16)
	if err == nil && !text.IsValid(lenientJSON) {
		t.Fatalf("%x gave %s", d, text)
	}
	moulds := Moulds{Schemas: registry}
	_ = moulds.Learn(d)
	for _, m := range moulds.All() {
		if made, _, err := m.FromJSON(text, false); err == nil {
			if _, err := ToJSON(made, registry, 1<<20); err != nil {
				t.Fatalf("%s as %v cannot be read: %v", text, m, err)
			}
		}
	}
}
