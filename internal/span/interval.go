package span

import (
	"fmt"
	"time"
)

// A Join says which items of two inputs match, and which of the others are kept.
type Join struct {
	keepsLeft, keepsRight bool
	timed                 bool
	from, to              time.Duration
}

// NewJoin returns a join with no bounds in time.
func NewJoin(keepsLeft, keepsRight bool) Join {
	return Join{keepsLeft: keepsLeft, keepsRight: keepsRight}
}

// Within bounds the right item's time minus the left one's.
func (j Join) Within(from, to time.Duration) Join {
	j.timed, j.from, j.to = true, from, to
	return j
}

// Err returns the definition's mistake.
func (j Join) Err() error {
	if j.from > j.to || j.from%time.Millisecond != 0 || j.to%time.Millisecond != 0 {
		return fmt.Errorf("Within(%v, %v): the bounds must be whole milliseconds, the lower one first", j.from, j.to)
	}
	return nil
}

// String describes the join. It is stored in snapshots.
func (j Join) String() string {
	kind := map[[2]bool]string{{false, false}: "Inner", {true, false}: "Left", {true, true}: "Full"}[[2]bool{j.keepsLeft, j.keepsRight}]
	if !j.timed {
		return kind
	}
	return fmt.Sprintf("%s.Within(%dms, %dms)", kind, j.from.Milliseconds(), j.to.Milliseconds())
}

// Timed reports whether the join has bounds in time.
func (j Join) Timed() bool { return j.timed }

// A JoinSide is a join as one of its inputs sees it.
type JoinSide struct {
	// An item at t matches those of the other input from t+From to t+To.
	From, To      int64
	KeepUnmatched bool
}

// Sides returns the left and the right side.
func (j Join) Sides() (left, right JoinSide) {
	from, to := j.from.Milliseconds(), j.to.Milliseconds()
	return JoinSide{from, to, j.keepsLeft}, JoinSide{-to, -from, j.keepsRight}
}

// Expiry returns the last instant at which an item at t is needed.
func (s JoinSide) Expiry(t int64) int64 { return t + max(s.To, 0) }
