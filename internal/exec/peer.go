package exec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/state"
)

const (
	// socketBuffer is how much one system call reads or writes at most.
	socketBuffer = 256 << 10
	// A member sends something at every heartbeat, and one that has been silent for deadAfter is lost.
	heartbeat = time.Second
	deadAfter = 10 * time.Second
)

// An OutageError is a failure of the cluster, and no fault of the job's.
type OutageError struct{ Err error }

func (e *OutageError) Error() string { return e.Err.Error() }
func (e *OutageError) Unwrap() error { return e.Err }

// A peer is another member of the execution. One connection carries all the flows between the two, in both
// directions. Its writer sends whatever is waiting in one write, so writes grow under load and nothing waits
// without it. Its reader only moves bytes into queues, in which credit has reserved their room.
type peer struct {
	x      *Execution
	member int
	out    []*outflow
	in     []*inflow
	bell   chan struct{} // rung when there is something to send

	gatherings gatherings
}

func newPeer(x *Execution, member int) *peer {
	return &peer{x: x, member: member, bell: make(chan struct{}, 1)}
}

// connect serves the connections to the other members, until the execution is released or stops.
func (x *Execution) connect() *sync.WaitGroup {
	var connections sync.WaitGroup
	ctx, disconnect := context.WithCancel(x.ctx)
	x.disconnect = disconnect
	for _, p := range x.peers {
		connections.Go(func() { p.serve(ctx) })
	}
	return &connections
}

func (p *peer) serve(ctx context.Context) {
	conn, err := p.x.options.Connect(ctx, p.member)
	if err != nil {
		p.lost(ctx, err)
		return
	}
	ctx, end := context.WithCancel(ctx)
	var directions sync.WaitGroup
	defer directions.Wait()
	directions.Go(func() {
		defer end()
		p.lost(ctx, p.read(bufio.NewReaderSize(impatient{conn}, socketBuffer)))
	})
	directions.Go(func() { p.write(ctx, bufio.NewWriterSize(conn, socketBuffer)) }) // if writing fails, so does reading
	<-ctx.Done()
	_ = conn.Close()
}

// lost fails the execution, unless this member needs nothing more: the other may have been released first.
func (p *peer) lost(ctx context.Context, err error) {
	select {
	case <-ctx.Done():
	case <-p.x.drained:
	default:
		if _, mismatch := errors.AsType[*state.MismatchError](err); !mismatch {
			err = &OutageError{fmt.Errorf("the connection to member %s is lost: %w", p.x.layout.config.MemberIDs[p.member], err)}
		}
		p.x.fail(err, false)
	}
}

// impatient fails a read that has waited for deadAfter.
type impatient struct{ net.Conn }

func (c impatient) Read(into []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(deadAfter)); err != nil {
		return 0, err
	}
	return c.Conn.Read(into)
}

func (p *peer) write(ctx context.Context, to *bufio.Writer) {
	w := &frameWriter{to: to, x: p.x}
	beat := time.NewTicker(heartbeat)
	defer beat.Stop()
	w.frame(frame{kind: helloFrame, value: int64(p.x.layout.fingerprint())})
	for opened := p.x.opened.passed; ; {
		for ctx.Err() == nil && p.writeWaiting(w) {
		}
		if to.Flush() != nil {
			return
		}
		select {
		case <-p.bell:
		case <-opened:
			w.frame(frame{kind: openedFrame})
			opened = nil
		case <-beat.C:
			w.frame(frame{kind: heartbeatFrame})
		case <-ctx.Done():
			return
		}
	}
}

// writeWaiting writes all gatherings and credit, and a message of each flow. It reports whether there was any message.
func (p *peer) writeWaiting(w *frameWriter) (wrote bool) {
	p.gatherings.write(w)
	for i, in := range p.in {
		if in.owed.Load() > 0 {
			w.frame(frame{kind: creditFrame, flow: int32(i), count: in.owed.Swap(0), value: int64(in.to.pace.size())})
		}
	}
	for i, out := range p.out {
		if m := out.next(); m != nil {
			w.message(i, m)
			m.reset()
			wrote = true
		}
	}
	return wrote
}

func (p *peer) read(from *bufio.Reader) error {
	r := &frameReader{from: from, x: p.x}
	for r.err == nil {
		switch f := r.frame(); {
		case r.err != nil:
		case f.kind == messageFrame && int(f.flow) < len(p.in):
			p.in[f.flow].receive(r, f)
		case f.kind == creditFrame && int(f.flow) < len(p.out):
			p.out[f.flow].grant(f.count, int32(f.value))
		case f.kind == helloFrame:
			if uint64(f.value) != p.x.layout.fingerprint() {
				return state.Mismatch("two members have built different pipelines; a definition must depend only on its arguments, and Config.Options must be alike")
			}
		case f.kind == gatherFrame:
			p.gatherings.read(r, f)
		case f.kind == openedFrame:
			p.x.openedElsewhere.arrive()
		case f.kind != heartbeatFrame:
			return fmt.Errorf("a frame of kind %d for flow %d is not understood", f.kind, f.flow)
		}
	}
	if errors.Is(r.err, io.EOF) {
		return errors.New("it was closed")
	}
	return r.err
}
