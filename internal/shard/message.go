package shard

import (
	"encoding/binary"
	"errors"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
)

// encode appends a message: the length of the value's schema, the schema, and the value. Another
// build, on another member or after an upgrade, reads it by field name.
func encode[T any](dst []byte, value T) ([]byte, error) {
	vector := codec.VectorOf(&[]T{value})
	schema, err := vector.Schema()
	if err != nil {
		return nil, err
	}
	return vector.Encode(append(binary.AppendUvarint(dst, uint64(len(schema))), schema...), flow.Selection{Hi: 1})
}

func decode[T any](message []byte) (value T, err error) {
	size, at := binary.Uvarint(message)
	if at <= 0 || size > uint64(len(message)-at) {
		return value, errors.New("a message is cut short")
	}
	var values []T
	read, err := codec.VectorOf(&values).Decoder(codec.Schema(message[at:][:size]))
	if err == nil {
		_, err = read(message[at:][size:], 1)
	}
	if err != nil {
		return value, err
	}
	return values[0], nil
}
