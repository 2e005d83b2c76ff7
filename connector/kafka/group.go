package kafka

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/wake"
)

// closeTimeout bounds what is asked of the brokers as an execution ends.
const closeTimeout = 3 * time.Second

// groupOffsets commits a member's offsets to a consumer group. The job does not depend on
// them, so that happens in the background, and a failure is only logged.
type groupOffsets struct {
	name    string
	cluster *cluster
	logger  *slog.Logger
	changed chan struct{} // holds at most one notice
	failing bool

	mu      sync.Mutex
	offsets map[place]int64
	unsent  bool
}

func startGroupOffsets(member core.Context, c *cluster, name string) *groupOffsets {
	g := &groupOffsets{name: name, cluster: c, logger: member.Logger, changed: make(chan struct{}, 1), offsets: map[place]int64{}}
	member.Go(g.run)
	return g
}

func acknowledge(_ context.Context, r *reader, _ string, pos position) error {
	if g := r.group; g != nil && slices.Contains(r.topics, pos.At.Topic) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.offsets[pos.At], g.unsent = pos.Offset, true
		wake.Ring(g.changed)
	}
	return nil
}

// refreshEvery is well within the time after which brokers forget the offsets of a group with no members.
const refreshEvery = time.Hour

func (g *groupOffsets) run(ctx context.Context) error {
	for wait := refreshEvery; ; {
		select {
		case <-g.changed:
		case <-time.After(wait):
		case <-ctx.Done():
			g.finish(context.WithoutCancel(ctx))
			return nil
		}
		if wait = refreshEvery; !g.send(ctx, requestTimeout) {
			wait = surveyEvery
		}
	}
}

func (g *groupOffsets) finish(ctx context.Context) {
	g.mu.Lock()
	unsent := g.unsent
	g.mu.Unlock()
	if unsent || g.failing {
		g.send(ctx, closeTimeout)
	}
}

// send commits all the offsets, and reports whether it could.
func (g *groupOffsets) send(ctx context.Context, timeout time.Duration) bool {
	var offsets kadm.Offsets
	g.mu.Lock()
	for at, offset := range g.offsets {
		offsets.AddOffset(at.Topic, at.Partition, offset, -1)
	}
	g.unsent = false
	g.mu.Unlock()
	if len(offsets) == 0 {
		return true
	}

	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	committed, err := g.cluster.admin.CommitOffsets(bounded, g.name, offsets)
	if err = errors.Join(err, committed.Error()); err != nil && !g.failing && ctx.Err() == nil {
		g.logger.Warn("offsets cannot be committed to the consumer group, which must have no members", "group", g.name, "cause", err)
	}
	g.failing = err != nil
	return !g.failing
}
