// Package span does the arithmetic of windows and of joins in time, in Unix milliseconds.
package span

import (
	"errors"
	"fmt"
	"time"
)

// A Window is a checked definition of windows. A sliding window is made of
// frames, each one step long; a tumbling window is a single frame.
// The frames of sessions are one timeout long.
type Window struct {
	size, step, offset int64
	session            bool
	early              time.Duration
	err                error
}

// Sliding defines windows of a size that start every step.
func Sliding(size, step time.Duration) Window {
	var w Window
	w.size = w.millis("size", size)
	if w.step = size.Milliseconds(); step != size {
		w.step = w.millis("step", step)
	}
	if w.err == nil && w.size%w.step != 0 {
		w.err = fmt.Errorf("the window's size, %v, is not a multiple of its step, %v", size, step)
	}
	return w
}

// Session defines windows that end after a silence.
func Session(timeout time.Duration) Window {
	w := Window{session: true}
	w.size = w.millis("timeout", timeout)
	w.step = w.size
	return w
}

func (w *Window) millis(what string, d time.Duration) int64 {
	if d <= 0 || d%time.Millisecond != 0 {
		w.fail(fmt.Errorf("the window's %s is %v; it must be a positive whole number of milliseconds", what, d))
	}
	return d.Milliseconds()
}

func (w *Window) fail(err error) { w.err = errors.Join(w.err, err) }

// WithOffset shifts the windows' bounds.
func (w Window) WithOffset(by time.Duration) Window {
	switch {
	case w.IsSession():
		w.fail(errors.New("a session window has no offset"))
	case by%time.Millisecond != 0:
		w.fail(fmt.Errorf("the window's offset is %v; it must be a whole number of milliseconds", by))
	}
	w.offset = by.Milliseconds()
	return w
}

// WithEarlyResults sets the period of early results.
func (w Window) WithEarlyResults(every time.Duration) Window {
	if every <= 0 {
		w.fail(fmt.Errorf("the period of early results is %v; it must be positive", every))
	}
	w.early = every
	return w
}

// Err returns the definition's mistakes.
func (w Window) Err() error {
	if w.err == nil && w.IsZero() {
		return errors.New("the window is a zero value; make one with package window")
	}
	return w.err
}

// String describes the windows' bounds. It is stored in snapshots.
func (w Window) String() string {
	switch {
	case w.IsZero():
		return "no window"
	case w.session:
		return fmt.Sprintf("Session(%dms)", w.size)
	}
	return fmt.Sprintf("Sliding(%dms, %dms).Offset(%dms)", w.size, w.step, w.FrameEnd(-1)%w.step)
}

// IsZero reports whether no window is defined.
func (w Window) IsZero() bool { return w.size == 0 }

// IsSession reports whether the windows are sessions.
func (w Window) IsSession() bool { return w.session }

// Slides reports whether windows overlap.
func (w Window) Slides() bool { return w.size != w.step }

// Size is a sliding or tumbling window's length.
func (w Window) Size() int64 { return w.size }

// Step is a frame's length.
func (w Window) Step() int64 { return w.step }

// Timeout is the silence that ends a session.
func (w Window) Timeout() int64 { return w.size }

// Early is the period of early results, or 0.
func (w Window) Early() time.Duration { return w.early }

// FrameEnd returns the end of the frame that holds t.
func (w Window) FrameEnd(t int64) int64 {
	into := (t - w.offset) % w.step
	into += into >> 63 & w.step // rounds down for negative times too
	return t - into + w.step
}
