// Package grid holds the types of keyed data.
package grid

// An Entry is a key with its value.
type Entry[K, V any] struct {
	Key   K
	Value V
}
