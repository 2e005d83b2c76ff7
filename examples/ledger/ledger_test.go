package ledger_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ramjet/ramjet"
	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/examples/ledger"
	"github.com/ramjet/ramjet/internal/testmain"
	"github.com/ramjet/ramjet/source"
	"github.com/ramjet/ramjet/store"
)

func TestMain(m *testing.M) { testmain.Run(m) }

var errConnection = errors.New("the connection broke")

// A flakyDB is a [ledger.DB] whose connection breaks on cue.
type flakyDB struct {
	ledger.Memory
	mu sync.Mutex
	// faults are still to come, in order. "commit" loses such a request, and "commit reply" its reply.
	faults []string
}

func (db *flakyDB) serve(request string, apply func() error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.breakAt(request); err != nil {
		return err
	}
	return errors.Join(apply(), db.breakAt(request+" reply"))
}

func (db *flakyDB) breakAt(point string) error {
	if len(db.faults) == 0 || db.faults[0] != point {
		return nil
	}
	db.faults = db.faults[1:]
	return errConnection
}

func (db *flakyDB) Stage(ctx context.Context, id string, rows []ledger.Entry) error {
	return db.serve("stage", func() error { return db.Memory.Stage(ctx, id, rows) })
}

func (db *flakyDB) Prepare(ctx context.Context, id string) error {
	return db.serve("prepare", func() error { return db.Memory.Prepare(ctx, id) })
}

func (db *flakyDB) Commit(ctx context.Context, id string) error {
	return db.serve("commit", func() error { return db.Memory.Commit(ctx, id) })
}

func (db *flakyDB) Rollback(ctx context.Context, prefix string, which func(string) bool) error {
	return db.serve("rollback", func() error { return db.Memory.Rollback(ctx, prefix, which) })
}

func (db *flakyDB) want(t *testing.T, rows []ledger.Entry) {
	t.Helper()
	if !slices.Equal(db.Entries(), rows) || db.Pending() > 0 || len(db.faults) > 0 {
		t.Errorf("%d rows are booked, want %d; %d transactions are pending; the faults %q never came",
			len(db.Entries()), len(rows), db.Pending(), db.faults)
	}
}

// start returns a member that has db as its data connection "books".
func start(t *testing.T, db ledger.DB, jobs ...ramjet.Definition) *ramjet.Member {
	member, err := ramjet.Start(t.Context(), ramjet.Config{
		Store: store.NewMemory(), Jobs: jobs, Logger: slog.New(slog.DiscardHandler),
		DataConnections: map[string]core.DataConnection{"books": db},
	})
	if err != nil {
		t.Fatal(err)
	}
	return member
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
			db, want := &flakyDB{faults: faults}, entries(20_000)
			book := ramjet.Define("book", func(p *ramjet.Pipeline, _ struct{}) error {
				p.ReadFrom(source.Items(want...)).WriteTo(ledger.Sink("books"))
				return nil
			})
			member := start(t, db, book)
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
		db := &flakyDB{faults: []string{fault}}
		member := start(t, db)
		p := member.NewPipeline()
		p.ReadFrom(source.Items(entries(5000)...)).WriteTo(ledger.Sink("books"))
		if err := errors.Join(p.Run(t.Context()), member.Close()); !errors.Is(err, errConnection) {
			t.Errorf("with the fault %q the run ended with %v", fault, err)
		}
		db.want(t, nil)
	}
}
