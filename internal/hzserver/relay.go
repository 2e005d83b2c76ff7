package hzserver

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/shard"
	"github.com/ramjet/ramjet/internal/wake"
)

// A relay reads a collection's journal for one connection's listeners. A client has one on each member, and only
// the one that holds the baton sends. So where the shards are, or move to, does not concern it.
//
// A relay that stops leaves its exact place in the baton, and the next goes on from there. After a crash the next
// repeats what was sent since the place was last noted.
type relay struct {
	server    *Server
	conn      *conn
	of        *shard.Collection
	name      string // is the same on each member
	id        string
	listeners atomic.Pointer[[]*listener]

	cancel  context.CancelFunc
	stopped chan struct{}
	spent   atomic.Bool
	unheld  time.Time // since when it has seen the baton with no live holder

	mu      sync.Mutex
	holding bool
	sent    [shard.Shards]uint64 // the events before these have gone to the socket
	moved   chan struct{}        // closes when one of those changes
}

// A baton says which of a client's relays sends a collection's events, and how far it has come.
type baton struct {
	Relay  string // or none, if it is free
	Member string
	View   uint64 // has that member
	Sent   [shard.Shards]uint64
	// Spent says that the client has removed its listeners, so nobody waits for the events after those.
	Spent bool
}

const (
	betweenNotes  = 200 * time.Millisecond
	betweenChecks = 500 * time.Millisecond // of a relay that stands by
	// A relay whose listeners would skip events that are still due leaves the baton to the others for this long.
	deference = 4 * betweenChecks
	// batonLife is less than the journal keeps the events for.
	batonLife = shard.RelayLease * 2 / 3
)

func relayName(c *conn, of shard.Name) string { return fmt.Sprint(c.client, " ", of) }

func newRelay(c *conn, of *shard.Collection, first *listener) *relay {
	r := &relay{server: c.server, conn: c, of: of, name: relayName(c, of.Name()), id: rand.Text(), stopped: make(chan struct{}), moved: make(chan struct{})}
	r.listeners.Store(&[]*listener{first})
	return r
}

// start returns once this relay or another has the baton.
func (r *relay) start(ctx context.Context) error {
	holds, err := r.seize(ctx)
	if err != nil {
		return err
	}
	ctx, r.cancel = context.WithCancel(r.conn.ctx)
	go func() {
		defer close(r.stopped)
		for {
			if holds {
				r.run(ctx)
			}
			if !wake.After(ctx, betweenChecks) {
				return
			}
			holds, _ = r.seize(ctx) // or the next time
		}
	}()
	return nil
}

// mayTake reports whether no other relay can be sending, or is better placed to.
func (r *relay) mayTake(b *baton) bool {
	if b == nil || b.Spent || b.Relay == r.id {
		return true
	}
	view, _ := r.server.roster.view()
	if _, alive := view.Member(b.Member); b.Relay != "" && (alive || view.Version < b.View) {
		r.unheld = time.Time{}
		return false
	}
	if r.unheld.IsZero() {
		r.unheld = time.Now()
	}
	return r.coversFrom(b.Sent) || time.Since(r.unheld) > deference
}

// coversFrom reports whether the first listener was here before some events. It was not if the client has only just met this member.
func (r *relay) coversFrom(sent [shard.Shards]uint64) bool {
	for index, since := range (*r.listeners.Load())[0].since {
		if since > sent[index] {
			return false
		}
	}
	return true
}

func (r *relay) baton(holder string, sent [shard.Shards]uint64) *baton {
	view, self := r.server.roster.view()
	return &baton{holder, self, view.Version, sent, holder == "" && r.spent.Load()}
}

func (r *relay) seize(ctx context.Context) (holds bool, _ error) {
	batons := r.server.catalog.batons
	if b, err := batons.get(ctx, r.name); err != nil || !r.mayTake(b) {
		return false, err
	}
	ends, err := r.of.Hold(ctx, r.conn.client.String())
	if err != nil {
		return false, err
	}
	var from [shard.Shards]uint64
	_, err = batons.update(ctx, r.name, batonLife, func(old *baton) *baton {
		if holds = r.mayTake(old); !holds {
			return nil
		}
		if from = ends; old != nil && !old.Spent {
			from = old.Sent
		}
		return r.baton(r.id, from)
	})
	holds = holds && err == nil
	r.advance(holds, from)
	return holds, err
}

// note writes the relay's place in the baton, unless another has taken that.
func (r *relay) note(ctx context.Context, holder string, sent [shard.Shards]uint64) (lost bool, err error) {
	_, err = r.server.catalog.batons.update(ctx, r.name, batonLife, func(old *baton) *baton {
		if lost = old != nil && old.Relay != r.id; lost {
			return nil
		}
		return r.baton(holder, sent)
	})
	return lost, err
}

func (r *relay) advance(holding bool, sent [shard.Shards]uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if holding != r.holding || sent != r.sent {
		close(r.moved)
		r.holding, r.sent, r.moved = holding, sent, make(chan struct{})
	}
}

func (r *relay) progress() (holding bool, sent [shard.Shards]uint64, moved <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.holding, r.sent, r.moved
}

// run sends events until it must stop or has lost the baton, and then frees that.
func (r *relay) run(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var noting sync.WaitGroup
	noting.Go(func() {
		r.keepNoting(ctx)
		cancel()
	})
	if err := r.forward(ctx); ctx.Err() == nil {
		r.server.host.Logger.Warn("the events for a Hazelcast client's listener are held up", "error", err)
	}
	cancel()
	noting.Wait()
	_, sent, _ := r.progress()
	r.advance(false, sent)
	ctx, cancel = context.WithTimeout(r.server.ctx, batonLife)
	defer cancel()
	_, _ = r.note(ctx, "", sent) // or it expires
}

func (r *relay) keepNoting(ctx context.Context) {
	_, noted, _ := r.progress()
	for at := time.Now(); wake.After(ctx, betweenNotes); {
		if _, sent, _ := r.progress(); sent != noted || time.Since(at) > batonLife/4 {
			if lost, err := r.note(ctx, r.id, sent); lost {
				return
			} else if err == nil {
				noted, at = sent, time.Now()
			}
		}
	}
}

// forward reads no faster than the client does. What that has not had yet stays in the journal, within its limits.
func (r *relay) forward(ctx context.Context) error {
	reader := r.conn.client.String()
	_, sent, _ := r.progress()
	feed := r.of.Relay(reader, sent)
	defer feed.Close()
	feed.SkipLost = func(events uint64) {
		r.server.host.Logger.Warn("a Hazelcast client's listener has missed events", "error", r.of.Errorf("%w", &shard.LostError{Events: events}))
		_, _ = r.of.Hold(ctx, reader) // in case it was the lease that ran out
	}
	var events []shard.Event
	for {
		level := true
		for n, at := range feed.Positions() {
			events = events[:0]
			reading, err := feed.Read(ctx, n, false, func(e *shard.Event) error {
				events = append(events, *e)
				return nil
			})
			if err == nil && len(events) > 0 {
				err = r.send(at, events)
			}
			if err != nil {
				return err
			}
			if !reading.Empty {
				level, sent[at.Shard] = false, feed.Positions()[n].Next
				r.advance(true, sent)
			}
		}
		if level {
			if err := feed.Wait(ctx, time.Minute); err != nil {
				return err
			}
		}
	}
}

func (r *relay) send(from shard.Position, events []shard.Event) error {
	return r.conn.send(func(out *bufio.Writer) {
		listeners := *r.listeners.Load()
		for i := range events {
			for _, l := range listeners {
				if from.Next+uint64(i) >= l.since[from.Shard] {
					_, _ = out.Write(l.compose(out.AvailableBuffer(), &events[i]))
				}
			}
		}
	})
}
