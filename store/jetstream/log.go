package jetstream

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"sync"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/store"
)

const (
	logPrefix streamName = "log-"
	// appendLimit outlasts an election, since an unknown outcome costs the owner its log.
	appendLimit = 15 * time.Second
)

// logStream names a log's stream by a digest, as it also names a directory,
// which is short and may ignore case.
func logStream(name string) streamName {
	digest := sha256.Sum256([]byte(name))
	return streamName(fmt.Sprintf("%s%x", logPrefix, digest[:16]))
}

func (n streamName) claims() string  { return string(n) + ".claim" }
func (n streamName) entries() string { return string(n) + ".entry" }

// A logOwner is one claim on a log. Each append expects the stream to end at
// the owner's last write, so a later claim, by taking a sequence, fences it.
type logOwner struct {
	handle *handle
	name   string
	stream streamName
	claim  store.Sequence

	mu    sync.Mutex // keeps one append in flight
	last  uint64     // never adopted from the server
	ended bool       // by a later claim, or an unknown outcome
}

func (h *handle) Claim(ctx context.Context, name string) (store.Log, error) {
	o := &logOwner{handle: h, name: name}
	err := h.write(ctx, name, func(ctx context.Context, s *session) (err error) {
		o.stream = s.own(logStream(name))
		if err = s.ensureLog(ctx, o.stream); err == nil {
			o.last, err = s.publish(ctx, o.stream.claims(), nil, nil)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	o.claim = store.Sequence(o.last)
	return o, nil
}

// PrepareLogs does nothing for a single member. In a cluster, NATS places a
// stream only on peers that its leader has heard from since it started, and may
// pick a dead one to lead it, which costs an election.
func (h *handle) PrepareLogs(ctx context.Context, logs ...string) error {
	if h.network == nil {
		return nil
	}
	var group errgroup.Group
	for _, name := range logs {
		group.Go(func() error {
			return h.write(ctx, name, func(ctx context.Context, s *session) error { return s.ensureLog(ctx, s.own(logStream(name))) })
		})
	}
	return group.Wait()
}

func (s *session) ensureLog(ctx context.Context, stream streamName) error {
	_, err := s.info(ctx, stream)
	if hasCode(err, natsd.JSStreamNotFoundErr) {
		return s.createLog(ctx, stream, 0)
	}
	return err
}

// createLog creates a log with as many replicas as the records have. Zero is the usual first sequence.
func (s *session) createLog(ctx context.Context, stream streamName, first uint64) error {
	records, err := s.info(ctx, s.own(recordStream))
	if err != nil {
		return err
	}
	config := s.streamConfig(stream, records.Config.Replicas)
	config.FirstSeq = first
	return s.createStream(ctx, config)
}

// write runs do unless the ownership has ended. The caller holds the lock.
func (o *logOwner) write(ctx context.Context, do func(context.Context, *session) error) error {
	return o.handle.write(ctx, o.name, func(ctx context.Context, s *session) error {
		if o.ended {
			return store.ErrFenced
		}
		return do(ctx, s)
	})
}

func (o *logOwner) Append(ctx context.Context, entry []byte) (store.Sequence, error) {
	if err := store.CheckValue(entry); err != nil {
		return 0, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.write(ctx, func(ctx context.Context, s *session) (err error) {
		o.last, err = s.appendAfter(ctx, o.stream, o.last, o.stream.entries(), entry)
		return err
	})
	if err != nil {
		o.ended = true
		return 0, err
	}
	return store.Sequence(o.last), nil
}

// appendAfter puts a message right after last, or returns store.ErrFenced.
//
// If an attempt went unanswered and a later one is refused, the next position
// decides: an entry there is ours, because any other writer starts with a claim.
func (s *session) appendAfter(ctx context.Context, stream streamName, last uint64, subject string, data []byte) (uint64, error) {
	p := s.pace(len(data))
	p.limit = max(p.limit, appendLimit)
	msg := &nats.Msg{Subject: subject, Header: nats.Header{natsd.JSExpectedLastSeq: {strconv.FormatUint(last, 10)}}, Data: data}
	sequence, err := s.publishUntil(ctx, p, msg, func(ctx context.Context) (uint64, error) {
		switch next, err := s.get(ctx, p, stream, natsd.JSApiMsgGetRequest{Seq: last + 1, NextFor: ">"}); {
		case err != nil:
			return 0, err
		case next == nil:
			return 0, errUndecided
		case next.sequence != last+1:
			return 0, errors.New("a later owner has trimmed the position that was written")
		case next.subject != subject:
			return 0, errWrongSequence
		}
		return last + 1, nil
	})
	if errors.Is(err, errWrongSequence) {
		return 0, store.ErrFenced
	}
	return sequence, err
}

func (o *logOwner) Trim(ctx context.Context, before store.Sequence) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.write(ctx, func(ctx context.Context, s *session) error {
		info, err := s.info(ctx, o.stream)
		if err != nil {
			return err
		}
		if info.State.LastSeq > o.last {
			return store.ErrFenced
		}
		const nothing = 1 // to NATS, zero means everything
		return s.purge(ctx, o.stream, natsd.JSApiStreamPurgeRequest{Sequence: max(nothing, min(uint64(before), o.last))})
	})
}

func (o *logOwner) Replay(ctx context.Context, from store.Sequence, visit func(store.Sequence, []byte) error) error {
	return o.handle.call(ctx, func(ctx context.Context, s *session) error {
		info, err := s.info(ctx, o.stream) // a replica may not have heard of a trim yet
		if err != nil {
			return err
		}
		by := leaderOnly
		read := func(from store.Sequence) iter.Seq2[store.Position, error] {
			by = !by // a gap in one copy may not be in the other
			return func(yield func(store.Position, error) bool) {
				for m, err := range s.scan(ctx, by, o.stream, ">", max(uint64(from), info.State.FirstSeq)) {
					position := store.Position{Sequence: store.Sequence(m.sequence), Entry: m.data, IsClaim: m.subject == o.stream.claims()}
					if !yield(position, err) {
						return
					}
				}
			}
		}
		return store.ReplayContiguous(from, o.claim, read, visit)
	})
}
