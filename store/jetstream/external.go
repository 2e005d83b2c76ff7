package jetstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/ramjet/ramjet/internal/trust"
	"github.com/ramjet/ramjet/store"
)

// External uses NATS servers that are already running. They need version 2.15
// or later, JetStream, max_payload of at least 5MB, and sync_interval: always.
//
// A client cannot see sync_interval, so it is the one condition that Open does
// not check. With any other value, a power failure can lose acknowledged writes.
type External struct {
	// URL lists servers, with commas between them. It may hold a user and a
	// password, or a token. Servers beyond loopback must offer TLS.
	URL string
	// Options are applied last, and carry any other credentials for the servers,
	// as in nats.UserCredentials, nats.RootCAs and nats.ClientCert.
	Options []nats.Option
	// Prefix starts the names of the store's streams and subjects, so that
	// several stores can share an account. It has letters, digits and
	// underscores. The default is "ramjet".
	Prefix string
	// Replicas is for a new store: 3 or 5. The default is 3, or 1 on a server that is in no cluster.
	Replicas int

	// Secret and TLS protect the members' own traffic, as in [Embedded]. The servers see neither.
	Secret string
	TLS    *tls.Config

	// AwaitImport makes Open wait until an [Import] has filled the store.
	AwaitImport bool
	// Logger receives the connection's errors. Nil discards them.
	Logger *slog.Logger
}

var validPrefix = regexp.MustCompile(`^\w{0,64}$`)

// Open waits, until ctx ends, for a server to admit it and for the store to have a quorum.
func (e External) Open(ctx context.Context) (store.Store, error) { return openWhole(ctx, e) }

func (e External) connect(ctx context.Context) (*handle, error) {
	h, err := e.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the store on NATS: %w", err) // the URL may hold a password
	}
	return h, nil
}

func (e External) open(ctx context.Context) (*handle, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	options, err := e.check()
	if err != nil {
		return nil, err
	}
	s := newSession(true)
	s.prefix = cmp.Or(e.Prefix, "ramjet") + "-"
	if err := s.dial(ctx, e.URL, "a server that is up and admits this member", options); err != nil {
		return nil, err
	}
	if err := checkServer(s.conn.ConnectedServerVersion(), s.conn.MaxPayload()); err != nil {
		s.close()
		return nil, err
	}
	replicas := minReplicas
	if s.conn.ConnectedClusterName() == "" {
		replicas = 1
	}
	replicas = cmp.Or(e.Replicas, replicas)
	c, network := &cluster{session: s}, &store.Network{Host: s.localHost(), Secret: e.Secret, TLS: e.TLS}
	return &handle{backend: c, network: network, awaitImport: e.AwaitImport},
		c.awaitStreams(ctx, replicas, func() string { return fmt.Sprintf("JetStream to serve streams with %d replicas", replicas) })
}

// check returns the connection's options, unless e is wrong.
func (e External) check() ([]nats.Option, error) {
	switch {
	case e.URL == "":
		return nil, errors.New("no URL is given")
	case !validPrefix.MatchString(e.Prefix):
		return nil, fmt.Errorf("the prefix %q is not up to 64 letters, digits and underscores", e.Prefix)
	case e.Replicas != 0:
		if err := checkReplicas(e.Replicas); err != nil {
			return nil, err
		}
	}
	if _, err := trust.Mutual(e.Secret, e.TLS); err != nil {
		return nil, err
	}
	options := overNetwork(orDiscard(e.Logger))
	for server := range strings.SplitSeq(e.URL, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		parsed, err := url.Parse(server)
		if err != nil || parsed.User == nil && strings.Contains(server, "@") { // a part of the credentials would be taken for the host
			return nil, errors.New("the URL is malformed, or its credentials are not percent-encoded")
		}
		if !trust.IsLoopback(parsed.Hostname()) {
			options = append(options, nats.Secure())
		}
	}
	return append(options, e.Options...), nil
}

func checkServer(version string, payload int64) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 15 {
		return fmt.Errorf("the server has version %q, and the store needs 2.15 or later", version)
	}
	if payload < maxPayload {
		return fmt.Errorf("the server takes messages of %d bytes, and the store needs %d: set max_payload to 5MB", payload, maxPayload)
	}
	return nil
}
