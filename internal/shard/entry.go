package shard

import (
	"bytes"
	"encoding/binary"

	"github.com/ramjet/ramjet/internal/hzwire"
)

// Data is a serialized key or value. Empty Data is none.
type Data = hzwire.Data

// An entry is laid out as
//
//	uvarint(2·len(key) + hasExpiry) uvarint(len(value)) [int64(expires)] key value
type entry struct {
	key, value Data
	expires    int64 // Unix nanoseconds, or 0 for never
}

// maxEntryHeader is the most bytes before an entry's key.
const maxEntryHeader = 2*binary.MaxVarintLen32 + 8

func (e entry) expiredAt(now int64) bool { return e.expires != 0 && e.expires <= now }

func appendEntry(dst []byte, e entry) []byte {
	head := uint64(len(e.key)) << 1
	if head|uint64(len(e.value)) < 0x80 && e.expires == 0 {
		return append(append(append(dst, byte(head), byte(len(e.value))), e.key...), e.value...)
	}
	if e.expires != 0 {
		head |= 1
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, head), uint64(len(e.value)))
	if e.expires != 0 {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(e.expires))
	}
	return append(append(dst, e.key...), e.value...)
}

// readEntry returns the entry that src starts with, and its size.
func readEntry(src []byte) (e entry, size int) {
	head, at := readLength(src, 0)
	valueSize, at := readLength(src, at)
	if head&1 != 0 {
		e.expires, at = int64(binary.LittleEndian.Uint64(src[at:])), at+8
	}
	keyEnd := at + head>>1
	size = keyEnd + valueSize
	e.key, e.value = src[at:keyEnd:keyEnd], src[keyEnd:size:size]
	return e, size
}

// readLength is [binary.Uvarint] for bytes of our own, small enough to be inlined.
func readLength(src []byte, at int) (n, next int) {
	for shift := 0; ; shift += 7 {
		b := src[at]
		at++
		if n |= int(b&0x7f) << (shift & 63); b < 0x80 {
			return n, at
		}
	}
}

// keyIdentity is the part of a key by which it equals another: all but the hash in its header.
func keyIdentity(key Data) []byte { return key[4:] }

func sameKey(a, b Data) bool { return bytes.Equal(keyIdentity(a), keyIdentity(b)) }
