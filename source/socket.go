package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/format"
	"github.com/ramjet/ramjet/internal/text"
)

// Socket returns an unbounded source of the lines that a TCP server at
// "host:port" sends. Lines are as for [Files], and each moves on as soon as it
// has arrived. Every processor, by default one on each member, has a connection
// of its own. The source ends when the server closes it, and fails the job if
// it cannot be made or breaks.
func Socket(address string) SocketSource {
	_, _, err := net.SplitHostPort(address)
	return SocketSource{address: address, charset: text.UTF8, err: err}
}

// A SocketSource reads lines from a TCP server. See [Socket].
type SocketSource struct {
	address   string
	charset   *text.Charset
	reconnect time.Duration // 0 for never
	err       error
}

// Charset is as [FileSource.Charset]. A byte-order mark holds for one connection.
func (s SocketSource) Charset(name string) SocketSource {
	charset, err := text.LookupCharset(name)
	s.charset, s.err = charset, errors.Join(s.err, err)
	return s
}

// Reconnect has the source dial again, after a pause of every, whenever a
// connection is refused, closed or broken. It then never ends. A part of a line
// that a broken connection has cut off is dropped.
func (s SocketSource) Reconnect(every time.Duration) SocketSource {
	s.reconnect = every
	if every <= 0 {
		s.err = errors.Join(s.err, fmt.Errorf("Reconnect(%v): the pause must be positive", every))
	}
	return s
}

// SourceVertex implements [core.Source].
func (s SocketSource) SourceVertex() core.SourceVertex[string] {
	supplier := func(plan core.SourcePlan) core.Supplier[core.SourceProcessor[string]] {
		return core.PerProcessor(func(ctx core.Context) (core.SourceProcessor[string], error) {
			return &socketReader{source: s, ctx: ctx, plan: plan}, nil
		})
	}
	return core.SourceVertex[string]{Name: "socket", Supplier: supplier, Distributed: true, LocalParallelism: 1, Rejects: true, Err: s.err}
}

type socketReader struct {
	source SocketSource
	ctx    core.Context
	plan   core.SourcePlan
	lines  text.Lines
	down   bool // the last connection has ended or the last dial has failed

	// Set while connected.
	conn          net.Conn
	reader        *text.Reader
	stopInterrupt func() bool
}

func (r *socketReader) Fill(ctx context.Context, out *core.Outbox[string]) (done bool, err error) {
	if r.conn == nil {
		if err := r.connect(ctx); err != nil {
			return false, r.survive(err)
		}
	}
	readErr := r.reader.Read(&r.lines)
	batch := format.Batch[string]{Items: r.lines.Text, Positions: r.lines.Offsets, Bad: r.lines.Invalid}
	if _, err := handOver(out, r.source.address, &batch, r.plan); err != nil || readErr == nil {
		return false, err
	}
	if errors.Is(readErr, io.EOF) && r.source.reconnect == 0 {
		return true, nil
	}
	return false, errors.Join(r.survive(readErr), r.Close())
}

func (r *socketReader) connect(ctx context.Context) (err error) {
	if r.down {
		if err := await(ctx, time.After(r.source.reconnect)); err != nil {
			return err
		}
	}
	if r.conn, err = new(net.Dialer).DialContext(ctx, "tcp", r.source.address); err != nil {
		return err
	}
	r.down = false
	r.reader = text.NewReader(r.source.address, r.conn, r.source.charset)
	r.stopInterrupt = interruptReads(r.ctx, r.conn)
	return nil
}

// survive returns nil if dialling again is the answer to err. It logs once per outage.
func (r *socketReader) survive(err error) error {
	_, badAddress := errors.AsType[*net.AddrError](err)
	if r.source.reconnect == 0 || r.ctx.Err() != nil || badAddress || errors.Is(err, text.ErrLineTooLong) {
		return err
	}
	if !r.down {
		r.down = true
		r.ctx.Logger.Warn("no connection; dialling again", "address", r.source.address, "every", r.source.reconnect, "cause", err)
	}
	return nil
}

// Close ends the connection, if there is one.
func (r *socketReader) Close() error {
	if r.conn == nil {
		return nil
	}
	conn := r.conn
	r.stopInterrupt()
	r.conn, r.reader = nil, nil
	return conn.Close()
}
