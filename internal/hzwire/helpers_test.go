package hzwire

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"reflect"
	"strings"
	"testing"
)

// registry gets the schemas of all that the tests encode.
var registry = NewSchemas(nil)

// failer is a *testing.T, B or F, or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func unhex(s string) []byte { return must(hex.DecodeString(strings.ReplaceAll(s, " ", ""))) }

func tryEncode[T any](v T) (Data, error) {
	codec, err := CodecFor[T]()
	if err != nil {
		return nil, err
	}
	registry.Add(codec.Schemas()...)
	return codec.Append(nil, &v)
}

func encode[T any](v T) Data { return must(tryEncode(v)) }

func encodeKey[K comparable](k K) Data { return must(must(KeyCodecFor[K]()).Append(nil, &k)) }

func document(text string) Data { return encode(jsontext.Value(text)) }

func decode[T any](d Data) (v T, err error) {
	err = must(DecoderOf[T](registry)).Decode(d, &v)
	return v, err
}

func wantDecoded[T any](t failer, d Data, want T) {
	t.Helper()
	if got, err := decode[T](d); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, %v\nwant %#v", got, err, want)
	}
}

func wantRoundTrip[T any](t failer, v T) {
	t.Helper()
	wantDecoded(t, encode(v), v)
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantUnreadable[T any](t testing.TB, d Data, parts ...string) {
	t.Helper()
	_, err := decode[T](d)
	wantError(t, err, parts...)
}

type pair[A, B any] struct {
	First  A
	Second B
}

// box is a record with one field.
type box[T any] struct{ V T }

type order struct {
	ID, Price int64
	Customer  string
}

type tree struct {
	Left, Right *tree
	Children    []tree
	Label       string
}
