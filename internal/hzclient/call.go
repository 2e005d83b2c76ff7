package hzclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/wake"
)

// A delivery says where a request goes and how it may be repeated.
type delivery struct {
	partition int
	// idempotent has it repeated after a lost connection, even if the protocol does not call it retryable.
	idempotent bool
	// parks says that the member may hold it for ever, so that the timeout counts only from a failure.
	parks bool

	repeated bool // set by call
}

func anywhere() *delivery { return &delivery{partition: hzproto.AnyPartition, idempotent: true} }

// call sends a request until it is answered, or cannot be repeated, or the timeout has passed.
func (c *Collection) call[Q, R any](ctx context.Context, op *hzproto.Op[Q, R], how *delivery, request *Q) (response R, err error) {
	m := op.AppendRequest(nil, 0, how.partition, request)
	if len(m) > hzproto.MaxMessage {
		return response, c.Errorf("%s: %w: it has %d bytes, and the limit is %d", op.Name, hzproto.ErrTooLarge, len(m), hzproto.MaxMessage)
	}
	if m, err = c.deliver(ctx, m, how, how.idempotent || op.Retry == hzproto.Retryable); err == nil {
		err = op.ReadResponse(m, &response)
	}
	if err != nil {
		return response, c.Errorf("%s: %w", op.Name, err)
	}
	return response, nil
}

var errNoAnswer = errors.New("no answer")

func (c *Collection) deliver(ctx context.Context, request hzproto.Message, how *delivery, repeatable bool) (hzproto.Message, error) {
	timeout := c.client.cfg.Timeout
	deadline, attempts := time.Now().Add(timeout), ctx
	if !how.parks {
		var cancel context.CancelFunc
		attempts, cancel = context.WithDeadlineCause(ctx, deadline, errNoAnswer)
		defer cancel()
	}
	var wait backoff
	for ; ; how.repeated = true {
		start := time.Now()
		answer, again, err := c.attempt(attempts, request, how.partition, repeatable)
		if took := time.Since(start); how.parks && took > timeout/4 {
			deadline = time.Now().Add(timeout)
		}
		switch {
		case err == nil:
			return answer, nil
		case again && time.Now().Before(deadline) && wait.sleep(attempts):
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case again || errors.Is(err, errNoAnswer):
			return nil, passingError{fmt.Errorf("gave up after %v: %w", timeout, err)}
		default:
			return nil, err
		}
	}
}

// attempt sends a request once, and says whether to do so again.
func (c *Collection) attempt(ctx context.Context, request hzproto.Message, partition int, repeatable bool) (answer hzproto.Message, again bool, err error) {
	conn, err := c.client.route(c.view, partition)
	if err != nil {
		return nil, !errors.Is(err, ErrNewCluster) && !errors.Is(err, errClosed), passingError{err}
	}
	if answer, err = conn.exchange(ctx, request); err == nil {
		if err = answer.Err(); err == nil {
			return answer, false, nil
		}
	}
	code := hzproto.CodeOf(err)
	switch err = fmt.Errorf("member %s: %w", conn.address, err); {
	case code.AlwaysRetried():
		return nil, true, err
	case errors.Is(err, hzproto.ErrTooLarge), errors.Is(err, hzproto.ErrMalformed):
		return nil, false, err
	case code == 0, code == hzproto.CodeTargetDisconnected: // it may have been carried out
		return nil, repeatable, passingError{err}
	case code == hzproto.CodeOperationTimeout:
		return nil, false, passingError{err}
	}
	return nil, false, err
}

// A backoff is a wait that doubles each time.
type backoff time.Duration

const (
	shortestWait = 10 * time.Millisecond
	longestWait  = time.Second
)

func (b *backoff) next() time.Duration {
	*b = backoff(min(max(2*time.Duration(*b), shortestWait), longestWait))
	return time.Duration(*b)
}

// sleep reports false if ctx ends first.
func (b *backoff) sleep(ctx context.Context) bool { return wake.After(ctx, b.next()) }
