package exec

import (
	"sync/atomic"
	"time"
)

// A stopwatch adds up stretches of time. It has one writer at a time, and any goroutine may read it, also while it runs.
type stopwatch struct {
	total, since time.Duration
	// shown is twice the total. While the watch runs it is twice the total less since, plus one.
	shown atomic.Int64
}

func (w *stopwatch) start(now time.Duration) {
	w.since = now
	w.shown.Store(int64(w.total-now)<<1 | 1)
}

// stop returns the length of the stretch.
func (w *stopwatch) stop(now time.Duration) time.Duration {
	w.add(now - w.since)
	return now - w.since
}

// add must not be called while the watch runs.
func (w *stopwatch) add(d time.Duration) {
	w.total += d
	w.shown.Store(int64(w.total) << 1)
}

func (w *stopwatch) read(now time.Duration) time.Duration {
	shown := w.shown.Load()
	return time.Duration(shown>>1 + shown&1*int64(now))
}

// A lap reads a stopwatch piece by piece.
type lap time.Duration

// to returns how much a reading exceeds all earlier ones by.
func (l *lap) to(reading time.Duration) time.Duration {
	gain := max(0, reading-time.Duration(*l))
	*l += lap(gain)
	return gain
}
