package ramjet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/store"
)

// Config's zero value is one in-memory member that opens no port and writes no file.
type Config struct {
	// Name appears in the member's log.
	Name string
	// Store keeps the jobs and their snapshots. With jetstream.Embedded they survive the process.
	// Only one member may use a store at a time.
	Store store.Opener
	// Jobs are the definitions by which the member resumes the store's jobs when it starts.
	// A job whose definition is not here resumes when it is submitted again.
	Jobs []Definition
	// Grid configures the maps and caches. It should be the same on every member.
	Grid grid.Config
	// Options apply to all the member's pipelines.
	Options []Option
	Logger  *slog.Logger
}

// A Member runs jobs.
type Member struct {
	options []Option
	grid    *grid.Grid
	jobs    *job.Manager
	close   func() error
}

// Start opens the store and resumes the jobs that were running in it. The member outlives ctx.
func Start(ctx context.Context, cfg Config) (*Member, error) {
	logger := cmp.Or(cfg.Logger, slog.Default())
	if cfg.Name != "" {
		logger = logger.With("member", cfg.Name)
	}
	m := &Member{options: append([]Option{Logger(logger)}, cfg.Options...)}
	builds := map[string]job.Build{}
	for _, def := range cfg.Jobs {
		if def == nil || builds[def.Name()] != nil {
			return nil, errors.New("Config.Jobs has a nil definition, or two with one name")
		}
		builds[def.Name()] = def.builder(m)
	}
	s, err := cmp.Or[store.Opener](cfg.Store, store.NewMemory()).Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	closeGrid, err := m.openGrid(cfg.Grid, shard.Host{Store: s, Volatile: cfg.Store == nil, Logger: logger})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if m.jobs, err = job.Open(ctx, s, logger, builds); err != nil {
		closeGrid()
		return nil, errors.Join(err, s.Close())
	}
	m.close = sync.OnceValue(func() error {
		m.jobs.Close()
		closeGrid()
		return s.Close()
	})
	return m, nil
}

// Close has each running job take a last snapshot and stop, and closes the store. The jobs
// go on when a member next opens it. After 30 seconds it stops waiting for those snapshots.
func (m *Member) Close() error { return m.close() }

// NewPipeline returns a pipeline with the member's options and grid. Run, Collect and All run it on this member alone.
func (m *Member) NewPipeline() *Pipeline { return NewPipeline(m.options...) }

// ErrNotFound is wrapped by the error for a job or a snapshot that does not exist.
var ErrNotFound = job.ErrNotFound

// Job returns the latest job of that name, which may have ended.
func (m *Member) Job(_ context.Context, name string) (*Job, error) {
	found, err := m.jobs.Job(name)
	if err != nil {
		return nil, err
	}
	return &Job{found}, nil
}

// Snapshots returns the names of the exported snapshots.
func (m *Member) Snapshots(ctx context.Context) ([]string, error) { return m.jobs.Exports(ctx) }

// DeleteSnapshot deletes an exported snapshot. Jobs that were started from it have their own copy.
func (m *Member) DeleteSnapshot(ctx context.Context, name string) error {
	return m.jobs.DeleteExport(ctx, name)
}
