package ramjet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/grid"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/connections"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/hzserver"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/plan"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/store"
)

// A Config describes a member. Its zero value is one in-memory member that opens no port and writes no file.
type Config struct {
	// Name appears in the member's log. A source with PerMember knows the member by it after a restart.
	Name string
	// Store keeps the jobs and their snapshots. With jetstream.Embedded they survive the process.
	// Members that share a store are a cluster.
	Store store.Opener
	// Listen is the host:port at which a member of a cluster talks to the others. The default is a free
	// port on the store's host, or on loopback. Any other address needs the store to have a secret or certificates.
	Listen string
	// Advertise is where the others reach it, if not at Listen: a host:port, or a host alone.
	Advertise string
	// Jobs are the definitions by which the member resumes the store's jobs when it starts.
	// A job whose definition is not here resumes when it is submitted again. In a cluster,
	// a member runs only the jobs whose definitions are here.
	Jobs []Definition
	// Grid configures the maps and caches. It should be the same on every member.
	Grid grid.Config
	// Hazelcast has the member serve the grid to Hazelcast's clients.
	Hazelcast HazelcastConfig
	// DataConnections are the outside systems that stages can reach by name.
	DataConnections map[string]core.DataConnection
	// Principals are who may use the console and the Hazelcast port, and for what. They should be the same on
	// every member. With none, anyone may do anything, and those listen only on loopback.
	Principals []access.Principal
	// MemoryBudget bounds the bytes of state in all the member's jobs, as the option [MemoryBudget] does.
	MemoryBudget int64
	// Options apply to all the member's pipelines.
	Options []Option
	// Logger gets the member's and its jobs' log. The default is [slog.Default].
	Logger *slog.Logger
}

// A Member runs jobs.
type Member struct {
	name        string
	definitions []Definition
	options     []Option
	guard       *access.Guard
	store       store.Store
	grid        *grid.Grid
	closeGrid   func()
	hazelcast   *hzserver.Server // nil unless it is configured
	jobs        job.Service

	// These are set in a cluster.
	token    string
	endpoint *transport.Endpoint
	node     *cluster.Node

	stopping sync.Once
	stopped  error
}

// Start opens the store, joins the cluster if the store is shared, and resumes the jobs that were running in it.
// The member outlives ctx.
func Start(ctx context.Context, cfg Config) (_ *Member, err error) {
	logger := cmp.Or(cfg.Logger, slog.Default())
	if cfg.Name != "" {
		logger = logger.With("member", cfg.Name)
	}
	guard, err := access.NewGuard(cfg.Principals)
	if err != nil {
		return nil, fmt.Errorf("Config.Principals: %w", err)
	}
	if s, ok := cfg.Store.(interface{ Unguarded() bool }); ok && s.Unguarded() && len(cfg.Principals) > 0 {
		return nil, errors.New("a cluster that has principals needs a secret or TLS too, or any process on this machine could read its store")
	}
	if err := cfg.Hazelcast.check(guard); err != nil {
		return nil, err
	}
	registry, err := connections.New(cfg.DataConnections)
	if err != nil {
		return nil, err
	}
	named := Option{func(s *plan.Settings) { s.MemberName, s.Connections = cfg.Name, registry }}
	m := &Member{name: cfg.Name, definitions: slices.Clone(cfg.Jobs), guard: guard, options: append([]Option{Logger(logger), MemoryBudget(cfg.MemoryBudget), named}, cfg.Options...)}
	builds := map[string]job.Build{}
	for _, def := range cfg.Jobs {
		if def == nil || builds[def.Name()] != nil {
			return nil, errors.New("Config.Jobs has a nil definition, or two with one name")
		}
		builds[def.Name()] = def.builder(m)
	}
	if m.store, err = cmp.Or[store.Opener](cfg.Store, store.NewMemory()).Open(ctx); err != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	if err := m.open(ctx, cfg, logger, builds); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	rig.From(ctx).Crash = m.crash
	return m, nil
}

func (m *Member) open(ctx context.Context, cfg Config, logger *slog.Logger, builds map[string]job.Build) (err error) {
	if m.store.Network() != nil {
		err = m.join(ctx, cfg, logger)
	} else if cfg.Listen != "" || cfg.Advertise != "" {
		err = errors.New("Config.Listen and Config.Advertise are for a member of a cluster, and the store is not shared")
	}
	if err != nil {
		return err
	}
	m.closeGrid, err = m.openGrid(cfg.Grid, shard.Host{Store: m.store, Volatile: cfg.Store == nil, Node: m.node, Endpoint: m.endpoint, Logger: logger})
	if err == nil {
		err = m.serveHazelcast(ctx, cfg, logger)
	}
	if err != nil {
		return err
	}
	if m.node != nil {
		m.jobs = m.joinJobs(ctx, logger, builds)
		return nil
	}
	m.jobs, err = job.Open(ctx, m.store, logger, builds)
	return err
}

// leaveTimeout is how long Close waits for the member's shards to be handed over.
const leaveTimeout = 30 * time.Second

// Close has each running job take a last snapshot and stop, and closes the store. The jobs go on when a member
// next opens it; in a cluster, they and the member's share of the grid move to the others at once.
// It waits for at most 30 seconds for those snapshots, and as long for leaving the cluster.
func (m *Member) Close() error {
	m.stopping.Do(func() {
		if m.jobs != nil {
			m.jobs.Close()
		}
		m.hazelcast.Close()
		if m.node != nil {
			ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
			defer cancel()
			m.stopped = m.node.Leave(ctx)
		}
		if m.closeGrid != nil {
			m.closeGrid()
		}
		if m.endpoint != nil {
			m.stopped = errors.Join(m.stopped, m.endpoint.Close())
		}
		m.stopped = errors.Join(m.stopped, m.store.Close())
	})
	return m.stopped
}

// crash cuts the member off from its store first, so that nothing it does while it stops can be seen there.
func (m *Member) crash() {
	m.stopping.Do(func() {
		m.stopped = m.store.Close()
		m.hazelcast.Abort()
		if m.node != nil {
			m.node.Close()
			m.stopped = errors.Join(m.stopped, m.endpoint.Close())
		}
		m.jobs.Abandon()
		m.closeGrid()
	})
}

// NewPipeline returns a pipeline with the member's options and grid. Run, Collect and All run it on this member alone.
func (m *Member) NewPipeline() *Pipeline { return NewPipeline(m.options...) }

// ErrNotFound is wrapped by the error for a job or a snapshot that does not exist.
var ErrNotFound = job.ErrNotFound

// Job returns the latest job of that name, which may have ended.
func (m *Member) Job(ctx context.Context, name string) (*Job, error) {
	found, err := m.jobs.Job(ctx, name)
	if err != nil {
		return nil, err
	}
	return &Job{found}, nil
}

// Jobs returns the latest job of each name, in the order of the names. Some may have ended.
// Of those, the latest 1,000 that completed and 100 that were cancelled are kept.
func (m *Member) Jobs(ctx context.Context) ([]*Job, error) {
	all, err := m.jobs.Jobs(ctx)
	return flow.Map(nil, all, func(h job.Handle) *Job { return &Job{h} }), err
}

// Name returns Config.Name.
func (m *Member) Name() string { return m.name }

// Definitions returns Config.Jobs.
func (m *Member) Definitions() []Definition { return slices.Clone(m.definitions) }

// Snapshots returns the names of the exported snapshots.
func (m *Member) Snapshots(ctx context.Context) ([]string, error) { return job.Exports(ctx, m.store) }

// DeleteSnapshot deletes an exported snapshot. Jobs that were started from it have their own copy.
func (m *Member) DeleteSnapshot(ctx context.Context, name string) error {
	return job.DeleteExport(ctx, m.store, name)
}
