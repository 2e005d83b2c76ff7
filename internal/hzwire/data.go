// Package hzwire is Hazelcast's serialization, in which the grid keeps its keys and values.
//
// A [Codec] turns a Go value into [Data], with structs as Compact records, and a [Decoder] turns it back.
// A [Path] reads one attribute as a [Value] and leaves the rest alone. Portable is written only by a [Mould], from JSON.
// Damaged bytes give an error, after work that is bounded by their length.
package hzwire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
)

// Data is one serialized value: a partition hash or zero, a type id, and the payload. Empty Data is null.
type Data = []byte

// Partitions is the number of partitions that keys hash to.
const Partitions = 271

const (
	typeIDAt   = 4
	headerSize = 8
	nullLength = -1  // as the length of a string or array, or as an offset
	maxDepth   = 100 // of records, arrays and maps within one another
)

var (
	errDamaged = errors.New("the serialized value is damaged")
	errTooDeep = fmt.Errorf("the value is cyclic or nested more than %d deep", maxDepth)
)

// Hash returns Hazelcast's partition hash of d: the header's if it has one, else MurmurHash3 of the payload.
func Hash(d Data) int32 {
	if len(d) < headerSize {
		return 0
	}
	if given := int32At(d, 0); given != 0 {
		return int32(given)
	}
	h, rest := uint32(0x01000193), d[headerSize:]
	for ; len(rest) >= 4; rest = rest[4:] {
		h = bits.RotateLeft32(h^scramble(binary.LittleEndian.Uint32(rest)), 13)*5 + 0xe6546b64
	}
	if len(rest) > 0 {
		var tail uint32
		for i, b := range rest {
			tail |= uint32(b) << (8 * i)
		}
		h ^= scramble(tail)
	}
	h ^= uint32(len(d) - headerSize)
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int32(h ^ h>>16)
}

func scramble(k uint32) uint32 { return bits.RotateLeft32(k*0xcc9e2d51, 15) * 0x1b873593 }

// PartitionOf returns the partition of a key with that hash.
func PartitionOf(hash int32) int {
	if hash == math.MinInt32 {
		return 0
	}
	return int(uint32(max(hash, -hash)) % Partitions)
}

// Form tells apart values that may have different top-level attributes. It is comparable.
type Form struct {
	TypeID  int32 // Hazelcast's; 0 for null
	Version int32 // of a Portable class
	Class   int64 // a Compact schema's id, or a Portable's factory and class ids
}

// FormOf returns the form of d, from its first few bytes.
func FormOf(d Data) Form {
	if len(d) < headerSize {
		return Form{}
	}
	form := Form{TypeID: int32(int32At(d, typeIDAt))}
	switch {
	case form.TypeID == IDCompact && len(d) >= headerSize+8:
		form.Class = int64At(d, headerSize)
	case form.TypeID == IDPortable && len(d) >= headerSize+12:
		form.Class, form.Version = int64At(d, headerSize), int32(int32At(d, headerSize+8))
	}
	return form
}

// holds reports whether b has n bytes at position at. Both numbers may come from damaged input.
func holds(b []byte, at, n int) bool { return at >= 0 && n >= 0 && n <= len(b)-at }

func int16At(b []byte, at int) int   { return int(int16(binary.BigEndian.Uint16(b[at:]))) }
func int32At(b []byte, at int) int   { return int(int32(binary.BigEndian.Uint32(b[at:]))) }
func int64At(b []byte, at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func appendInt32(dst []byte, n int) []byte   { return binary.BigEndian.AppendUint32(dst, uint32(n)) }
func appendInt64(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)) }

// appendSized appends a string or a byte array.
func appendSized[S string | []byte](dst []byte, s S) []byte {
	return append(appendInt32(dst, len(s)), s...)
}

// sizedAt returns the string or byte array at a position, and where it ends.
func sizedAt(b []byte, at int) (content []byte, end int, ok bool) {
	if !holds(b, at, 4) {
		return nil, 0, false
	}
	n := int32At(b, at)
	if at += 4; !holds(b, at, n) {
		return nil, 0, false
	}
	return b[at : at+n], at + n, true
}
