package job

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	stream "github.com/ramjet/ramjet/internal/archive"
	"github.com/ramjet/ramjet/store"
)

// ErrOccupied refuses a restore into a store that has jobs or exports of its own.
var ErrOccupied = errors.New("the store is in use")

// Contents are what a backup has of jobs and exports, without the blobs' bytes. The zero value is empty.
type Contents struct {
	jobs    []record
	exports map[string]record // by key
	missing map[string]uint64 // the checksums of the blobs that are still to come
}

// Add checks an item.
func (c *Contents) Add(it stream.Item) error {
	if sum, needed := c.missing[it.Name]; it.Kind == stream.Blob && needed && sum == xxh3.Hash(it.Data) {
		delete(c.missing, it.Name)
		return nil
	}
	isExport := strings.HasPrefix(it.Name, exportPrefix)
	if it.Kind != stream.Record || !isExport && !strings.HasPrefix(it.Name, jobPrefix) {
		return errors.New("it is no job, exported snapshot or part of either")
	}
	rec, err := parseRecord(it.Name, it.Data)
	if err != nil {
		return err
	}
	if c.missing == nil {
		c.exports, c.missing = map[string]record{}, map[string]uint64{}
	}
	if isExport {
		c.exports[it.Name] = rec
	} else {
		c.jobs = append(c.jobs, rec)
	}
	if rec.Snapshot != nil {
		for name, sum := range rec.Snapshot.Blobs {
			c.missing[name] = sum
		}
	}
	return nil
}

// Check says whether all snapshots are whole.
func (c *Contents) Check() error {
	for name := range c.missing {
		return fmt.Errorf("the blob %s is missing", name)
	}
	return nil
}

// restoreKey has a [restoration] from a restore's beginning to its end.
const restoreKey = "restore"

// A restoration is a restore, however often it has to be run. It is stored as JSON.
type restoration struct{ ID, Of string }

func (r *restoration) refusal() error {
	return fmt.Errorf("a restore of %s has begun and not finished; if it was interrupted, run it again", r.Of)
}

// readRestoration returns nil if there is none.
func readRestoration(ctx context.Context, s store.Store) (r *restoration, _ error) {
	stored, err := s.Get(ctx, restoreKey)
	if err != nil {
		return nil, storeError("reading the record "+restoreKey, err)
	}
	if stored.Revision != 0 {
		if err := json.Unmarshal(stored.Value, &r); err != nil {
			return nil, fmt.Errorf("the record %s is damaged: %w", restoreKey, err)
		}
	}
	return r, nil
}

// A Restore is the jobs' part of one. From Begin until Finish, no job can be submitted.
type Restore struct {
	keeper      keeper
	store       store.Store
	restoration restoration
	resumed     bool
}

// NewRestore returns a restore that has done nothing yet, or the unfinished one of the same backup.
func NewRestore(ctx context.Context, jobs Service, s store.Store, of string) (*Restore, error) {
	r := &Restore{keeper: jobs, store: s, restoration: restoration{NewID(), of}}
	unfinished, err := readRestoration(ctx, s)
	if r.resumed = unfinished != nil && unfinished.Of == of; r.resumed {
		r.restoration = *unfinished
	}
	return r, err
}

// ID is the same for each run of the restore.
func (r *Restore) ID() string { return r.restoration.ID }

// Resumed reports whether an earlier run has begun it.
func (r *Restore) Resumed() bool { return r.resumed }

// Begin may refuse with [ErrOccupied].
func (r *Restore) Begin(ctx context.Context) error { return r.keeper.beginRestore(ctx, r.restoration) }

// Install stores an item, if it is a blob.
func (r *Restore) Install(ctx context.Context, it stream.Item) error {
	if it.Kind != stream.Blob {
		return nil
	}
	return r.store.PutBlob(ctx, it.Name, bytes.NewReader(it.Data))
}

// Finish stores the records, and has the jobs go on.
func (r *Restore) Finish(ctx context.Context, c *Contents) error {
	for key, restored := range c.exports {
		file := &recordFile{store: r.store, key: key}
		if err := file.update(ctx, func(rec *record) error { *rec = restored; return nil }); err != nil {
			return err
		}
	}
	return r.keeper.finishRestore(ctx, restoredJobs{r.ID(), c.jobs})
}

type restoredJobs struct {
	ID      string
	Records []record
}

func (m *Manager) beginRestore(ctx context.Context, r restoration) error {
	return m.exclusively(ctx, func() error {
		stored, err := store.Read(ctx, m.store, restoreKey)
		if err != nil {
			return storeError("reading the record "+restoreKey, err)
		}
		var begun restoration
		switch _ = json.Unmarshal(stored.Value, &begun); {
		case stored.Revision == 0:
			if err := m.checkVacant(ctx); err != nil {
				return err
			}
			value, _ := json.Marshal(r) // of two strings
			if _, err := store.Swap(ctx, m.store, restoreKey, value, 0); err != nil {
				return storeError("writing the record "+restoreKey, err)
			}
		case begun != r:
			return fmt.Errorf("%w: %w", ErrOccupied, begun.refusal())
		}
		m.restoring.Store(&r)
		return nil
	})
}

func (m *Manager) checkVacant(ctx context.Context) error {
	for _, r := range m.all() {
		if status := r.shown().Status; !isOver(status) {
			return fmt.Errorf("%w: job %q is %s", ErrOccupied, r.Name(), status)
		}
	}
	exports, err := Exports(ctx, m.store)
	if len(exports) > 0 {
		return fmt.Errorf("%w: it has the exported snapshot %q", ErrOccupied, exports[0])
	}
	return err
}

func (m *Manager) finishRestore(ctx context.Context, jobs restoredJobs) error {
	return m.exclusively(ctx, func() error {
		stored, err := store.Read(ctx, m.store, restoreKey)
		if err == nil && stored.Revision != 0 {
			for _, rec := range jobs.Records {
				if err := m.adopt(ctx, jobs.ID, rec); err != nil {
					return m.unlessDeposed(err)
				}
			}
			err = m.store.Delete(ctx, restoreKey, stored.Revision)
		}
		if err != nil {
			return storeError("deleting the record "+restoreKey, err)
		}
		m.restoring.Store(nil)
		return nil
	})
}

// adopt stores a restored job in the place of any that has ended, and starts its runner.
func (m *Manager) adopt(ctx context.Context, restore string, restored record) error {
	name := restored.Spec.Name
	if r := m.runnerOf(name); r != nil && r.restoredBy == restore {
		return nil
	}
	file, err := m.take(ctx, jobPrefix+name)
	if err == nil && file.record.Command != restore {
		err = file.update(ctx, func(rec *record) error {
			if rec.live() {
				return fmt.Errorf("job %q has been submitted meanwhile; cancel it", name)
			}
			*rec = restored
			rec.Command, rec.Submitters = restore, nil
			// The job may have gone on after the backup, or been restored before. Files and transactions
			// are named by their epoch, so this must be later than any that it has had anywhere.
			rec.Epoch = max(rec.Epoch, uint64(time.Now().UnixMilli()))
			return nil
		})
	}
	if err == nil {
		m.add(file, m.venueOf(file.record.Spec.Definition), nil)
	}
	return err
}
