//go:build interop

package serialization

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"uuid"

	"github.com/ramjet/ramjet/bench/peers"
	"github.com/ramjet/ramjet/internal/hzwire"
)

const seed, rounds = "1", "200"

// sample is a value that Hazelcast serialized.
type sample struct {
	Kind       string
	Data       hzwire.Data
	Content    jsontext.Value
	Hash       int32
	Partition  int
	Attributes map[string][]jsontext.Value

	schemas *hzwire.Schemas
}

var checks = map[string]func(*testing.T, sample){
	"bool": same[bool], "int8": same[int8], "int16": same[int16], "int32": same[int32], "int64": same[int64],
	"uint32": same[uint32], "uint64": same[uint64], "bigint": same[*big.Int],
	"float32": same[float32], "float64": same[float64], "string": same[string],
	"uuid": same[uuid.UUID], "time": same[time.Time], "json": sameJSON,
	"[]bool": same[[]bool], "[]byte": same[[]byte], "[]int16": same[[]int16], "[]int32": same[[]int32],
	"[]int64": same[[]int64], "[]float32": same[[]float32], "[]float64": same[[]float64], "[]string": same[[]string],
	"map": same[map[int32]string], "[]*item": same[[]*item], "[][]int64": same[[][]int64],
	"fixed": same[fixed], "nullable": same[nullable], "lists": same[lists], "item": same[item],
	"order": same[order], "generic": same[generic],

	"char": reads[string], "decimal": reads[*decimal], "local time": reads[time.Time], "json item": reads[item],
	"collection": reads[[]int], "other map": reads[map[int]string], "entry": reads[entry], "foreign": reads[foreign],
	"portable": reads[portable], "portables": reads[[]portable],

	"serializable": isRefused,
}

func TestAgainstHazelcast(t *testing.T) {
	samples := samplesFromJava(t)
	for kind, check := range checks {
		t.Run(kind, func(t *testing.T) {
			if len(samples[kind]) == 0 {
				t.Fatal("Java wrote no such sample")
			}
			for _, s := range samples[kind] {
				if hash := hzwire.Hash(s.Data); hash != s.Hash || hzwire.PartitionOf(hash) != s.Partition {
					t.Fatalf("hash %d in partition %d, want %d in %d", hash, hzwire.PartitionOf(hash), s.Hash, s.Partition)
				}
				check(t, s)
				checkAttributes(t, s)
				checkJSON(t, s)
			}
		})
	}
	if len(samples) != len(checks) {
		t.Errorf("%d kinds of sample, but %d checks", len(samples), len(checks))
	}
}

// samplesFromJava returns the samples by kind, and checks the schemas that come with them.
func samplesFromJava(t *testing.T) map[string][]sample {
	java, err := peers.Build(t.Context())
	must(t, err)
	file := filepath.Join(t.TempDir(), "samples.json")
	jvm := java.Command(t.Context(), "peers.SerialSamples", []string{"-XX:TieredStopAtLevel=1"}, seed, rounds, file)
	jvm.Stdout, jvm.Stderr = t.Output(), t.Output()
	must(t, jvm.Run())
	text, err := os.ReadFile(file)
	must(t, err)
	written := parse[struct {
		Samples []sample
		Schemas []struct {
			ID    int64
			Bytes []byte
		}
	}](t, text)

	schemas := hzwire.NewSchemas(nil)
	for _, want := range written.Schemas {
		schema, err := hzwire.ParseSchema(want.Bytes)
		must(t, err)
		got, err := schema.MarshalBinary()
		must(t, err)
		if schema.ID() != want.ID || !bytes.Equal(got, want.Bytes) {
			t.Fatalf("schema %d is %q, want %d and %q", schema.ID(), got, want.ID, want.Bytes)
		}
		schemas.Add(schema)
	}
	samples := map[string][]sample{}
	for _, s := range written.Samples {
		s.schemas = schemas
		samples[s.Kind] = append(samples[s.Kind], s)
	}
	return samples
}

// same checks that Go reads the sample, and writes the same bytes with the same schemas.
func same[T any](t *testing.T, s sample) {
	reads[T](t, s)
	writes(t, s, parse[T](t, s.Content))
}

func sameJSON(t *testing.T, s sample) {
	reads[jsontext.Value](t, s)
	writes(t, s, s.Content)
}

func writes[T any](t *testing.T, s sample, value T) {
	codec, err := hzwire.CodecFor[T]()
	must(t, err)
	got, err := codec.Append(nil, &value)
	must(t, err)
	if !bytes.Equal(got, s.Data) {
		t.Fatalf("%.500s\n got %.500x\nwant %.500x", s.Content, got, s.Data)
	}
	for _, schema := range codec.Schemas() {
		_, err := s.schemas.Find(schema.ID())
		must(t, err)
	}
}

func reads[T any](t *testing.T, s sample) {
	decoder, err := hzwire.DecoderOf[T](s.schemas)
	must(t, err)
	var got T
	must(t, decoder.Decode(s.Data, &got))
	if got, want := format(t, got), format(t, parse[T](t, s.Content)); got != want {
		t.Fatalf("\n got %.1000s\nwant %.1000s", got, want)
	}
}

func isRefused(t *testing.T, s sample) {
	decoder, err := hzwire.DecoderOf[time.Duration](nil)
	must(t, err)
	if err := decoder.Decode(s.Data, new(time.Duration)); err == nil || !strings.Contains(err.Error(), "Java-serialized") {
		t.Fatalf("got %v, want an error that names Java serialization", err)
	}
}

// checkAttributes compares what paths read with what Hazelcast's queries do, in any order.
func checkAttributes(t *testing.T, s sample) {
	for attribute, found := range s.Attributes {
		path, err := hzwire.NewPath(attribute, s.schemas)
		must(t, err)
		values, err := path.Read(nil, s.Data, nil)
		must(t, err)
		var got, want []string
		for _, v := range values {
			got = append(got, format(t, plain(v)))
		}
		for _, v := range found {
			want = append(want, format(t, v))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("%s of %.500s\n got %v\nwant %v", attribute, s.Content, got, want)
		}
	}
}

func plain(v hzwire.Value) any {
	switch kind := v.Kind(); {
	case kind == hzwire.Null:
		return nil
	case kind == hzwire.Bool:
		return v.Bool()
	case kind.IsInt():
		return v.Int()
	}
	return v.Text()
}

func parse[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(text, &value, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true), jsontext.PreserveRawStrings(true)))
	return value
}

func format[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(&value, json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true))
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
