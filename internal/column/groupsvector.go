package column

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// A groupsVector is a grouped column as a vector. A row is the number of its keys
// as a varint, then the keys, then as many rows of each of the inner column's vectors.
type groupsVector[K comparable, R any] struct{ column *grouped[K, R] }

const groupsSchema = "groups"

func (v groupsVector[K, R]) Len() int   { return len(v.column.dense) }
func (v groupsVector[K, R]) Flat() bool { return false }

func (v groupsVector[K, R]) Copy(sel flow.Selection) codec.Vector {
	return groupsVector[K, R]{&grouped[K, R]{flow.Append(nil, v.column.dense, sel), v.column.newInner}}
}

// vectors returns a slot's storage, indexed by inner slot.
func (v groupsVector[K, R]) vectors(acc *groups[K, R]) []codec.Vector {
	return append([]codec.Vector{codec.VectorOf(&acc.keys)}, v.column.grownInner(acc).Vectors()...)
}

func (v groupsVector[K, R]) Schema() (codec.Schema, error) {
	if _, err := codec.KeyOf[K](); err != nil {
		return "", err
	}
	var parts []codec.Schema
	for _, vector := range v.vectors(new(groups[K, R])) {
		part, err := vector.Schema()
		if err != nil {
			return "", err
		}
		parts = append(parts, part)
	}
	return codec.JoinSchemas(groupsSchema, parts), nil
}

func (v groupsVector[K, R]) Encode(dst []byte, sel flow.Selection) ([]byte, error) {
	if _, err := v.Schema(); err != nil {
		return nil, err
	}
	for i := range sel.Len() {
		acc := &v.column.dense[sel.Index(i)]
		if dst = binary.AppendUvarint(dst, uint64(len(acc.keys))); len(acc.keys) == 0 {
			continue
		}
		for _, vector := range v.vectors(acc) {
			var err error
			if dst, err = vector.Encode(dst, flow.Selection{Hi: len(acc.keys)}); err != nil {
				return nil, err
			}
		}
	}
	return dst, nil
}

func (v groupsVector[K, R]) Decoder(saved codec.Schema) (func(src []byte, n int) ([]byte, error), error) {
	schema, err := v.Schema()
	if err != nil {
		return nil, err
	}
	parts, vectors := codec.SplitSchema(groupsSchema, saved), v.vectors(new(groups[K, R]))
	if len(parts) != len(vectors) {
		return nil, fmt.Errorf("it was %s and is now %s", saved, schema)
	}
	for i, vector := range vectors {
		if _, err := vector.Decoder(parts[i]); err != nil {
			return nil, fmt.Errorf("in its groups, %w", err)
		}
	}
	return func(src []byte, n int) ([]byte, error) {
		for range n {
			var acc groups[K, R]
			var err error
			if src, err = v.decodeRow(&acc, parts, src); err != nil {
				return nil, err
			}
			v.column.dense = append(flow.Reserve(v.column.dense, 1), acc)
		}
		return src, nil
	}, nil
}

func (v groupsVector[K, R]) decodeRow(acc *groups[K, R], parts []codec.Schema, src []byte) ([]byte, error) {
	n, size := binary.Uvarint(src)
	// Each key takes at least a byte, unless it is the only value of its type.
	if size <= 0 || n > uint64(len(src)) {
		return nil, errors.New("the encoded groups are malformed")
	}
	if src = src[size:]; n == 0 {
		return src, nil
	}
	for i, vector := range v.vectors(acc) {
		decode, err := vector.Decoder(parts[i])
		if err != nil {
			return nil, err
		}
		if src, err = decode(src, int(n)); err != nil {
			return nil, err
		}
	}
	acc.slots = make(map[K]int32, n)
	for slot, key := range acc.keys {
		acc.slots[key] = int32(slot)
	}
	return src, nil
}
