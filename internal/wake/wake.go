// Package wake has the two ways in which a waiting goroutine is woken: by a bell, and by the clock.
package wake

import (
	"context"
	"time"
)

// Ring wakes a bell's listener, and never blocks. A bell with room for one remembers
// that it has rung, but not how often.
func Ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}

// After waits for d, and returns false if ctx ends first.
func After(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
