package flow

import (
	"slices"
	"unsafe"
)

// A Selection names items of a batch: those at Indexes[Lo:Hi], or with no Indexes, Lo to Hi-1.
type Selection struct {
	Indexes []int32
	Lo, Hi  int
}

// At selects the items at the given indexes.
func At(indexes []int32) Selection { return Selection{Indexes: indexes, Hi: len(indexes)} }

// Len returns the number of selected items.
func (s Selection) Len() int { return s.Hi - s.Lo }

// Index returns the index of the nth selected item.
func (s Selection) Index(n int) int32 {
	if s.Indexes == nil {
		return int32(s.Lo + n)
	}
	return s.Indexes[s.Lo+n]
}

// Append appends the selected elements of from.
func Append[T any](to, from []T, sel Selection) []T {
	if sel.Indexes == nil {
		return append(to, from[sel.Lo:sel.Hi]...)
	}
	indexes := sel.Indexes[sel.Lo:sel.Hi]
	n := len(to)
	to = slices.Grow(to, len(indexes))[:n+len(indexes)]
	tail := to[n:][:len(indexes)]
	for i, at := range indexes {
		tail[i] = from[at]
	}
	return to
}

// Map returns fn of each item, in reuse's memory if that is large enough.
func Map[T, R any](reuse []R, items []T, fn func(T) R) []R {
	out := Resize(reuse, len(items))[:len(items)]
	for i := range items {
		out[i] = fn(items[i])
	}
	return out
}

// Resize returns n elements of any value, in reuse's memory if that is large enough.
func Resize[T any](reuse []T, n int) []T { return slices.Grow(reuse[:0], n)[:n] }

// Reserve makes room for n more elements. It at least doubles the capacity, where append would copy a large slice more often.
func Reserve[T any](s []T, n int) []T {
	if len(s)+n > cap(s) {
		s = slices.Grow(s, max(n, len(s)))
	}
	return s
}

// Extend appends zero values until s has n elements.
func Extend[T any](s []T, n int) []T {
	if old := len(s); n > old {
		s = Reserve(s, n-old)[:n]
		clear(s[old:])
	}
	return s
}

// Prefetch loads the selected elements of a large slice into the cache. Here their misses overlap,
// where in a loop that calls a user's function for each, they would come one after another.
//
//go:noinline
func Prefetch[T any](s []T, indexes []int32) (unused byte) {
	const cached = 256 << 10
	if size := unsafe.Sizeof(s[0]); uintptr(len(s))*size > cached {
		for _, i := range indexes {
			unused += *(*byte)(unsafe.Pointer(&s[i]))
		}
	}
	return unused
}

// A Gap ends a small struct that one processor writes often. The allocator may put the next processor's
// right behind it, and without the gap the two cores would take a cache line from each other at each write.
type Gap [128]byte
