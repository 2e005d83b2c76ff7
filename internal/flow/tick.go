package flow

import "time"

// UntilTick returns the time until the wall clock next shows a multiple of period. Timers that are
// set so go off together, and the process wakes once for them all.
func UntilTick(period time.Duration) time.Duration {
	return period - time.Duration(time.Now().UnixNano())%period
}
