// Package jetstream is the durable, replicated store, on NATS JetStream.
package jetstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ramjet/ramjet/internal/trust"
	"github.com/ramjet/ramjet/store"
)

// Embedded keeps the store in the members themselves. A write is done once it
// is fsynced, in a cluster on a majority of its replicas.
//
//   - Dir alone is one durable member, with no open port.
//   - Dir, Listen and Peers make one of a cluster's three or five storage peers.
//   - Peers alone makes a further member, which stores nothing.
//
// A cluster's first start needs all its storage peers; later ones need a majority.
type Embedded struct {
	// Dir holds the data, for one open store at a time. It must be missing,
	// empty, or an earlier store's of the same kind: see [Migrate].
	Dir string
	// Listen is a storage peer's host:port, for both other peers and further members.
	Listen string
	// Advertise is the host:port at which others reach Listen, if that differs.
	Advertise string
	// Peers are the addresses of all storage peers, including this one.
	Peers []string
	// Name identifies a storage peer for life. The default is its first address.
	Name string

	// Secret has at least 16 characters, and is the same on all members. Any
	// address but loopback needs it or TLS; then all traffic is under mutual TLS.
	Secret string
	// TLS holds this member's certificate and, in RootCAs, the authority of the
	// others'. A certificate must serve for both ends of a connection, and name
	// the host that others dial, or else TLS.ServerName.
	TLS *tls.Config

	// AwaitImport makes Open wait until an [Import] has filled the cluster.
	AwaitImport bool
	// Logger receives the server's warnings and errors, and its notices at
	// debug level. Nil discards them.
	Logger *slog.Logger
}

// minReplicas is the smallest cluster that survives a death, and maxReplicas is NATS's limit.
const minReplicas, maxReplicas = 3, 5

// Open locks the directory and recovers what it holds, or returns [ErrLocked]
// at once. In a cluster it waits for a quorum until ctx ends.
func (e Embedded) Open(ctx context.Context) (store.Store, error) { return openWhole(ctx, e) }

// Unguarded reports whether any process on the machine could reach the store: a cluster's, with neither Secret nor TLS.
// A member that has principals refuses such a store.
func (e Embedded) Unguarded() bool { return len(e.Peers) > 0 && e.Secret == "" && e.TLS == nil }

func (e Embedded) connect(ctx context.Context) (*handle, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.Logger = orDiscard(e.Logger)
	place, open := fmt.Sprintf("in %q", e.Dir), e.openPeer
	switch {
	case len(e.Peers) == 0:
		open = e.openSingle
	case e.Dir == "":
		place, open = "at "+withoutCredentials(strings.Join(e.Peers, ", ")), e.openClient
	}
	h, err := open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", place, err)
	}
	h.awaitImport = e.AwaitImport
	return h, nil
}

func orDiscard(logger *slog.Logger) *slog.Logger {
	return cmp.Or(logger, slog.New(slog.DiscardHandler))
}

func (e Embedded) hasPeerFields() bool { return e.Listen != "" || e.Advertise != "" || e.Name != "" }

// address is where others reach a storage peer.
func (e Embedded) address() string { return cmp.Or(e.Advertise, e.Listen) }

// mutualTLS returns the members' TLS configuration, if it is fit for Peers.
func (e Embedded) mutualTLS() (*tls.Config, error) {
	if err := e.refuseCredentials(); err != nil {
		return nil, err
	}
	mutual, err := trust.Mutual(e.Secret, e.TLS)
	if err != nil {
		return nil, err
	}
	for i, address := range e.Peers {
		if err := trust.CheckAddress(address, mutual); err != nil {
			return nil, fmt.Errorf("in Peers: %w", err)
		}
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || trust.IsWildcard(host) {
			return nil, fmt.Errorf("in Peers: %q is not a host and port that others can reach", address)
		}
		if slices.Contains(e.Peers[:i], address) {
			return nil, fmt.Errorf("in Peers: %q is there twice", address)
		}
	}
	return mutual, nil
}

// checkPeer refuses what cannot be a storage peer. NATS counts Peers to know a
// new cluster's majority, so a short list could let two clusters form.
func (e Embedded) checkPeer(mutual *tls.Config) error {
	if e.Listen == "" {
		return errors.New("a storage peer needs Listen; leave out Dir to join without storing anything")
	}
	if err := trust.CheckAddress(e.Listen, mutual); err != nil {
		return fmt.Errorf("in Listen: %w", err)
	}
	switch {
	case len(e.Peers) < minReplicas:
		return fmt.Errorf("a cluster needs at least %d storage peers, and Peers has %d", minReplicas, len(e.Peers))
	case !slices.Contains(e.Peers, e.address()):
		return fmt.Errorf("this peer's address %q is not in Peers: add it, or set Advertise to its entry", e.address())
	case strings.ContainsFunc(e.Name, unicode.IsSpace):
		return fmt.Errorf("the name %q has a space", e.Name)
	}
	return nil
}

// network returns the credentials for the members' own traffic, on a host.
func (e Embedded) network(host string) *store.Network {
	return &store.Network{Host: host, Secret: e.Secret, TLS: e.TLS}
}
