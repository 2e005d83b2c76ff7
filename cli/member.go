package cli

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/internal/api"
	"github.com/ramjet/ramjet/internal/trust"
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
	if host, port, err := net.SplitHostPort(address); err == nil && trust.IsWildcard(host) {
		address = net.JoinHostPort("localhost", port)
	}
	if secure {
		return "https://" + address
	}
	return "http://" + address
}
