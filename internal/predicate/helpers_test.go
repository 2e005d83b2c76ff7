package predicate

import (
	"encoding/json/jsontext"
	"log/slog"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
)

type address struct {
	City string
	Zip  *int32
}

type person struct {
	Name    string
	Age     int32
	ID      int64
	Serial  uint64
	Score   float64
	Ratio   float32
	Active  bool
	Nick    *string
	Born    time.Time
	Timeout time.Duration
	Level   slog.Level
	Token   [16]byte
	Wealth  *big.Int
	Tags    []string
	Home    *address
	Visits  []address
}

type document = jsontext.Value

// schemas knows every type that a test has serialized.
var schemas = hzwire.NewSchemas(nil)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func dataOf[T any](value T) hzwire.Data {
	codec := must(hzwire.CodecFor[T]())
	schemas.Add(codec.Schemas()...)
	return must(codec.Append(nil, &value))
}

func typeOf[T any]() *hzwire.Type { return must(hzwire.CodecFor[T]()).Type() }

func match(tree Tree, key, value hzwire.Data) (bool, error) {
	matcher, err := NewMatcher(tree, schemas)
	if err != nil {
		return false, err
	}
	return matcher.Match(key, value)
}

// wantError checks that err says what is wanted, or is nil if nothing is.
func wantError(t *testing.T, what any, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%.200v: got error %v, want %q", what, err, want)
	}
}
