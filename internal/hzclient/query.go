package hzclient

import (
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/predicate"
)

// A Query is a predicate and a projection for a map's members to run.
type Query struct {
	predicate, projection hzproto.Data
	// Columns is the number of attributes in the array that each result is, or 0 if it is no array.
	Columns int
}

// NewQuery spells attributes as the stored entries do, since Hazelcast reads a name in another case as null.
// It returns an error if the members might not answer as [predicate.Matcher] and [predicate.Projector] do.
// The predicate must test only attributes, as a member runs nothing else in a scan.
func NewQuery[R any](where predicate.Tree, projection predicate.Projection[R], samples []predicate.Sample, schemas *hzwire.Schemas) (q *Query, err error) {
	stored := speller{samples, schemas}
	where = where.Renamed(func(attribute string) (string, error) { return stored.spell(attribute, true) })
	projection = projection.Renamed(func(attribute string) (string, error) { return stored.spell(attribute, false) })
	q = &Query{Columns: projection.Columns()}
	if q.predicate, err = where.MarshalBinary(); err == nil {
		q.projection, err = projection.MarshalBinary()
	}
	return q, err
}

// entryStart is where the key is in a result of the identity projection: after a hash, a type id, a flag, a factory and a class.
const entryStart = 4 + 4 + 1 + 4 + 4

// EntryOf splits a result of the identity projection. Its parts cannot be cut out as Data, as Portable's positions count from the start.
func EntryOf(result hzproto.Data, schemas *hzwire.Schemas) (key, value hzwire.Value, err error) {
	key, at, err := hzwire.ReadObject(result, entryStart, schemas)
	if err == nil {
		value, _, err = hzwire.ReadObject(result, at, schemas)
	}
	return key, value, err
}
