package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/exec"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/store"
)

// ErrNotFound is wrapped by the error for a job or an export that does not exist.
var ErrNotFound = errors.New("not found")

// A Manager runs the jobs in a store, which no other manager may use at the same time.
type Manager struct {
	store   store.Store
	logger  *slog.Logger
	runners sync.WaitGroup

	submitting chan struct{} // a lock that can be waited for with a context

	mu     sync.Mutex
	jobs   map[string]*entry
	closed bool
}

type entry struct {
	runner *runner
	// dormant jobs are live, but the program has not said how to build them.
	dormant bool
	// inherited jobs were live when the manager opened, and have not been submitted to it.
	inherited bool
}

// Open reads a store's jobs, and resumes those that were running and whose definitions are in builds.
func Open(ctx context.Context, s store.Store, logger *slog.Logger, builds map[string]Build) (*Manager, error) {
	m := &Manager{store: s, logger: logger, jobs: map[string]*entry{}, submitting: make(chan struct{}, 1)}
	files, err := m.readAll(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if strings.HasPrefix(file.key, jobPrefix) {
			live, build := file.record.live(), builds[file.record.Spec.Definition]
			m.add(file, build, nil).inherited = live
		}
	}
	return m, nil
}

// readAll returns all records, and deletes what jobs that have ended left behind.
func (m *Manager) readAll(ctx context.Context) (files []*recordFile, err error) {
	for _, prefix := range []string{jobPrefix, exportPrefix} {
		keys, err := m.store.Keys(ctx, prefix)
		if err != nil {
			return nil, fmt.Errorf("listing the store's records: %w", err)
		}
		for _, key := range keys {
			file := &recordFile{store: m.store, key: key}
			if err := file.refresh(ctx); err != nil {
				return nil, err
			}
			if file.revision != 0 {
				files = append(files, file)
			}
		}
	}
	// A list of keys may be stale, so only blobs whose owner is known to have retired them are deleted.
	for _, file := range files {
		if strings.HasPrefix(file.key, jobPrefix) && !file.record.live() {
			sweep(ctx, m.store, jobPrefix+file.record.ID+"/", file.record.Snapshot.needs)
		}
	}
	return files, nil
}

// add starts the runner of a job whose record is known.
func (m *Manager) add(file *recordFile, build Build, started chan<- error) *entry {
	rec := file.record
	r := &runner{
		Job: &Job{
			Name: rec.Spec.Name, bell: make(chan struct{}, 1), changed: make(chan struct{}),
			info: Info{Status: rec.Status, Epoch: rec.Epoch, Counts: rec.Counts, Snapshots: rec.Snapshots, Watermark: flow.NoWatermark},
		},
		manager: m, file: file, spec: rec.Spec, id: rec.ID, logger: m.logger.With("job", rec.Spec.Name),
		build: build, status: rec.Status, started: started,
	}
	e := &entry{runner: r, dormant: build == nil && rec.live()}
	if rec.Cause != "" {
		r.info.Cause = errors.New(rec.Cause)
	}
	if e.dormant { // suspended, but not in the store
		missing := fmt.Errorf("its definition %q is not in Config.Jobs, and it has not been submitted again", rec.Spec.Definition)
		r.build = func(Args) (*exec.Layout, error) { return nil, missing }
		r.status, r.info.Status, r.info.Cause = Suspended, Suspended, missing
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[r.Name] = e
	m.runners.Go(func() { r.run(context.Background()) })
	return e
}

// A Submission is a job to be started.
type Submission struct {
	Spec
	Build Build
	// SameArgs compares other arguments with the submission's.
	SameArgs     func(Args) bool
	FromSnapshot string
	DropState    []string
}

// Submit starts a job, or returns the live one that has its name. It waits until the first execution has started or failed to.
func (m *Manager) Submit(ctx context.Context, s Submission) (*Job, error) {
	started := make(chan error, 1)
	job, err := m.admit(ctx, s, started)
	if err != nil {
		return nil, err
	}
	select {
	case err = <-started:
	case <-ctx.Done():
		return nil, fmt.Errorf("job %q was submitted, but has not started yet: %w", s.Name, ctx.Err())
	}
	if err != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.jobs[s.Name].runner.Job == job {
			delete(m.jobs, s.Name)
		}
		return nil, err
	}
	return job, nil
}

func (m *Manager) admit(ctx context.Context, s Submission, started chan error) (*Job, error) {
	select {
	case m.submitting <- struct{}{}:
		defer func() { <-m.submitting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m.mu.Lock()
	old, closed := m.jobs[s.Name], m.closed
	m.mu.Unlock()
	if closed {
		return nil, ErrClosed
	}
	if old != nil {
		// An inherited job may have completed already. Its submitter cannot know, and must not start it again.
		if status := old.runner.Info().Status; status == Running || status == Suspended || old.inherited && status == Completed {
			started <- nil
			return m.rejoin(ctx, old, s)
		}
	}
	file := &recordFile{store: m.store, key: jobPrefix + s.Name}
	if err := file.update(ctx, func(rec *record) (err error) {
		if rec.live() {
			return fmt.Errorf("the store has a job named %q that this member is not running; restart the member", s.Name)
		}
		*rec = record{ID: NewID(), Spec: s.Spec, Status: Running}
		rec.Snapshot, err = m.initialSnapshot(ctx, s, rec.ID)
		return err
	}); err != nil {
		return nil, err
	}
	return m.add(file, s.Build, started).runner.Job, nil
}

// rejoin returns the live job that a submission repeats.
func (m *Manager) rejoin(ctx context.Context, old *entry, s Submission) (*Job, error) {
	if spec := old.runner.spec; spec.Definition != s.Definition || !s.SameArgs(spec.Args) {
		return nil, fmt.Errorf("there is a job named %q with another definition or other arguments; cancel it or choose another name", s.Name)
	}
	old.inherited = false
	if !old.dormant {
		return old.runner.Job, nil
	}
	if err := old.runner.Do(ctx, stop, ""); err != nil {
		return nil, err
	}
	return m.add(old.runner.file, s.Build, nil).runner.Job, nil
}

// initialSnapshot copies the export that a job starts from, so that the export can be deleted.
func (m *Manager) initialSnapshot(ctx context.Context, s Submission, id string) (*snapshotRef, error) {
	if s.FromSnapshot == "" {
		return nil, nil
	}
	export, err := m.existingExport(ctx, s.FromSnapshot)
	if err != nil {
		return nil, err
	}
	snap, err := load(ctx, m.store, export.record.Snapshot)
	if err == nil {
		err = snap.drop(s.DropState)
	}
	if err != nil {
		return nil, err
	}
	return snap.copyTo(ctx, m.store, jobPrefix+id+"/0")
}

func (m *Manager) exportFile(name string) *recordFile {
	return &recordFile{store: m.store, key: exportPrefix + name}
}

func (m *Manager) existingExport(ctx context.Context, name string) (*recordFile, error) {
	file := m.exportFile(name)
	err := file.refresh(ctx)
	if err == nil && file.revision == 0 {
		err = fmt.Errorf("snapshot %q: %w", name, ErrNotFound)
	}
	return file, err
}

// Exports returns the names of the exported snapshots, in order.
func (m *Manager) Exports(ctx context.Context) ([]string, error) {
	keys, err := m.store.Keys(ctx, exportPrefix)
	slices.Sort(keys)
	return flow.Map(nil, keys, func(key string) string { return strings.TrimPrefix(key, exportPrefix) }), err
}

// DeleteExport deletes an exported snapshot.
func (m *Manager) DeleteExport(ctx context.Context, name string) error {
	file, err := m.existingExport(ctx, name)
	if err != nil {
		return err
	}
	return file.remove(ctx, exportPrefix)
}

// Job returns the latest job of a name.
func (m *Manager) Job(name string) (*Job, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.jobs[name]; e != nil {
		return e.runner.Job, nil
	}
	return nil, fmt.Errorf("job %q: %w", name, ErrNotFound)
}

// closeTimeout is how long closing waits for the jobs' last snapshots.
const closeTimeout = 30 * time.Second

// Close has each running job take a last snapshot and stop. It stays running in the store.
func (m *Manager) Close() {
	m.submitting <- struct{}{}
	defer func() { <-m.submitting }()
	m.mu.Lock()
	m.closed = true
	entries := slices.Collect(maps.Values(m.jobs))
	m.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	for _, e := range entries {
		m.runners.Go(func() { _ = e.runner.Do(ctx, stop, "") }) // fails only if the job has ended, or is made to
	}
	m.runners.Wait()
}
