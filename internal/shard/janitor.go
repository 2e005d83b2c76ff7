package shard

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/wake"
)

// A janitor expires entries, trims journals and writes checkpoints. It sleeps until there is a write or something is due.
type janitor struct {
	service *Service
	started sync.Once
	bell    chan struct{}
	// checkpointing is set while a checkpoint is being written. One at a time bounds the memory that they take.
	checkpointing atomic.Bool
}

const (
	betweenRounds = 100 * time.Millisecond
	afterFailure  = time.Second
)

func (j *janitor) init(s *Service) { j.service, j.bell = s, make(chan struct{}, 1) }

func (j *janitor) wake() {
	j.started.Do(func() { j.service.spawn(j.run) })
	wake.Ring(j.bell)
}

func (j *janitor) run(ctx context.Context) {
	var due <-chan time.Time
	for {
		select {
		case <-j.bell:
		case <-due:
		case <-ctx.Done():
			return
		}
		if !wake.After(ctx, betweenRounds) {
			return
		}
		due = nil
		if next := j.round(ctx); next != math.MaxInt64 {
			due = time.After(time.Duration(next - clock()))
		}
	}
}

// round returns when the next one is due. Whatever fails is tried again then, on the shard as it is reloaded.
func (j *janitor) round(ctx context.Context) (next int64) {
	shards, journalled := j.service.loaded(), map[*Collection]bool{}
	next = math.MaxInt64
	for _, s := range shards {
		var expiring []*Collection
		s.mu.RLock()
		for _, m := range s.maps {
			due := m.nextExpiry()
			if next = min(next, due); due <= clock() {
				expiring = append(expiring, m.Collection)
			}
			if m.journal.Oldest < m.journal.Next {
				journalled[m.Collection] = true
			}
		}
		s.mu.RUnlock()
		for _, c := range expiring {
			_ = c.maintain(ctx, s, command{Action: actExpire})
		}
		if s.log != nil && s.checkpointDue() && j.checkpointing.CompareAndSwap(false, true) {
			j.service.spawn(func(ctx context.Context) { j.checkpoint(ctx, s) })
		}
	}
	for c := range journalled {
		_ = c.trimJournals(ctx, shards)
	}
	for i := range j.service.seats {
		if s := j.service.seats[i].shard.Load(); s != nil && s.ended.Load() {
			j.service.startLoading(i)
		}
	}
	return next
}

func (j *janitor) checkpoint(ctx context.Context, s *shard) {
	if err := s.writeCheckpoint(ctx); err != nil && ctx.Err() == nil {
		j.service.host.Logger.Warn("a checkpoint of the grid has failed, so its log is kept for now", "shard", s.index, "error", err)
		wake.After(ctx, afterFailure)
	}
	j.checkpointing.Store(false)
	j.wake()
}
