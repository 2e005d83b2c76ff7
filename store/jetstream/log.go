package jetstream

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"sync"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/ramjet/ramjet/store"
)

// logStream names a log's stream by a digest, as it also names a directory,
// which is short and may ignore case.
func logStream(name string) streamName {
	digest := sha256.Sum256([]byte(name))
	return streamName(fmt.Sprintf("log-%x", digest[:16]))
}

// A logOwner is one claim on a log. Each append expects the stream to end at
// the owner's last write, so a later claim, by taking a sequence, fences it.
type logOwner struct {
	store  *embeddedStore
	name   string
	stream streamName
	claim  store.Sequence

	mu    sync.Mutex // keeps one append in flight
	last  uint64     // never adopted from the server
	ended bool       // by a later claim, or an unknown outcome
}

func (o *logOwner) claimSubject() string { return string(o.stream) + ".claim" }
func (o *logOwner) entrySubject() string { return string(o.stream) + ".entry" }

func (s *embeddedStore) Claim(ctx context.Context, name string) (store.Log, error) {
	o := &logOwner{store: s, name: name, stream: logStream(name)}
	err := s.write(ctx, name, func(ctx context.Context, srv *server) (err error) {
		if _, err := srv.openStream(ctx, o.stream, everyMessage); err != nil {
			return err
		}
		o.last, err = srv.publish(ctx, &nats.Msg{Subject: o.claimSubject()})
		return err
	})
	if err != nil {
		return nil, err
	}
	o.claim = store.Sequence(o.last)
	return o, nil
}

// write runs do unless the ownership has ended. The caller holds the lock.
func (o *logOwner) write(ctx context.Context, do func(context.Context, *server) error) error {
	return o.store.write(ctx, o.name, func(ctx context.Context, srv *server) error {
		if o.ended {
			return store.ErrFenced
		}
		return do(ctx, srv)
	})
}

func (o *logOwner) Append(ctx context.Context, entry []byte) (store.Sequence, error) {
	if err := store.CheckValue(entry); err != nil {
		return 0, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	err := o.write(ctx, func(ctx context.Context, srv *server) (err error) {
		o.last, err = srv.publish(ctx, &nats.Msg{Subject: o.entrySubject(), Data: entry}, natsjs.WithExpectLastSequence(o.last))
		if isWrongSequence(err) {
			return store.ErrFenced
		}
		return err
	})
	if err != nil {
		o.ended = true
		return 0, err
	}
	return store.Sequence(o.last), nil
}

func (o *logOwner) Trim(ctx context.Context, before store.Sequence) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.write(ctx, func(ctx context.Context, srv *server) error {
		stream, err := srv.js.Stream(ctx, string(o.stream))
		if err != nil {
			return err
		}
		if stream.CachedInfo().State.LastSeq != o.last {
			return store.ErrFenced
		}
		const nothing = 1 // to NATS, zero means everything
		return stream.Purge(ctx, natsjs.WithPurgeSequence(max(nothing, min(uint64(before), o.last))))
	})
}

func (o *logOwner) Replay(ctx context.Context, from store.Sequence, visit func(store.Sequence, []byte) error) error {
	return o.store.call(ctx, func(ctx context.Context, srv *server) error {
		read := func(from store.Sequence) iter.Seq2[store.Position, error] {
			return func(yield func(store.Position, error) bool) {
				for m, err := range srv.scan(ctx, o.stream, "", uint64(from)) {
					position := store.Position{Sequence: store.Sequence(m.sequence), Entry: m.data, IsClaim: m.subject == o.claimSubject()}
					if !yield(position, err) {
						return
					}
				}
			}
		}
		return store.ReplayContiguous(from, o.claim, read, visit)
	})
}
