package jetstream

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ramjet/ramjet/internal/freeport"
	"github.com/ramjet/ramjet/store"
)

const secret = "sixteen characters"

// bounded ends a wait that would otherwise last until the test binary's timeout.
func bounded(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func briefly(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	t.Cleanup(cancel)
	return ctx
}

// eventually retries, as callers do through an election.
func eventually(t testing.TB, try func() error) {
	t.Helper()
	check(t, await(bounded(t), try))
}

// slow marks a test that waits for elections.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for elections")
	}
	t.Parallel()
}

// A testCluster is storage peers in this process.
type testCluster struct {
	t       testing.TB
	configs []Embedded
	stores  []store.Store
}

// planCluster configures peers like template, and starts none.
func planCluster(t testing.TB, size int, template Embedded) *testCluster {
	c := &testCluster{t: t}
	for range size {
		template.Peers = append(template.Peers, freeport.Address())
	}
	for _, address := range template.Peers {
		c.plan(template, address)
	}
	return c
}

func (c *testCluster) plan(config Embedded, address string) (index int) {
	index = len(c.configs)
	config.Dir, config.Listen, config.Name = c.t.TempDir(), address, fmt.Sprint("peer", index)
	c.configs, c.stores = append(c.configs, config), append(c.stores, nil)
	c.t.Cleanup(func() { c.stop(index) })
	return index
}

// planAnother configures a new peer that knows all the earlier ones.
func (c *testCluster) planAnother() (index int) {
	config, address := c.configs[len(c.configs)-1], freeport.Address()
	config.Peers = append(slices.Clone(config.Peers), address)
	return c.plan(config, address)
}

func startCluster(t testing.TB, template Embedded) *testCluster {
	c := planCluster(t, 3, template)
	c.start(0, 1, 2)
	return c
}

// start opens peers at the same moment.
func (c *testCluster) start(peers ...int) {
	c.t.Helper()
	check(c.t, c.opening(peers...).Wait())
}

func (c *testCluster) opening(peers ...int) *errgroup.Group {
	group, ctx := new(errgroup.Group), bounded(c.t)
	for _, i := range peers {
		group.Go(func() (err error) {
			c.stores[i], err = patientOpener{c.configs[i]}.Open(ctx)
			return err
		})
	}
	return group
}

func (c *testCluster) stop(i int) {
	if c.stores[i] != nil {
		check(c.t, c.stores[i].Close())
		c.stores[i] = nil
	}
}

// client is the configuration of a member that stores nothing.
func (c *testCluster) client() Embedded {
	return Embedded{Peers: c.configs[0].Peers, Secret: c.configs[0].Secret, TLS: c.configs[0].TLS}
}

func (c *testCluster) admin() *Admin {
	admin, err := c.client().Admin(bounded(c.t))
	check(c.t, err)
	c.t.Cleanup(admin.Close)
	return admin
}

// A patientOpener's stores wait out a busy machine, for tests that do not retry.
type patientOpener struct{ store.Opener }

func (o patientOpener) Open(ctx context.Context) (store.Store, error) {
	s, err := o.Opener.Open(ctx)
	if err == nil {
		s.(*handle).backend.(*cluster).session.patient.Store(true)
	}
	return s, err
}

func join(t testing.TB, opener store.Opener) store.Store {
	t.Helper()
	s, err := opener.Open(bounded(t))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// leaderOf returns the index of the peer that leads a stream.
func (c *testCluster) leaderOf(stream streamName) (leader int) {
	eventually(c.t, func() error {
		leader = slices.IndexFunc(c.stores, func(s store.Store) bool {
			return s != nil && serverOf(s).JetStreamIsStreamLeader(account, string(stream))
		})
		if leader < 0 {
			return errUnavailable
		}
		return nil
	})
	return leader
}

// awaitCurrent waits until a peer has caught up with the list of peers, and with every stream.
func (c *testCluster) awaitCurrent(peer int) {
	c.t.Helper()
	s, ctx := sessionOf(c.t, c.stores[peer]), bounded(c.t)
	eventually(c.t, func() error {
		if !serverOf(c.stores[peer]).JetStreamIsCurrent() {
			return fmt.Errorf("peer %d is behind with the list of peers", peer)
		}
		streams, err := s.streams(ctx, "")
		for _, stream := range streams {
			if !serverOf(c.stores[peer]).JetStreamIsStreamCurrent(account, string(stream)) {
				return fmt.Errorf("peer %d is behind with %s", peer, stream)
			}
		}
		return err
	})
}
