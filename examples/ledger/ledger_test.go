package ledger_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/examples/ledger"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

var errConnection = errors.New("the connection broke")

type transaction struct {
	rows     []ledger.Entry
	prepared bool
}

// A memoryDB is a [ledger.DB] whose connection breaks on cue.
type memoryDB struct {
	mu        sync.Mutex
	pending   map[string]transaction
	committed map[string]bool
	rows      []ledger.Entry
	// faults are still to come, in order. "commit" loses such a request, and "commit reply" its reply.
	faults []string
}

func newMemoryDB(faults ...string) *memoryDB {
	return &memoryDB{pending: map[string]transaction{}, committed: map[string]bool{}, faults: faults}
}

func (db *memoryDB) serve(request string, apply func() error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.breakAt(request); err != nil {
		return err
	}
	return errors.Join(apply(), db.breakAt(request+" reply"))
}

func (db *memoryDB) breakAt(point string) error {
	if len(db.faults) == 0 || db.faults[0] != point {
		return nil
	}
	db.faults = db.faults[1:]
	return errConnection
}

func (db *memoryDB) Stage(_ context.Context, id string, rows []ledger.Entry) error {
	return db.serve("stage", func() error {
		db.pending[id] = transaction{rows: append(db.pending[id].rows, rows...)}
		return nil
	})
}

func (db *memoryDB) Prepare(_ context.Context, id string) error {
	return db.serve("prepare", func() error {
		db.pending[id] = transaction{rows: db.pending[id].rows, prepared: true}
		return nil
	})
}

func (db *memoryDB) Commit(_ context.Context, id string) error {
	return db.serve("commit", func() error {
		if !db.pending[id].prepared && !db.committed[id] {
			return fmt.Errorf("%s is not prepared", id)
		}
		db.rows, db.committed[id] = append(db.rows, db.pending[id].rows...), true
		delete(db.pending, id)
		return nil
	})
}

func (db *memoryDB) Rollback(_ context.Context, prefix string, which func(string) bool) error {
	return db.serve("rollback", func() error {
		maps.DeleteFunc(db.pending, func(id string, _ transaction) bool { return strings.HasPrefix(id, prefix) && which(id) })
		return nil
	})
}

func (db *memoryDB) want(t *testing.T, rows []ledger.Entry) {
	t.Helper()
	if !slices.Equal(db.rows, rows) || len(db.pending) > 0 || len(db.faults) > 0 {
		t.Errorf("%d rows are booked, want %d; %d transactions are pending; the faults %q never came",
			len(db.rows), len(rows), len(db.pending), db.faults)
	}
}

func entries(n int) []ledger.Entry {
	all := make([]ledger.Entry, n)
	for i := range all {
		all[i] = ledger.Entry{OrderID: strconv.Itoa(i), Cents: int64(100 + i)}
	}
	return all
}

func TestEachEntryIsBookedOnceThroughRestarts(t *testing.T) {
	for _, faults := range [][]string{
		{},
		{"stage", "stage reply"},
		{"prepare", "prepare reply"},
		{"commit", "commit reply"},
		{"prepare reply", "rollback"},
	} {
		t.Run(strings.Join(faults, ","), func(t *testing.T) {
			db, want := newMemoryDB(faults...), entries(20_000)
			book := ramjet.Define("book", func(p *ramjet.Pipeline, _ struct{}) error {
				p.ReadFrom(source.Items(want...)).WriteTo(ledger.Sink(db))
				return nil
			})
			member, err := ramjet.Start(t.Context(), ramjet.Config{
				Store: store.NewMemory(), Jobs: []ramjet.Definition{book}, Logger: slog.New(slog.DiscardHandler),
			})
			if err != nil {
				t.Fatal(err)
			}
			job, err := member.Submit(t.Context(), book, struct{}{}, ramjet.JobConfig{SnapshotInterval: time.Millisecond, RetryDelay: time.Millisecond})
			if err == nil {
				err = job.Wait(t.Context())
			}
			if err := errors.Join(err, member.Close()); err != nil {
				t.Fatal(err)
			}
			db.want(t, want)
		})
	}
}

func TestAFailedRunBooksNothing(t *testing.T) {
	for _, fault := range []string{"stage reply", "prepare reply", "commit"} {
		db, p := newMemoryDB(fault), ramjet.NewPipeline()
		p.ReadFrom(source.Items(entries(5000)...)).WriteTo(ledger.Sink(db))
		if err := p.Run(t.Context()); !errors.Is(err, errConnection) {
			t.Errorf("with the fault %q the run ended with %v", fault, err)
		}
		db.want(t, nil)
	}
}
