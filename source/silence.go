package source

import (
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// A silence says how long a fill waits for input that would wake it. A barrier may have to wait as long,
// so that is brief, and grows only in a long silence, where waking would be all that the job does.
type silence struct{ since time.Time }

const briefWait, longestWait, silenceShare = 20 * time.Millisecond, 200 * time.Millisecond, 16

func (s *silence) heard() { s.since = time.Time{} }

func (s *silence) wait() time.Duration {
	if s.since.IsZero() {
		s.since = time.Now()
	}
	if wait := time.Since(s.since) / silenceShare; wait < longestWait {
		return max(wait, briefWait)
	}
	return flow.UntilTick(longestWait)
}
