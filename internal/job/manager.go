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
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/store"
)

// ErrNotFound is wrapped by the error for a job or an export that does not exist.
var ErrNotFound = errors.New("not found")

// A Service is a member's way to its store's jobs.
type Service interface {
	// Submit starts a job, or returns the live one that has its name. It waits until the first execution has started or failed to.
	Submit(context.Context, Submission) (Handle, error)
	// Job returns the latest job of a name.
	Job(ctx context.Context, name string) (Handle, error)
	// Jobs returns the latest of each name, in the order of the names. See mostEnded for how long those that have ended stay.
	Jobs(context.Context) ([]Handle, error)
	// Close has the member's jobs take a last snapshot and stop, or move. They stay running in the store.
	Close()
	// Abandon stops them at once.
	Abandon()
	keeper
}

// A Manager runs the jobs in a store. It is the [Service] of a member on its own; in a cluster, the coordinator has one.
type Manager struct {
	store  store.Store
	logger *slog.Logger
	term   term
	// venueOf returns nil for a definition that is not known.
	venueOf func(definition string) venue
	// cherished returns the names whose completed jobs must be kept, however old they are.
	cherished func(context.Context) ([]string, error)

	life    context.Context
	abandon context.CancelFunc
	runners sync.WaitGroup

	ranks   atomic.Uint64
	tidying chan struct{} // rung when a job has ended
	tidier  sync.WaitGroup

	admitting chan struct{} // a lock that can be waited for with a context
	inherited inheritance   // of a member on its own
	holds     holds
	restoring atomic.Pointer[restoration]

	mu     sync.Mutex
	jobs   map[string]*runner
	closed bool
}

// Open reads the jobs in a store that no other member uses, and resumes those that were running and whose definitions are in builds.
func Open(ctx context.Context, s store.Store, logger *slog.Logger, builds map[string]Build) (Service, error) {
	m := newManager(context.Background(), s, logger, term{}, func(definition string) venue { return alone(s, builds[definition]) })
	m.cherished = m.inherited.cherished
	if err := m.open(ctx); err != nil {
		m.Abandon()
		return nil, err
	}
	return m, nil
}

// newManager returns a manager that stops at once when life is done.
func newManager(life context.Context, s store.Store, logger *slog.Logger, t term, venueOf func(string) venue) *Manager {
	m := &Manager{store: s, logger: logger, term: t, venueOf: venueOf, jobs: map[string]*runner{}, admitting: make(chan struct{}, 1)}
	m.life, m.abandon = context.WithCancel(life)
	m.tidying = make(chan struct{}, 1)
	return m
}

func (m *Manager) inCluster() bool { return m.term != term{} }

// unlessDeposed returns err, and stops the manager if it says that there is a later one.
func (m *Manager) unlessDeposed(err error) error {
	if errors.Is(err, errDeposed) {
		m.abandon()
	}
	return err
}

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

// add starts the runner of a job whose record is known. Without a venue, a live job is suspended, but not in the store.
func (m *Manager) add(file *recordFile, venue venue, started chan<- error) *runner {
	rec := file.record
	r := &runner{
		front: &front{
			spec: rec.Spec, id: rec.ID, earlier: rec.Earlier, bell: make(chan struct{}, 1), changed: make(chan struct{}),
			info: Info{Status: rec.Status, Cause: rec.cause(), Epoch: rec.Epoch, Counts: rec.Counts, Snapshots: rec.Snapshots, Watermark: flow.NoWatermark},
		},
		manager: m, file: file, logger: m.logger.With("job", rec.Spec.Name), venue: venue, status: rec.Status, started: started,
		damage: file.damage, restoredBy: rec.Command,
	}
	if file.damage != nil {
		r.venue = nil
	}
	if r.venue == nil && rec.live() {
		r.status, r.info.Status, r.info.Cause = Suspended, Suspended, r.undefined()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[r.Name()] = r
	rank := m.ranks.Add(1)
	m.runners.Go(func() {
		if r.run(m.life); rec.live() {
			rank = m.ranks.Add(1)
		}
		m.noteEnd(r, rank)
	})
	return r
}

func (m *Manager) forget(r *runner) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.jobs, r.Name())
}

func (m *Manager) runnerOf(name string) *runner {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.jobs[name]
}

// Job implements [Service].
func (m *Manager) Job(ctx context.Context, name string) (Handle, error) {
	r, err := m.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return r.front, nil
}

// Jobs implements [Service].
func (m *Manager) Jobs(context.Context) ([]Handle, error) {
	return flow.Map(nil, m.all(), func(r *runner) Handle { return r.front }), nil
}

func (m *Manager) all() []*runner {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.SortedFunc(maps.Values(m.jobs), func(a, b *runner) int { return strings.Compare(a.Name(), b.Name()) })
}

func (m *Manager) find(ctx context.Context, name string) (r *runner, err error) {
	if r = m.runnerOf(name); r == nil && m.inCluster() && store.CheckName(jobPrefix+name) == nil {
		err = m.exclusively(ctx, func() (err error) {
			if r = m.runnerOf(name); r != nil {
				return nil
			}
			file, err := m.take(ctx, jobPrefix+name)
			if err == nil && file.exists() {
				r = m.add(file, m.venueOf(file.record.Spec.Definition), nil)
			}
			return err
		})
	}
	if r == nil && err == nil {
		err = fmt.Errorf("job %q: %w", name, ErrNotFound)
	}
	return r, err
}

// exclusively runs a function that may add runners, unless the manager has closed.
func (m *Manager) exclusively(ctx context.Context, fn func() error) error {
	select {
	case m.admitting <- struct{}{}:
		defer func() { <-m.admitting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if m.closed {
		return ErrClosed
	}
	return fn()
}

// shut returns the runners, to which none will be added.
func (m *Manager) shut() []*runner {
	m.admitting <- struct{}{}
	defer func() { <-m.admitting }()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	return slices.Collect(maps.Values(m.jobs))
}

// closeTimeout is how long closing waits for the jobs' last snapshots.
const closeTimeout = 30 * time.Second

// Close implements [Service].
func (m *Manager) Close() {
	defer m.Abandon()
	ctx, cancel := context.WithTimeout(m.life, closeTimeout)
	defer cancel()
	if m.inCluster() { // where a runner may be waiting for an outage to end
		defer context.AfterFunc(ctx, m.abandon)()
	}
	var stops sync.WaitGroup
	for _, r := range m.shut() {
		stops.Go(func() { _ = r.Do(ctx, Command{Action: stop}) }) // fails only if the job has ended, or is made to
	}
	stops.Wait()
	m.runners.Wait()
}

// Abandon implements [Service].
func (m *Manager) Abandon() {
	m.abandon()
	m.shut()
	m.runners.Wait()
	m.tidier.Wait()
}
