package jetstream

import (
	"context"
	"encoding/json"
	"iter"
	"strconv"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A scan uses no consumer. Creating one waits for the cluster's own leader, and
// may place it on a peer that has just died.
const (
	batchMessages = 4096
	batchBytes    = 4 * chunkSize
	// batchLull is how long a replica may be silent before the leader is asked instead.
	batchLull = time.Second
)

// A message is what a stream holds. Its data belongs to the receiver.
type message struct {
	sequence uint64
	subject  string
	header   nats.Header
	data     []byte
}

// A source is who answers a scan.
type source bool

const (
	// nearest is the closest replica, and the leader for what that lacks at the end.
	nearest source = true
	// leaderOnly is far slower, and for when a replica proves damaged.
	leaderOnly source = false
)

// scan yields a subject's messages from a sequence until it has caught up. It
// skips what NATS has lost, without an error.
func (s *session) scan(ctx context.Context, by source, stream streamName, subject string, from uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		for next := from; ; {
			var batch []message
			if by == nearest {
				batch = s.batch(ctx, stream, subject, next)
			}
			if len(batch) == 0 {
				m, err := s.get(ctx, s.pace(chunkSize), stream, natsd.JSApiMsgGetRequest{Seq: next, NextFor: subject})
				if err != nil {
					yield(message{}, err)
				}
				if m == nil {
					return
				}
				batch = []message{*m}
			}
			for _, m := range batch {
				if next = m.sequence + 1; !yield(m, nil) {
					return
				}
			}
		}
	}
}

// batch returns as many of the next messages as a replica gives. Any failure just ends it.
func (s *session) batch(ctx context.Context, stream streamName, subject string, from uint64) (batch []message) {
	inbox, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil
	}
	defer func() { _ = inbox.Unsubscribe() }() // fails only with the connection
	query, err := json.Marshal(natsd.JSApiMsgGetRequest{Seq: from, NextFor: subject, Batch: batchMessages, MaxBytes: batchBytes})
	if err != nil || s.conn.PublishRequest(stream.api(natsd.JSDirectMsgGetT), inbox.Subject, query) != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lull := time.AfterFunc(batchLull, cancel)
	defer lull.Stop()
	for previous := "0"; ; lull.Reset(batchLull) {
		msg, err := inbox.NextMsgWithContext(ctx)
		if err != nil {
			return batch
		}
		sequence, err := strconv.ParseUint(msg.Header.Get(natsd.JSSequence), 10, 64)
		if err != nil || msg.Header.Get(natsd.JSLastSequence) != previous { // the end, or one was lost on the way
			return batch
		}
		previous = msg.Header.Get(natsd.JSSequence)
		batch = append(batch, message{sequence, msg.Header.Get(natsd.JSSubject), msg.Header, msg.Data})
	}
}

// get asks the leader for a message, and returns nil if there is none.
func (s *session) get(ctx context.Context, p pace, stream streamName, which natsd.JSApiMsgGetRequest) (*message, error) {
	found, err := request[struct{ Message natsd.StoredMsg }](ctx, s, p, stream.api(natsd.JSApiMsgGetT), which)
	if hasCode(err, natsd.JSNoMessageFoundErr) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m := &message{sequence: found.Message.Sequence, subject: found.Message.Subject, data: found.Message.Data}
	if len(found.Message.Header) > 0 {
		if m.header, err = nats.DecodeHeadersMsg(found.Message.Header); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// last returns the leader's last message for a name, or nil if it has none.
func (s *session) last(ctx context.Context, stream streamName, name string) (*message, error) {
	return s.get(ctx, s.pace(0), stream, natsd.JSApiMsgGetRequest{LastFor: stream.subject(name)})
}
