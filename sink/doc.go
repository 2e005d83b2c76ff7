// Package sink holds the built-in sinks and the builder for custom ones.
//
// A sink is a value: each option returns a copy, and there is no final Build
// call. Building one never fails or panics. Its mistakes are reported when the
// pipeline is run or explained.
//
// To write a sink of your own, use [Func] or start from [New]. For one
// whose writes take effect exactly once, give [Transactional] a [Tx].
package sink
