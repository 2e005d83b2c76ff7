package job

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

func (m *Manager) open(ctx context.Context) error {
	unfinished, err := readRestoration(ctx, m.store)
	if err != nil {
		return err
	}
	if m.restoring.Store(unfinished); unfinished != nil {
		m.logger.Warn(unfinished.refusal().Error())
	}
	files, err := m.takeUnknown(ctx)
	if err == nil && unfinished == nil { // which stores blobs before their records
		err = m.checkOwners(ctx, files)
	}
	if err != nil {
		return err
	}
	for _, file := range files {
		m.inherited.note(&file.record)
		m.add(file, m.venueOf(file.record.Spec.Definition), nil)
	}
	m.tidier.Go(m.keepTidy)
	return nil
}

// mostReads is how many records are read at once.
const mostReads = 16

// takeUnknown takes the records of the jobs that have no runner.
func (m *Manager) takeUnknown(ctx context.Context) ([]*recordFile, error) {
	keys, err := m.store.Keys(ctx, jobPrefix)
	if err != nil {
		return nil, storeError("listing the store's jobs", err)
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return m.runnerOf(strings.TrimPrefix(key, jobPrefix)) != nil })
	m.sortByAge(ctx, keys)
	files := make([]*recordFile, len(keys))
	var reads errgroup.Group
	reads.SetLimit(mostReads)
	for i, key := range keys {
		reads.Go(func() (err error) {
			files[i], err = m.take(ctx, key)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(f *recordFile) bool { return !f.exists() }), nil
}

// take reads a job's record, which may be missing. In a cluster it writes the term there, which shuts earlier coordinators out.
// There, a record that is damaged or lost gets a stand-in, so that no other job suffers.
func (m *Manager) take(ctx context.Context, key string) (*recordFile, error) {
	file := &recordFile{store: m.store, key: key, term: m.term}
	err := file.refresh(ctx)
	if !m.inCluster() {
		return file, err
	}
	name := strings.TrimPrefix(key, jobPrefix)
	switch {
	case err != nil:
	case file.revision == 0:
		err = m.checkNotLost(ctx, name)
	case file.record.Term != m.term:
		err = file.update(ctx, func(*record) error { return nil })
	}
	if isDamage(err) {
		file.standIn(name, err)
		m.logger.Error("the job is suspended", "job", name, "cause", file.damage)
		return file, nil
	}
	return file, m.unlessDeposed(err)
}

// adoptStrays starts the jobs that a stale listing hid from open, or that a deposed coordinator has admitted since.
func (m *Manager) adoptStrays(ctx context.Context) error {
	return m.exclusively(ctx, func() error {
		files, err := m.takeUnknown(ctx)
		for _, file := range files {
			m.add(file, m.venueOf(file.record.Spec.Definition), nil)
		}
		return err
	})
}

// checkOwners refuses a store that has lost a job's record, since submitting that job again would repeat
// all its results. A record always outlives its snapshots, apart from the copy that a job starts from.
// That is not so in a cluster, where a member that was frozen may store a blob at any time; see [Manager.checkNotLost].
func (m *Manager) checkOwners(ctx context.Context, files []*recordFile) error {
	blobs, err := m.store.Blobs(ctx, jobPrefix)
	for _, blob := range blobs {
		owner := slices.IndexFunc(files, func(f *recordFile) bool { return strings.HasPrefix(blob, f.record.blobs()) })
		switch {
		case owner < 0 && m.inCluster():
			m.logger.Warn("the store has a snapshot, but not its job's record", "blob", blob)
		case owner < 0 && !strings.HasSuffix(blob, copySuffix):
			return fmt.Errorf("the store is damaged: it has the snapshot %s, but not its job's record", blob)
		case owner < 0 || !files[owner].record.live():
			_ = m.store.DeleteBlob(ctx, blob) // or the next manager will
		}
	}
	return err
}
