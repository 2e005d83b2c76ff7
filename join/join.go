// Package join describes keyed joins.
package join

import (
	"time"

	"github.com/ramjet/ramjet/internal/span"
)

// A Kind says which items a join pairs, and what becomes of the others. The zero value is Inner.
type Kind span.Join

// Inner emits only pairs.
func Inner() Kind { return Kind(span.NewJoin(false, false)) }

// Left also emits each left item that has no match.
func Left() Kind { return Kind(span.NewJoin(true, false)) }

// Full also emits each item of either input that has no match.
func Full() Kind { return Kind(span.NewJoin(true, true)) }

// Within matches when from <= right's time - left's time <= to. Both are whole milliseconds.
func (k Kind) Within(from, to time.Duration) Kind { return Kind(span.Join(k).Within(from, to)) }

// A Side is one input's item in a join's result. OK is false if that input had no match.
// It is a value, not a pointer, because batches are reused.
type Side[T any] struct {
	Value T
	OK    bool
}
