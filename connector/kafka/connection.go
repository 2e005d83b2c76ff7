package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/ramjet/ramjet/core"
)

// A Connection is a [core.DataConnection] to a Kafka cluster. Printing, logging or marshaling it shows no credentials.
type Connection struct {
	// Brokers are the host:port addresses of some of the cluster's brokers.
	Brokers []string
	// TLS encrypts the connections, unless it is nil.
	TLS *tls.Config
	// SASL are the ways to log in, in order of preference.
	SASL []sasl.Mechanism
	// Options are given to every franz-go client. They may not name a consumer group, topics to consume or a transactional ID.
	Options []kgo.Opt
}

// Kind returns "kafka".
func (Connection) Kind() string { return "kafka" }

// Format implements [fmt.Formatter].
func (c Connection) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "kafka(%d brokers)", len(c.Brokers))
}

// MarshalText is Format, for JSON.
func (c Connection) MarshalText() ([]byte, error) { return fmt.Append(nil, c), nil }

// LogValue implements [slog.LogValuer].
func (c Connection) LogValue() slog.Value { return slog.StringValue(fmt.Sprint(c)) }

// defaults come before the connection's Options, which may replace them.
var defaults = []kgo.Opt{
	kgo.ClientID("ramjet"),
	kgo.DisableClientMetrics(), // closing a client would wait for a last push
	kgo.MetadataMinAge(250 * time.Millisecond),
	kgo.FetchMaxWait(500 * time.Millisecond),
	kgo.MaxBufferedBytes(64 << 20),
	kgo.RecordDeliveryTimeout(2 * time.Minute),
}

// dial returns a new client. What correctness depends on goes in required, which nothing overrides.
func (c Connection) dial(required ...kgo.Opt) (*kgo.Client, error) {
	if len(c.Brokers) == 0 {
		return nil, errors.New("it has no Brokers")
	}
	for i, broker := range c.Brokers {
		if broker == "" || strings.ContainsAny(broker, "@/, ") { // not shown, as it may hold a password
			return nil, fmt.Errorf("its Brokers[%d] is not a single host:port", i)
		}
	}
	reach := []kgo.Opt{kgo.SeedBrokers(c.Brokers...), kgo.SASL(c.SASL...)}
	if c.TLS != nil {
		reach = append(reach, kgo.DialTLSConfig(c.TLS))
	}
	return kgo.NewClient(slices.Concat(defaults, reach, c.Options, required)...)
}

// A cluster is the client that a member's jobs share for all but fetching and producing.
type cluster struct {
	Connection
	client *kgo.Client
	admin  *kadm.Client
	// classic ends transactions in the older protocol. It connects only if it is used.
	classic *kgo.Client
}

// requestTimeout bounds a request to the brokers, with its retries.
const requestTimeout = 30 * time.Second

func clusterOf(ctx core.Context, connection string) (*cluster, error) {
	return ctx.Client(connection, connect)
}

func connect(_ context.Context, c Connection) (*cluster, error) {
	client, err := c.dial()
	if err != nil {
		return nil, err
	}
	if client.OptValue(kgo.ConsumerGroup) != "" || client.OptValue(kgo.TransactionalID) != "" || len(client.GetConsumeTopics()) > 0 {
		client.Close()
		return nil, errors.New("its Options name a consumer group, topics to consume or a transactional ID, which sources and sinks choose themselves")
	}
	classic, err := c.dial(classicVersions(client))
	if err != nil {
		client.Close()
		return nil, err
	}
	return &cluster{c, client, kadm.NewClient(client), classic}, nil
}

func (c *cluster) Close() error {
	c.client.Close()
	c.classic.Close()
	return nil
}

// describe returns the metadata of topics, which must all exist.
func (c *cluster) describe(ctx context.Context, topics ...string) (kadm.TopicDetails, error) {
	metadata, err := c.admin.Metadata(ctx, topics...)
	if err != nil {
		return nil, fmt.Errorf("asking the brokers %v about %q: %w", c.Brokers, topics, err)
	}
	for _, topic := range metadata.Topics.Sorted() {
		if topic.Err != nil {
			return nil, fmt.Errorf("topic %q: %w", topic.Topic, topic.Err)
		}
	}
	return metadata.Topics, nil
}
