package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// A Reader gives one processor its share of what its vertex saved.
type Reader struct {
	parts              []part
	index, parallelism int
	savedParallelism   int
}

type part struct {
	share   int
	name    string
	kind    byte
	tag     int64
	schemas []codec.Schema
	body    []byte
	claimed bool
}

var errMalformed = errors.New("the saved state is malformed")

// NewReader returns the reader for processor index of parallelism.
func NewReader(saved flow.SavedVertex, index, parallelism int) (*Reader, error) {
	r := &Reader{index: index, parallelism: parallelism, savedParallelism: saved.Parallelism}
	for _, share := range saved.Shares {
		for _, data := range share.Parts {
			p, err := parsePart(data)
			if err != nil {
				return nil, err
			}
			p.share = share.Index
			r.parts = append(r.parts, p)
		}
	}
	return r, nil
}

func parsePart(data []byte) (part, error) {
	c := cursor{data: data}
	p := part{name: string(c.bytes()), kind: byte(c.count()), tag: c.varint()}
	for n := c.count(); n > 0 && !c.failed; n-- {
		p.schemas = append(p.schemas, codec.Schema(c.bytes()))
	}
	if p.body = c.data; c.failed || len(p.schemas) == 0 {
		return p, errMalformed
	}
	return p, nil
}

// SameParallelism reports whether the vertex has as many processors as saved the state.
func (r *Reader) SameParallelism() bool { return r.parallelism == r.savedParallelism }

// Unclaimed returns an error if the processor has not asked for all that was saved.
func (r *Reader) Unclaimed() error {
	for _, p := range r.parts {
		if !p.claimed {
			return Mismatch("the snapshot has state %q for it, which it does not use; the stage may be of another kind now", p.name)
		}
	}
	return nil
}

// Saved is a value with the index of the processor that saved it.
type Saved[S any] struct {
	Share int
	Value S
}

// All returns the values that were put under a name.
func (r *Reader) All[S any](name string) (all []Saved[S], err error) {
	err = r.each(name, valuePart, func(p *part) error {
		var values []S
		decode, err := p.decoder(codec.VectorOf(&values), 0)
		if err == nil {
			_, err = decode(p.body, 1)
		}
		if err == nil {
			all = append(all, Saved[S]{p.share, values[0]})
		}
		return err
	})
	return all, err
}

func (r *Reader) each(name string, kind byte, read func(*part) error) error {
	for i := range r.parts {
		if p := &r.parts[i]; p.name == name && p.kind == kind {
			p.claimed = true
			if err := read(p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *part) decoder(into codec.Vector, vector int) (func([]byte, int) ([]byte, error), error) {
	decode, err := into.Decoder(p.schemas[vector])
	if err != nil {
		return nil, Mismatch("its saved %s does not fit: %w", p.name, err)
	}
	return decode, nil
}

// A Table is the rows of one saved table whose keys the reader owns.
type Table[K comparable] struct {
	Share int
	Tag   int64
	Keys  []K

	part     *part
	sections []section
}

type section struct {
	rows int
	data []byte
}

// Tables calls read for each table that was put under a name.
func (r *Reader) Tables[K comparable](name string, read func(*Table[K]) error) error {
	return r.each(name, tablePart, func(p *part) error {
		t := &Table[K]{Share: p.share, Tag: p.tag, part: p}
		keys := codec.VectorOf(&t.Keys)
		if schema, err := keys.Schema(); err != nil || schema != p.schemas[0] {
			return Mismatch("its key has changed from %s to %s", p.schemas[0], cmp.Or(string(schema), fmt.Sprint(err)))
		}
		rows := 0
		for c := (cursor{data: p.body}); len(c.data) > 0; {
			partition, s := c.section()
			if c.failed {
				return errMalformed
			}
			if partition%r.parallelism == r.index {
				t.sections, rows = append(t.sections, s), rows+s.rows
			}
		}
		t.Keys = make([]K, 0, min(rows, len(p.body)))
		if err := t.decode(keys, 0); err != nil {
			return err
		}
		return read(t)
	})
}

// Append appends the rows to the vectors, which match those that were put. It may be called once.
func (t *Table[K]) Append(vectors ...codec.Vector) error {
	if len(vectors) != len(t.part.schemas)-1 {
		return Mismatch("its saved %s has %d columns, and it now has %d", t.part.name, len(t.part.schemas)-1, len(vectors))
	}
	for i, v := range vectors {
		if err := t.decode(v, 1+i); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table[K]) decode(into codec.Vector, vector int) error {
	decode, err := t.part.decoder(into, vector)
	for i := 0; err == nil && i < len(t.sections); i++ {
		s := &t.sections[i]
		s.data, err = decode(s.data, s.rows)
	}
	return err
}

// A cursor reads varints. Once one fails, all give zero.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) skip(n int) {
	if n <= 0 {
		c.data, c.failed = nil, true
	} else {
		c.data = c.data[n:]
	}
}

func (c *cursor) varint() int64 {
	value, n := binary.Varint(c.data)
	c.skip(n)
	return value
}

func (c *cursor) count() int {
	value, n := binary.Uvarint(c.data)
	c.skip(n)
	return int(min(value, math.MaxInt))
}

func (c *cursor) bytes() []byte {
	n := c.count()
	if n > len(c.data) {
		c.skip(0)
		return nil
	}
	b := c.data[:n]
	c.data = c.data[n:]
	return b
}

func (c *cursor) section() (partition int, s section) {
	return c.count(), section{c.count(), c.bytes()}
}
