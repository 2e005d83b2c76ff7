package metrics

import "sync/atomic"

// A Counter is a figure of the user's own, from [ramjet.Pipeline.Counter] or [core.Context.Counter].
// It is safe for concurrent use. Cores contend for it, so in a hot loop add once per batch.
type Counter struct{ n atomic.Int64 }

// Add adds n, which should not be negative.
func (c *Counter) Add(n int64) { c.n.Add(n) }

// Value returns what has been added on this member.
func (c *Counter) Value() int64 { return c.n.Load() }
