package exec

import (
	"time"

	"github.com/ramjet/ramjet/internal/flow"
)

// The pause after a read that gave nothing doubles from firstBackOff to usualBackOff. In a long silence
// it goes on growing, as a share of that silence, so that an idle job costs next to nothing.
const (
	firstBackOff   = 25 * time.Microsecond
	usualBackOff   = 5 * time.Millisecond
	longestBackOff = 50 * time.Millisecond
	silenceShare   = 32
)

// A backOff gives the pauses of one silence.
type backOff struct {
	pause, silence time.Duration
	ended          time.Time // the last pause
}

// next keeps to short pauses for a source that will end, or that waits by itself and so would notice input sooner.
func (b *backOff) next(bounded bool) time.Duration {
	if bounded || time.Since(b.ended) > usualBackOff {
		b.silence = 0
	}
	b.pause = min(max(2*b.pause, firstBackOff), max(usualBackOff, b.silence/silenceShare), longestBackOff)
	if b.silence += b.pause; b.pause < longestBackOff {
		return b.pause
	}
	return flow.UntilTick(longestBackOff)
}
