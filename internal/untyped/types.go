package untyped

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/typed"
)

// types is what is known of the types of a map.
type types struct {
	keys, values hzwire.Moulds
	empty        bool
	// looseKeys is set if equal JSON may stand for different bytes, so that a key has to be searched for.
	looseKeys bool
	// foreignKeys is set if keys have bytes that their JSON does not give, such as the hash of a PartitionAware one.
	foreignKeys bool
}

// learn looks at an entry of each form that the map has held, or else at the Go types that this member uses it with.
func (m Map) learn(ctx context.Context) (*types, error) {
	samples, err := m.stored.Samples(ctx)
	if err != nil {
		return nil, err
	}
	if len(samples) == 0 {
		samples = typed.Examples(m.stored)
	}
	entries, err := m.stored.Len(ctx)
	if err != nil {
		return nil, err
	}
	schemas := m.stored.Schemas()
	known := &types{keys: hzwire.Moulds{Schemas: schemas}, values: hzwire.Moulds{Schemas: schemas}, empty: entries == 0}
	for _, sample := range samples { // one that is damaged teaches nothing, and must not stand in the way of mending it
		_, _ = known.keys.Learn(sample.Key), known.values.Learn(sample.Value)
		known.examine(sample.Key)
	}
	return known, nil
}

// examine finds out whether a key's JSON gives its bytes again, as then does that of others like it.
func (known *types) examine(key shard.Data) {
	own := hzwire.Moulds{Schemas: known.keys.Schemas}
	text, err := hzwire.ToJSON(key, own.Schemas, MaxJSON)
	if err != nil || own.Learn(key) != nil || len(own.All()) == 0 {
		return
	}
	mould := own.All()[0]
	made, _, _ := mould.FromJSON(text, true)
	differs := !bytes.Equal(made, key)
	known.looseKeys = known.looseKeys || differs || mould.IsJSON() || mould.String() == "decimal"
	known.foreignKeys = known.foreignKeys || differs && !mould.IsJSON() && mould.String() != "string"
}

// A cast is JSON as a stored type.
type cast struct {
	mould   *hzwire.Mould
	data    shard.Data
	schemas []*hzwire.Schema
}

// castAll returns text as each type that it fits, or else why it fits none.
func castAll(moulds []*hzwire.Mould, text jsontext.Value, isKey bool) (fits []cast, err error) {
	var reasons []string
	for _, mould := range moulds {
		if data, schemas, err := mould.FromJSON(text, isKey); err == nil {
			fits = append(fits, cast{mould, data, schemas})
		} else {
			reasons = append(reasons, fmt.Sprintf("as %v, %v", mould, err))
		}
	}
	if len(fits) == 0 {
		return nil, errors.New(strings.Join(reasons[:min(len(reasons), 5)], "; "))
	}
	return fits, nil
}

// named returns those of some moulds that have a name, or else the built-in one. With no name it returns them all.
func named(moulds []*hzwire.Mould, name string) ([]*hzwire.Mould, error) {
	if name == "" {
		return moulds, nil
	}
	if found := slices.DeleteFunc(slices.Clone(moulds), func(m *hzwire.Mould) bool { return m.String() != name }); len(found) > 0 {
		return found, nil
	}
	if builtIn := hzwire.BuiltInMould(name); builtIn != nil {
		return []*hzwire.Mould{builtIn}, nil
	}
	return nil, fmt.Errorf("the type %.80q is neither one that the map has, nor a built-in one such as string, int32, int64, float64, bool, bytes, time, uuid or json", name)
}

func namesOf(moulds []*hzwire.Mould) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(flow.Map(nil, moulds, (*hzwire.Mould).String)))), " and ")
}

func mouldsOf(casts []cast) []*hzwire.Mould {
	return flow.Map(nil, casts, func(c cast) *hzwire.Mould { return c.mould })
}

// moreExamples is how many entries are looked at when the first do not show all of a value's type.
const moreExamples = 1000

// castValue prefers the type that the entry has, and then the only one of the map's that fits, or the value's natural one.
func (m Map) castValue(ctx context.Context, known *types, old shard.Data, given Value) (cast, error) {
	if !given.JSON.IsValid() || given.JSON.Kind() == 'n' {
		return cast{}, m.stored.Errorf("the value is missing, null or not valid JSON")
	}
	own := hzwire.Moulds{Schemas: m.stored.Schemas()}
	_, _ = own.Learn(old), known.values.Learn(old)
	natural := hzwire.NaturalMould(given.JSON)
	try := func() ([]cast, error) {
		moulds, err := named(known.values.All(), given.Type)
		if err != nil {
			return nil, err
		}
		if len(moulds) == 0 {
			moulds = append(moulds, natural)
		}
		return castAll(moulds, given.JSON, false)
	}
	fits, err := try()
	if err != nil {
		seen := 0
		if err := m.scan(ctx, predicate.Tree{}, func(_, value shard.Data) (bool, error) {
			seen++
			return known.values.Learn(value) == nil && seen < moreExamples, nil
		}); err != nil {
			return cast{}, err
		}
		if fits, err = try(); err != nil {
			return cast{}, m.stored.Errorf("the value cannot be stored: %w", err)
		}
	}
	for _, preferred := range []string{namesOf(own.All()), namesOf(mouldsOf(fits)), natural.String()} {
		if i := slices.IndexFunc(fits, func(c cast) bool { return c.mould.String() == preferred }); i >= 0 {
			return fits[i], nil
		}
	}
	return cast{}, m.stored.Errorf("the value fits both %s, which the map has; name the value's type", namesOf(mouldsOf(fits)))
}
