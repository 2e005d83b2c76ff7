package jetstream

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A cluster is a session that lasts, by reconnecting, for as long as its handle.
type cluster struct {
	session *session
	peer    *peer // nil unless this member stores data
	sweeper sync.WaitGroup
	closing sync.Once
}

func (c *cluster) current(context.Context) (*session, error) {
	return c.session, context.Cause(c.session.life)
}

func (c *cluster) close() (err error) {
	c.closing.Do(func() {
		c.session.close()
		c.sweeper.Wait()
		if c.peer != nil {
			err = c.peer.close()
		}
	})
	return err
}

// awaitStreams waits until the store answers, and closes the cluster if it never does.
func (c *cluster) awaitStreams(ctx context.Context, replicas int, waitingFor func() string) error {
	if err := await(ctx, func() error { return c.session.openStreams(ctx, replicas) }); err != nil {
		return errors.Join(gaveUp(ctx, waitingFor(), err), c.close())
	}
	c.sweeper.Go(c.session.keepSweeping)
	return nil
}

func gaveUp(ctx context.Context, waitingFor string, last error) error {
	if errors.Is(last, ctx.Err()) {
		return fmt.Errorf("%w while waiting for %s", ctx.Err(), waitingFor)
	}
	return fmt.Errorf("%w while waiting for %s: %w", ctx.Err(), waitingFor, last)
}

// reconnecting keeps a connection trying for ever, and fails calls meanwhile.
func reconnecting(logger *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond),
		nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("the connection to the store has an error", "error", err)
		}),
	}
}

// overNetwork also leaves a silent server, within about three seconds.
func overNetwork(logger *slog.Logger) []nats.Option {
	return append(reconnecting(logger), nats.PingInterval(time.Second), nats.MaxPingsOutstanding(2),
		nats.FlusherTimeout(3*time.Second), nats.ReconnectOnFlusherError())
}

// dial connects to one of the servers at a list of URLs, as soon as one admits it.
func (s *session) dial(ctx context.Context, urls, waitingFor string, options []nats.Option) error {
	err := await(ctx, func() (err error) {
		s.conn, err = nats.Connect(urls, options...)
		return err
	})
	if err != nil {
		return gaveUp(ctx, waitingFor, err)
	}
	return nil
}

// localHost is this machine's address on the way to the store, and so likely one that other members reach.
func (s *session) localHost() string {
	host, _, _ := net.SplitHostPort(s.conn.LocalAddr())
	return host
}

// dialPeers connects through any storage peer's door.
func (e Embedded) dialPeers(ctx context.Context, user string, mutual *tls.Config) (*session, error) {
	options := append(overNetwork(orDiscard(e.Logger)), nats.UserInfo(user, password),
		nats.SetCustomDialer(doorDialer{}), nats.SkipHostLookup(), nats.IgnoreDiscoveredServers())
	if mutual != nil {
		options = append(options, nats.Secure(mutual), nats.TLSHandshakeFirst())
	}
	s := newSession(true)
	return s, s.dial(ctx, strings.Join(e.Peers, ","), "a storage peer that is up and has the same secret or authority", options)
}

func (e Embedded) openClient(ctx context.Context) (*handle, error) {
	if e.hasPeerFields() {
		return nil, errors.New("a storage peer needs Dir; leave out Listen, Advertise and Name to join without storing anything")
	}
	mutual, err := e.mutualTLS()
	if err != nil {
		return nil, err
	}
	s, err := e.dialPeers(ctx, memberUser, mutual)
	if err != nil {
		return nil, err
	}
	c, network := &cluster{session: s}, e.network(s.localHost())
	return &handle{backend: c, network: network}, c.awaitStreams(ctx, 0, func() string { return "a quorum of the storage peers" })
}
