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

	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/store"
)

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
