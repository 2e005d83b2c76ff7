package exec

import (
	"cmp"
	"log/slog"
	"runtime"
)

// Config's zero value gives the defaults.
type Config struct {
	Parallelism int // processors per vertex that sets none
	BatchSize   int
	NoFusion    bool
	Logger      *slog.Logger
	Grid        any // for [flow.Place]
}

// DefaultBatchSize keeps a batch and its scratch columns within a core's cache.
const DefaultBatchSize = 1024

// WithDefaults fills in what is not set.
func (c Config) WithDefaults() Config {
	c.Parallelism = cmp.Or(c.Parallelism, runtime.GOMAXPROCS(0))
	c.BatchSize = cmp.Or(c.BatchSize, DefaultBatchSize)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}
