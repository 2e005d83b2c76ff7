package shard

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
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

// A seat is where a shard is served from while this member owns it.
type seat struct {
	shard   atomic.Pointer[shard]
	loading atomic.Pointer[loading]
	route   atomic.Pointer[route] // to the owner, if that is another member
}

type loading struct {
	done chan struct{}
	err  error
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

func (s *Service) tenure(shard int) uint64 {
	if s.host.Node == nil {
		return 1
	}
	return s.host.Node.Tenure(shard)
}

// serving returns a shard if it is current and not being restored, and otherwise nil.
func (s *Service) serving(index int) *shard {
	if sh := s.current(index); sh != nil && !sh.closed.Load() {
		return sh
	}
	return nil
}

// Prompt reports whether a read or a write of a partition would now wait for neither the network nor the store.
func (s *Service) Prompt(partition int, write bool) bool {
	return (!write || s.host.Volatile) && s.serving(Of(partition)) != nil
}

// current returns a shard if it is loaded and nobody else can have changed it, and otherwise nil.
func (s *Service) current(index int) *shard {
	if sh := s.seats[index].shard.Load(); sh != nil && sh.tenure == s.tenure(index) && !sh.ended.Load() {
		return sh
	}
	return nil
}

var errNotOwner = &unavailableError{errors.New("the member does not own the shard")}

// own returns a shard that this member owns, and loads it if need be.
func (s *Service) own(ctx context.Context, index int) (*shard, error) {
	for {
		// The tenure is checked again after a load, whose claim may have come late and fenced a successor.
		if sh := s.current(index); sh != nil {
			return sh, nil
		}
		if s.tenure(index) == 0 {
			return nil, errNotOwner
		}
		l := s.startLoading(index)
		select {
		case <-l.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if l.err != nil {
			return nil, l.err
		}
	}
}

func (s *Service) startLoading(index int) *loading {
	seat, l := &s.seats[index], &loading{done: make(chan struct{})}
	for !seat.loading.CompareAndSwap(nil, l) {
		if running := seat.loading.Load(); running != nil {
			return running
		}
	}
	finish := func(err error) {
		l.err = err
		seat.loading.Store(nil)
		close(l.done)
	}
	if !s.spawn(func(ctx context.Context) { finish(s.load(ctx, index)) }) {
		finish(ErrClosed)
	}
	return l
}

func (s *Service) load(ctx context.Context, index int) error {
	tenure := s.tenure(index)
	if sh := s.seats[index].shard.Load(); tenure == 0 || sh != nil && sh.tenure == tenure && !sh.ended.Load() {
		return nil
	}
	s.seats[index].shard.Store(nil)
	sh := &shard{index: index, tenure: tenure, machine: newMachine(s)}
	if !s.host.Volatile {
		if err := sh.load(ctx); err != nil {
			return &unavailableError{fmt.Errorf("loading shard %d of the grid: %w", index, err)}
		}
	}
	s.seats[index].shard.Store(sh)
	s.janitor.wake()
	return nil
}

// loaded returns the shards that are being served.
func (s *Service) loaded() (shards []*shard) {
	for i := range Shards {
		if sh := s.serving(i); sh != nil {
			shards = append(shards, sh)
		}
	}
	return shards
}

// prepareLogs creates all logs while the store is whole, as that is slow or impossible once one of its peers has died.
func (s *Service) prepareLogs(ctx context.Context) {
	for names := flow.Map(nil, All, storeName); store.PrepareLogs(ctx, s.host.Store, names...) != nil && wake.After(ctx, afterFailure); {
	}
}

// followView loads the shards that the member gains, drops those that it loses, and keeps the routes to the others.
func (s *Service) followView(ctx context.Context) {
	for ctx.Err() == nil {
		view, changed := s.host.Node.View()
		for i := range s.seats {
			seat := &s.seats[i]
			if sh := seat.shard.Load(); sh != nil && sh.tenure != s.host.Node.Holds(i) {
				seat.shard.CompareAndSwap(sh, nil)
			}
			if s.tenure(i) != 0 && s.current(i) == nil {
				s.startLoading(i)
			}
			if sh := seat.shard.Load(); sh != nil {
				sh.dropCutsOfAbsent(view)
			}
			owner, _ := view.Owner(i)
			if owner.ID == s.host.Node.Self().ID {
				owner = cluster.Member{}
			}
			seat.routeTo(ctx, owner)
		}
		s.janitor.wake()
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
