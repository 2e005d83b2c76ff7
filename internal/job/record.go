package job

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/store"
)

// Keys in the store. Blobs are named by the same prefixes, an ID and a slash.
const (
	jobPrefix    = "jobs/"
	exportPrefix = "exports/"
)

// The states of a job.
const (
	Running   = "running"
	Suspended = "suspended"
	Completed = "completed"
	Cancelled = "cancelled"
)

// A Spec is what a job was submitted with.
type Spec struct {
	Name, Definition string
	Args             Args
	Guarantee        flow.Guarantee
	SnapshotInterval time.Duration
	Retries          int
	RetryDelay       time.Duration
}

// Args are a job's encoded arguments.
type Args struct {
	Schema codec.Schema
	Data   []byte
}

// A record is all that the store knows of a job or an export. It is stored as JSON.
type record struct {
	Format int
	// Nonce makes each write unique, so that its writer can recognise it.
	Nonce    string
	ID       string
	Snapshot *snapshotRef `json:",omitempty"`

	Spec   Spec
	Status string
	Cause  string
	// Ending is set from the job's end until its stages have done what they do after it.
	Ending    bool `json:",omitempty"`
	Epoch     uint64
	Snapshots int64
	Counts    flow.Counts // up to the snapshot
}

// blobs returns the prefix of a job's blobs.
func (r *record) blobs() string { return jobPrefix + r.ID + "/" }

func (r *record) live() bool { return r.Status == Running || r.Status == Suspended }

// A recordFile is one record in the store, as its only writer knows it.
type recordFile struct {
	store store.Store
	key   string
	// record and revision are certain if known is set. After a failed write they are not: it may have been applied.
	record   record
	revision store.Revision
	known    bool
}

// refresh reads the record unless it is known. That also keeps a failed write from being applied later.
func (f *recordFile) refresh(ctx context.Context) error {
	if f.known {
		return nil
	}
	stored, err := store.Read(ctx, f.store, f.key)
	if err != nil {
		return fmt.Errorf("reading the record %s: %w", f.key, err)
	}
	var r record
	if stored.Revision != 0 {
		if err := json.Unmarshal(stored.Value, &r); err != nil {
			return fmt.Errorf("the record %s is damaged: %w", f.key, err)
		}
		if r.Format != formatVersion {
			return fmt.Errorf("the record %s has format %d, and this release reads format %d", f.key, r.Format, formatVersion)
		}
	}
	f.record, f.revision, f.known = r, stored.Revision, true
	return nil
}

// update changes the record by one compare-and-set. change may refuse.
func (f *recordFile) update(ctx context.Context, change func(*record) error) error {
	if err := f.refresh(ctx); err != nil {
		return err
	}
	next := f.record
	if err := change(&next); err != nil {
		return err
	}
	next.Format, next.Nonce = formatVersion, NewID()
	value, err := json.Marshal(next)
	if err != nil {
		return err
	}
	revision, err := store.Swap(ctx, f.store, f.key, value, f.revision)
	if f.known = err == nil; err != nil {
		return fmt.Errorf("writing the record %s: %w", f.key, err)
	}
	f.record, f.revision = next, revision
	return nil
}

// remove deletes the record.
func (f *recordFile) remove(ctx context.Context) error {
	if err := f.refresh(ctx); err != nil || f.revision == 0 {
		return err
	}
	f.known = false
	if err := f.store.Delete(ctx, f.key, f.revision); err != nil {
		return fmt.Errorf("deleting the record %s: %w", f.key, err)
	}
	return nil
}
