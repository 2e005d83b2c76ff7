package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/console"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/store/jetstream"
)

const defaultConsole = "127.0.0.1:8701"

type memberCommand struct {
	Flags memberFlags `embed:"" group:"member"`
}

func (c *memberCommand) run(ctx context.Context, s *session) error {
	cfg, err := s.configure(c.Flags, defaultConsole)
	if err != nil {
		return err
	}
	err = s.host(ctx, cfg, func(ctx context.Context, _ *ramjet.Member) error {
		if cfg.Store == nil {
			s.note("Jobs and maps are in memory only; --data-dir would keep them.")
		}
		s.note("The member is ready.")
		<-ctx.Done()
		return nil
	})
	if err == nil {
		s.note("The member has stopped.")
	}
	return err
}

// host starts a member with its servers, does some work, and closes them.
// The work's context ends at a signal, or when a server fails.
func (s *session) host(signalled context.Context, cfg setup, work func(context.Context, *ramjet.Member) error) (err error) {
	var listener net.Listener
	if cfg.console != "" { // first, so that no job resumes only to be stopped
		if listener, err = net.Listen("tcp", cfg.console); err != nil {
			return api.Conflict.Errorf("the console: %v; choose another address with --console", err)
		}
		defer func() { _ = listener.Close() }()
	}
	defer s.capture()()
	if s.Config.Logger == nil { // the program's own may write through the default
		slog.SetDefault(cfg.Logger)
	}
	member, err := s.start(signalled, cfg)
	if err != nil {
		return err
	}
	if address := member.HazelcastAddress(); address != "" {
		s.tell(map[string]string{"hazelcast": address}, "Hazelcast clients: "+address)
	}
	ctx, stop := context.WithCancel(signalled)
	defer stop()
	servers := servers{ctx: ctx, stop: stop}
	if listener != nil {
		url := consoleURL(listener.Addr().String(), cfg.consoleTLS != nil)
		s.tell(map[string]string{"console": url}, "Console: "+url)
		servers.start("the console", func() error { return serveConsole(ctx, member, listener, cfg) })
	}
	if s.Serve != nil {
		servers.start("serving", func() error { return s.Serve(ctx, member) })
	}
	err = work(ctx, member)
	if signalled.Err() != nil {
		s.note("Stopping, with a last snapshot. Interrupt again to stop at once.")
	}
	if failure := servers.end(); failure != nil {
		err = failure // which is why the work has ended
	}
	return errors.Join(err, member.Close())
}

// start says so if it has to wait.
func (s *session) start(ctx context.Context, cfg setup) (*ramjet.Member, error) {
	defer time.AfterFunc(3*time.Second, func() {
		s.note("Still opening the store. A cluster's first start needs all its storage peers, and later ones a majority.")
	}).Stop()
	member, err := ramjet.Start(ctx, cfg.Config)
	if errors.Is(err, jetstream.ErrLocked) {
		err = api.Conflict.Errorf("%v", err)
	}
	return member, err
}

// consoleURL is where this machine reaches a console that listens at an address.
func consoleURL(address string, secure bool) string {
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		address = net.JoinHostPort("localhost", port)
	}
	if secure {
		return "https://" + address
	}
	return "http://" + address
}

// shutdownTimeout is how long a server has to return, after which the member closes without it.
const shutdownTimeout = 10 * time.Second

// servers run until their context ends, which the first to fail brings about.
type servers struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	failure error
}

func (g *servers) start(name string, serve func() error) {
	g.running.Go(func() {
		err := serve()
		stopped := errors.Is(err, http.ErrServerClosed) || errors.Is(err, net.ErrClosed) || errors.Is(err, context.Canceled)
		if err == nil || stopped && g.ctx.Err() != nil {
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.failure = errors.Join(g.failure, failed.Errorf("%s: %v", name, err))
		g.stop()
	})
}

func (g *servers) end() error {
	g.stop()
	ended := make(chan struct{})
	go func() {
		g.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(shutdownTimeout):
		return fmt.Errorf("App.Serve has not returned within %v of its context's end", shutdownTimeout)
	}
	return g.failure
}

func serveConsole(ctx context.Context, member *ramjet.Member, listener net.Listener, cfg setup) error {
	handler := console.New(member, console.Options{Logger: cfg.Logger})
	// Bodies have no deadline here, as tails and backups last for long. The handler sets one for each route.
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug),
	}
	if cfg.consoleTLS != nil {
		listener = tls.NewListener(listener, cfg.consoleTLS)
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	handler.Close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // a browser may hold a connection open that it has not used
	_ = server.Close()
	return err
}
