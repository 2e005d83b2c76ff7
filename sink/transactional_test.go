package sink_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ramjet/ramjet/core"
	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/sink"
)

func TestABatchIsOneTransaction(t *testing.T) {
	db, want := newDatabase(), expect.UpTo(10_000)
	expect.NoError(t, write(t, db.sink(), want...))
	expect.Items(t, db.rows, want...)
	expect.Items(t, db.committed, db.begun[0])
	db.wantSettled(t)
}

func TestAnIdleSinkBeginsNoTransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newDatabase()
		items, ended := start(t.Context(), db.sink().LocalParallelism(3))
		time.Sleep(time.Minute)
		items <- 7
		time.Sleep(time.Minute)
		expect.Items(t, db.visible(), 7)
		close(items)
		expect.NoError(t, <-ended)
		if len(db.begun) != 1 || len(db.prefixes) != 1 {
			t.Errorf("began %q and aborted under %q, want one of each", db.begun, db.prefixes)
		}
	})
}

func TestAFailedRunLeavesNoTransaction(t *testing.T) {
	for _, method := range []string{"AbortStale", "Begin", "Write", "Prepare"} {
		t.Run(method, func(t *testing.T) {
			db := newDatabase()
			db.faults[method] = []int{1}
			expect.Error(t, write(t, db.sink().LocalParallelism(2), expect.UpTo(5000)...), `"db"`, method+" is broken")
			expect.Items(t, db.rows)
			db.wantSettled(t)
		})
	}
}

// A slowConnection takes as long for one item as for many.
type slowConnection struct{ *connection }

func (c slowConnection) Write(ctx context.Context, items []int) error {
	time.Sleep(5 * time.Millisecond)
	return c.connection.Write(ctx, items)
}

func TestASlowSinkStillGetsLargeWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, want := newDatabase(), expect.UpTo(100_000)
		expect.NoError(t, write(t, sink.Transactional("slow", func(ctx core.Context) (slowConnection, error) {
			c, err := db.connect(ctx)
			return slowConnection{c}, err
		}), want...))
		expect.Items(t, db.rows, want...)
		if full := len(want) / slices.Max(db.writes); len(db.writes) > 2*full {
			t.Errorf("%d writes, where %d full ones would do", len(db.writes), full)
		}
	})
}
