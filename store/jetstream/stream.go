package jetstream

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

// A streamName also starts the subject of each of the stream's messages.
type streamName string

// subject returns the subject for a user's text, encoded as one token.
func (n streamName) subject(name string) string {
	return string(n) + "." + base64.RawURLEncoding.EncodeToString([]byte(name))
}

// nameIn returns the user's text in a subject.
func nameIn(subject string) (string, error) {
	_, tokens, _ := strings.Cut(subject, ".")
	token, _, _ := strings.Cut(tokens, ".")
	name, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return "", fmt.Errorf("foreign subject %q: %w", subject, err)
	}
	return string(name), nil
}

// A history is how many messages a stream keeps of each subject.
type history int64

const (
	everyMessage history = -1
	lastMessage  history = 1
)

// openStream creates a stream unless it exists. It never discards by age or
// size, and leaves AllowDirect off, as direct reads may come from any replica.
func (s *server) openStream(ctx context.Context, name streamName, keep history) (natsjs.Stream, error) {
	return s.js.CreateStream(ctx, natsjs.StreamConfig{
		Name:              string(name),
		Subjects:          []string{string(name) + ".>"},
		Storage:           natsjs.FileStorage,
		Retention:         natsjs.LimitsPolicy,
		Discard:           natsjs.DiscardNew,
		MaxMsgsPerSubject: int64(keep),
	})
}

// publish stores a message durably and returns its sequence. It resends only
// after "no responders", which a new stream may give and which stores nothing.
func (s *server) publish(ctx context.Context, msg *nats.Msg, options ...natsjs.PublishOpt) (uint64, error) {
	options = append(options, natsjs.WithRetryAttempts(20), natsjs.WithRetryWait(25*time.Millisecond))
	ack, err := s.js.PublishMsg(ctx, msg, options...)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// isWrongSequence reports whether a publish was refused for the sequence that it expected.
func isWrongSequence(err error) bool {
	refusal, ok := errors.AsType[*natsjs.APIError](err)
	return ok && refusal.ErrorCode == natsjs.JSErrCodeStreamWrongLastSequence
}

// lastOn returns a subject's last message, or nil if it has none.
func lastOn(ctx context.Context, stream natsjs.Stream, subject string) (*natsjs.RawStreamMsg, error) {
	msg, err := stream.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, natsjs.ErrMsgNotFound) {
		return nil, nil
	}
	return msg, err
}

// subjectsOf returns the subjects that have a message.
func subjectsOf(ctx context.Context, stream natsjs.Stream) ([]string, error) {
	info, err := stream.Info(ctx, natsjs.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(info.State.Subjects)), nil
}

// namesIn returns the sorted names that have a message and start with prefix.
func namesIn(ctx context.Context, stream natsjs.Stream, prefix string) ([]string, error) {
	subjects, err := subjectsOf(ctx, stream)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, subject := range subjects {
		name, err := nameIn(subject)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(name, prefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
