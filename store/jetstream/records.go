package jetstream

import (
	"context"
	"errors"
	"strconv"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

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

func isTombstone(m *message) bool { return m.header.Get(tombstoneHeader) != "" }

func (h *handle) Get(ctx context.Context, key string) (record store.Record, err error) {
	err = h.read(ctx, key, func(ctx context.Context, s *session) (err error) {
		record, err = s.record(ctx, key)
		return err
	})
	return record, err
}

func (h *handle) Put(ctx context.Context, key string, value []byte, expected store.Revision) (revision store.Revision, err error) {
	if err := store.CheckValue(value); err != nil {
		return 0, err
	}
	err = h.write(ctx, key, func(ctx context.Context, s *session) (err error) {
		revision, err = s.replace(ctx, key, nats.Header{}, value, expected)
		return err
	})
	return revision, err
}

func (h *handle) Delete(ctx context.Context, key string, expected store.Revision) error {
	return h.write(ctx, key, func(ctx context.Context, s *session) error {
		_, err := s.replace(ctx, key, nats.Header{tombstoneHeader: {"true"}}, nil, expected)
		return err
	})
}

func (s *session) record(ctx context.Context, key string) (store.Record, error) {
	m, err := s.last(ctx, s.own(recordStream), key)
	if m == nil || isTombstone(m) {
		return store.Record{}, err
	}
	return store.Record{Value: m.data, Revision: store.Revision(m.sequence)}, nil
}

// replace publishes a key's next message if its record is at the expected revision.
func (s *session) replace(ctx context.Context, key string, header nats.Header, value []byte, expected store.Revision) (store.Revision, error) {
	stream := s.own(recordStream)
	for previous := uint64(expected); ; {
		header.Set(natsd.JSExpectedLastSubjSeq, strconv.FormatUint(previous, 10))
		sequence, err := s.publish(ctx, stream.subject(key), header, value)
		if !errors.Is(err, errWrongSequence) {
			return store.Revision(sequence), err
		}
		if expected != 0 {
			return 0, store.ErrConflict
		}
		// "No record" is also true of a tombstone, so try again on top of that.
		switch last, err := s.last(ctx, stream, key); {
		case err != nil:
			return 0, err
		case last == nil || last.sequence == previous:
			return 0, errors.New("the record is damaged, or was read from a deposed leader")
		case !isTombstone(last):
			return 0, store.ErrConflict
		default:
			previous = last.sequence
		}
	}
}
