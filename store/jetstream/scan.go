package jetstream

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

const (
	// readAhead is how many bytes a scan may have on their way.
	readAhead = 4 * chunkSize
	// lull is how long a scan waits before it asks whether more will come. A
	// message that NATS counted as pending may prove damaged, or be deleted.
	lull = 100 * time.Millisecond
)

// A message is what a scan yields. Its data belongs to the receiver.
type message struct {
	sequence uint64
	subject  string
	data     []byte
}

// scan yields a stream's messages from a sequence until it has caught up; an
// empty subject means all. It skips what NATS has lost, without an error.
func (s *server) scan(ctx context.Context, stream streamName, subject string, from uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		if err := s.consume(ctx, stream, subject, from, func(m message) bool { return yield(m, nil) }); err != nil {
			yield(message{}, err)
		}
	}
}

func (s *server) consume(ctx context.Context, stream streamName, subject string, from uint64, visit func(message) bool) error {
	consumer, err := s.js.CreateConsumer(ctx, string(stream), natsjs.ConsumerConfig{
		DeliverPolicy:     natsjs.DeliverByStartSequencePolicy,
		OptStartSeq:       from,
		FilterSubject:     subject,
		AckPolicy:         natsjs.AckNonePolicy,
		MemoryStorage:     true,
		InactiveThreshold: time.Hour, // visit may be slow
	})
	if err != nil {
		return err
	}
	info := consumer.CachedInfo()
	defer func() { _ = s.js.DeleteConsumer(s.life, info.Stream, info.Name) }() // or else it expires
	if info.NumPending == 0 {
		return nil
	}
	messages, err := consumer.Messages(natsjs.PullMaxBytes(readAhead))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for received := uint64(0); ; {
		msg, err := messages.Next(natsjs.NextMaxWait(lull))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, nats.ErrTimeout):
			if now, err := consumer.Info(ctx); err != nil || now.NumPending == 0 && now.Delivered.Consumer == received {
				return err
			}
			continue
		case err != nil:
			return err
		}
		received++
		meta, err := msg.Metadata()
		if err != nil {
			return err
		}
		if !visit(message{meta.Sequence.Stream, msg.Subject(), msg.Data()}) || meta.NumPending == 0 {
			return nil
		}
	}
}
