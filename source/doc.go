// Package source holds the built-in sources and the builder for custom ones.
//
// A source is a value: each option returns a copy, and there is no final Build
// call. Building one never fails or panics. Its mistakes are reported when the
// pipeline is run or explained.
//
// To write a source of your own, start from [Batch], [Stream] or [TimestampedStream].
package source
