// Package limittest tries the limits in docs/limits.md: the memory budget on each kind of state,
// and input far past each limit of size, in a process of its own under a cap on memory.
package limittest
