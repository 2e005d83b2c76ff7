// Package jetstream is the durable store, on NATS JetStream.
package jetstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/ramjet/ramjet/store"
)

// Embedded runs the server inside the process, with no open port. A write is
// fsynced before it is done.
type Embedded struct {
	// Dir holds the data, for one open store at a time. It must be missing,
	// empty, or an earlier store's.
	Dir string
	// Logger receives the server's warnings and errors, and its notices at
	// debug level. Nil discards them.
	Logger *slog.Logger
}

// Open locks the directory and recovers what it holds. It returns [ErrLocked]
// at once if another store has it open.
func (e Embedded) Open(ctx context.Context) (store.Store, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dir, err := openDirectory(e.Dir)
	if err != nil {
		return nil, fmt.Errorf("open the store in %q: %w", e.Dir, err)
	}
	s := &embeddedStore{dir: dir, logger: e.Logger}
	if s.logger == nil {
		s.logger = slog.New(slog.DiscardHandler)
	}
	if _, err := s.healthyServer(ctx); err != nil {
		return nil, fmt.Errorf("open the store in %q: %w", e.Dir, errors.Join(err, s.Close()))
	}
	return s, nil
}

// embeddedStore keeps a server running on its directory.
//
// After one failed write, as on a full disk, NATS answers nothing and disables
// the stream until it restarts. So a server that logs an error is abandoned:
// the calls in flight return that error, and the next call starts a new one.
type embeddedStore struct {
	dir    *directory
	logger *slog.Logger

	mu     sync.Mutex
	server *server // nil if none is running
	closed bool
}

func (s *embeddedStore) healthyServer(ctx context.Context) (*server, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, store.ErrClosed
	}
	if s.server != nil {
		if s.server.life.Err() == nil {
			return s.server, nil
		}
		s.logger.Warn("restarting the store", "cause", context.Cause(s.server.life))
		s.server.stop()
	}
	var err error
	s.server, err = startServer(ctx, s.dir.path, s.logger)
	return s.server, err
}

// call runs do on a healthy server.
func (s *embeddedStore) call(ctx context.Context, do func(context.Context, *server) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	srv, err := s.healthyServer(ctx)
	if err != nil {
		return err
	}
	return srv.call(ctx, do)
}

// read is call for a lookup by name.
func (s *embeddedStore) read(ctx context.Context, name string, do func(context.Context, *server) error) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	return s.call(ctx, do)
}

// write is call for a change: what is neither done nor refused is unknown.
func (s *embeddedStore) write(ctx context.Context, name string, do func(context.Context, *server) error) error {
	if err := store.CheckName(name); err != nil {
		return err
	}
	err := s.call(ctx, do)
	if err == nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrFenced) {
		return err
	}
	return fmt.Errorf("%w: %w", store.ErrUnknown, err)
}

func (s *embeddedStore) Durable() bool { return true }

func (s *embeddedStore) Network() *store.Network { return nil }

func (s *embeddedStore) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	if s.server != nil {
		s.server.stop()
	}
	return s.dir.unlock()
}
