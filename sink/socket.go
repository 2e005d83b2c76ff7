package sink

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/text"
)

// Socket returns a sink that sends lines, as [Writer] prints them, to a TCP
// server at "host:port". It makes one connection from each member when the job
// starts, and closes it at the end. The job fails if it cannot be made or breaks.
func Socket[T any](address string) SocketSink[T] {
	_, _, err := net.SplitHostPort(address)
	return SocketSink[T]{address: address, charset: text.UTF8, err: err}
}

// A SocketSink sends lines to a TCP server. See [Socket].
type SocketSink[T any] struct {
	address string
	charset *text.Charset
	err     error
}

// Charset sets the lines' charset by its IANA name, such as "windows-1252".
// The default is UTF-8. A character that the charset lacks fails the job.
func (s SocketSink[T]) Charset(name string) SocketSink[T] {
	charset, err := text.LookupCharset(name)
	s.charset, s.err = charset, errors.Join(s.err, err)
	return s
}

// SinkVertex implements [core.Sink].
func (s SocketSink[T]) SinkVertex() core.SinkVertex[T] {
	return core.SinkVertex[T]{Name: "socket", Supplier: core.PerProcessor(s.connect), LocalParallelism: 1, Buffered: true, Err: s.err}
}

func (s SocketSink[T]) connect(ctx core.Context) (core.Processor, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	// A deadline in the past interrupts a blocked write. Setting it fails only once there can be none.
	stop := context.AfterFunc(ctx, func() { _ = conn.SetWriteDeadline(time.Unix(1, 0)) })
	ctx.Defer(func() error {
		stop()
		return conn.Close()
	})
	return newLineWriter[T](s.charset.NewWriter(conn)), nil
}
