//go:build interop

package predicates

import (
	"encoding/json/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

type projectionTrial struct {
	question
	check func(*testing.T, *response, answer)
}

type row struct {
	ID     int64
	Text   *string
	Nested *int64
	Item   *string
	Absent *bool
}

var projections = func() (all []projectionTrial) {
	for _, name := range []string{"compact", "portable", "json"} {
		all = append(all,
			single[bool](name, "flag"), single[int64](name, "i64"), single[string](name, "s"), single[string](name, "absent"),
			single[int64](name, "inner.n"), single[int64](name, "longs[1]"), single[string](name, "items[0].s"),
			single[string](name, "__key.region"),
			multiple[row](name, "__key.id", "s", "inner.n", "tags[1]", "absent"))
	}
	for _, name := range []string{"compact", "portable"} {
		all = append(all, single[int8](name, "i8"), single[[]int64](name, "longs"),
			single[time.Time](name, "instant"), single[time.Time](name, "date"))
	}
	return append(all, single[float64]("json", "number"), single[string]("s", "this"), single[int32]("s", "__key"))
}()

func single[R any](mapName, attribute string) projectionTrial {
	return newProjectionTrial(mapName, predicate.Attribute[R](attribute), func(r *response, result hzwire.Data, into *R) error {
		return must(hzwire.DecoderOf[R](r.schemas)).Decode(result, into)
	})
}

func multiple[R any](mapName string, attributes ...string) projectionTrial {
	return newProjectionTrial(mapName, predicate.Attributes[R](attributes...), func(r *response, result hzwire.Data, into *R) error {
		items, err := must(hzwire.ValueOf(result)).Items(r.schemas, nil)
		for i := 0; err == nil && i < len(items); i++ {
			field := reflect.ValueOf(into).Elem().Field(i)
			err = must(hzwire.NewTypeDecoder(field.Type(), r.schemas)).DecodeValue(items[i], field.Addr().UnsafePointer())
		}
		return err
	})
}

// newProjectionTrial compares the results as multisets, since the member returns them in no order.
func newProjectionTrial[R any](mapName string, p predicate.Projection[R], decode func(*response, hzwire.Data, *R) error) projectionTrial {
	where := treeTrial("", mapName, predicate.Tree{})
	if mapName != "json" && (strings.Contains(p.String(), "inner.") || strings.Contains(p.String(), "items[")) {
		// Hazelcast fails to project through a record that is null.
		where = treeTrial("", mapName, predicate.SQL("inner.n != null AND items[0].n != null"))
	}
	where.Projection = must(p.MarshalBinary())
	return projectionTrial{where.question, func(t *testing.T, r *response, a answer) {
		var ours, theirs []string
		var result R
		projector := must(p.Projector(r.schemas))
		selected := must(r.filter(where, everyRef))
		for _, i := range selected {
			if entry := r.Maps[mapName][i]; must(projector.Project(entry.Key, entry.Value, &result)) {
				ours = append(ours, string(must(json.Marshal(result))))
			}
		}
		for _, data := range a.Projected {
			if len(data) == 0 { // Jet's sources drop a null
				continue
			}
			if err := decode(r, data, &result); err != nil {
				t.Fatalf("%s: %v: %v", mapName, p, err)
			}
			theirs = append(theirs, string(must(json.Marshal(result))))
		}
		slices.Sort(ours)
		slices.Sort(theirs)
		if len(a.Projected) != len(selected) || !slices.Equal(ours, theirs) {
			t.Errorf("%s: %v: error %q; Ramjet gives %v, Hazelcast %v", mapName, p, a.Error, ours, theirs)
		}
	}}
}
