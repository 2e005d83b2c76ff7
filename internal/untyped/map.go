// Package untyped reads and writes the grid's maps as JSON, for callers that do not know their Go types.
//
// JSON is given the types that the map already has, so that typed readers find and can read what is written.
package untyped

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json/jsontext"
	"errors"
	"time"

	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
	"github.com/ramjet/ramjet/internal/shard"
)

// MaxJSON is the most bytes in the JSON of a stored key or value.
const MaxJSON = 8 << 20

// ErrNoEntry is wrapped by the error for a key that a map lacks.
var ErrNoEntry = errors.New("there is no entry")

// ErrNeedsKeyType is wrapped by the error for a key whose type the map does not settle.
var ErrNeedsKeyType = errors.New("name the key's type")

// A Value is a key or a value, with the name of the type that it is stored as. A caller may leave that out.
type Value struct {
	JSON jsontext.Value
	Type string
}

// An Entry is a key with its value.
type Entry struct{ Key, Value Value }

// A Map is safe for concurrent use.
type Map struct{ stored *shard.Collection }

// Open returns the map of that name, which need not exist.
func Open(g *grid.Grid, name string) (Map, error) {
	c, err := (*shard.Service)(g).Collection(shard.Name{Space: shard.Maps, Text: name})
	return Map{c}, err
}

// Sizes returns the number of entries in each map that has any.
func Sizes(ctx context.Context, g *grid.Grid) (map[string]int, error) {
	return (*shard.Service)(g).MapSizes(ctx)
}

// Get returns a key's entry.
func (m Map) Get(ctx context.Context, key Value) (Entry, error) {
	found, err := m.findExisting(ctx, key)
	if err != nil {
		return Entry{}, err
	}
	return m.entry(found.key.data, found.value)
}

// Delete removes a key's entry.
func (m Map) Delete(ctx context.Context, key Value) error {
	found, err := m.findExisting(ctx, key)
	if err == nil {
		_, err = m.stored.Apply(ctx, shard.Change{Key: found.key.data})
	}
	return err
}

// Set writes an entry, and returns it as it is stored.
func (m Map) Set(ctx context.Context, e Entry) (Entry, error) {
	known, err := m.learn(ctx)
	if err != nil {
		return Entry{}, err
	}
	found, err := m.find(ctx, known, e.Key, true)
	if err != nil {
		return Entry{}, err
	}
	value, err := m.castValue(ctx, known, found.value, e.Value)
	if err != nil {
		return Entry{}, err
	}
	if e, err = m.entry(found.key.data, value.data); err != nil {
		return Entry{}, err
	}
	if err := m.stored.CheckSize(found.key.data, value.data); err != nil {
		return Entry{}, err
	}
	if err := m.stored.Publish(ctx, append(found.key.schemas, value.schemas...)); err != nil {
		return Entry{}, err
	}
	_, err = m.stored.Apply(ctx, shard.Change{Key: found.key.data, Value: value.data})
	return e, err
}

// Query yields the entries that satisfy a predicate in Hazelcast's SQL, or all if that is empty, until yield refuses one.
func (m Map) Query(ctx context.Context, where string, yield func(Entry) bool) error {
	var tree predicate.Tree
	if where != "" {
		tree = predicate.SQL(where)
		samples := func() ([]predicate.Sample, error) { return m.stored.Samples(ctx) }
		if err := tree.Check(nil, nil, m.stored.Schemas(), samples); err != nil {
			return m.stored.Errorf("%w", err)
		}
	}
	return m.scan(ctx, tree, func(key, value shard.Data) (bool, error) {
		e, err := m.entry(key, value)
		return err == nil && yield(e), err
	})
}

var errEnough = errors.New("the scan has found enough")

func (m Map) scan(ctx context.Context, where predicate.Tree, visit func(key, value shard.Data) (more bool, err error)) error {
	scanner, err := m.stored.NewScanner(where)
	for p := 0; p < hzwire.Partitions && err == nil; p++ {
		_, err = scanner.Scan(ctx, p, func(key, value shard.Data) error {
			if more, err := visit(key, value); !more {
				return cmp.Or(err, errEnough)
			}
			return nil
		})
	}
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// An Event is a change of an entry. Old and New are nil where there is no value.
type Event struct {
	Kind          grid.EventKind
	Key, Old, New jsontext.Value
	Time          time.Time
}

// Tail visits every change from now on, after the present entries if contents is set, until something fails.
// It calls passed once no change can be missed, and then after each pass over the shards.
func (m Map) Tail(ctx context.Context, contents bool, visit func(Event) error, passed func()) error {
	start := shard.FromCurrent
	if contents {
		start = shard.FromContents
	}
	feed := m.stored.NewFeed(rand.Text())
	defer feed.Close()
	if err := feed.Open(ctx, shard.All, start, nil, false); err != nil {
		return err
	}
	passed()
	return feed.Follow(ctx, func(e *shard.Event) error {
		key, keyErr := m.json(e.Key)
		before, oldErr := m.json(e.Old)
		after, newErr := m.json(e.New)
		if err := cmp.Or(keyErr, oldErr, newErr); err != nil {
			return err
		}
		return visit(Event{grid.EventKind(e.Kind), key, before, after, time.Unix(0, e.Time).UTC()})
	}, passed)
}

func (m Map) json(d shard.Data) (jsontext.Value, error) {
	if len(d) == 0 {
		return nil, nil
	}
	text, err := hzwire.ToJSON(d, m.stored.Schemas(), MaxJSON)
	if err != nil {
		return nil, m.stored.Errorf("reading an entry: %w", err)
	}
	return text, nil
}

func (m Map) entry(key, value shard.Data) (Entry, error) {
	k, keyErr := m.value(key)
	v, valueErr := m.value(value)
	return Entry{k, v}, cmp.Or(keyErr, valueErr)
}

func (m Map) value(d shard.Data) (v Value, err error) {
	if v.JSON, err = m.json(d); err != nil {
		return v, err
	}
	moulds := hzwire.Moulds{Schemas: m.stored.Schemas()}
	if moulds.Learn(d) == nil && len(moulds.All()) > 0 {
		v.Type = moulds.All()[0].String()
	}
	return v, nil
}
