//go:build unix

package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ramjet/ramjet/internal/history"
)

const (
	mapClients, counters = 6, 32
	clientPause          = 20 * time.Millisecond
)

// clients use the grid through random members, and remember what they were told.
type clients struct {
	*cluster
	stop func()

	// Each fault has a map of its own, which keeps the calls of unknown outcome on one key few.
	rounds []*round
	round  atomic.Pointer[round]

	countsMu     sync.Mutex
	acknowledged [counters][]int
}

type round struct {
	name    string
	history history.History
}

func startClients(c *cluster, seed uint64) *clients {
	ctx, cancel := context.WithCancel(c.Context())
	var running sync.WaitGroup
	cs := &clients{cluster: c, stop: func() { cancel(); running.Wait() }}
	cs.nextRound()
	c.Cleanup(cs.stop)
	for client := range uint64(mapClients + 2) {
		running.Go(func() {
			for random := rand.New(rand.NewPCG(seed, client)); ctx.Err() == nil; time.Sleep(clientPause) {
				nodes := c.all()
				if via := nodes[random.IntN(len(nodes))]; client < mapClients {
					_ = cs.round.Load().call(c.Context(), via, history.RandomCall(random)) // the history knows
				} else {
					cs.count(via, random.IntN(counters))
				}
			}
		})
	}
	return cs
}

func (cs *clients) nextRound() {
	cs.rounds = append(cs.rounds, &round{name: fmt.Sprint("round", len(cs.rounds))})
	cs.round.Store(cs.rounds[len(cs.rounds)-1])
}

func (r *round) call(ctx context.Context, via *node, call history.Call) error {
	return r.history.Record(call, func() (history.Answer, error) { return callMap.ask(ctx, via, mapCall{r.name, call}) })
}

func (cs *clients) count(via *node, key int) {
	if n, err := count.ask(cs.Context(), via, key); err == nil {
		cs.countsMu.Lock()
		defer cs.countsMu.Unlock()
		cs.acknowledged[key] = append(cs.acknowledged[key], n)
	}
}

// checkHistories reads every key once more, so that a write that was lost at any time shows.
func (cs *clients) checkHistories() (calls, unknown int) {
	for _, r := range cs.rounds {
		for key := range history.Keys {
			cs.await("a key has been read", func(ctx context.Context) error {
				return r.call(ctx, cs.all()[0], history.Call{Kind: history.Get, Key: key})
			})
		}
		if err := r.history.Check(); err != nil {
			cs.Errorf("%s: %v", r.name, err)
		}
		calls, unknown = calls+r.history.Len(), unknown+r.history.Unknown()
	}
	return calls, unknown
}

// checkJournal wants each counter's events once and in order, with all that were acknowledged among them.
func (cs *clients) checkJournal() (events int) {
	cs.await("the job has copied the journal", func(ctx context.Context) error {
		copied, err := readCounts.ask(ctx, cs.all()[0], none{})
		var last [counters]int
		for _, e := range copied {
			if last[e.Key]++; e.Value != last[e.Key] {
				cs.Fatalf("counter %d has %d as its event %d", e.Key, e.Value, last[e.Key])
			}
		}
		for key, counts := range cs.acknowledged {
			seen := map[int]bool{}
			for _, n := range counts {
				if seen[n] {
					cs.Fatalf("counter %d reached %d twice", key, n)
				}
				if seen[n] = true; n > last[key] {
					return fmt.Errorf("counter %d reached %d, and its events end at %d: %w", key, n, last[key], err)
				}
			}
		}
		events = len(copied)
		return err
	})
	return events
}
