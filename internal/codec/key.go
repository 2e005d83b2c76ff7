package codec

import (
	"fmt"
	"math/bits"
	"reflect"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/flow"
)

// A Key hashes, compares and copies keys of one type. Keys are equal as Go has
// it, except that times are equal if they are the same instant, NaN equals
// NaN, and what has a binary form and holds pointers is compared by that form.
// Hashes are the same in every process and on every platform.
type Key[K comparable] struct{ *keyLayout }

// KeyClass sorts key types by the fastest way to handle them.
type KeyClass uint8

// The classes of keys.
const (
	Compound KeyClass = iota
	Empty             // has only one value
	Word              // one integer or boolean
	String            // one string
)

var keyLayouts sync.Map // reflect.Type to *keyLayout

// KeyOf returns K's functions, or an error that names the part of K whose equality depends on an address.
func KeyOf[K comparable]() (Key[K], error) {
	t := reflect.TypeFor[K]()
	if known, ok := keyLayouts.Load(t); ok {
		return Key[K]{known.(*keyLayout)}, nil
	}
	layout, err := compileKey(t)
	if err != nil {
		return Key[K]{}, fmt.Errorf("%v cannot be a key: %w", t, err)
	}
	keyLayouts.Store(t, layout)
	return Key[K]{layout}, nil
}

// Class returns K's class.
func (k Key[K]) Class() KeyClass { return k.class }

// Hash returns a key's hash under a seed.
func (k Key[K]) Hash(key *K, seed uint64) uint64 { return k.hash(unsafe.Pointer(key), seed) }

// Equal reports whether two keys are the same.
func (k Key[K]) Equal(a, b *K) bool {
	return *a == *b || k.loose && k.equal(unsafe.Pointer(a), unsafe.Pointer(b))
}

// Detach gives the key's strings memory of their own, so that keeping it does not keep the text they were cut from.
func (k Key[K]) Detach(key *K) { k.detach(unsafe.Pointer(key)) }

// Partitions writes each key's partition to out.
func (k Key[K]) Partitions(keys []K, out []uint16) {
	switch {
	case k.class == Word && !k.parts[0].narrowInt():
		partitionWords(unsafe.Pointer(unsafe.SliceData(keys)), unsafe.Sizeof(keys[0]), out[:len(keys)])
	case k.class == String:
		partitionStrings(Strings(keys), out)
	default:
		for i := range keys {
			out[i] = partitionOf(k.Hash(&keys[i], 0))
		}
	}
}

func partitionWords(keys unsafe.Pointer, size uintptr, out []uint16) {
	for i := range out {
		out[i] = partitionOf(hashWord(loadWord(unsafe.Add(keys, uintptr(i)*size), size), 0))
	}
}

func partitionStrings(keys []string, out []uint16) {
	for i, key := range keys {
		out[i] = partitionOf(xxh3.HashString(key))
	}
}

// Words returns the bits of keys of class Word: the keys' own memory if they have 64, and otherwise scratch.
func Words[K comparable](keys []K, scratch *[]uint64) []uint64 {
	data, size := unsafe.Pointer(unsafe.SliceData(keys)), unsafe.Sizeof(keys[0])
	if size == 8 {
		return unsafe.Slice((*uint64)(data), len(keys))
	}
	*scratch = flow.Resize(*scratch, len(keys))
	widenWords(data, size, *scratch)
	return *scratch
}

func widenWords(keys unsafe.Pointer, size uintptr, out []uint64) {
	for i := range out {
		out[i] = loadWord(unsafe.Add(keys, uintptr(i)*size), size)
	}
}

// Strings returns keys of class String as strings.
func Strings[K comparable](keys []K) []string {
	return unsafe.Slice((*string)(unsafe.Pointer(unsafe.SliceData(keys))), len(keys))
}

func loadWord(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	}
	return uint64(*(*uint8)(p))
}

func hashWord(word, seed uint64) uint64 {
	hi, lo := bits.Mul64(word^seed^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xbf58476d1ce4e5b9
}

func partitionOf(hash uint64) uint16 { return uint16(hash >> 32 * flow.KeyPartitions >> 32) }
