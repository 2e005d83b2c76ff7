package flow

import "time"

// UntilTick returns the time until the wall clock next shows a multiple of period. Timers that are
// set so go off together, and the process wakes once for them all.
func UntilTick(period time.Duration) time.Duration {
	return period - time.Duration(time.Now().UnixNano())%period
}

// What waits for input or follows the wall clock looks up at every Tick, and after a long silence at every slowTick.
const (
	Tick        = 20 * time.Millisecond
	slowTick    = 200 * time.Millisecond
	longSilence = 3 * time.Second
)

// A Silence is the time without input. Its zero value has just begun.
type Silence struct{ since time.Time }

// Break notes that there has been input.
func (s *Silence) Break() { s.since = time.Time{} }

// UntilTick returns the time until the next look.
func (s *Silence) UntilTick() time.Duration {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	if time.Since(s.since) < longSilence {
		return UntilTick(Tick)
	}
	return UntilTick(slowTick)
}
