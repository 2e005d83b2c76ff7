package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	stream "github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/store"
)

// A keeper is the manager as a backup and a restore need it, wherever it is. Its methods are harmless to repeat.
type keeper interface {
	// capture returns the jobs' records, and keeps their snapshots until release.
	capture(context.Context, holder) ([]record, error)
	release(ctx context.Context, backup string) error
	beginRestore(context.Context, restoration) error
	finishRestore(context.Context, restoredJobs) error
}

// A Backup is the jobs' part of one that is being taken. It must be closed.
type Backup struct {
	keeper  keeper
	store   store.Store
	id      string
	exports []string
	jobs    []record
	closed  bool
}

// BeginBackup lists the exports. A later one could be ahead of the backup's grid.
func BeginBackup(ctx context.Context, jobs Service, s store.Store) (*Backup, error) {
	exports, err := Exports(ctx, s)
	return &Backup{keeper: jobs, store: s, id: NewID(), exports: exports}, err
}

// Capture notes each job's record as it is at some time during the call. It waits for no job.
func (b *Backup) Capture(ctx context.Context) (err error) {
	b.jobs, err = b.keeper.capture(ctx, holder{Backup: b.id})
	return err
}

// releaseTimeout outlasts a change of coordinator, after which there is nothing to release.
const releaseTimeout = 30 * time.Second

// Close lets the snapshots go, even if ctx is done.
func (b *Backup) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	b.closed = b.closed || b.keeper.release(ctx, b.id) == nil
}

// WriteTo adds the jobs and the exports to an archive.
func (b *Backup) WriteTo(ctx context.Context, out *stream.Writer) error {
	for _, rec := range b.jobs {
		if err := b.write(ctx, out, jobPrefix+rec.Spec.Name, &rec); err != nil {
			return fmt.Errorf("job %q: %w", rec.Spec.Name, err)
		}
	}
	b.Close(ctx)
	for _, name := range b.exports {
		file := exportFile(b.store, name)
		err := file.refresh(ctx)
		if err == nil && file.revision != 0 {
			err = b.write(ctx, out, file.key, &file.record)
		}
		if err != nil {
			return fmt.Errorf("snapshot %q: %w", name, err)
		}
	}
	return nil
}

func (b *Backup) write(ctx context.Context, out *stream.Writer, key string, rec *record) error {
	value, err := json.Marshal(rec)
	if err == nil {
		err = out.Write(stream.Item{Kind: stream.Record, Name: key, Data: value})
	}
	if err != nil || rec.Snapshot == nil {
		return err
	}
	snap := &snapshot{store: b.store, sums: rec.Snapshot.Blobs}
	for _, name := range slices.Sorted(maps.Keys(snap.sums)) {
		blob, err := snap.blob(ctx, name)
		if errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("%w; if it was replaced or deleted, or the coordinator changed, since the backup began, try again", err)
		}
		if err == nil {
			err = out.Write(stream.Item{Kind: stream.Blob, Name: name, Data: blob})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// capture asks the store and not the runners, which may be waiting for the grid, or deposed.
func (m *Manager) capture(ctx context.Context, by holder) (records []record, _ error) {
	if unfinished := m.restoring.Load(); unfinished != nil {
		return nil, unfinished.refusal()
	}
	m.holds.keepAll(by)
	defer func() { m.holds.keepOnly(by.Backup, records) }()
	keys, err := m.store.Keys(ctx, jobPrefix)
	if err != nil {
		return nil, storeError("listing the store's jobs", err)
	}
	for _, r := range m.all() { // the listing may be stale
		if r.damage != nil && !isOver(r.shown().Status) {
			return nil, r.damage
		}
		keys = append(keys, jobPrefix+r.Name())
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	records = make([]record, len(keys))
	var reads errgroup.Group
	reads.SetLimit(mostReads)
	for i, key := range keys {
		reads.Go(func() error {
			file := &recordFile{store: m.store, key: key, term: m.term}
			err := file.refresh(ctx)
			records[i] = file.record
			return m.unlessDeposed(err)
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(records, func(rec record) bool { return rec.ID == "" }), nil
}

func (m *Manager) release(ctx context.Context, backup string) error {
	m.letGo(ctx, func(by holder) bool { return by.Backup == backup })
	return nil
}

// letGo ends some holds, and deletes the blobs that only they kept.
func (m *Manager) letGo(ctx context.Context, which func(holder) bool) {
	for _, blob := range m.holds.end(which) {
		_ = m.store.DeleteBlob(ctx, blob) // or a later sweep will
	}
}

func (c *Cluster) capture(ctx context.Context, by holder) ([]record, error) {
	by.Member = c.Node.Self().ID
	return c.request(ctx, captureMethod, by)
}

func (c *Cluster) release(ctx context.Context, backup string) error {
	_, err := c.request(ctx, releaseMethod, backup)
	return err
}

func (c *Cluster) beginRestore(ctx context.Context, r restoration) error {
	_, err := c.request(ctx, beginRestoreMethod, r)
	return err
}

func (c *Cluster) finishRestore(ctx context.Context, jobs restoredJobs) error {
	_, err := c.request(ctx, finishRestoreMethod, jobs)
	return err
}

func (c *Cluster) serveAsKeeper() {
	var none struct{}
	c.serveInOffice(captureMethod, func(ctx context.Context, m *Manager, by holder) ([]record, error) { return m.capture(ctx, by) })
	c.serveInOffice(releaseMethod, func(ctx context.Context, m *Manager, backup string) (struct{}, error) {
		return none, m.release(ctx, backup)
	})
	c.serveInOffice(beginRestoreMethod, func(ctx context.Context, m *Manager, r restoration) (struct{}, error) {
		return none, m.beginRestore(ctx, r)
	})
	c.serveInOffice(finishRestoreMethod, func(ctx context.Context, m *Manager, jobs restoredJobs) (struct{}, error) {
		return none, m.finishRestore(ctx, jobs)
	})
}
