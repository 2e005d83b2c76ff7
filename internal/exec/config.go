package exec

import (
	"cmp"
	"log/slog"
	"runtime"

	"github.com/ramjet/ramjet/internal/connections"
	"github.com/ramjet/ramjet/internal/memory"
)

// A Config says how a graph is laid out and run. Its zero value gives the defaults.
type Config struct {
	Parallelism int // processors per vertex that sets none
	BatchSize   int
	NoFusion    bool
	NoMetrics   bool
	Counters    *Counters
	Budget      *memory.Budget
	Logger      *slog.Logger
	Grid        any // for [flow.Place]
	Connections *connections.Registry
	MemberName  string
	// Submitted graphs must be able to run on a cluster, whether or not they do.
	Submitted bool
	Roster
}

// A Roster says which members run an execution, and which of them this is. Its zero value is a member on its own.
type Roster struct {
	MemberIDs []string
	Self      int
}

func (r Roster) size() int { return max(1, len(r.MemberIDs)) }

// DefaultBatchSize keeps a batch and its scratch columns within a core's cache.
const DefaultBatchSize = 1024

// WithDefaults fills in what is not set.
func (c Config) WithDefaults() Config {
	c.Parallelism = cmp.Or(c.Parallelism, runtime.GOMAXPROCS(0))
	c.BatchSize = cmp.Or(c.BatchSize, DefaultBatchSize)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Counters = cmp.Or(c.Counters, &Counters{})
	c.Budget = cmp.Or(c.Budget, memory.Default)
	return c
}
