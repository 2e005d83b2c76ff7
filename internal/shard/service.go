package shard

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"weak"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// Shards is the number of shards.
const Shards = cluster.Shards

// The errors that callers can tell apart.
var (
	ErrClosed   = errors.New("the grid has closed")
	ErrIndex    = errors.New("the index is out of range")
	ErrTooLarge = errors.New("too large")
)

// A Host is the member that a [Service] runs in.
type Host struct {
	Store store.Store
	// Volatile says that nothing can open the store again, so that logs would be wasted.
	Volatile bool
	// Node and Endpoint are nil unless the member is in a cluster.
	Node     *cluster.Node
	Endpoint *transport.Endpoint
	Logger   *slog.Logger
}

// A Service is one member's part of the grid: it serves the shards that the member owns, and routes calls to the others.
type Service struct {
	host      Host
	configure func(Name) Config
	ctx       context.Context
	cancel    context.CancelFunc

	seats       [Shards]seat
	collections *collections // apart, so that their clean-ups do not keep the service alive
	lanes       lanes
	janitor     janitor
	schemas     *hzwire.Schemas
	published   sync.Map // the ids of the schemas that are known to be in the store
	// leastBacklog is how much log is not worth a checkpoint.
	leastBacklog int

	mu      sync.Mutex
	workers sync.WaitGroup
}

// New returns a service, which must be closed. On a single member it does nothing until it is used.
func New(host Host, configure func(Name) Config) *Service {
	s := &Service{host: host, configure: configure, leastBacklog: 4 << 20}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.schemas = hzwire.NewSchemas(s.fetchSchema)
	s.collections = &collections{byName: map[Name]weak.Pointer[Collection]{}}
	s.janitor.init(s)
	if host.Node != nil {
		host.Endpoint.Handle(serviceName, s.answer)
		s.spawn(s.followView)
		s.spawn(s.prepareLogs)
	}
	return s
}

// Close ends all calls. What has been acknowledged is in the logs already.
func (s *Service) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.workers.Wait()
	for i := range s.seats {
		s.seats[i].shard.Store(nil)
	}
}

// spawn runs fn on a goroutine that Close waits for, unless the service has closed.
func (s *Service) spawn(fn func(context.Context)) (spawned bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.workers.Go(func() { fn(s.ctx) })
	return true
}

// Owner returns the ID of the member that owns a shard, or "" on a single member.
func (s *Service) Owner(shard int) string {
	if s.host.Node == nil {
		return ""
	}
	view, _ := s.host.Node.View()
	return view.Owners[shard]
}

// Prompt reports whether a read or a write of a partition would now wait for neither the network nor the store.
func (s *Service) Prompt(partition int, write bool) bool {
	return (!write || s.host.Volatile) && s.serving(Of(partition)) != nil
}

// prepareLogs creates all logs while the store is whole, as that is slow or impossible once one of its peers has died.
func (s *Service) prepareLogs(ctx context.Context) {
	for names := flow.Map(nil, All, storeName); store.PrepareLogs(ctx, s.host.Store, names...) != nil && wake.After(ctx, afterFailure); {
	}
}
