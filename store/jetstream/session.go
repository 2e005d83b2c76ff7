package jetstream

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// A session is a connection to JetStream, with the store's operations on it.
type session struct {
	life context.Context // ends, with the cause, when the session fails or is closed
	fail context.CancelCauseFunc

	conn      *nats.Conn
	clustered bool        // so a request or its answer may be lost
	prefix    string      // of every stream's name
	patient   atomic.Bool // waits through elections, as its caller would not retry
	index     keyIndex
}

func newSession(clustered bool) *session {
	s := &session{clustered: clustered, index: keyIndex{lock: make(chan struct{}, 1)}}
	s.life, s.fail = context.WithCancelCause(context.Background())
	return s
}

// call runs do with a context that also ends with the session, and reports the
// session's failure in place of the broken wait that it caused.
func (s *session) call(ctx context.Context, do func(context.Context, *session) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := do(ctx, s)
	if err != nil && s.life.Err() != nil {
		return context.Cause(s.life)
	}
	return err
}

func (s *session) close() {
	s.fail(store.ErrClosed)
	if s.conn != nil {
		s.conn.Close()
	}
}

// waitPause is the time between two looks at something that a cluster has yet to do.
const waitPause = 25 * time.Millisecond

// await repeats try until it succeeds. If ctx ends first, it returns the last
// failure that the end of ctx did not cause.
func await(ctx context.Context, try func() error) (last error) {
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !wake.After(ctx, waitPause) {
			return last
		}
	}
}
