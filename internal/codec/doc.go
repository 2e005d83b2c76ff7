// Package codec compiles, once per type, what the engine needs to know about users'
// types: how to hash, compare and copy a [Key], and how to encode a [Vector] of values.
//
// # Format
//
// Schemas, encoded values and key partitions are stored, so later releases must keep to them.
// Values lie one after another, with no tags or padding. Numbers are little-endian, a count is
// an unsigned varint, and every value takes at least one byte.
//
//	schema                      encoding
//	bool                        0 or 1
//	int8 … uint64               its bits; int is int64, and uint and uintptr are uint64
//	float32 … complex128        its bits, the real part first
//	string                      count(bytes) bytes
//	time                        int64(Unix seconds) uint32(nanoseconds) zone
//	binary(pkg.T), gob(pkg.T)   as a string, what MarshalBinary or GobEncode gives
//	*T                          0 for nil, or 1 T
//	[]T                         0 for nil, or count(elements+1) T…
//	map[K]V                     0 for nil, or count(entries+1) {K V}…, in any order
//	[n]T, struct{A T; B U}      the elements or fields in order, or 0 if there are none
//	#1=T, #1                    T; the label lets a recursive type refer to itself
//
// A zone is 0 for UTC, 1 for Local, or 2 for a fixed zone or 3 for one of the time zone database,
// followed by its name as a string and its offset at that instant as an int64 of seconds.
package codec
