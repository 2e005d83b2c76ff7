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
	files, err := m.readJobs(ctx)
	if err == nil {
		err = m.checkOwners(ctx, files)
	}
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		live := file.record.live()
		m.add(file, builds[file.record.Spec.Definition], nil).inherited = live
	}
	return m, nil
}

func (m *Manager) readJobs(ctx context.Context) (files []*recordFile, err error) {
	keys, err := m.store.Keys(ctx, jobPrefix)
	if err != nil {
		return nil, fmt.Errorf("listing the store's jobs: %w", err)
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
	return files, nil
}

// checkOwners refuses a store that has lost a job's record, since submitting that job again would repeat
// all its results. A record always outlives its snapshots, apart from the copy that a job starts from.
func (m *Manager) checkOwners(ctx context.Context, files []*recordFile) error {
	blobs, err := m.store.Blobs(ctx, jobPrefix)
	for _, blob := range blobs {
		owner := slices.IndexFunc(files, func(f *recordFile) bool { return strings.HasPrefix(blob, f.record.blobs()) })
		switch {
		case owner < 0 && !strings.HasSuffix(blob, "/"+firstCopy):
			return fmt.Errorf("the store is damaged: it has the snapshot %s, but not its job's record", blob)
		case owner < 0 || !files[owner].record.live():
			_ = m.store.DeleteBlob(ctx, blob) // or the next member will
		}
	}
	return err
}

// firstCopy ends the name of the blob of an export, and of a job's copy of one.
const firstCopy = "copy"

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
	file := &recordFile{store: m.store, key: jobPrefix + s.Name}
	if old == nil || !old.answersFor() {
		if err := file.refresh(ctx); err != nil {
			return nil, err
		}
		if old = nil; file.record.live() { // an earlier submission seemed to fail, but was recorded
			old = m.add(file, nil, nil)
		}
	}
	if old != nil {
		started <- nil
		return m.rejoin(ctx, old, s)
	}
	if err := file.update(ctx, func(rec *record) (err error) {
		if err := sweep(ctx, m.store, rec.blobs(), nil); err != nil {
			return err
		}
		*rec = record{ID: NewID(), Spec: s.Spec, Status: Running}
		rec.Snapshot, err = m.initialSnapshot(ctx, s, rec.blobs()+firstCopy)
		return err
	}); err != nil {
		return nil, err
	}
	return m.add(file, s.Build, started).runner.Job, nil
}

// answersFor reports whether a submission under the job's name means this job. An inherited
// one may have completed already; its submitter cannot know, and must not start it again.
func (e *entry) answersFor() bool {
	status := e.runner.Info().Status
	return status == Running || status == Suspended || e.inherited && status == Completed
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
func (m *Manager) initialSnapshot(ctx context.Context, s Submission, blob string) (*snapshotRef, error) {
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
	return snap.copyTo(ctx, m.store, blob)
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
	if err == nil {
		err = file.remove(ctx)
	}
	if err != nil {
		return err
	}
	return sweep(ctx, m.store, exportPrefix+file.record.ID+"/", nil)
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
