package console

import (
	"sync"
	"time"
)

// heartbeat is the longest silence in a stream. Proxies end those that are much longer.
const heartbeat = 15 * time.Second

// A lineStream is an answer of JSON lines. From its first flush until it closes, it fills silences with empty ones.
type lineStream struct {
	call *call

	mu     sync.Mutex
	beat   *time.Timer
	closed bool
}

func (s *lineStream) send[T any](value T) error {
	line, err := marshalLine(value)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		_, err = s.call.Write(line)
	}
	return err
}

// flush has no error to return, as a broken connection ends the call's context.
func (s *lineStream) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	_ = s.call.flush()
	if s.beat == nil {
		s.beat = time.AfterFunc(heartbeat, s.keepAlive)
	}
	s.beat.Reset(heartbeat)
}

func (s *lineStream) keepAlive() {
	s.mu.Lock()
	if !s.closed {
		_, _ = s.call.Write([]byte{'\n'})
	}
	s.mu.Unlock()
	s.flush()
}

// close reports whether the stream had begun.
func (s *lineStream) close() (begun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.beat != nil {
		s.beat.Stop()
	}
	return s.beat != nil
}
