package hzserver

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/internal/wake"
)

// A Host is the member that a [Server] runs in.
type Host struct {
	Grid  *shard.Service
	Guard *access.Guard
	// Token is the same on all members of a cluster, and after a restart on the same store.
	Token string
	// Caches are the names of those that are configured, and so exist while they are empty.
	Caches []string
	// Node and Endpoint are nil unless the member is in a cluster.
	Node     *cluster.Node
	Endpoint *transport.Endpoint
	Logger   *slog.Logger
}

// A Server accepts clients. Closing a nil one does nothing.
type Server struct {
	config   Config
	host     Host
	limits   limits
	listener net.Listener
	roster   *roster
	catalog  catalog

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	begun   atomic.Int64 // ordered requests, ever
	relays  sync.Map     // by [relay.name]

	mu        sync.Mutex
	conns     map[*conn]bool // whether each has authenticated
	strangers int
	closing   bool
	talking   sync.WaitGroup
}

// Start returns a server that accepts clients, and must be closed before the grid is.
func Start(config Config, host Host) (*Server, error) { return start(config, host, defaultLimits) }

func start(config Config, host Host, limits limits) (*Server, error) {
	if err := config.Check(host.Guard); err != nil {
		return nil, err
	}
	config.ClusterName = cmp.Or(config.ClusterName, "dev")
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, err
	}
	address, _ := config.advertised(listener.Addr().(*net.TCPAddr).Port)
	s := &Server{config: config, host: host, limits: limits, listener: listener, catalog: newCatalog(host.Grid), conns: map[*conn]bool{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.roster = newRoster(host, address)
	if host.Node != nil {
		host.Endpoint.Handle(completionService, s.answerCompletion)
		s.roster.greet(s.ctx, false)
		s.workers.Go(func() { s.roster.follow(s.ctx, s.dropAll) })
	}
	s.workers.Go(s.accept)
	return s, nil
}

// Address returns where clients reach the server.
func (s *Server) Address() string { return s.roster.address.String() }

func (s *Server) accept() {
	for {
		socket, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // such as a lack of file descriptors, which may pass
			s.host.Logger.Warn("a Hazelcast client could not be accepted", "error", err)
			wake.After(s.ctx, time.Second)
		} else if !s.open(socket) {
			_ = socket.Close()
		}
	}
}

func (s *Server) open(socket net.Conn) (opened bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || s.strangers >= s.limits.strangers {
		return false
	}
	c := newConn(s, socket)
	s.conns[c] = false
	s.strangers++
	s.talking.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.conns[c] {
			s.strangers--
		}
		delete(s.conns, c)
	})
	return true
}

// admit counts a connection as a client's, unless there are too many.
func (s *Server) admit(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.conns)-s.strangers >= s.limits.connections {
		return false
	}
	s.conns[c] = true
	s.strangers--
	return true
}

func (s *Server) connections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.conns))
}

func (s *Server) dropAll() {
	for _, c := range s.connections() {
		c.drop(nil)
	}
}

const (
	// Clients have turned to other members once they have sent no write for a lull.
	lull = 100 * time.Millisecond
	// closeGrace bounds both the wait for that, and the one for requests to finish.
	closeGrace = 2 * time.Second
)

// Close has clients turn to the other members, answers the writes that it has read, and hands its listeners over.
func (s *Server) Close() {
	if s == nil {
		return
	}
	s.stopAccepting()
	if s.host.Node != nil && s.roster.withdraw(s.ctx) && len(s.connections()) > 0 {
		deadline := time.Now().Add(closeGrace)
		for seen := int64(-1); seen != s.begun.Load() && time.Now().Before(deadline); time.Sleep(lull) {
			seen = s.begun.Load()
		}
	}
	for _, c := range s.connections() {
		c.cancel(errShutdown)
	}
	impatient := time.AfterFunc(closeGrace, s.cancel)
	s.talking.Wait()
	impatient.Stop()
	s.Abort()
}

// Abort cuts all connections at once, as a crash would.
func (s *Server) Abort() {
	if s == nil {
		return
	}
	s.stopAccepting()
	s.cancel()
	s.talking.Wait()
	s.workers.Wait()
}

func (s *Server) stopAccepting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
	_ = s.listener.Close()
}

// uuidOf derives a UUID that does not reveal the text.
func uuidOf(text string) hzproto.UUID {
	sum := sha256.Sum256([]byte("hazelcast " + text))
	return hzproto.UUID(sum[:16])
}
