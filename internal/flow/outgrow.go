package flow

import (
	"os"
	"unsafe"
)

// largeBytes is the size from which memory that has been outgrown goes back to the system at once. The collector
// would keep it until the heap had doubled, so that a large table would take twice what it needs.
const largeBytes = 4 << 20

// Outgrow is [Reserve] for a slice that nothing else refers to. If that has to move, its old memory is cleared.
// The spare capacity that it adds is zero, and takes no memory until it is used.
func Outgrow[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return move(s, len(s)+max(n, len(s)))
}

// Cover is [Extend] for a slice that nothing else refers to, and whose spare capacity is zero.
func Cover[T any](s []T, n int) []T {
	if n <= len(s) {
		return s
	}
	return Outgrow(s, n-len(s))[:n]
}

func move[T any](s []T, capacity int) []T {
	moved := make([]T, len(s), capacity)
	size := max(1, int(unsafe.Sizeof(s[0])))
	large := len(s)*size >= largeBytes
	if large {
		release(moved[len(s):capacity]) // the allocator may have touched it
	}
	for lo, step := 0, max(1, largeBytes/size); lo < len(s); lo += step {
		piece := s[lo:min(len(s), lo+step)]
		copy(moved[lo:], piece)
		if clear(piece); large {
			release(piece)
		}
	}
	return moved
}

// Discard clears a slice that will not be used again, and gives its memory back to the system.
func Discard[T any](s []T) {
	clear(s)
	release(s)
}

// release gives back the whole pages of a slice of zero values. They still read as zero.
func release[T any](s []T) {
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
	page := os.Getpagesize()
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(bytes))) % uintptr(page))
	if pages := (len(bytes) - skip) / page; pages > 0 {
		releasePages(bytes[skip:][:pages*page])
	}
}
