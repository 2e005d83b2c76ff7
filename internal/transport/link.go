package transport

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/wake"
)

// A frame is a kind, a call's number (8 bytes), a size (4 bytes) and that many
// bytes. A long message goes in parts, so that it holds up no other.
type frameKind byte

const (
	heartbeatFrame frameKind = iota
	partFrame                // more of the message follows
	messageFrame             // ends a request or a response
	errorFrame               // ends a handler's error
	cancelFrame              // the caller gave up: drop any parts, and stop the handler
)

const (
	frameHeaderSize = 1 + 8 + 4
	maxFrameSize    = 64 << 10
	// sendBuffer is how many bytes may wait for the socket before senders do.
	sendBuffer = 4 * maxFrameSize

	// A link is dead after silentBeats with no byte from the peer. Counting
	// beats, not time, keeps a pause of this process from being held against it.
	beat        = time.Second
	silentBeats = 8
)

var errSilent = fmt.Errorf("the peer has been silent for %v", silentBeats*beat)

// A link carries the messages of many calls over one connection, both ways.
type link struct {
	life  context.Context // ends, with the cause, when the link is dead
	fail  context.CancelCauseFunc
	heard atomic.Bool // since the last beat
	wake  chan struct{}

	mu     sync.Mutex
	queued []byte        // frames for the next write
	room   chan struct{} // closed when the queue is taken; nil unless a sender waits
}

func newLink(ctx context.Context) *link {
	l := &link{wake: make(chan struct{}, 1)}
	l.life, l.fail = context.WithCancelCause(ctx)
	return l
}

// run gives each message and cancellation to deliver, which must not block,
// until the link is dead. It closes conn.
func (l *link) run(conn net.Conn, deliver func(kind frameKind, call uint64, message []byte)) {
	var helpers sync.WaitGroup
	helpers.Go(func() { l.fail(l.write(conn)) })
	helpers.Go(func() {
		l.fail(l.watch())
		_ = conn.Close()
	})
	l.fail(l.read(conn, deliver))
	helpers.Wait()
}

// send copies a message into the queue. After an error, the peer never gets it whole.
func (l *link) send(ctx context.Context, kind frameKind, call uint64, message []byte) error {
	for ; len(message) > maxFrameSize; message = message[maxFrameSize:] {
		if err := l.sendFrame(ctx, partFrame, call, message[:maxFrameSize]); err != nil {
			return err
		}
	}
	return l.sendFrame(ctx, kind, call, message)
}

func (l *link) sendFrame(ctx context.Context, kind frameKind, call uint64, data []byte) error {
	for ctx.Err() == nil && l.life.Err() == nil {
		room := l.enqueue(kind, call, data)
		if room == nil {
			return nil
		}
		select {
		case <-room:
		case <-ctx.Done():
		case <-l.life.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return context.Cause(l.life)
}

// enqueue adds a frame, or returns what to wait for. One without data always fits.
func (l *link) enqueue(kind frameKind, call uint64, data []byte) (room <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(data) > 0 && len(l.queued) >= sendBuffer {
		if l.room == nil {
			l.room = make(chan struct{})
		}
		return l.room
	}
	l.queued = append(l.queued, byte(kind))
	l.queued = binary.BigEndian.AppendUint64(l.queued, call)
	l.queued = binary.BigEndian.AppendUint32(l.queued, uint32(len(data)))
	l.queued = append(l.queued, data...)
	wake.Ring(l.wake)
	return nil
}

// write sends, in one system call, all that was queued during the one before.
func (l *link) write(conn net.Conn) error {
	var frames []byte
	for {
		select {
		case <-l.wake:
		case <-l.life.Done():
			return nil
		}
		l.mu.Lock()
		frames, l.queued = l.queued, frames[:0]
		if l.room != nil {
			close(l.room)
			l.room = nil
		}
		l.mu.Unlock()
		if len(frames) == 0 {
			continue
		}
		if _, err := conn.Write(frames); err != nil {
			return err
		}
	}
}

// watch sends heartbeats until the link is dead or the peer's have stopped.
func (l *link) watch() error {
	beats := time.NewTicker(beat)
	defer beats.Stop()
	for silent := 0; silent < silentBeats; {
		select {
		case <-beats.C:
		case <-l.life.Done():
			return nil
		}
		if silent++; l.heard.Swap(false) {
			silent = 0
		}
		l.enqueue(heartbeatFrame, 0, nil)
	}
	return errSilent
}

// A partial is the parts of a message so far.
type partial struct {
	parts [][]byte
	size  int
}

func (l *link) read(conn net.Conn, deliver func(frameKind, uint64, []byte)) error {
	reader := bufio.NewReaderSize(conn, maxFrameSize/2)
	partials := map[uint64]partial{}
	var header [frameHeaderSize]byte
	for {
		if _, err := io.ReadFull(reader, header[:]); err != nil {
			return err
		}
		l.heard.Store(true)
		kind, call, size := frameKind(header[0]), binary.BigEndian.Uint64(header[1:]), binary.BigEndian.Uint32(header[9:])
		earlier := partials[call]
		if kind > cancelFrame || size > maxFrameSize || earlier.size+int(size) > MaxMessageSize {
			return fmt.Errorf("the peer sent a bad frame: kind %d, with %d bytes after %d", kind, size, earlier.size)
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(reader, data); err != nil {
			return err
		}
		switch kind {
		case heartbeatFrame:
		case partFrame:
			partials[call] = partial{append(earlier.parts, data), earlier.size + len(data)}
		default:
			delete(partials, call)
			if earlier.parts != nil && kind != cancelFrame {
				data = slices.Concat(append(earlier.parts, data)...)
			}
			deliver(kind, call, data)
		}
	}
}
