package jetstream

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A pace says how long to wait for an answer.
type pace struct {
	resend time.Duration // before sending again, in case the request was lost
	limit  time.Duration // before giving up
}

const (
	// patience bounds each wait for a single member's server. It is long
	// because a failure ends the wait anyway.
	patience = time.Minute
	// A request that reaches a leader as it steps down or dies is never
	// answered. These times grow by as much again with every slowSize bytes.
	clusterResend, clusterLimit = 250 * time.Millisecond, 1500 * time.Millisecond
	slowSize                    = 2 << 20
	// A refusal for the moment is retried after a pause that doubles.
	firstPause, longestPause = time.Millisecond, 50 * time.Millisecond
)

func (s *session) pace(size int) pace {
	if !s.clustered {
		return pace{patience, patience}
	}
	scale := func(d time.Duration) time.Duration { return d + d*time.Duration(size)/slowSize }
	if s.patient.Load() {
		return pace{scale(clusterLimit), patience}
	}
	return pace{scale(clusterResend), scale(clusterLimit)}
}

var (
	errUnavailable = errors.New("the store has no leader, or cannot reach it")
	errUndecided   = errors.New("an earlier write is still undecided")
)

// ask repeats an attempt, which must be safe to repeat, until one has a lasting
// result. Earlier attempts go on meanwhile, so a slow answer counts too.
func ask[T any](ctx context.Context, p pace, attempt func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var attempts sync.WaitGroup
	defer attempts.Wait()
	asking, cancel := context.WithTimeout(ctx, p.limit)
	defer cancel()
	results := make(chan result)
	send := func() {
		value, err := attempt(asking)
		select {
		case results <- result{value, err}:
		case <-asking.Done():
		}
	}
	attempts.Go(send)
	again := time.NewTimer(p.resend)
	defer again.Stop()
	last, pause := result{err: errors.New("no answer")}, firstPause
	for {
		select {
		case <-again.C:
			attempts.Go(send)
			again.Reset(p.resend)
		case r := <-results:
			switch {
			case r.err != nil && asking.Err() != nil, hasCode(r.err, natsd.JSStreamDuplicateMessageConflict): // an earlier attempt is under way
			case isPassing(r.err):
				again.Reset(pause)
				last, pause = r, min(2*pause, longestPause)
			default:
				return r.value, r.err
			}
		case <-asking.Done():
			if err := ctx.Err(); err != nil {
				return last.value, err
			}
			return last.value, fmt.Errorf("%w: %w", errUnavailable, last.err)
		}
	}
}

func hasCode(err error, codes ...natsd.ErrorIdentifier) bool {
	refusal, ok := errors.AsType[*natsd.ApiError](err)
	return ok && natsd.IsNatsErr(refusal, codes...)
}

// isTurnedAway reports whether a request certainly had no effect, but might in a moment.
func isTurnedAway(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded) ||
		hasCode(err, natsd.JSClusterNotAvailErr, natsd.JSClusterNotLeaderErr, natsd.JSStreamOfflineErr, natsd.JSStreamTooManyRequests,
			natsd.JSClusterNoPeersErrF,                 // a peer counts only once it has reported, within a second of its start
			natsd.JSStreamWrongLastSequenceConstantErr) // behind a write that may yet fail
}

func isPassing(err error) bool {
	return isTurnedAway(err) || errors.Is(err, nats.ErrDisconnected) || errors.Is(err, errUndecided)
}

// exchange sends one message and decodes JetStream's answer.
func exchange[Response any](ctx context.Context, conn *nats.Conn, msg *nats.Msg) (*Response, error) {
	reply, err := conn.RequestMsgWithContext(ctx, msg)
	if err != nil {
		return nil, err
	}
	return decode[Response](reply)
}

// awaitLeader is exchange, but passes over the answers of peers that know of no leader. Every peer
// gets an API request, so one that has lost touch could otherwise always answer before the leader.
func awaitLeader[Response any](ctx context.Context, conn *nats.Conn, msg *nats.Msg) (*Response, error) {
	inbox, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only with the connection
	if err := conn.PublishRequest(msg.Subject, inbox.Subject, msg.Data); err != nil {
		return nil, err
	}
	for {
		reply, err := inbox.NextMsgWithContext(ctx)
		if err != nil {
			return nil, err
		}
		if response, err := decode[Response](reply); !hasCode(err, natsd.JSClusterNotAvailErr) {
			return response, err
		}
	}
}

func decode[Response any](reply *nats.Msg) (*Response, error) {
	var outcome natsd.ApiResponse
	if err := json.Unmarshal(reply.Data, &outcome); err != nil {
		return nil, err
	}
	if outcome.Error != nil {
		return nil, outcome.Error
	}
	response := new(Response)
	return response, json.Unmarshal(reply.Data, response)
}

// request calls JetStream's API, which the leaders answer, with a request that is safe to repeat.
func request[Response, Request any](ctx context.Context, s *session, p pace, subject string, body Request) (*Response, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	var doubted atomic.Bool // a peer has said that there is no leader
	return ask(ctx, p, func(ctx context.Context) (*Response, error) {
		msg := &nats.Msg{Subject: subject, Data: data}
		if doubted.Load() {
			return awaitLeader[Response](ctx, s.conn, msg)
		}
		response, err := exchange[Response](ctx, s.conn, msg)
		if hasCode(err, natsd.JSClusterNotAvailErr) {
			doubted.Store(true)
		}
		return response, err
	})
}

// errWrongSequence refuses a message for the sequence that it expected.
var errWrongSequence = errors.New("the stream is not at the expected sequence")

// publish stores a message durably, once, and returns its sequence.
func (s *session) publish(ctx context.Context, subject string, header nats.Header, data []byte) (uint64, error) {
	msg := &nats.Msg{Subject: subject, Header: header, Data: data}
	if s.clustered { // NATS answers a repeated ID with the first one's sequence
		if header == nil {
			msg.Header = nats.Header{}
		}
		msg.Header.Set(natsd.JSMsgId, rand.Text())
	}
	return s.publishUntil(ctx, s.pace(len(data)), msg, func(context.Context) (uint64, error) {
		return 0, errors.New("a repeated write was refused, and the first went unanswered")
	})
}

// publishUntil sends msg until it is stored or refused. A refusal for its
// expected sequence may be an earlier attempt's doing; then resolve decides.
func (s *session) publishUntil(ctx context.Context, p pace, msg *nats.Msg, resolve func(context.Context) (uint64, error)) (uint64, error) {
	var inDoubt atomic.Int32
	return ask(ctx, p, func(ctx context.Context) (uint64, error) {
		alone := inDoubt.Add(1) == 1
		ack, err := exchange[natsd.PubAck](ctx, s.conn, msg)
		switch {
		case err == nil:
			return ack.Sequence, nil
		case isTurnedAway(err):
			inDoubt.Add(-1)
		case hasCode(err, natsd.JSStreamWrongLastSequenceErrF) && alone:
			return 0, errWrongSequence
		case hasCode(err, natsd.JSStreamWrongLastSequenceErrF):
			return resolve(ctx)
		}
		return 0, err
	})
}
