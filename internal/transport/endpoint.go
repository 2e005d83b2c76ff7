// Package transport is TCP between members: calls that share a connection, and
// dedicated connections for a job's data.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"github.com/ramjet/ramjet/internal/trust"
	"github.com/ramjet/ramjet/store"
)

// Config says where an endpoint listens and whom it trusts.
type Config struct {
	// Listen is a host:port. Empty is any free port on Network.Host, or on loopback.
	Listen string
	// Advertise is where others reach the endpoint, if not where it listens: a
	// host:port, or a host alone for the port that it listens on.
	Advertise string
	// Network holds the credentials. With any, all traffic is under mutual TLS.
	Network store.Network
	// Token is the same in one cluster, and must not be empty. Both ends of a
	// connection prove that they know it, without sending it.
	Token string
	// Dial replaces the TCP dialler.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Logger receives refused connections and handlers' panics. Nil discards them.
	Logger *slog.Logger
}

// An Endpoint is one member's end of all its connections. It is safe for concurrent use.
type Endpoint struct {
	address  string
	token    []byte
	mutual   *tls.Config // nil for plain TCP
	dial     func(ctx context.Context, address string) (net.Conn, error)
	logger   *slog.Logger
	listener net.Listener

	life       context.Context
	end        context.CancelFunc
	goroutines sync.WaitGroup

	mu        sync.Mutex
	handlers  map[string]handler
	acceptors map[string]acceptor
	callers   map[route]*caller
}

type (
	handler  = func(ctx context.Context, request []byte) ([]byte, error)
	acceptor = func(header []byte, conn net.Conn)
)

// Listen starts an endpoint, which the caller must close.
func Listen(config Config) (*Endpoint, error) {
	if config.Token == "" {
		return nil, errors.New("the transport needs a token")
	}
	mutual, err := trust.Mutual(config.Network.Secret, config.Network.TLS)
	if err != nil {
		return nil, err
	}
	listen := cmp.Or(config.Listen, net.JoinHostPort(cmp.Or(config.Network.Host, "127.0.0.1"), "0"))
	if err := trust.CheckAddress(listen, mutual); err != nil {
		return nil, fmt.Errorf("listen for members: %w", err)
	}
	host, port, err := config.advertised(listen, mutual)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("listen for members: %w", err)
	}
	if port == "" {
		_, port, _ = net.SplitHostPort(listener.Addr().String())
	}
	e := &Endpoint{
		address:   net.JoinHostPort(host, port),
		token:     []byte(config.Token),
		mutual:    mutual,
		dial:      config.Dial,
		logger:    cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		listener:  listener,
		handlers:  map[string]handler{},
		acceptors: map[string]acceptor{},
		callers:   map[route]*caller{},
	}
	if e.dial == nil {
		e.dial = e.dialTCP
	}
	e.life, e.end = context.WithCancel(context.Background())
	e.goroutines.Go(e.acceptConnections)
	return e, nil
}

// advertised returns the address to give to others. An empty port is the listener's.
func (c Config) advertised(listen string, mutual *tls.Config) (host, port string, err error) {
	if c.Advertise == "" {
		if host, _, _ = net.SplitHostPort(listen); trust.IsWildcard(host) {
			host = c.Network.Host
		}
	} else if host, port, err = net.SplitHostPort(c.Advertise); err != nil {
		host, port = c.Advertise, ""
	}
	if trust.IsWildcard(host) {
		return "", "", fmt.Errorf("a member that listens on %q needs an address to advertise, at which others can reach it", listen)
	}
	return host, port, trust.CheckAddress(net.JoinHostPort(host, port), mutual)
}

// Address is where others reach the endpoint.
func (e *Endpoint) Address() string { return e.address }

// Handle serves a service's calls, each on a goroutine of its own, so in no
// order. The handler owns the request. Its context ends when the caller gives
// up or the connection dies. Its error, or panic, becomes a [RemoteError].
func (e *Endpoint) Handle(service string, handle func(ctx context.Context, request []byte) ([]byte, error)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.handlers[service] = handle
}

// Accept takes the connections that others [Endpoint.Open] to a service, each
// on a goroutine of its own. The function owns conn, and may return before it closes it.
func (e *Endpoint) Accept(service string, accept func(header []byte, conn net.Conn)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.acceptors[service] = accept
}

// Open returns a dedicated connection, which the caller must close, or
// [ErrUnreachable]. The context bounds only the opening, and the header holds at
// most [MaxHeaderSize] bytes. Nothing watches such a connection for silence.
func (e *Endpoint) Open(ctx context.Context, address, service string, header []byte) (net.Conn, error) {
	if len(header) > MaxHeaderSize {
		return nil, tooLarge("header", len(header), MaxHeaderSize)
	}
	return e.connect(ctx, address, purpose{dedicated: true, service: service, header: header})
}

// Close ends every connection, dedicated ones too, and waits for the functions
// given to Handle and Accept to return. So they must not call it.
func (e *Endpoint) Close() error {
	e.mu.Lock() // no call starts a goroutine from here on
	e.end()
	e.mu.Unlock()
	err := e.listener.Close()
	e.goroutines.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
