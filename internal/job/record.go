package job

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ramjet/ramjet/internal/codec"
	"github.com/ramjet/ramjet/internal/flow"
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
	// Shape and Names are those of the program and of the members that took the snapshot.
	Shape uint64   `json:",omitempty"`
	Names []string `json:",omitempty"`
	// Command is the ID of the one that made an export, or of the restore that brought a job.
	Command string `json:",omitempty"`

	Spec   Spec
	Status string
	Cause  string
	// Fault is Cause with what errors.Is and errors.As need.
	Fault *remoteError `json:",omitempty"`
	// Ending is set from the job's end until its stages have done what they do after it.
	Ending    bool `json:",omitempty"`
	Epoch     uint64
	Snapshots int64
	Counts    flow.Counts // up to the snapshot

	// Term is that of the last coordinator to write the record.
	Term term `json:",omitzero"`
	// Build is the executable that submitted the job, or last started it.
	Build string `json:",omitempty"`
	// Submitters are the IDs of the members that submitted a job which has ended.
	Submitters []string `json:",omitempty"`
	// Earlier has the last few jobs of this name, for those who still wait for one. The latest is first.
	Earlier []outcome `json:",omitempty"`
}

// A term is one coordinator's time in office. Its zero value is that of a member on its own.
type term struct {
	Cluster string
	Epoch   uint64
}

func (t term) precedes(other term) bool { return t.Cluster == other.Cluster && t.Epoch < other.Epoch }

var errDeposed = errors.New("the cluster has another coordinator")

type outcome struct{ ID, Status string }

func (r *record) cause() error {
	switch {
	case r.Fault != nil:
		return r.Fault
	case r.Cause != "":
		return errors.New(r.Cause)
	}
	return nil
}

func (r *record) setStatus(status string, cause error) {
	if r.Status, r.Cause, r.Fault = status, "", describeError(cause); cause != nil {
		r.Cause = cause.Error()
	}
}

// blobs returns the prefix of a job's blobs.
func (r *record) blobs() string { return jobPrefix + r.ID + "/" }

// covers reports whether the snapshot knows where every source starts. It does not for one that a
// changed program has added, or for one that reads what only a new member has.
func (r *record) covers(cast casting) bool {
	isNew := func(name string) bool { return !slices.Contains(r.Names, name) }
	return r.Snapshot != nil && r.Shape == cast.Shape && !slices.ContainsFunc(cast.names, isNew)
}

func (r *record) live() bool { return r.Status == Running || r.Status == Suspended }

func parseRecord(key string, value []byte) (r record, _ error) {
	if err := json.Unmarshal(value, &r); err != nil {
		return r, fmt.Errorf("the record %s is damaged: %w", key, err)
	}
	if r.Format != formatVersion {
		return r, fmt.Errorf("the record %s has format %d, and this release reads format %d", key, r.Format, formatVersion)
	}
	if name, isJob := strings.CutPrefix(key, jobPrefix); isJob && (r.ID == "" || r.Spec.Name != name || !r.live() && !isOver(r.Status)) {
		return r, fmt.Errorf("the record %s is damaged: it has no ID, another name or an unknown status", key)
	}
	return r, nil
}

// NewID returns the ID of a new job.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }
