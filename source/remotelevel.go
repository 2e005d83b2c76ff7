package source

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/hzclient"
)

// levelInterval is about how long a quiet partition of a remote journal holds event time back.
const levelInterval = 100 * time.Millisecond

// A leveller counts the fills that had items, so that lanes can tell whether they have fallen behind.
type leveller struct {
	fills     int
	lastLevel time.Time
}

type laneClock struct {
	levelledAt int       // by the count of fills
	stirred    time.Time // when the lane last had items, or was opened
	busy       bool      // it has had items since the last call of level
}

// level lets event time pass the quiet lanes. A request that is still waiting proves nothing, as its member may
// be slow or gone. So it asks afresh: a lane that has no more items now has had all that was written before the
// items of earlier fills. It must come before this fill's items are added.
func (r *remoteJournalReader[T]) level(ctx context.Context, out *core.Outbox[T]) error {
	if r.eventTime == nil || time.Since(r.lastLevel) < levelInterval {
		return nil
	}
	var quiet []hzclient.Place
	for _, l := range r.lanes {
		if !l.busy && (l.backlog && l.arrived.Load() == 0 || !l.backlog && l.levelledAt < r.fills) {
			quiet = append(quiet, l.place())
		}
		l.busy = false
	}
	runs, err := r.journal.Poll(ctx, quiet...)
	for i := 0; err == nil && i < len(runs); i++ {
		l, before := r.laneOf[runs[i].Asked.Partition], len(r.items)
		if runs[i].First != l.Next { // what the journal has dropped may have arrived already
			continue
		}
		if err = r.take(ctx, runs[i]); !runs[i].Full && len(r.items) == before {
			out.Level(l.name)
			l.levelledAt = r.fills
		}
	}
	r.lastLevel = time.Now()
	return err
}

// stir notes a fill's items. It opens anew the lanes that may have gone idle: they could have
// a backlog as well, as after an outage, which these items must not make late.
func (r *remoteJournalReader[T]) stir(out *core.Outbox[T]) {
	if r.eventTime == nil || len(r.items) == 0 {
		return
	}
	r.fills++
	now := time.Now()
	for _, l := range r.lanes {
		if idleAfter := r.eventTime.IdleAfter; idleAfter > 0 && now.Sub(l.stirred) > idleAfter/2 {
			out.Close(l.name)
			out.Open(l.name)
			l.stirred = now
		}
	}
	for _, piece := range r.pieces {
		piece.lane.busy, piece.lane.stirred = true, now
	}
}
