package hzclient

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"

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
func NewQuery(where predicate.Tree, projection encoding.BinaryMarshaler, samples []predicate.Sample, schemas *hzwire.Schemas) (*Query, error) {
	stored := speller{samples, schemas}
	filter, err := respell(where, func(attribute string) (string, error) { return stored.spell(attribute, true) })
	if err != nil {
		return nil, err
	}
	project, err := respell(projection, func(attribute string) (string, error) { return stored.spell(attribute, false) })
	return &Query{filter.out, project.out, project.columns}, err
}

// CanSend reports whether a predicate has only such tests as a member runs in a scan.
func CanSend(where predicate.Tree) bool {
	_, err := respell(where, func(attribute string) (string, error) { return attribute, nil })
	return err == nil
}

// Predicates, projections and the identity's results are objects that start with a type id, a flag, a factory and a class.
const (
	hashSize   = 4
	objectHead = 13
)

// EntryOf splits a result of the identity projection. Its parts cannot be cut out as Data, as Portable's positions count from the start.
func EntryOf(result hzproto.Data, schemas *hzwire.Schemas) (key, value hzwire.Value, err error) {
	key, at, err := hzwire.ReadObject(result, hashSize+objectHead, schemas)
	if err == nil {
		value, _, err = hzwire.ReadObject(result, at, schemas)
	}
	return key, value, err
}

type class struct{ factory, id int32 }

// fields lists those of each class: a for an attribute, s for a string, b for a flag, l for a literal and
// o for another such object. An n is a count, by which the field after it repeats.
var fields = map[class]string{
	{-20, 1}: "no", {-20, 11}: "no", {-20, 10}: "o", {-20, 13}: "", {-20, 14}: "", // and, or, not, false, true
	{-20, 3}: "al", {-20, 9}: "al", {-20, 2}: "all", {-20, 4}: "albb", {-20, 7}: "anl", // comparisons
	{-20, 5}: "as", {-20, 6}: "as", {-20, 12}: "as", // patterns
	{-30, 0}: "a", {-30, 1}: "na", {-30, 2}: "", // projections
}

// A respelling copies a predicate or projection that this program has serialized, with other attribute names.
type respelling struct {
	in, out []byte
	spell   func(attribute string) (string, error)
	columns int
}

func respell(of encoding.BinaryMarshaler, spell func(string) (string, error)) (r respelling, err error) {
	if r.in, err = of.MarshalBinary(); err != nil {
		return r, err
	}
	r.spell = spell
	r.copy(hashSize)
	err = r.field('o')
	return r, err
}

func (r *respelling) copy(n int) { r.in, r.out = r.in[n:], append(r.out, r.in[:n]...) }

func (r *respelling) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(r.in[at:])) }

func (r *respelling) field(kind byte) error {
	switch kind {
	case 'b':
		r.copy(1)
	case 's':
		r.copy(4 + int(r.int32At(0)))
	case 'l':
		_, end, err := hzwire.ReadObject(r.in, 0, nil)
		r.copy(end)
		return err
	case 'a':
		end := 4 + r.int32At(0)
		attribute := string(r.in[4:end])
		spelled, err := r.spell(attribute)
		if err != nil {
			return fmt.Errorf("attribute %q: %w", attribute, err)
		}
		r.in, r.out = r.in[end:], append(binary.BigEndian.AppendUint32(r.out, uint32(len(spelled))), spelled...)
	case 'o':
		return r.object()
	}
	return nil
}

func (r *respelling) object() error {
	kinds, known := fields[class{r.int32At(5), r.int32At(9)}]
	if !known {
		return errors.New("a remote scan runs neither InstanceOf nor Partition")
	}
	r.copy(objectHead)
	for ; kinds != ""; kinds = kinds[1:] {
		count := 1
		if kinds[0] == 'n' {
			count, kinds = int(r.int32At(0)), kinds[1:]
			r.columns = count
			r.copy(4)
		}
		for range count {
			if err := r.field(kinds[0]); err != nil {
				return err
			}
		}
	}
	return nil
}
