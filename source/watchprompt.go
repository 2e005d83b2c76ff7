package source

import (
	"context"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/wake"
)

// The pause after a scan is at least a multiple of the time that it took, which bounds the CPU that scans use.
const (
	promptedPause, promptedPauseFactor     = 2 * time.Millisecond, 4
	unpromptedPause, unpromptedPauseFactor = time.Second, 200
)

// A scanTimer says when to scan a directory: soon after the system has reported a change in it, and now
// and then in any case. Reports get lost, and network disks make none, so what they say is never used.
type scanTimer struct {
	processor core.Context
	notifier  *fsnotify.Watcher // nil if the system has none to spare
	warned    bool
	prompts   chan struct{}
	prompted  bool
	soonest   time.Time
	latest    time.Time
}

func newScanTimer(processor core.Context) *scanTimer {
	t := &scanTimer{processor: processor, prompts: make(chan struct{}, 1)}
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		t.warn(err)
		return t
	}
	t.notifier = notifier
	processor.Defer(notifier.Close)
	processor.Go(func(ctx context.Context) error {
		for {
			select {
			case <-notifier.Events:
			case <-notifier.Errors: //nolint:errcheck // reports were lost, which a scan makes up for
			case <-ctx.Done():
				return nil
			}
			wake.Ring(t.prompts)
		}
	})
	return t
}

// watch asks for reports about these directories, and no others.
func (t *scanTimer) watch(dirs []string) {
	if t.notifier == nil {
		return
	}
	missing, kept := make(map[string]bool, len(dirs)), 0
	for _, dir := range dirs {
		missing[dir] = true
	}
	for _, dir := range t.notifier.WatchList() {
		if missing[dir] {
			delete(missing, dir)
			kept++
		} else {
			_ = t.notifier.Remove(dir) // fails if it has gone by itself, which it does not when a parent is moved
		}
	}
	for dir := range missing {
		if err := t.notifier.Add(dir); err != nil && !isGone(err) {
			t.warn(err)
		}
	}
	// Add succeeds, and lists nothing new, for a directory that is watched under another path.
	if len(missing) > 0 && len(t.notifier.WatchList()) > kept {
		t.prompt() // for what changed between the listing and now
	}
}

func (t *scanTimer) warn(cause error) {
	if !t.warned {
		t.warned = true
		t.processor.Logger.Warn("changes to files are not reported; looking for them at intervals", "every", unpromptedPause, "cause", cause)
	}
}

// prompt asks for a scan soon.
func (t *scanTimer) prompt() { t.prompted = true }

// scanned notes the end of a scan. No report will end the wait of a file that is held back, so it must not be put off for long.
func (t *scanTimer) scanned(began time.Time, holdsBack bool) {
	now := time.Now()
	took := now.Sub(began)
	t.soonest = now.Add(max(promptedPause, promptedPauseFactor*took))
	pause := min(unpromptedPauseFactor*took, time.Minute)
	if holdsBack {
		pause = promptedPauseFactor * took
	}
	t.latest = now.Add(max(unpromptedPause, pause))
}

// due reports whether it is time for a scan, and then forgets the prompts so far.
func (t *scanTimer) due() bool {
	select {
	case <-t.prompts:
		t.prompted = true
	default:
	}
	if time.Now().Before(t.next()) {
		return false
	}
	t.prompted = false
	return true
}

func (t *scanTimer) next() time.Time {
	if t.prompted {
		return t.soonest
	}
	return t.latest
}

// wait returns when a scan is due, or after the longest wait.
func (t *scanTimer) wait(ctx context.Context, longest time.Duration) error {
	for deadline := time.Now().Add(longest); ; t.prompted = true {
		select {
		case <-t.prompts:
		case <-time.After(min(time.Until(deadline), time.Until(t.next()))):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
