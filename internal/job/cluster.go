package job

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/ramjet/ramjet/internal/cluster"
	"github.com/ramjet/ramjet/internal/transport"
	"github.com/ramjet/ramjet/internal/wake"
	"github.com/ramjet/ramjet/store"
)

// A ClusterConfig describes a member of a cluster.
type ClusterConfig struct {
	// ID tells the cluster from others that have had its jobs.
	ID       string
	Store    store.Store
	Node     *cluster.Node
	Endpoint *transport.Endpoint
	Logger   *slog.Logger
	Builds   map[string]Build
}

// debounce is how long new members are waited for before a job spreads to them.
func (c *ClusterConfig) debounce() time.Duration { return c.Node.Lease() / 6 }

// A Cluster is the [Service] of a member of a cluster. It has three roles: it sends its program's
// requests to the coordinator, it hosts its parts of executions, and it may be the coordinator.
type Cluster struct {
	ClusterConfig
	handlers  map[string]handler
	inherited inheritance

	life       context.Context
	end        context.CancelFunc
	leaving    context.Context // done once the member wants no more work
	leave      context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	manager *Manager         // while it is the coordinator
	posts   map[string]*post // by job ID
}

// Join has a member of a cluster take part in its jobs.
func Join(ctx context.Context, config ClusterConfig) Service {
	c := &Cluster{ClusterConfig: config, handlers: map[string]handler{}, posts: map[string]*post{}}
	c.life, c.end = context.WithCancel(context.Background())
	c.leaving, c.leave = context.WithCancel(c.life)
	c.noteJobs(ctx)
	c.serve(greetMethod, func(context.Context, string, struct{}) (none struct{}, _ error) { return none, nil })
	c.serveAsHost()
	c.serveAsCoordinator()
	c.serveAsKeeper()
	c.Endpoint.Handle(callService, c.answer)
	c.Endpoint.Accept(dataService, c.accept)
	c.goroutines.Go(c.coordinate)
	c.greet(ctx)
	return c
}

// noteJobs does without what it cannot read. A completed job is then taken for one that the member shares.
func (c *Cluster) noteJobs(ctx context.Context) {
	view, _ := c.Node.View()
	keys, _ := c.Store.Keys(ctx, jobPrefix)
	for _, key := range keys {
		var rec record
		if stored, err := c.Store.Get(ctx, key); err == nil && json.Unmarshal(stored.Value, &rec) == nil {
			c.inherited.note(&rec)
			if !rec.live() && !slices.ContainsFunc(rec.Submitters, func(id string) bool { return inView(view, id) }) {
				c.inherited.past.Store(rec.Spec.Name, rec.ID)
			}
		}
	}
}

// greet has the other members read the view now, so that a job which is submitted next runs on this one too.
func (c *Cluster) greet(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	view, _ := c.Node.View()
	_, _ = askAll(view.Members, func(_ int, m cluster.Member) (struct{}, error) { return c.call(ctx, m, greetMethod, struct{}{}) })
}

// askAll calls ask for all the members at once.
func askAll[A any](members []cluster.Member, ask func(int, cluster.Member) (A, error)) ([]A, []error) {
	answers, errs := make([]A, len(members)), make([]error, len(members))
	var calls sync.WaitGroup
	for i, m := range members {
		calls.Go(func() { answers[i], errs[i] = ask(i, m) })
	}
	calls.Wait()
	return answers, errs
}

// coordinate has a manager for as long as the view makes this member the coordinator.
func (c *Cluster) coordinate() {
	for c.leaving.Err() == nil {
		view, changed := c.Node.View()
		if self := c.Node.Self().ID; view.Coordinator == self {
			office, resign := c.while(c.life, func(now *cluster.View) bool { return now.Epoch == view.Epoch && c.Node.Self().ID == self })
			c.holdOffice(office, term{c.ID, view.Epoch})
			resign()
			c.Node.Refresh()
		}
		select {
		case <-changed:
		case <-c.leaving.Done():
		}
	}
}

// holdOffice returns when the term is over or, after the jobs' last snapshots, when the member is leaving.
func (c *Cluster) holdOffice(office context.Context, t term) {
	m := newManager(office, c.Store, c.Logger, t, func(string) venue { return c.muster })
	m.cherished = c.cherished
	defer m.Close()
	serving, stop := context.WithCancel(m.life)
	defer stop()
	defer context.AfterFunc(c.leaving, stop)()
	for tries := 1; ; tries++ {
		err := m.open(serving)
		if err == nil {
			break
		}
		if !wake.After(serving, doubled(firstOutageDelay, tries, maxOutageDelay)) {
			return
		}
		c.Logger.Warn("the coordinator cannot read the jobs", "error", err)
	}
	c.setManager(m)
	defer c.setManager(nil)
	for wake.After(serving, 2*c.Node.Lease()) {
		_ = m.adoptStrays(serving) // or the next time
		view, _ := c.Node.View()
		m.letGo(serving, func(by holder) bool { return !inView(view, by.Member) })
	}
}

func (c *Cluster) setManager(m *Manager) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.manager = m
}

// Close implements [Service].
func (c *Cluster) Close() {
	c.mu.Lock() // no post is added from here on
	c.leave()
	c.mu.Unlock()
	defer time.AfterFunc(closeTimeout, c.end).Stop()
	c.goroutines.Wait()
	c.end()
}

// Abandon implements [Service].
func (c *Cluster) Abandon() {
	c.end()
	c.Close()
}
