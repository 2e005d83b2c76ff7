// Package hazelcast says how to reach a cluster that speaks Hazelcast's open binary client protocol: Hazelcast 5, or Ramjet.
// The Remote sources and sinks take its [ClientConfig].
package hazelcast

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"
)

// ClientConfig names a Hazelcast or Ramjet cluster. It is also a data connection.
// It prints, logs and marshals without its credentials.
type ClientConfig struct {
	// Addresses are some of the members, as host:port, or as a host with the port 5701. The client learns of the others.
	Addresses []string
	// ClusterName is "dev" when empty.
	ClusterName string
	// Username and Password log the client in. Without TLS they travel in the clear.
	Username, Password string
	// TLS, unless it is nil, secures every connection.
	TLS *tls.Config
	// OnlyAddresses keeps the client from connecting to the members that it learns of. Those at Addresses
	// then forward its requests, as is needed behind a proxy or a tunnel.
	OnlyAddresses bool

	// ConnectTimeout bounds connecting to a member and authenticating. The default is 5 seconds.
	ConnectTimeout time.Duration
	// Timeout is how long a request may go without an answer, retries included. A member that is silent
	// for half of it counts as gone. The default is 2 minutes.
	Timeout time.Duration
}

// Kind returns "hazelcast".
func (ClientConfig) Kind() string { return "hazelcast" }

// String names the cluster and its addresses.
func (c ClientConfig) String() string {
	addresses := make([]string, len(c.Addresses))
	for i, address := range c.Addresses {
		addresses[i] = address[strings.LastIndexByte(address, '@')+1:] // what comes before may be a password
	}
	return fmt.Sprintf("cluster %q at %s", cmp.Or(c.ClusterName, "dev"), strings.Join(addresses, ", "))
}

// Format is String, for every verb.
func (c ClientConfig) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, c.String()) }

// MarshalText is String, for JSON.
func (c ClientConfig) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// LogValue is String.
func (c ClientConfig) LogValue() slog.Value { return slog.StringValue(c.String()) }
