package jetstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/store"
)

const singleName = "ramjet"

// single keeps one member's server running on its directory.
//
// After one failed write, as on a full disk, NATS answers nothing and disables
// the stream until it restarts. So a server that logs an error is abandoned:
// the calls in flight return that error, and the next call starts a new one.
type single struct {
	dir    *directory
	logger *slog.Logger

	mu      sync.Mutex
	server  *natsd.Server // nil if none is running
	session *session
	closed  bool
}

func (e Embedded) openSingle(ctx context.Context) (*handle, error) {
	if e.hasPeerFields() {
		return nil, errors.New("without Peers there is no cluster, and no use for Listen, Advertise or Name")
	}
	dir, err := openDirectory(e.Dir, singleMode, "")
	if err != nil {
		return nil, err
	}
	b := &single{dir: dir, logger: e.Logger}
	if _, err := b.current(ctx); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return &handle{backend: b}, nil
}

func (b *single) current(ctx context.Context) (*session, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, store.ErrClosed
	}
	if b.server != nil {
		if b.session.life.Err() == nil {
			return b.session, nil
		}
		b.logger.Warn("restarting the store", "cause", context.Cause(b.session.life))
		b.stop()
	}
	if err := b.start(ctx); err != nil {
		b.stop()
		return nil, err
	}
	return b.session, nil
}

func (b *single) start(ctx context.Context) error {
	options, err := serverOptions(singleName, b.dir.path)
	if err != nil {
		return err
	}
	options.DontListen = true
	s := newSession(false)
	b.session = s
	b.server, err = startServer(options, serverLogger{b.logger, func(cause error, _ bool) { s.fail(fmt.Errorf("the store failed: %w", cause)) }})
	if err != nil {
		return err
	}
	return s.call(ctx, func(ctx context.Context, s *session) (err error) {
		if err := s.life.Err(); err != nil {
			return err
		}
		s.conn, err = nats.Connect("", nats.InProcessServer(b.server), nats.UserInfo(memberUser, password),
			nats.Timeout(patience), nats.NoReconnect(),
			nats.ClosedHandler(func(*nats.Conn) { s.fail(errors.New("the store lost its connection")) }),
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.fail(err) }))
		if err != nil {
			return err
		}
		if err := s.openStreams(ctx, 1); err != nil {
			return err
		}
		_, err = s.sweep(ctx, func(string, uint64) bool { return true }) // no write is under way
		return err
	})
}

func (b *single) stop() {
	if b.server != nil {
		b.session.close()
		stopServer(b.server)
		b.server = nil
	}
}

func (b *single) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	b.stop()
	return b.dir.unlock()
}
