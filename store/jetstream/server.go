package jetstream

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/ramjet/ramjet/store"
)

const (
	serverName = "ramjet"
	account    = "RAMJET" // names a directory, so it is part of the format
	user       = "member"

	// patience bounds each wait for the server, unless the caller has a
	// deadline. It is long because a failure ends the wait anyway.
	patience = time.Minute
	// compactionInterval is how often NATS rewrites the files that are mostly
	// deleted data. One small blob can hold on to 8 MiB until then.
	compactionInterval = 10 * time.Second
	// envelopeSize is room for a message's subject and headers.
	envelopeSize = 4 << 10
)

// A server is one run of NATS on a directory, with the connection to it.
type server struct {
	life context.Context // ends, with the cause, when the server fails or stops
	fail context.CancelCauseFunc

	nats *natsd.Server
	conn *nats.Conn
	js   natsjs.JetStream

	records, manifests, chunks natsjs.Stream
}

func serverOptions(dir, password string) (*natsd.Options, error) {
	options := &natsd.Options{
		ServerName:         serverName,
		DontListen:         true,
		NoSigs:             true,
		JetStream:          true,
		StoreDir:           dir,
		SyncAlways:         true,
		SyncInterval:       compactionInterval,
		JetStreamMaxMemory: 1 << 20, // no stream is kept in memory
		JetStreamMaxStore:  1 << 60, // the default is a share of the space that is free at the start
		MaxPayload:         store.MaxValueSize + envelopeSize,
	}
	// Without a named account, NATS lets anonymous clients in.
	return options, options.ProcessConfigString(fmt.Sprintf(`
		accounts: {
			%s: {jetstream: enabled, users: [{user: %q, password: %q}]}
			SYS: {}
		}
		system_account: SYS`, account, user, password))
}

func startServer(ctx context.Context, dir string, logger *slog.Logger) (*server, error) {
	password := rand.Text()
	options, err := serverOptions(dir, password)
	if err != nil {
		return nil, err
	}
	s := &server{}
	if s.nats, err = natsd.NewServer(options); err != nil {
		return nil, err
	}
	s.life, s.fail = context.WithCancelCause(context.Background())
	s.nats.SetLogger(serverLogger{logger, s.fail}, false, false)
	s.nats.Start() // returns once the streams are recovered, as nothing listens
	err = s.call(ctx, func(ctx context.Context, s *server) error {
		if err := s.connect(password); err != nil {
			return err
		}
		if err := s.openStreams(ctx); err != nil {
			return err
		}
		return s.sweepChunks(ctx)
	})
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *server) connect(password string) (err error) {
	if err := s.life.Err(); err != nil {
		return err
	}
	s.conn, err = nats.Connect("", nats.InProcessServer(s.nats), nats.UserInfo(user, password),
		nats.Timeout(patience), nats.NoReconnect(),
		nats.ClosedHandler(func(*nats.Conn) { s.fail(errors.New("the store lost its connection")) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { s.fail(err) }))
	if err != nil {
		return err
	}
	s.js, err = natsjs.New(s.conn, natsjs.WithDefaultTimeout(patience))
	return err
}

func (s *server) openStreams(ctx context.Context) (err error) {
	if s.records, err = s.openStream(ctx, recordStream, lastMessage); err != nil {
		return err
	}
	if s.manifests, err = s.openStream(ctx, manifestStream, everyMessage); err != nil {
		return err
	}
	s.chunks, err = s.openStream(ctx, chunkStream, everyMessage)
	return err
}

// call runs do with a context that also ends with the server, and reports the
// server's failure in place of the broken wait that it caused.
func (s *server) call(ctx context.Context, do func(context.Context, *server) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := do(ctx, s)
	if err != nil && s.life.Err() != nil {
		return context.Cause(s.life)
	}
	return err
}

func (s *server) stop() {
	s.fail(store.ErrClosed)
	if s.conn != nil {
		s.conn.Close()
	}
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}
