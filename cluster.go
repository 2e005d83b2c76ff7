package ramjet

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/flow"
	"github.com/ramjet/ramjet/internal/job"
	"github.com/ramjet/ramjet/internal/rig"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// MemberInfo describes a member of a cluster.
type MemberInfo struct {
	// ID is new each time that a process joins.
	ID string
	// Name is its Config.Name, and Address where the other members reach it.
	Name, Address string
	// Build is a hash of the member's executable.
	Build string
	// Self marks the member that was asked. Leaving marks one that is closing.
	Self, Coordinator, Leaving bool
}

// Members returns the cluster's members as this one knows them, the oldest first. Outside a cluster it returns nil.
func (m *Member) Members() []MemberInfo {
	if m.node == nil {
		return nil
	}
	view, _ := m.node.View()
	self := m.node.Self()
	return flow.Map(nil, view.Members, func(member cluster.Member) MemberInfo {
		return MemberInfo{
			ID: member.ID, Name: member.Name, Address: member.Address, Build: member.Build,
			Self: member.ID == self.ID, Coordinator: member.ID == view.Coordinator, Leaving: member.Leaving,
		}
	})
}

// join has the member listen, and enter the cluster that shares its store.
func (m *Member) join(ctx context.Context, cfg Config, logger *slog.Logger) (err error) {
	rigged := rig.From(ctx)
	build := rigged.Build
	if build == "" {
		if build, err = executableHash(); err != nil {
			return fmt.Errorf("reading the executable, to compare it with the other members': %w", err)
		}
	}
	if m.token, err = clusterToken(ctx, m.store); err != nil {
		return fmt.Errorf("reading the cluster's token: %w", err)
	}
	m.endpoint, err = transport.Listen(transport.Config{
		Listen: cfg.Listen, Advertise: cfg.Advertise, Network: *m.store.Network(), Token: m.token, Dial: rigged.Dial, Logger: logger,
	})
	if err != nil {
		return err
	}
	m.node, err = cluster.Join(ctx, cluster.Config{
		Store: m.store, Name: cfg.Name, Address: m.endpoint.Address(), Build: build, Logger: logger, Timing: rigged.Timing,
	})
	return err
}

func (m *Member) joinJobs(ctx context.Context, logger *slog.Logger, builds map[string]job.Build) job.Service {
	id := sha256.Sum256([]byte(m.token))
	return job.Join(ctx, job.ClusterConfig{
		ID: hex.EncodeToString(id[:8]), Store: m.store, Node: m.node, Endpoint: m.endpoint, Logger: logger, Builds: builds,
	})
}

const tokenKey = "cluster/token"

// clusterToken returns the random value by which members know each other, and which the first of them creates.
// It outlasts failures of the store, as joining does.
func clusterToken(ctx context.Context, s store.Store) (string, error) {
	for {
		record, err := s.Get(ctx, tokenKey) // it never changes, so only its absence can be stale
		if err == nil && record.Revision == 0 {
			record.Value = []byte(rand.Text())
			_, err = s.Put(ctx, tokenKey, record.Value, 0)
		}
		if err == nil {
			return string(record.Value), nil
		}
		if !wake.After(ctx, 20*time.Millisecond) {
			return "", errors.Join(ctx.Err(), err)
		}
	}
}

var executableHash = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	hash := xxh3.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%016x", hash.Sum64()), errors.Join(err, file.Close())
})
