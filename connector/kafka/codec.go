package kafka

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ramjet/ramjet/internal/format"
)

// A Codec turns keys or values of T into bytes and back. A source needs only Decode, and a sink only
// Encode. Both must be safe for concurrent use. The bytes that they are given or return are never changed.
type Codec[T any] struct {
	// Encode returns the bytes of a key or value. Nil is written as no bytes, and not as a null.
	Encode func(T) ([]byte, error)
	// Decode is never given a null. A result that refers to the bytes keeps their whole fetch in memory.
	Decode func([]byte) (T, error)
}

// String is the codec for text. It does not check that it is UTF-8.
func String() Codec[string] {
	return Codec[string]{
		Encode: func(s string) ([]byte, error) { return []byte(s), nil },
		Decode: func(data []byte) (string, error) { return string(data), nil },
	}
}

// Bytes is the codec that changes nothing.
func Bytes() Codec[[]byte] {
	return Codec[[]byte]{
		Encode: func(data []byte) ([]byte, error) { return data, nil },
		// A copy, or an item would keep a whole fetch in memory.
		Decode: func(data []byte) ([]byte, error) { return bytes.Clone(data), nil },
	}
}

// Int64 is the codec for eight bytes, big-endian, as Java's LongSerializer writes them.
func Int64() Codec[int64] {
	return Codec[int64]{
		Encode: func(n int64) ([]byte, error) { return binary.BigEndian.AppendUint64(nil, uint64(n)), nil },
		Decode: func(data []byte) (int64, error) {
			if len(data) != 8 {
				return 0, fmt.Errorf("an int64 has 8 bytes, not %d", len(data))
			}
			return int64(binary.BigEndian.Uint64(data)), nil
		},
	}
}

// JSON is the codec that uses [encoding/json]. As in files, hyphens and underscores do not count when
// it matches names. The value null is an error, unless T can be nil, and so is a null for a number, bool or
// time within it, unless that field is a pointer or is tagged optional, omitzero or omitempty.
func JSON[T any]() Codec[T] {
	options := jsonv2.JoinOptions(json.DefaultOptionsV1(), json.MatchCaseSensitiveDelimiter(false))
	takesNull := slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map}, reflect.TypeFor[T]().Kind())
	nulls := format.NewNullCheck[T]()
	return Codec[T]{
		Encode: func(v T) ([]byte, error) { return json.Marshal(&v) },
		Decode: func(data []byte) (v T, err error) {
			if !takesNull && string(bytes.TrimSpace(data)) == "null" {
				return v, errors.New("it is null")
			}
			if err := jsonv2.Unmarshal(data, &v, options); err != nil {
				return v, err
			}
			return v, nulls.Check(data)
		},
	}
}

func (c Codec[T]) decodeValue(data []byte) (T, error) {
	v, err := c.Decode(data)
	if err != nil {
		err = fmt.Errorf("decoding the value: %w", err)
	}
	return v, err
}

// encodeAs never returns nil bytes, which Kafka would take for a null.
func (c Codec[T]) encodeAs(part string, v T) ([]byte, error) {
	switch data, err := c.Encode(v); {
	case err != nil:
		return nil, fmt.Errorf("encoding a %s: %w", part, err)
	case data == nil:
		return []byte{}, nil
	default:
		return data, nil
	}
}

func (c Codec[T]) checkDecodes() error {
	if c.Decode == nil {
		return errors.New("a codec has no Decode function")
	}
	return nil
}

func (c Codec[T]) checkEncodes() error {
	if c.Encode == nil {
		return errors.New("a codec has no Encode function")
	}
	return nil
}
