// Package ledger shows how to write an exactly-once sink for a database that has two-phase transactions.
package ledger

import (
	"context"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/sink"
)

// An Entry is a row of the ledger.
type Entry struct {
	OrderID string
	Cents   int64
}

// A DB is a database whose prepared transactions outlive their connections. It is safe for concurrent use.
type DB interface {
	core.DataConnection
	// Stage adds rows to a transaction, which it begins if need be.
	Stage(ctx context.Context, id string, rows []Entry) error
	// Prepare makes a transaction durable, but not yet visible.
	Prepare(ctx context.Context, id string) error
	// Commit makes a prepared transaction visible. It does nothing to one that is committed.
	Commit(ctx context.Context, id string) error
	// Rollback drops the uncommitted transactions whose ids start with prefix and for which the function is true.
	Rollback(ctx context.Context, prefix string, which func(id string) bool) error
}

// Sink returns a sink that books each entry exactly once, however often its job is restarted.
// The member must have a [DB] as its data connection of that name.
func Sink(connection string) sink.TransactionalSink[Entry] {
	return sink.Transactional("ledger", func(c core.Context) (*writer, error) {
		db, err := c.Connection[DB](connection)
		return &writer{db: db}, err
	})
}

// A writer is a [sink.Tx] that names a prepared transaction by its id.
type writer struct {
	db   DB
	open string // the id of the open transaction, if any
}

func (w *writer) Begin(_ context.Context, id string) error {
	w.open = id
	return nil
}

func (w *writer) Write(ctx context.Context, rows []Entry) error { return w.db.Stage(ctx, w.open, rows) }

func (w *writer) Prepare(ctx context.Context) (string, error) {
	id := w.open
	w.open = ""
	return id, w.db.Prepare(ctx, id)
}

func (w *writer) Commit(ctx context.Context, id string) error { return w.db.Commit(ctx, id) }

func (w *writer) AbortStale(ctx context.Context, prefix string, stale func(id string) bool) error {
	return w.db.Rollback(ctx, prefix, stale)
}

// Close leaves the prepared transactions alone, since a snapshot may hold them.
func (w *writer) Close() error {
	if w.open == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second) // the job's context has ended
	defer cancel()
	return w.db.Rollback(ctx, w.open, func(id string) bool { return id == w.open })
}
