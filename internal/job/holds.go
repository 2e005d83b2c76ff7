package job

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ramjet/ramjet/store"
)

// A holder is a backup, and the member that takes it.
type holder struct{ Backup, Member string }

// holds put off the deletion of the snapshots that backups have yet to copy. The zero value has none.
type holds struct {
	mu     sync.Mutex
	needs  map[holder]func(blob string) bool
	spared map[string]bool
}

// keepAll begins a hold, before it is known which snapshots it is for.
func (h *holds) keepAll(by holder) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.needs == nil {
		h.needs, h.spared = map[holder]func(string) bool{}, map[string]bool{}
	}
	h.needs[by] = func(string) bool { return true }
}

// keepOnly narrows a hold, unless it has ended.
func (h *holds) keepOnly(backup string, records []record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for by := range h.needs {
		if by.Backup == backup {
			h.needs[by] = func(blob string) bool {
				return slices.ContainsFunc(records, func(rec record) bool { return rec.Snapshot.needs(blob) })
			}
		}
	}
}

// end ends some holds, and returns the blobs whose deletion is now due.
func (h *holds) end(which func(holder) bool) (due []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.needs, func(by holder, _ func(string) bool) bool { return which(by) })
	for blob := range h.spared {
		if !h.needed(blob) {
			due = append(due, blob)
			delete(h.spared, blob)
		}
	}
	return due
}

// spare reports whether a blob's deletion must wait, and if so notes it.
func (h *holds) spare(blob string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	needed := h.needed(blob)
	if needed {
		h.spared[blob] = true
	}
	return needed
}

// active reports whether a backup is being taken.
func (h *holds) active() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.needs) > 0
}

func (h *holds) needed(blob string) bool {
	for _, needs := range h.needs {
		if needs(blob) {
			return true
		}
	}
	return false
}

// A sparingStore leaves the blobs that are held to be deleted later.
type sparingStore struct {
	store.Store
	holds *holds
}

func (s sparingStore) DeleteBlob(ctx context.Context, name string) error {
	if s.holds.spare(name) {
		return nil
	}
	return s.Store.DeleteBlob(ctx, name)
}
