package untyped

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"

	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// A place is a key as it is stored, and its value if it has one.
type place struct {
	key   cast
	value shard.Data
}

func (m Map) findExisting(ctx context.Context, key Value) (place, error) {
	known, err := m.learn(ctx)
	if err != nil {
		return place{}, err
	}
	return m.find(ctx, known, key, false)
}

// find returns the entry that a key means. If there is none it returns where to add it, or else an error.
func (m Map) find(ctx context.Context, known *types, key Value, adding bool) (place, error) {
	if !key.JSON.IsValid() || key.JSON.Kind() == 'n' {
		return place{}, m.stored.Errorf("the key is missing, null or not valid JSON; a string needs its quotes")
	}
	absent := m.stored.Errorf("%w with the key %.200s", ErrNoEntry, key.JSON)
	if known.empty && !adding {
		return place{}, absent
	}
	moulds, err := known.keyMoulds(key)
	if err != nil {
		return place{}, m.stored.Errorf("%w", err)
	}
	fits, unfit := castAll(moulds, key.JSON, true)
	var present []place
	for _, c := range fits {
		value, err := m.stored.Get(ctx, c.data)
		if err != nil {
			return place{}, err
		}
		if len(value) > 0 {
			present = append(present, place{c, value})
		}
	}
	if len(present) == 0 && known.looseKeys {
		if present, err = m.search(ctx, key); err != nil {
			return place{}, err
		}
	}
	switch {
	case len(present) == 1:
		return present[0], nil
	case len(present) == 0 && unfit != nil:
		return place{}, m.stored.Errorf("the key is not of the type of the map's: %w", unfit)
	case len(present) == 0 && !adding:
		return place{}, absent
	case len(present) == 0 && known.foreignKeys:
		return place{}, m.stored.Errorf("its keys hold more than their JSON shows, so only their writer's code can add one")
	case len(present) == 0 && len(fits) == 1:
		return place{key: fits[0]}, nil
	case len(fits) > 1:
		return place{}, m.stored.Errorf("the key fits both %s, which the map has; %w", namesOf(mouldsOf(fits)), ErrNeedsKeyType)
	}
	return place{}, m.stored.Errorf("the JSON of several keys is %.200s", key.JSON)
}

// keyMoulds returns the types that a key may have. A guess would make an entry that typed readers never find.
func (known *types) keyMoulds(key Value) ([]*hzwire.Mould, error) {
	all := known.keys.All()
	moulds, err := named(all, key.Type)
	switch {
	case err != nil:
		return nil, err
	case len(moulds) == 0 && key.JSON.Kind() == '"':
		return []*hzwire.Mould{hzwire.NaturalMould(key.JSON)}, nil
	case len(moulds) == 0:
		return nil, fmt.Errorf("it has no keys to show their type; %w, such as string, int32 or int64, which is also Go's int", ErrNeedsKeyType)
	case !known.empty && !slices.Contains(all, moulds[0]):
		return nil, fmt.Errorf("its keys are stored as %s, and no %s equals one", namesOf(all), key.Type)
	}
	return moulds, nil
}

// search reads all keys, for those whose JSON is that of one.
func (m Map) search(ctx context.Context, key Value) (found []place, err error) {
	canonical := func(text jsontext.Value) []byte { // Canonicalize would round large integers
		formatted, _ := jsontext.AppendFormat(nil, text, jsontext.ReorderRawObjects(true))
		return formatted
	}
	want := canonical(key.JSON)
	err = m.scan(ctx, predicate.Tree{}, func(stored, value shard.Data) (bool, error) {
		if v, err := m.value(stored); err == nil && (key.Type == "" || key.Type == v.Type) && bytes.Equal(canonical(v.JSON), want) {
			found = append(found, place{cast{data: bytes.Clone(stored)}, bytes.Clone(value)})
		}
		return len(found) < 2, nil
	})
	return found, err
}
