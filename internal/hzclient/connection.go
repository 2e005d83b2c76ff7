package hzclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/wake"
)

// A connection carries any number of requests to one member at a time. No caller ever blocks on its socket.
type connection struct {
	address string
	welcome hzproto.Welcome
	socket  net.Conn // below any TLS, whose Close may block

	wake   chan struct{} // for the writer
	closed chan struct{}
	cause  error // set before closed is

	mu          sync.Mutex
	correlation int64
	waiting     map[int64]chan<- hzproto.Message
	unsent      []byte
}

// dial connects to a member and authenticates.
func (c *Client) dial(ctx context.Context, address string) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.cfg.ConnectTimeout, fmt.Errorf("no answer within %v", c.cfg.ConnectTimeout))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, passingError{err}
	}
	conn := &connection{
		address: address, socket: socket, wake: make(chan struct{}, 1), closed: make(chan struct{}),
		waiting: map[int64]chan<- hzproto.Message{}, unsent: []byte(hzproto.Greeting),
	}
	var stream net.Conn = watchedSocket{socket, c.cfg.Timeout / 2}
	if c.cfg.TLS != nil {
		secure := c.cfg.TLS.Clone()
		if secure.ServerName == "" {
			secure.ServerName, _, _ = net.SplitHostPort(address)
		}
		stream = tls.Client(stream, secure)
	}
	c.tasks.Go(func() { conn.close(conn.read(stream, c.onEvent)); c.nudge() })
	c.tasks.Go(func() { conn.close(conn.write(stream, min(5*time.Second, c.cfg.Timeout/8))) })
	if err := c.authenticate(ctx, conn); err != nil {
		conn.close(err)
		return nil, fmt.Errorf("member %s: %w", address, err)
	}
	return conn, nil
}

// mostPartitions is far more than any cluster has.
const mostPartitions = 1 << 16

func (c *Client) authenticate(ctx context.Context, conn *connection) (err error) {
	conn.welcome, err = conn.call(ctx, hzproto.Authenticate, &hzproto.Credentials{
		ClusterName: c.cfg.ClusterName, Username: c.cfg.Username, Password: c.cfg.Password, Client: c.id,
		ClientType: "GOO", SerializationVersion: hzproto.SerializationVersion, ClientVersion: "5.7.0", ClientName: "ramjet",
	})
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch welcome := conn.welcome; {
	case untrusted:
		return err
	case hzproto.CodeOf(err) == hzproto.CodeAuthentication, err == nil && welcome.Status == hzproto.BadCredentials:
		return errors.New("authentication failed: the cluster name, user name or password is wrong")
	case err != nil && ctx.Err() != nil:
		return passingError{err}
	case err != nil:
		return passingError{fmt.Errorf("%w; is it a Hazelcast member, and do both sides agree on TLS?", err)}
	case welcome.Status == hzproto.WrongSerializationVersion:
		return errors.New("it uses another version of Hazelcast's serialization")
	case welcome.Status != hzproto.Authenticated:
		return errors.New("it does not allow this client")
	case welcome.PartitionCount < 1 || welcome.PartitionCount > mostPartitions:
		return fmt.Errorf("it claims to have %d partitions", welcome.PartitionCount)
	}
	return nil
}

// call makes one attempt at a request that is about no partition.
func (c *connection) call[Q, R any](ctx context.Context, op *hzproto.Op[Q, R], request *Q) (response R, err error) {
	m, err := c.exchange(ctx, op.AppendRequest(nil, 0, hzproto.AnyPartition, request))
	if err == nil {
		err = op.ReadResponse(m, &response)
	}
	return response, err
}

// exchange sends a request under a new correlation id, and returns the answer, which is the caller's to keep.
func (c *connection) exchange(ctx context.Context, request hzproto.Message) (hzproto.Message, error) {
	answer := make(chan hzproto.Message, 1)
	c.mu.Lock()
	c.correlation++
	id := c.correlation
	request.SetCorrelation(id)
	c.waiting[id], c.unsent = answer, append(c.unsent, request...)
	c.mu.Unlock()
	wake.Ring(c.wake)
	select {
	case m := <-answer:
		return m, nil
	case <-ctx.Done():
		c.claim(id)
		return nil, context.Cause(ctx)
	case <-c.closed:
		if c.claim(id) == nil { // the answer came first
			return <-answer, nil
		}
		return nil, c.cause
	}
}

// claim returns the channel of a request that is still waiting, or nil.
func (c *connection) claim(id int64) chan<- hzproto.Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.waiting[id]
	delete(c.waiting, id)
	return answer
}

func (c *connection) read(from io.Reader, onEvent func(*connection, hzproto.Message) error) error {
	for messages := hzproto.NewReader(from); ; {
		m, err := messages.Next()
		switch {
		case errors.Is(err, io.EOF):
			return errors.New("it closed the connection")
		case err != nil:
			return err
		case m.IsEvent():
			if err := onEvent(c, m); err != nil {
				return err
			}
		default:
			if answer := c.claim(m.Correlation()); answer != nil {
				answer <- slices.Clone(m)
			}
		}
	}
}

// write sends all that has gathered in one piece, and a ping at every heartbeat. Nobody waits for the ping's answer.
func (c *connection) write(to io.Writer, heartbeat time.Duration) error {
	beat := time.NewTicker(max(heartbeat, time.Millisecond))
	defer beat.Stop()
	for buf := []byte(nil); ; {
		select {
		case <-c.closed:
			return nil
		case <-beat.C:
			buf = hzproto.Ping.AppendRequest(buf[:0], 0, hzproto.AnyPartition, &hzproto.None{})
		case <-c.wake:
			c.mu.Lock()
			buf, c.unsent = c.unsent, buf[:0]
			c.mu.Unlock()
		}
		if _, err := to.Write(buf); err != nil {
			return err
		}
	}
}

// close keeps the first cause.
func (c *connection) close(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isOpen() {
		c.cause = cause
		close(c.closed)
		_ = c.socket.Close()
	}
}

func (c *connection) isOpen() bool {
	if c == nil {
		return false
	}
	select {
	case <-c.closed:
		return false
	default:
		return true
	}
}

// A watchedSocket fails a read that gets nothing for too long.
type watchedSocket struct {
	net.Conn
	patience time.Duration
}

func (s watchedSocket) Read(p []byte) (int, error) {
	_ = s.SetReadDeadline(time.Now().Add(s.patience)) // fails only if the read will
	n, err := s.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("it has been silent for %v", s.patience)
	}
	return n, err
}
