package jetstream

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	natsd "github.com/nats-io/nats-server/v2/server"
)

// A streamName also starts the subject of each of the stream's messages.
type streamName string

// own returns the name under which this store has a stream, as stores may share a NATS account.
func (s *session) own(name streamName) streamName { return streamName(s.prefix) + name }

// subject returns the subject for a user's text, encoded as one token.
func (n streamName) subject(name string) string {
	return string(n) + "." + base64.RawURLEncoding.EncodeToString([]byte(name))
}

// api returns the subject of an API call on the stream.
func (n streamName) api(template string) string { return fmt.Sprintf(template, string(n)) }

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

// streamConfig never discards by age or size. Only messages that never change
// may be read directly, since any replica answers such a read.
func (s *session) streamConfig(name streamName, replicas int) natsd.StreamConfig {
	config := natsd.StreamConfig{
		Name:      string(name),
		Subjects:  []string{string(name) + ".>"},
		Storage:   natsd.FileStorage,
		Retention: natsd.LimitsPolicy,
		Discard:   natsd.DiscardNew,
		Replicas:  replicas,
	}
	switch name {
	case s.own(recordStream):
		config.MaxMsgsPer = 1
	case s.own(manifestStream):
	default:
		config.AllowDirect = true
	}
	return config
}

// openStreams returns once every stream but the logs has a leader. It creates
// the missing ones, unless replicas is zero.
func (s *session) openStreams(ctx context.Context, replicas int) error {
	for _, name := range []streamName{recordStream, manifestStream, chunkStream} {
		_, err := s.info(ctx, s.own(name))
		if hasCode(err, natsd.JSStreamNotFoundErr) && replicas > 0 {
			err = s.createStream(ctx, s.streamConfig(s.own(name), replicas))
		}
		if err != nil {
			return fmt.Errorf("stream %s: %w", s.own(name), err)
		}
	}
	return nil
}

// createStream does not mind if another member has just done so.
func (s *session) createStream(ctx context.Context, config natsd.StreamConfig) error {
	_, err := request[struct{}](ctx, s, s.pace(0), streamName(config.Name).api(natsd.JSApiStreamCreateT), config)
	if hasCode(err, natsd.JSStreamNameExistErr) {
		return nil
	}
	return err
}

func (s *session) updateStream(ctx context.Context, config natsd.StreamConfig) error {
	_, err := request[struct{}](ctx, s, s.pace(0), streamName(config.Name).api(natsd.JSApiStreamUpdateT), config)
	return err
}

func (s *session) info(ctx context.Context, name streamName) (*natsd.JSApiStreamInfoResponse, error) {
	return s.infoWith(ctx, name, natsd.JSApiStreamInfoRequest{})
}

// infoWith accepts only a leader's answer. Without one a replica gives its own, which may be far behind.
func (s *session) infoWith(ctx context.Context, name streamName, query natsd.JSApiStreamInfoRequest) (*natsd.JSApiStreamInfoResponse, error) {
	info, err := request[natsd.JSApiStreamInfoResponse](ctx, s, s.pace(0), name.api(natsd.JSApiStreamInfoT), query)
	if err == nil && (info.StreamInfo == nil || info.Cluster != nil && info.Cluster.Leader == "") {
		return nil, errUnavailable
	}
	return info, err
}

// purge discards the messages on a subject, or before a sequence.
func (s *session) purge(ctx context.Context, name streamName, which natsd.JSApiStreamPurgeRequest) error {
	_, err := request[struct{}](ctx, s, s.pace(0), name.api(natsd.JSApiStreamPurgeT), which)
	return err
}

// streams returns the names of this store's streams that start with prefix.
func (s *session) streams(ctx context.Context, prefix streamName) (names []streamName, err error) {
	var query natsd.JSApiStreamNamesRequest
	for {
		page, err := request[natsd.JSApiStreamNamesResponse](ctx, s, s.pace(0), natsd.JSApiStreams, query)
		if err != nil {
			return nil, err
		}
		for _, name := range page.Streams {
			if strings.HasPrefix(name, string(s.own(prefix))) {
				names = append(names, streamName(name))
			}
		}
		if query.Offset += len(page.Streams); query.Offset >= page.Total || len(page.Streams) == 0 {
			return names, nil
		}
	}
}

// subjectsOf returns how many messages a stream has on each subject.
func (s *session) subjectsOf(ctx context.Context, name streamName) (map[string]uint64, error) {
	subjects, query := map[string]uint64{}, natsd.JSApiStreamInfoRequest{SubjectsFilter: ">"}
	for {
		page, err := s.infoWith(ctx, name, query)
		if err != nil {
			return nil, err
		}
		maps.Copy(subjects, page.State.Subjects)
		if query.Offset += len(page.State.Subjects); query.Offset >= page.Total || len(page.State.Subjects) == 0 {
			return subjects, nil
		}
	}
}

// namesIn returns the sorted names that have a message and start with prefix.
func (s *session) namesIn(ctx context.Context, stream streamName, prefix string) ([]string, error) {
	subjects, err := s.subjectsOf(ctx, stream)
	if err != nil {
		return nil, err
	}
	var names []string
	for subject := range subjects {
		name, err := nameIn(subject)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(name, prefix) && name != importKey {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
