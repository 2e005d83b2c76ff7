//go:build interop

package predicates

import (
	"encoding/json/v2"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ramjet/ramjet/bench/peers"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

const mapSize = 200

type request struct {
	Seed      uint32
	Size      int
	Pools     map[string][]string
	Maps      []string
	Questions []question
}

// question is a serialized predicate, perhaps a projection, and the map to apply them to.
type question struct {
	Map        string
	Predicate  hzwire.Data
	Projection hzwire.Data `json:",omitempty"`
}

type answer struct {
	Selected  []int // positions in the map
	Projected []hzwire.Data
	Error     string
}

type response struct {
	Maps    map[string][]predicate.Sample
	Schemas [][]byte
	Answers []answer

	schemas *hzwire.Schemas
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// askMember has one JVM fill its maps and answer all the questions.
func askMember(t *testing.T, questions []question) *response {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	java, err := peers.Build(t.Context())
	check(err)
	in, out := filepath.Join(t.TempDir(), "request.json"), filepath.Join(t.TempDir(), "response.json")
	names := append(slices.Sorted(maps.Keys(attributesOf)), "mixed")
	check(os.WriteFile(in, must(json.Marshal(request{uint32(*seed), mapSize, pools, names, questions})), 0o644))

	jvm := java.Command(t.Context(), "peers.PredicateQueries", []string{"-XX:TieredStopAtLevel=1"}, in, out)
	jvm.Stdout, jvm.Stderr = t.Output(), t.Output()
	check(jvm.Run())

	r := &response{schemas: hzwire.NewSchemas(nil)}
	check(json.Unmarshal(must(os.ReadFile(out)), r, json.RejectUnknownMembers(true)))
	if len(r.Answers) != len(questions) {
		t.Fatalf("the member gave %d answers to %d questions", len(r.Answers), len(questions))
	}
	for _, schema := range r.Schemas {
		r.schemas.Add(must(hzwire.ParseSchema(schema)))
	}
	for _, a := range r.Answers {
		slices.Sort(a.Selected)
	}
	return r
}
