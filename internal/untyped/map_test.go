package untyped

import (
	"context"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/store"
)

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

// newMap returns an empty grid, and its map "m".
func newMap(t *testing.T) (*grid.Grid, Map) {
	host := shard.Host{Store: ok(store.NewMemory().Open(t.Context())), Volatile: true, Logger: slog.New(slog.DiscardHandler)}
	service := shard.New(host, func(shard.Name) shard.Config { return shard.Config{} })
	t.Cleanup(service.Close)
	return (*grid.Grid)(service), ok(Open((*grid.Grid)(service), "m"))
}

// given is JSON, with a type's name after an @.
func given(text string) Value {
	json, name, _ := strings.Cut(text, "@")
	return Value{jsontext.Value(json), name}
}

func (m Map) set(key, value string) error {
	_, err := m.Set(context.Background(), Entry{given(key), given(value)})
	return err
}

func (m Map) get(key string) (string, error) {
	e, err := m.Get(context.Background(), given(key))
	return fmt.Sprintf("%s@%s", e.Value.JSON, e.Value.Type), err
}

func typedReads[K comparable, V any](t *testing.T, keyJSON, valueJSON string, key K, value V) {
	t.Helper()
	for _, seeded := range []bool{true, false} {
		g, m := newMap(t)
		typed := g.Map[K, V]("m")
		if seeded {
			must(t, typed.Set(t.Context(), *new(K), value))
		}
		must(t, m.set(keyJSON, valueJSON))
		if got, found, err := typed.Get(t.Context(), key); !found || !reflect.DeepEqual(got, value) {
			t.Errorf("%s: got %#v, %v, %v; want %#v", keyJSON, got, found, err, value)
		}
		must(t, m.Delete(t.Context(), given(keyJSON)))
		if _, err := m.get(keyJSON); !errors.Is(err, ErrNoEntry) {
			t.Errorf("%s after its deletion: %v", keyJSON, err)
		}
	}
}

type account struct {
	Bank string
	ID   int32
}

type balance struct {
	Cents  int64
	At     time.Time
	Tags   []string
	Limits map[string]float64
	Owner  account
}

func TestATypedMapReadsWhatIsSet(t *testing.T) {
	const id = "00112233-4455-6677-8899-aabbccddeeff"
	typedReads(t, `"a"`, `9223372036854775807`, "a", math.MaxInt64)
	typedReads(t, `42`, `true`, "42", "true")
	typedReads(t, `"9007199254740993"`, `1`, 1<<53+1, 1.0)
	typedReads(t, `7`, `18446744073709551615`, int32(7), uint64(math.MaxUint64))
	typedReads(t, `"`+id+`"`, `"AQI="`, uuid.MustParse(id), []byte{1, 2})
	typedReads(t, `1`, `{"a":[12345678901234567890]}`, int8(1), jsontext.Value(`{"a":[12345678901234567890]}`))
	typedReads(t, `{"id": 3, "bank": "b"}`,
		`{"Cents": -5, "At": "2026-01-02T00:00:00Z", "Tags": ["x"], "Limits": {"day": 0.5}, "Owner": {"Bank": "c", "ID": 4}}`,
		account{"b", 3}, balance{-5, time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), []string{"x"}, map[string]float64{"day": 0.5}, account{"c", 4}})
}

func TestAnEmptyMapOfUnknownTypes(t *testing.T) {
	g, m := newMap(t)
	wantError(t, m.set(`1`, `2`), "name the key's type")
	wantError(t, m.set(`1@long`, `2`), `the type "long" is neither`)
	wantError(t, m.set(`a`, `2`), "a string needs its quotes")
	wantError(t, m.set(`"a"`, `null`), "the value is missing, null")
	must(t, m.set(`1@int32`, `{"bank": "b", "id": 2}`))
	if got, _, err := g.Map[int32, account]("m").Get(t.Context(), 1); got != (account{"b", 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAKeyOfAnotherTypeIsNeverJustMissed(t *testing.T) {
	g, m := newMap(t)
	must(t, g.Map[int32, string]("m").Set(t.Context(), 1, "int"))
	for key, want := range map[string]string{`"one"`: "does not fit int32", `4294967297`: "does not fit int32", `1@int64`: "keys are stored as int32"} {
		_, err := m.get(key)
		wantError(t, err, want)
		wantError(t, m.set(key, `"x"`), want)
		wantError(t, m.Delete(t.Context(), given(key)), want)
	}

	must(t, g.Map[string, string]("m").Set(t.Context(), "2", "text"))
	if a, b := ok(m.get(`1`)), ok(m.get(`2`)); a != `"int"@string` || b != `"text"@string` {
		t.Errorf("got %s and %s", a, b)
	}
	wantError(t, m.set(`3`, `"x"`), "fits both int32 and string")
	must(t, m.set(`1@string`, `"other"`))
	_, err := m.get(`1`)
	wantError(t, err, "fits both int32 and string")
}

func TestAValueKeepsTheMapsType(t *testing.T) {
	g, m := newMap(t)
	must(t, g.Map[string, int16]("m").Set(t.Context(), "a", 1))
	wantError(t, m.set(`"b"`, `1.5`), "does not fit int16")
	must(t, m.set(`"b"`, `1.5@float64`))
	must(t, m.set(`"a"`, `2`))
	must(t, m.set(`"b"`, `2`))
	if a, b := ok(m.get(`"a"`)), ok(m.get(`"b"`)); a != "2@int16" || b != "2@float64" {
		t.Errorf("got %s and %s", a, b)
	}
	wantError(t, m.set(`"c"`, `2`), "fits both float64 and int16")
}

func TestANestedTypeIsFoundInAnyEntry(t *testing.T) {
	type card struct{ Holder *account }
	g, m := newMap(t)
	typed := g.Map[int, card]("m")
	for i := range 200 {
		must(t, typed.Set(t.Context(), i, card{}))
	}
	wantError(t, m.set(`0`, `{"Holder": {"Bank": "b", "ID": 1}}`), "no stored value shows")
	must(t, typed.Set(t.Context(), 199, card{&account{}}))
	must(t, m.set(`0`, `{"Holder": {"Bank": "b", "ID": 1}}`))
	if got, _, err := typed.Get(t.Context(), 0); err != nil || *got.Holder != (account{"b", 1}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestKeysAndValuesOfOtherPrograms(t *testing.T) {
	put := func(key, value string) (*grid.Grid, Map) {
		g, m := newMap(t)
		data := func(text string) shard.Data { return ok(hex.DecodeString(strings.ReplaceAll(text, " ", ""))) }
		ok(m.stored.Apply(t.Context(), shard.Change{Key: data(key), Value: data(value)}))
		return g, m
	}
	const one, portable = "00000000 fffffff9 00000001", "00000000 ffffffff 00000001 00000002 00000000 0000003a 00000002 " +
		"00000028 00000030 00000000 0001 6e 05 00000007 0001 73 09 00000002 6162"

	g, m := put(one, portable)
	must(t, m.set(`2`, `{"n": 8, "s": "cd"}`))
	type record struct {
		N int
		S string
	}
	if got, _, err := g.Map[int32, record]("m").Get(t.Context(), 2); got != (record{8, "cd"}) || ok(m.get(`2`)) != `{"n":8,"s":"cd"}@portable 1/2` {
		t.Errorf("got %v, %v", got, err)
	}

	_, m = put("00000000 ffffff7e 0000000f"+hex.EncodeToString([]byte(`{"b": 1, "a":2}`)), one)
	must(t, m.set(`{"a":2,"b":1}`, `5`))
	if got := ok(m.get(`{"b":1,"a":2}`)); got != "5@int32" || ok(m.stored.Len(t.Context())) != 1 {
		t.Errorf("a JSON key that is spelt otherwise has %s", got)
	}

	_, m = put("00000110 fffffff9 00000009", "00000000 ffffff9c 00")
	if got := ok(m.get(`9`)); !strings.HasPrefix(got, `"(Java-serialized object)"`) {
		t.Errorf("a key with its own hash has %s", got)
	}
	wantError(t, m.set(`10`, `1@int32`), "only their writer's code can add one")
}

func TestQuery(t *testing.T) {
	g, m := newMap(t)
	for i := range 10 {
		must(t, g.Map[int, account]("m").Set(t.Context(), i, account{"b", int32(i)}))
	}
	var keys []string
	collect := func(e Entry) bool { keys = append(keys, string(e.Key.JSON)); return true }
	must(t, m.Query(t.Context(), "id > 6 AND __key != 8", collect))
	if slices.Sort(keys); !slices.Equal(keys, []string{"7", "9"}) {
		t.Errorf("got %v", keys)
	}
	wantError(t, m.Query(t.Context(), "age > 6", collect), "the attributes there are Bank, ID")
	wantError(t, m.Query(t.Context(), "id >", collect), "expected")
	must(t, g.List[int]("l").Append(t.Context(), 1))
	if got := ok(Sizes(t.Context(), g)); !reflect.DeepEqual(got, map[string]int{"m": 10}) {
		t.Errorf("got %v", got)
	}
}
