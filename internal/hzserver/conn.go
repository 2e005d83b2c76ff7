package hzserver

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
)

// A conn is one client's connection. It queues nothing for the client: who has something to send waits for the socket.
type conn struct {
	server *Server
	socket net.Conn
	stream net.Conn // the socket, or TLS over it
	caller *access.Caller
	client hzproto.UUID

	// ctx ends when no more requests are to be read. Those that write are still carried out.
	ctx      context.Context
	cancel   context.CancelCauseFunc
	handlers sync.WaitGroup

	inFlight  *semaphore.Weighted
	gathering chan struct{}
	parked    atomic.Int32
	turns     turns

	senders atomic.Int32
	corked  bool // the reader counts among the senders
	sending sync.Mutex
	out     *bufio.Writer

	listeners listeners
	viewing   atomic.Pointer[context.CancelFunc]
}

var errShutdown = errors.New("the member is closing")

func newConn(s *Server, socket net.Conn) *conn {
	c := &conn{
		server: s, socket: socket, stream: socket,
		inFlight: semaphore.NewWeighted(s.limits.requestBytes), gathering: make(chan struct{}, s.limits.gathering),
	}
	if s.config.TLS != nil {
		c.stream = tls.Server(socket, s.config.TLS)
	}
	c.ctx, c.cancel = context.WithCancelCause(s.ctx)
	c.out = bufio.NewWriterSize((*stallGuard)(c), 32<<10)
	return c
}

func (c *conn) serve() {
	defer context.AfterFunc(c.server.ctx, func() { c.drop(nil) })()
	interrupted := make(chan struct{})
	context.AfterFunc(c.ctx, func() {
		_ = c.socket.SetReadDeadline(time.Now())
		close(interrupted)
	})
	err := c.converse()
	if c.ctx.Err() == nil && !isHangUp(err) {
		c.warn(err)
	}
	c.cancel(err)
	<-interrupted
	c.handlers.Wait()
	c.listeners.stopAll()
	if errors.Is(context.Cause(c.ctx), errShutdown) {
		c.linger()
	}
	_ = c.socket.Close()
}

func (c *conn) converse() error {
	defer c.uncork()
	reader := hzproto.NewReader((*uncorker)(c))
	if err := c.authenticate(reader); err != nil {
		return err
	}
	for {
		c.expectWithin(c.server.limits.silence)
		m, err := reader.Next()
		if err == nil {
			err = c.dispatch(m)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return fmt.Errorf("it has sent no request for %v", c.server.limits.silence)
		}
		if err != nil {
			return err
		}
	}
}

// expectWithin sets the deadline for reads, but does not undo an interruption.
func (c *conn) expectWithin(d time.Duration) {
	if _ = c.socket.SetReadDeadline(time.Now().Add(d)); c.ctx.Err() != nil {
		_ = c.socket.SetReadDeadline(time.Now())
	}
}

// isHangUp reports whether the client has just gone, which is how the official ones shut down.
func isHangUp(err error) bool {
	op, failed := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || failed && !op.Timeout() && (op.Op == "read" || op.Op == "write")
}

func (c *conn) warn(why error) {
	c.server.host.Logger.Warn("a Hazelcast client is disconnected", "client", c.socket.RemoteAddr().String(), "error", why)
}

// drop ends the connection at once. It logs the reason, if there is one.
func (c *conn) drop(why error) {
	if why != nil && c.ctx.Err() == nil && !isHangUp(why) {
		c.warn(why)
	}
	c.cancel(why)
	_ = c.socket.Close()
}

// linger lets the client read all that was sent: closing a socket with unread input would discard that.
func (c *conn) linger() {
	_ = c.socket.(*net.TCPConn).CloseWrite()
	_ = c.socket.SetReadDeadline(time.Now().Add(closeGrace / 4))
	_, _ = io.Copy(io.Discard, c.socket)
}

// send writes whole messages. The last of several senders flushes for all.
func (c *conn) send(write func(out *bufio.Writer)) error {
	c.senders.Add(1)
	c.sending.Lock()
	defer c.sending.Unlock()
	write(c.out)
	return c.endSending()
}

func (c *conn) endSending() error {
	if c.senders.Add(-1) > 0 {
		_, err := c.out.Write(nil)
		return err
	}
	return c.out.Flush()
}

// cork holds back flushes, so that the requests that came in one read are answered in one write.
// Only the reader calls it, and calls uncork before it waits for anything.
func (c *conn) cork() {
	if !c.corked {
		c.corked = true
		c.senders.Add(1)
	}
}

func (c *conn) uncork() {
	if c.corked {
		c.corked = false
		c.sending.Lock()
		defer c.sending.Unlock()
		_ = c.endSending() // a failed write drops the connection
	}
}

// An uncorker reads from a connection.
type uncorker conn

func (u *uncorker) Read(p []byte) (int, error) {
	(*conn)(u).uncork()
	return u.stream.Read(p)
}

// sendMessage calls compose only in its turn, so that senders that wait hold no copy of what they send.
func (c *conn) sendMessage(compose func(dst []byte) []byte) error {
	return c.send(func(out *bufio.Writer) { _, _ = out.Write(compose(out.AvailableBuffer())) })
}

// A stallGuard writes to a connection, and drops it if the client stops reading.
type stallGuard conn

func (g *stallGuard) Write(p []byte) (written int, err error) {
	stall := g.server.limits.stall
	for written < len(p) && err == nil {
		var n int
		_ = g.socket.SetWriteDeadline(time.Now().Add(stall))
		n, err = g.stream.Write(p[written:min(len(p), written+1<<20)])
		written += n
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("it has not read what was sent to it for %v", stall)
	}
	if err != nil {
		(*conn)(g).drop(err)
	}
	return written, err
}
