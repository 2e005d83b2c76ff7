package jetstream

import (
	"context"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/ramjet/ramjet/store"
)

// A record is the last message on its key's subject, and its revision is that
// message's sequence. Delete writes a tombstone, which has to stay: NATS does
// not record that it dropped a subject's older messages, so without a newer one
// they would be back after a crash.
const (
	recordStream    streamName = "records"
	tombstoneHeader string     = "Deleted"
)

func isTombstone(msg *natsjs.RawStreamMsg) bool { return msg.Header.Get(tombstoneHeader) != "" }

func (s *embeddedStore) Get(ctx context.Context, key string) (record store.Record, err error) {
	err = s.read(ctx, key, func(ctx context.Context, srv *server) (err error) {
		record, err = srv.record(ctx, key)
		return err
	})
	return record, err
}

func (s *embeddedStore) Put(ctx context.Context, key string, value []byte, expected store.Revision) (store.Revision, error) {
	if err := store.CheckValue(value); err != nil {
		return 0, err
	}
	var sequence uint64
	err := s.write(ctx, key, func(ctx context.Context, srv *server) (err error) {
		sequence, err = srv.replace(ctx, &nats.Msg{Subject: recordStream.subject(key), Data: value}, expected)
		return err
	})
	return store.Revision(sequence), err
}

func (s *embeddedStore) Delete(ctx context.Context, key string, expected store.Revision) error {
	return s.write(ctx, key, func(ctx context.Context, srv *server) error {
		tombstone := &nats.Msg{Subject: recordStream.subject(key), Header: nats.Header{tombstoneHeader: {"true"}}}
		_, err := srv.replace(ctx, tombstone, expected)
		return err
	})
}

func (s *embeddedStore) Keys(ctx context.Context, prefix string) ([]string, error) {
	var keys []string
	err := s.call(ctx, func(ctx context.Context, srv *server) error {
		candidates, err := namesIn(ctx, srv.records, prefix)
		if err != nil {
			return err
		}
		for _, key := range candidates {
			record, err := srv.record(ctx, key)
			if err != nil {
				return err
			}
			if record.Revision != 0 {
				keys = append(keys, key)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return keys, nil
}

func (s *server) record(ctx context.Context, key string) (store.Record, error) {
	msg, err := lastOn(ctx, s.records, recordStream.subject(key))
	if err != nil || msg == nil || isTombstone(msg) {
		return store.Record{}, err
	}
	return store.Record{Value: msg.Data, Revision: store.Revision(msg.Sequence)}, nil
}

// replace publishes msg if its record is at the expected revision.
func (s *server) replace(ctx context.Context, msg *nats.Msg, expected store.Revision) (uint64, error) {
	for previous := uint64(expected); ; {
		sequence, err := s.publish(ctx, msg, natsjs.WithExpectLastSequencePerSubject(previous))
		if !isWrongSequence(err) {
			return sequence, err
		}
		if expected != 0 {
			return 0, store.ErrConflict
		}
		// "No record" is also true of a tombstone, so try again on top of that.
		last, err := s.records.GetLastMsgForSubject(ctx, msg.Subject)
		if err != nil {
			return 0, err
		}
		if !isTombstone(last) {
			return 0, store.ErrConflict
		}
		previous = last.Sequence
	}
}
