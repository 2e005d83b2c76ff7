package ramjet

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzserver"
	"github.com/ramjet/ramjet/internal/shard"
)

// HazelcastConfig has a member serve its grid to Hazelcast's clients, and to other clusters' remote sources and sinks.
// The zero value opens no port. Clients log in as Config.Principals; any address but loopback needs both those and TLS.
type HazelcastConfig struct {
	// Listen is a host:port, such as "127.0.0.1:5701". Port 0 is any free one.
	Listen string
	// Advertise is where clients reach the member, if not at Listen: a host:port, or a host alone.
	Advertise string
	// ClusterName is what clients must ask for. The default is "dev", as theirs is.
	ClusterName string
	// TLS has the member's certificate, and may ask for the clients'.
	TLS *tls.Config
}

// HazelcastAddress returns the host:port at which Hazelcast's clients reach the member, or "" if it serves none.
func (m *Member) HazelcastAddress() string {
	if m.hazelcast == nil {
		return ""
	}
	return m.hazelcast.Address()
}

func (c HazelcastConfig) check(guard *access.Guard) error {
	if err := hzserver.Config(c).Check(guard); err != nil {
		return fmt.Errorf("Config.Hazelcast: %w", err)
	}
	return nil
}

func (m *Member) serveHazelcast(ctx context.Context, cfg Config, logger *slog.Logger) error {
	if cfg.Hazelcast.Listen == "" {
		return nil
	}
	token, err := clusterToken(ctx, m.store)
	if err == nil {
		m.hazelcast, err = hzserver.Start(hzserver.Config(cfg.Hazelcast), hzserver.Host{
			Grid: (*shard.Service)(m.grid), Guard: m.guard, Token: token, Caches: slices.Collect(maps.Keys(cfg.Grid.Caches)),
			Node: m.node, Endpoint: m.endpoint, Logger: logger,
		})
	}
	if err != nil {
		return fmt.Errorf("serving Hazelcast's clients: %w", err)
	}
	return nil
}
