package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/ramjet/ramjet/store"
)

// A runner is the goroutine that drives a node's machine.
type runner struct {
	node    *Node
	machine *machine
	store   store.Store
	logger  *slog.Logger
	results chan result
	joined  chan struct{} // closed and then nil once the member is in a view
	fresh   bool          // the lease, as last announced
	damaged bool          // an unreadable record was logged
}

// start runs a node, and returns a channel that closes when it has joined.
func start(config Config) (*Node, <-chan struct{}) {
	const idLength = 16 // 80 random bits
	self := Member{ID: rand.Text()[:idLength], Name: config.Name, Address: config.Address, Build: config.Build}
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{
		start:   time.Now(),
		lease:   config.Timing.lease(),
		refresh: make(chan struct{}, 1),
		leave:   make(chan struct{}, 1),
		stop:    stop,
		stopped: make(chan struct{}),
	}
	joined := make(chan struct{})
	r := &runner{
		node:    n,
		machine: newMachine(self, config.Timing),
		store:   config.Store,
		logger:  cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		results: make(chan result),
		joined:  joined,
	}
	n.current.Store(&publication{r.machine.standing(), make(chan struct{})})
	go func() {
		defer close(n.stopped)
		defer stop()
		n.outcome = r.run(ctx)
		r.announce(standing{self: r.machine.self, view: r.machine.view})
	}()
	return n, joined
}

func (r *runner) run(ctx context.Context) error {
	n, m := r.node, r.machine
	ticker := time.NewTicker(m.timing.tick())
	defer ticker.Stop()
	for ctx.Err() == nil {
		calls := m.step(n.now())
		r.publish(m.standing()) // first, since a call may give away what was just released
		if m.left {
			return nil
		}
		for _, c := range calls {
			go r.call(ctx, c)
		}
		if m.listed && r.joined != nil {
			close(r.joined)
			r.joined = nil
		}

		select {
		case <-ctx.Done():
		case <-ticker.C:
			m.tick(n.now())
		case <-n.refresh:
			m.refresh()
		case <-n.leave:
			m.leave()
		case result := <-r.results:
			if r.joined != nil && hopeless(result.err) {
				return result.err
			}
			r.note(&result)
			m.handle(n.now(), &result)
		}
	}
	return errClosed
}

func (r *runner) call(ctx context.Context, c call) {
	bounded, cancel := context.WithTimeout(ctx, r.machine.timing.call())
	defer cancel()
	result := perform(bounded, r.store, c)
	if ctx.Err() != nil {
		return
	}
	select {
	case r.results <- result:
	case <-ctx.Done():
	}
}

// hopeless reports whether trying again cannot help.
func hopeless(err error) bool {
	return errors.Is(err, errUnreadable) || errors.Is(err, store.ErrInvalid) || errors.Is(err, store.ErrClosed)
}

// note keeps the store's last failure, and logs what an operator should know.
func (r *runner) note(result *result) {
	switch err := result.err; {
	case err == nil && result.call.op == opRenew:
		r.node.failure.Store(nil)
	case err == nil && result.call.op == opExpel && result.call.listed && result.call.expected != 0:
		member, _ := r.machine.view.Member(result.call.id)
		r.logger.Warn("expelled a silent member", "id", result.call.id, "name", member.Name)
	case err != nil && !errors.Is(err, store.ErrConflict):
		r.node.failure.Store(&err)
		if errors.Is(err, errUnreadable) && !r.damaged {
			r.damaged = true
			r.logger.Error("cannot follow the cluster", "error", err)
		}
	}
}

// publish shows a standing to other goroutines, and wakes them if it matters.
func (r *runner) publish(next standing) {
	last := r.node.current.Load()
	if next != last.standing {
		r.node.current.Store(&publication{next, last.changed})
	}
	// The clock is read after that store: until then, a reader could see the old lease lapse.
	now := r.node.now()
	fresh, wasFresh := now < next.until, r.fresh
	resumed := fresh && now >= last.until
	r.fresh = fresh
	if resumed || fresh != wasFresh || next.self != last.self || next.view != last.view || next.holds != last.holds {
		r.announce(next)
	}

	switch {
	case next.self.Leaving:
	case next.self.ID != last.self.ID:
		r.logger.Warn("this member was expelled, and is joining again", "id", next.self.ID, "was", last.self.ID)
	case wasFresh && !fresh:
		r.logger.Warn("this member serves no shards for now", "error", r.node.explain(errors.New("its lease ran out")))
	case resumed && last.until != 0:
		r.logger.Info("this member has renewed its lease after a lapse")
	}
	if view := next.view; view.Epoch != last.view.Epoch || len(view.Members) != len(last.view.Members) {
		coordinator, _ := view.Member(view.Coordinator)
		r.logger.Info("the cluster changed", "members", len(view.Members), "coordinator", coordinator.Name, "epoch", view.Epoch)
	}
}

func (r *runner) announce(next standing) {
	close(r.node.current.Swap(&publication{next, make(chan struct{})}).changed)
}
