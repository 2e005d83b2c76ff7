package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/ramjet/ramjet/store"
)

// Config describes a member that is about to join.
type Config struct {
	// Store is what the members share. The caller closes it, after the node.
	Store store.Store
	// Name, Address and Build are shown to the other members in the view.
	// Each is UTF-8 text of up to 512 bytes.
	Name, Address, Build string
	// Logger hears of changes and failures. Nil discards them.
	Logger *slog.Logger
	Timing Timing
}

// Timing sets the protocol's pace. The zero value is the default.
// Members with different timings are safe together.
type Timing struct {
	// Lease is how long a member may serve after a renewal: 3 s by default, and
	// at least 30 ms. All else follows from it. A member renews six times in a
	// lease, gives a store call a third of one, and reads the view thirty times,
	// but at least every 100 ms. A dead one is expelled after about 4/3 of a lease.
	Lease time.Duration
}

const (
	defaultLease = 3 * time.Second
	minLease     = 30 * time.Millisecond
	maxTick      = 100 * time.Millisecond
	maxLabelSize = 512 // every member's labels must fit in the view's record
)

func (c Config) check() error {
	if c.Store == nil {
		return errors.New("no store")
	}
	if lease := c.Timing.lease(); lease < minLease {
		return fmt.Errorf("a lease of %v is below the minimum of %v", lease, minLease)
	}
	return cmp.Or(checkLabel("name", c.Name), checkLabel("address", c.Address), checkLabel("build", c.Build))
}

func checkLabel(what, label string) error {
	if len(label) > maxLabelSize || !utf8.ValidString(label) {
		return fmt.Errorf("the member's %s must be UTF-8 text of up to %d bytes", what, maxLabelSize)
	}
	return nil
}

func (t Timing) lease() time.Duration { return cmp.Or(t.Lease, defaultLease) }

// tick is the interval between reads of the view, and between retries.
func (t Timing) tick() time.Duration { return min(t.lease()/30, maxTick) }

// renewal is the interval between renewals, and between probes of another's lease.
func (t Timing) renewal() time.Duration { return t.lease() / 6 }

// call bounds one call to the store.
func (t Timing) call() time.Duration { return t.lease() / 3 }

// stall is the longest gap between renewals in a store that counts as working.
func (t Timing) stall() time.Duration { return t.renewal() + t.call() }

// grace is how long the store must work before silence means anything: time
// enough for a living member to give up a call that hangs, and make another.
func (t Timing) grace() time.Duration { return 2 * t.call() }

// sweep is the interval between searches for lease records that no view names.
func (t Timing) sweep() time.Duration { return 4 * t.lease() }

// after returns a deadline that the tick nearest to now+interval meets.
func (t Timing) after(now instant, interval time.Duration) instant {
	return now + interval - t.tick()/2
}

// outlast returns a wait that is longer than a lease, even if the waiter's clock
// is 5% fast and the holder's 5% slow.
func outlast(lease time.Duration) time.Duration { return lease + lease/8 }
