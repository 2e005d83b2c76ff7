package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/ramjet/ramjet/internal/trust"
	"github.com/ramjet/ramjet/internal/wake"
)

const (
	// connectTimeout bounds dialling and the handshake together.
	connectTimeout = 5 * time.Second
	// acceptPause follows a failed accept, as when file descriptors have run out.
	acceptPause = 50 * time.Millisecond
)

// A connection closes with its endpoint at the latest.
type connection struct {
	net.Conn // the socket, or TLS over it
	socket   net.Conn
	release  func() bool
}

func (e *Endpoint) adopt(socket net.Conn) *connection {
	return &connection{Conn: socket, socket: socket, release: context.AfterFunc(e.life, func() { _ = socket.Close() })}
}

// Close skips TLS's farewell, which would wait for a frozen peer.
func (c *connection) Close() error {
	c.release()
	return c.socket.Close()
}

// during runs a handshake, and closes the connection if that fails or ctx ends first.
func (c *connection) during(ctx context.Context, handshake func() error) error {
	keep := context.AfterFunc(ctx, func() { _ = c.Close() })
	err := handshake()
	if !keep() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = c.Close()
	}
	return err
}

var errNoAnswer = errors.New("no answer within " + connectTimeout.String())

func (e *Endpoint) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	if err := trust.CheckAddress(address, e.mutual); err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// connect returns a connection that the peer has admitted, ctx's error, or ErrUnreachable.
func (e *Endpoint) connect(ctx context.Context, address string, p purpose) (net.Conn, error) {
	attempt, cancel := context.WithTimeoutCause(ctx, connectTimeout, errNoAnswer)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	socket, err := e.dial(attempt, address)
	if err == nil {
		conn := e.adopt(socket)
		if e.mutual != nil {
			conn.Conn = tls.Client(socket, trust.Client(e.mutual, address))
		}
		if err = conn.during(attempt, func() error { return introduce(conn, e.token, p) }); err == nil {
			return conn, nil
		}
	}
	switch {
	case e.life.Err() != nil:
		err = errClosed
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, failure(ErrUnreachable, address, err)
}

func (e *Endpoint) acceptConnections() {
	for {
		socket, err := e.listener.Accept()
		if err == nil {
			e.goroutines.Go(func() { e.serve(socket) })
			continue
		}
		if !wake.After(e.life, acceptPause) {
			return
		}
		e.logger.Warn("cannot accept a connection", "error", err)
	}
}

// serve admits a connection and gives it to its service.
func (e *Endpoint) serve(socket net.Conn) {
	conn := e.adopt(socket)
	if e.mutual != nil {
		conn.Conn = tls.Server(socket, e.mutual)
	}
	ctx, cancel := context.WithTimeoutCause(e.life, connectTimeout, errNoAnswer)
	defer cancel()
	var run func()
	err := conn.during(ctx, func() error {
		return admit(conn, e.token, func(p purpose) bool {
			run = e.serviceFor(p, conn)
			return run != nil
		})
	})
	switch {
	case err == nil:
		run()
	case e.life.Err() == nil && !errors.Is(err, errNoService):
		e.logger.Warn("refused a connection", "from", socket.RemoteAddr(), "error", err)
	}
}

// serviceFor returns what to do with an admitted connection, or nil if nothing is registered.
func (e *Endpoint) serviceFor(p purpose, conn net.Conn) func() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if accept := e.acceptors[p.service]; p.dedicated && accept != nil {
		return func() { accept(p.header, conn) }
	}
	if handle := e.handlers[p.service]; !p.dedicated && handle != nil {
		return func() { e.answer(conn, p.service, handle) }
	}
	return nil
}
