package job

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// mostEnded is how many of the latest jobs are kept, for each way of ending. There are
// more of those that completed, as a member that comes late to submit one must find it.
var mostEnded = map[string]int{Cancelled: 100, Completed: 1000}

// sortByAge puts the keys that were written longest ago first, which is how the order of ended jobs outlives a manager.
func (m *Manager) sortByAge(ctx context.Context, keys []string) {
	revisions := map[string]store.Revision{}
	for _, key := range keys {
		stored, err := m.store.Get(ctx, key)
		if err != nil {
			return // taking the record will report it
		}
		revisions[key] = stored.Revision
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(revisions[a], revisions[b]) })
}

// noteEnd is called by a runner as it returns.
func (m *Manager) noteEnd(r *runner, rank uint64) {
	if isOver(r.status) && !r.file.record.Ending {
		r.endRank.Store(rank)
		wake.Ring(m.tidying)
	}
}

// keepTidy forgets old jobs as new ones end, until the manager stops. What it fails to forget waits for the next end.
func (m *Manager) keepTidy() {
	for {
		select {
		case <-m.tidying:
			for _, r := range m.outdated(m.life) {
				if m.exclusively(m.life, func() error { return m.unlessDeposed(m.erase(m.life, r)) }) != nil {
					break
				}
			}
		case <-m.life.Done():
			return
		}
	}
}

// outdated returns the ended jobs that need not be kept, the oldest of each kind first.
func (m *Manager) outdated(ctx context.Context) []*runner {
	ended := slices.DeleteFunc(m.all(), func(r *runner) bool { return r.endRank.Load() == 0 })
	slices.SortFunc(ended, func(a, b *runner) int { return cmp.Compare(a.endRank.Load(), b.endRank.Load()) })
	excess := func(status string) []*runner {
		alike := slices.DeleteFunc(slices.Clone(ended), func(r *runner) bool { return r.status != status })
		return alike[:max(len(alike)-mostEnded[status], 0)]
	}
	cancelled, completed := excess(Cancelled), excess(Completed)
	if len(completed) == 0 {
		return cancelled
	}
	cherished, err := m.cherished(ctx)
	if err != nil {
		return cancelled
	}
	return append(cancelled, slices.DeleteFunc(completed, func(r *runner) bool { return slices.Contains(cherished, r.Name()) })...)
}

// erase removes all trace of an ended job. Its blobs go before its record: see [Manager.checkOwners].
func (m *Manager) erase(ctx context.Context, r *runner) error {
	if m.runnerOf(r.Name()) != r || m.holds.active() || m.restoring.Load() != nil {
		return nil
	}
	file := &recordFile{store: m.store, key: jobPrefix + r.Name(), term: m.term}
	switch err := file.refresh(ctx); {
	case isDamage(err), file.exists() && file.record.ID != r.id: // a submission that seemed to fail may have taken the name
		return nil
	case err != nil:
		return err
	}
	if err := sweep(ctx, m.store, r.file.record.blobs(), &r.file.record); err != nil {
		return err
	}
	if err := file.remove(ctx); err != nil {
		return err
	}
	m.forget(r)
	return nil
}

// cherished asks every member which completed jobs must stay.
func (c *Cluster) cherished(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	view, _ := c.Node.View()
	names, errs := askAll(view.Members, func(_ int, m cluster.Member) ([]string, error) { return c.call(ctx, m, cherishedMethod, struct{}{}) })
	return slices.Concat(names...), errors.Join(errs...)
}
