package source

import (
	"maps"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
)

// A partition is stored in snapshots.
type partition[P any] struct {
	Name     string
	Position P
}

// A roster assigns a source's partitions to its processors, and decides when
// they all end. None may end on its own: a partition that is listed later could be its to read.
type roster[P any] struct {
	mu        sync.Mutex
	seen      map[string]bool
	unclaimed [][]partition[P] // by processor
	unclosed  int
	ended     bool
}

func newRoster[P any](processors int) *roster[P] {
	return &roster[P]{seen: map[string]bool{}, unclaimed: make([][]partition[P], processors)}
}

// exhausted reports whether there have been partitions and all are closed.
func (r *roster[P]) exhausted() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.seen) > 0 && r.unclosed == 0
}

// enrol assigns the new partitions in a listing. If there are none, and the roster
// was exhausted before the listing was made, the source has ended for good.
func (r *roster[P]) enrol(listed map[string]P, wasExhausted bool) (ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return true
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if !r.seen[name] {
			r.assign(partition[P]{name, listed[name]})
		}
	}
	r.ended = wasExhausted && r.unclosed == 0
	return r.ended
}

// restore takes back a saved partition that is still to be read.
func (r *roster[P]) restore(p partition[P]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.assign(p)
}

// restoreClosed keeps a partition from being started again.
func (r *roster[P]) restoreClosed(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen[name] = true
}

func (r *roster[P]) assign(p partition[P]) {
	r.seen[p.Name] = true
	r.unclosed++
	owner := r.owner(p.Name)
	r.unclaimed[owner] = append(r.unclaimed[owner], p)
}

func (r *roster[P]) owner(partition string) int {
	return int(xxh3.HashString(partition) % uint64(len(r.unclaimed)))
}

// claim returns the partitions that a processor has been assigned since it last asked.
func (r *roster[P]) claim(processor int) []partition[P] {
	r.mu.Lock()
	defer r.mu.Unlock()
	claimed := r.unclaimed[processor]
	r.unclaimed[processor] = nil
	return claimed
}

func (r *roster[P]) closeOne() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unclosed--
}
