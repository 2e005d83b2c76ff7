package sink_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
)

// A database has two-phase transactions, and fails when it is told to.
type database struct {
	mu             sync.Mutex
	open, prepared map[string][]int
	rows           []int
	begun          []string
	committed      []string
	prefixes       []string // one for each AbortStale
	writes         []int    // their sizes
	connections    int

	calls  map[string]int
	faults map[string][]int // the numbers of the calls of each method that fail, from 1
}

func newDatabase() *database {
	return &database{open: map[string][]int{}, prepared: map[string][]int{}, calls: map[string]int{}, faults: map[string][]int{}}
}

func (db *database) sink() sink.TransactionalSink[int] { return sink.Transactional("db", db.connect) }

func (db *database) connect(core.Context) (*connection, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.connections++
	return &connection{db: db}, nil
}

// call does a method's work even if the call is to fail, as when the reply is lost.
func (db *database) call(method string, work func() error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	err := work()
	if db.calls[method]++; slices.Contains(db.faults[method], db.calls[method]) {
		return fmt.Errorf("%s is %w", method, errBroken)
	}
	return err
}

func (db *database) visible() []int {
	db.mu.Lock()
	defer db.mu.Unlock()
	return slices.Clone(db.rows)
}

func (db *database) wantSettled(t *testing.T) {
	t.Helper()
	if len(db.open)+len(db.prepared)+db.connections != 0 {
		t.Errorf("%d open transactions, %d prepared ones and %d connections are left", len(db.open), len(db.prepared), db.connections)
	}
}

type connection struct {
	db *database
	id string
}

func (c *connection) Begin(_ context.Context, id string) error {
	return c.db.call("Begin", func() error {
		if slices.Contains(c.db.begun, id) {
			panic("the id " + id + " is used again")
		}
		c.id, c.db.open[id], c.db.begun = id, nil, append(c.db.begun, id)
		return nil
	})
}

func (c *connection) Write(_ context.Context, items []int) error {
	return c.db.call("Write", func() error {
		c.db.open[c.id], c.db.writes = append(c.db.open[c.id], items...), append(c.db.writes, len(items))
		return nil
	})
}

func (c *connection) Prepare(context.Context) (string, error) {
	return c.id, c.db.call("Prepare", func() error {
		c.db.prepared[c.id] = c.db.open[c.id]
		delete(c.db.open, c.id)
		return nil
	})
}

func (c *connection) Commit(_ context.Context, id string) error {
	return c.db.call("Commit", func() error {
		if rows, ok := c.db.prepared[id]; ok {
			c.db.rows, c.db.committed = append(c.db.rows, rows...), append(c.db.committed, id)
			delete(c.db.prepared, id)
		} else if !slices.Contains(c.db.committed, id) {
			return fmt.Errorf("%s is not prepared", id)
		}
		return nil
	})
}

func (c *connection) AbortStale(_ context.Context, prefix string, stale func(string) bool) error {
	return c.db.call("AbortStale", func() error {
		c.db.prefixes = append(c.db.prefixes, prefix)
		maps.DeleteFunc(c.db.prepared, func(id string, _ []int) bool { return strings.HasPrefix(id, prefix) && stale(id) })
		return nil
	})
}

func (c *connection) Close() error {
	return c.db.call("Close", func() error {
		delete(c.db.open, c.id)
		c.db.connections--
		return nil
	})
}
